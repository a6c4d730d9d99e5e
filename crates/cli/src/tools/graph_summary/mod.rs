mod arguments;
mod json_report;
mod report;
mod structure;
mod summarize_graph;

use std::path::PathBuf;

use anyhow::Result;
use graphdef_analysis::summary::Summary;
use graphdef_graph::Graph;

use self::arguments::Target;
use self::summarize_graph::Format;
use crate::destination::Destination;
use crate::input::Opened;
use crate::many::Inputs;
use crate::shape_option::{NamedShape, input_shapes};
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-summary model.pb
  graph-summary model.pb --shape input=1,224,224,3        Shapes and FLOPs for one input size
  graph-summary --json models/*.pb | jq -c '{file, inputs}'
  graph-summary model.pb --args tf2onnx

Exit codes:
  0  done
  1  an input names no node, or --shape does; the converter of --args cannot take the graph
  2  bad usage, unreadable input or a failed write";

/// Show what goes into a graph, what comes out, and what is in it
#[derive(clap::Parser, Debug)]
#[command(name = "graph-summary", version, after_help = AFTER_HELP)]
pub struct GraphSummary {
    #[command(flatten)]
    inputs: Inputs,

    /// List every input, end, signature and scope
    #[arg(long)]
    all: bool,

    /// One line of JSON a file
    #[arg(long, conflicts_with_all = ["format", "in_graph", "print_structure", "args"])]
    json: bool,

    /// Infer as if this tensor had this shape, such as input=1,224,224,3; repeatable
    #[arg(long, value_name = "NAME=DIMS", conflicts_with_all = ["format", "in_graph", "print_structure"])]
    shape: Vec<NamedShape>,

    /// Print the input and output arguments for a converter, quoted for the shell
    #[arg(long, value_name = "TARGET", conflicts_with_all = ["format", "in_graph", "print_structure"])]
    args: Option<Target>,

    /// Print what TensorFlow's summarize_graph prints
    #[arg(long)]
    format: Option<Format>,

    /// As in summarize_graph: the same as FILE with --format tf
    #[arg(long = "in_graph", value_name = "FILE", conflicts_with = "files")]
    in_graph: Option<PathBuf>,

    /// As in summarize_graph: also list the nodes in execution order
    #[arg(long = "print_structure", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    print_structure: Option<bool>,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphSummary {
    fn run(mut self) -> Result<Outcome> {
        if self.in_graph.is_some() || self.print_structure.is_some() {
            self.format.get_or_insert(Format::Tf);
        }
        self.inputs.files.extend(self.in_graph.take());
        let separator = if self.json || self.args.is_some() { "" } else { "\n" };
        self.inputs
            .report_each(&self.destination, separator, |opened, out| self.render(opened, out))
    }
}

impl GraphSummary {
    fn render(&self, opened: &Opened, out: &mut Vec<u8>) -> Result<Outcome> {
        let selection = opened.select()?;
        let graph = Graph::new(selection.graph);
        if let Some(format) = self.format {
            let outcome = summarize_graph::write(out, &graph, &opened.name, format)?;
            if outcome == Outcome::Done && self.print_structure == Some(true) {
                structure::write(out, &graph, opened)?;
            }
            return Ok(outcome);
        }
        let summary =
            Summary::new(&graph, selection.meta_graph, input_shapes(opened, &graph, &self.shape)?);
        match self.args {
            Some(target) => arguments::write(out, opened, &summary, target)?,
            None if self.json => json_report::write(out, opened, &summary, self.all)?,
            None => report::write(out, opened, &summary, self.all)?,
        }
        Ok(Outcome::findings_if(!summary.invalid_inputs.is_empty()))
    }
}
