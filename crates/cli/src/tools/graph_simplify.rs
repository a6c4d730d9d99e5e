use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use graphdef::{Edited, Pass, Passes, Simplified, Simplify};
use graphdef_proto::wording::{counted, grouped};

use crate::destination::Destination;
use crate::editing::{save_graph, with_notes};
use crate::input::Input;
use crate::shape_option::{NamedShape, named_shapes};
use crate::signature_option::SignatureOption;
use crate::table::Table;
use crate::tool::note;
use crate::{Outcome, Tool, strs};

const AFTER_HELP: &str = "\
Examples:
  graph-simplify frozen.pb -o simple.pb
  graph-simplify saved_model/ --shape image=1,224,224,3 --to scores -o simple.pb
  graph-simplify lstm.pb --shape input=1,20,8 --unroll -o flat.pb

Exit codes:
  0  done
  1  an unknown or unusable name, or a broken graph
  2  bad usage, unreadable input or a failed write";

/// Write a graph that gives the same results from fewer, plainer nodes
#[derive(clap::Parser, Debug)]
#[command(name = "graph-simplify", version, after_help = AFTER_HELP)]
pub struct GraphSimplify {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    signature: SignatureOption,

    /// Keep only this tensor or node and all that it needs; repeatable [default: the signature's outputs, else every node that no other reads]
    #[arg(long, value_name = "NAME")]
    to: Vec<String>,

    /// Give an input this shape, and compute ahead what follows from it; repeatable
    #[arg(long, value_name = "NAME=DIMS")]
    shape: Vec<NamedShape>,

    /// Replace each loop of known length, with its TensorLists and TensorArrays, by plain ops
    #[arg(long)]
    unroll: bool,

    /// Leave out this kind of simplification; repeatable
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_parser())]
    skip: Vec<Pass>,

    /// Keep the names of the inputs and outputs, instead of using the signature's keys
    #[arg(long)]
    keep_names: bool,

    /// Turn each variable that the model writes into the input NAME and the output NAME/next
    #[arg(long)]
    state: bool,

    #[command(flatten)]
    destination: Destination,
}

fn pass_parser() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(Pass::NAMED.map(|(_, name)| name)).try_map(|name| {
        Pass::NAMED.iter().find(|it| it.1 == name).map(|it| it.0).ok_or("no such pass")
    })
}

impl Tool for GraphSimplify {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let simplified = opened.model.simplify(&Simplify {
            signature: self.signature.key.as_deref(),
            to: &strs(&self.to),
            shapes: &named_shapes(&self.shape),
            keep_names: self.keep_names,
            state: self.state,
            passes: Passes { skip: &self.skip, unroll: self.unroll },
        });
        let edited = with_notes(&opened, simplified, Edited::notes)?;
        if let Some(simplified) = edited.simplified() {
            note(format_args!("{opened}: {}", summary(simplified)));
        }
        save_graph(&opened, edited, &self.destination)
    }
}

fn summary(simplified: &Simplified) -> String {
    let [before, after] = simplified.nodes;
    if simplified.changes.is_empty() {
        return format!("nothing to simplify in {}", counted(after, "node"));
    }
    let mut table = Table::default();
    for (pass, name) in Pass::NAMED {
        let Some(&count) = simplified.changes.get(&pass) else { continue };
        let (verb, noun) = match pass {
            Pass::Calls => ("inlined", "call"),
            Pass::Unroll => ("unrolled", "loop"),
            Pass::Lists => ("replaced", "list op"),
            Pass::Conditionals => ("resolved", "Switch, If or Case node"),
            Pass::Constants | Pass::Shapes | Pass::BatchNorm => ("folded", "node"),
            Pass::Identities => ("bypassed", "node"),
            Pass::NoOps | Pass::Dead => ("removed", "node"),
            Pass::Arithmetic => ("rewrote", "node"),
            Pass::Duplicates => ("merged", "node"),
            Pass::Dilation => ("dilated", "convolution"),
            Pass::Edges => ("removed needless control inputs of", "node"),
        };
        table.row(&[&name, &format!("{verb} {}", counted(count, noun))]);
    }
    format!(
        "from {} to {}\n{}",
        grouped(before),
        counted(after, "node"),
        table.text("  ").trim_end()
    )
}
