mod arguments;
mod json_report;
mod model;
mod report;
mod structure;
mod summarize_graph;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use graphdef_analysis::model::{End, Profile, features};
use graphdef_analysis::summary::Summary;
use graphdef_edit::{Module, passes};
use graphdef_graph::{Graph, Signature, Tensor};
use graphdef_infer::{Options, infer};
use graphdef_proto::Shape;

use self::arguments::Target;
use self::model::Model;
use self::summarize_graph::Format;
use crate::destination::Destination;
use crate::input::Opened;
use crate::inputs::Inputs;
use crate::shape_option::NamedShape;
use crate::view::{ViewOptions, open_or_say};
use crate::{Outcome, Tool, wording};

/// The layers of a larger model, folded to a screen, are thousands to a row and tell nothing.
const MOST_TABLED_NODES: usize = 100_000;

const AFTER_HELP: &str = "\
Examples:
  graph-summary model.pb
  graph-summary model.pb --shape input=1,224,224,3        Shapes and FLOPs for one input size
  graph-summary --json models/*.pb | jq -c '{file, inputs}'
  graph-summary model.pb --args tf2onnx

Exit codes:
  0  done
  1  a node reads an input that is missing, --shape names no tensor, or --args finds no way to convert
  2  bad usage, unreadable input or a failed write";

/// Show what goes into a graph, what comes out, and what is in it
#[derive(clap::Parser, Debug)]
#[command(name = "graph-summary", version, after_help = AFTER_HELP)]
pub struct GraphSummary {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    view: ViewOptions,

    /// List every input, unread node, signature, layer and scope, and not only the first few
    #[arg(long)]
    all: bool,

    /// Print each model as a line of JSON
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

/// Whether the calls that the outputs need hold too many nodes to be inlined for a short report.
fn is_too_large(summary: &Summary, signature: Option<&Signature>) -> bool {
    let declared =
        signature.map(|it| it.outputs.iter().filter_map(|output| output.tensor).collect());
    let outputs: Vec<Tensor> = declared.unwrap_or_else(|| summary.interface.results.clone());
    summary.counts.functions > 0 && {
        let needed = summary.graph.upstream(outputs.iter().map(|output| output.node));
        summary.inference.called_nodes(needed.iter()) as usize > MOST_TABLED_NODES
    }
}

impl GraphSummary {
    fn render(&self, opened: &Opened, out: &mut Vec<u8>) -> Result<Outcome> {
        let selection = opened.select()?;
        if let Some(format) = self.format {
            let graph = Graph::new(selection.graph);
            let outcome = summarize_graph::write(out, &graph, &opened.name, format)?;
            if outcome == Outcome::Done && self.print_structure == Some(true) {
                structure::write(out, &graph, opened)?;
            }
            return Ok(outcome);
        }
        let mut module = Module::new(selection.graph, selection.meta_graph);
        // Not an outline, which has a node for each input that names none.
        let untouched = module.clone();
        let graph = untouched.main().stored();
        let names = Vec::from_iter(self.shape.iter().map(|option| option.name.clone()));
        let has_model = self.args.is_none() && (self.json || !self.view.as_stored);
        let signature = match has_model {
            true => self.view.signature.choose(opened, &module)?,
            false => self.view.signature.choose_for(opened, &module, &names)?,
        };
        let signature = signature.filter(|signature| !signature.outputs.is_empty());

        let (tensors, _) = passes::resolve_names(&mut module, signature.as_ref(), &names, &[])
            .map_err(|error| wording::edit_failure(opened, &error, &[]))?;
        let shapes =
            Vec::from_iter(tensors.into_iter().zip(self.shape.iter().map(|it| it.shape.clone())));
        let at_top = shapes.iter().filter(|(tensor, _)| module.main().is_stored(tensor.node));
        let mut summary = Summary::new(graph, selection.meta_graph, at_top.cloned().collect());
        if let Some(key) = &self.view.signature.key {
            summary.interface.put_first(graph, key);
        }
        let outcome = Outcome::findings_if(!summary.invalid_inputs.is_empty());
        if let Some(target) = self.args {
            arguments::write(out, opened, &summary, target)?;
        } else if has_model && !self.json && !self.all && is_too_large(&summary, signature.as_ref())
        {
            report::write(out, opened, &summary, None, false)?;
            writeln!(
                out,
                "\nThis is the file as stored. The model in its functions is too large for a short report; --all shows it."
            )?;
        } else if has_model {
            open_or_say(opened, &mut module, signature.as_ref());
            self.write_with_model(out, opened, &summary, (&module, signature.as_ref()), shapes)?;
        } else {
            report::write(out, opened, &summary, None, self.all)?;
        }
        Ok(outcome)
    }

    fn write_with_model(
        &self,
        out: &mut Vec<u8>,
        opened: &Opened,
        summary: &Summary,
        (module, signature): (&Module, Option<&Signature>),
        shapes: Vec<(Tensor, Shape)>,
    ) -> Result<()> {
        let has_grown = module.main().id_count() > summary.graph.len();
        let is_opened = has_grown && summary.counts.functions > 0;
        let outline = module.outline();
        let graph = outline.graph();
        let options = Options { input_shapes: shapes, ..Options::default() };
        let own = has_grown.then(|| infer(&graph, &options));
        let inference = own.as_ref().unwrap_or(&summary.inference);
        let subject = passes::subject(module, &graph, signature, &summary.interface);
        let is_open = |input: &End| {
            let dims = inference.tensor(input.tensor).shape.dims();
            dims.is_none_or(|dims| dims.iter().skip(1).any(|dim| dim.size().is_none()))
        };
        let is_empty = subject.outputs.is_empty();
        let has_layers = self.json || self.all || subject.nodes.iter().count() <= MOST_TABLED_NODES;
        let model = Model {
            has_layers,
            graph: &graph,
            signature: signature.map(|signature| signature.key.as_str()),
            profile: Profile::new(&graph, &subject, inference, &options.input_shapes, has_layers),
            features: features(&graph, &subject),
            has_open_input: subject.inputs.iter().any(is_open),
            differs_from_file: !is_empty && (is_opened || summary.counts.variables > 0),
        };
        if self.json {
            json_report::write(out, opened, summary, &model, self.all)?;
        } else {
            report::write(out, opened, summary, Some(&model), self.all)?;
        }
        Ok(())
    }
}
