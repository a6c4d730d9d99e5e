use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use graphdef_edit::passes::{self, Freeze};
use graphdef_edit::{EditError, Module, Note, Pass, Report, Side, Simplified, Simplify, simplify};
use graphdef_graph::{InputName, Signature};
use graphdef_io::Model;
use graphdef_ops::is_placeholder;
use graphdef_proto::wording::{counted, grouped};

use crate::destination::Destination;
use crate::editing::{Editing, Gate};
use crate::input::Input;
use crate::run::note;
use crate::shape_option::NamedShape;
use crate::signature_option::SignatureOption;
use crate::table::Table;
use crate::{Outcome, Tool};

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

    /// Keep only what this tensor or target needs; repeatable [default: all that nothing consumes]
    #[arg(long, value_name = "NAME")]
    to: Vec<String>,

    /// Give an input this shape, and fold what follows from it; repeatable
    #[arg(long, value_name = "NAME=DIMS")]
    shape: Vec<NamedShape>,

    /// Replace each loop of known length, and its lists and arrays, by plain ops
    #[arg(long)]
    unroll: bool,

    /// Leave out this pass; repeatable
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_parser())]
    skip: Vec<Pass>,

    /// Keep the names of the inputs and outputs, instead of using the signature's keys
    #[arg(long)]
    keep_names: bool,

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
        let mut editing = Editing::of_graph(&opened)?;
        let signature = self.signature.choose_between(&opened, &editing.module, &[], &self.to)?;
        let simplified = editing.run(|module, report| {
            let names = Vec::from_iter(self.shape.iter().map(|it| it.name.clone()));
            if !names.is_empty() {
                let (inputs, _) = passes::resolve_names(module, signature.as_ref(), &names, &[])?;
                let shapes = inputs
                    .iter()
                    .zip(&self.shape)
                    .map(|(input, it)| (input.node, it.shape.clone()));
                report.notes = passes::set_input_shapes(module, &Vec::from_iter(shapes))?;
            }
            let part = self.keep_part(module, &opened.model, signature.as_ref())?;
            report.notes.extend(part.notes);
            report.ports = part.ports;
            let outputs = report.ports.iter().filter(|port| port.side != Side::Input);
            let outputs = Vec::from_iter(outputs.map(|port| port.tensor.clone()));
            let options = Simplify {
                outputs: &outputs,
                skip: &self.skip,
                unroll: self.unroll,
                ..Simplify::default()
            };
            let mut simplified = simplify(module, &options)?;
            report.notes.retain(|note| !matches!(note, Note::Unopened { .. }));
            report.notes.append(&mut simplified.notes);
            report
                .ports
                .retain(|port| module.main().find(InputName::parse(&port.tensor).node()).is_some());
            Ok(simplified)
        })?;
        note(format_args!("{opened}: {}", summary(&simplified)));
        editing.write_graph(&self.destination.for_excerpt(), Gate::Check)
    }
}

impl GraphSimplify {
    /// A model with a signature or a checkpoint is frozen, as far as it can be.
    fn keep_part<'a>(
        &self,
        module: &mut Module<'a>,
        model: &'a Model,
        signature: Option<&Signature>,
    ) -> Result<Report, EditError> {
        if signature.is_some() || !model.checkpoint_files().is_empty() {
            let mut frozen = module.clone();
            let options = Freeze {
                signature,
                to: &self.to,
                keeps_names: self.keep_names,
                ..Freeze::default()
            };
            match passes::freeze(&mut frozen, model, &options) {
                Ok(report) => {
                    *module = frozen;
                    return Ok(report);
                }
                Err(
                    EditError::WrittenVariables { .. }
                    | EditError::NeedsVariable { .. }
                    | EditError::NoCheckpoint { .. }
                    | EditError::AssignedAtLoad { .. }
                    | EditError::NeedsAsset { .. }
                    | EditError::NoOutputs,
                ) => {}
                Err(error) => return Err(error),
            }
        }
        if signature.is_none() && self.to.is_empty() {
            return Ok(Report::default());
        }
        // A client may feed a tensor that is no placeholder, so nothing must be folded across it.
        let body = module.main();
        let fed = signature.iter().flat_map(|it| &it.inputs).filter_map(|input| input.tensor);
        let fed = fed.filter(|tensor| !is_placeholder(body.op(tensor.node)));
        let from = Vec::from_iter(fed.map(|tensor| body.tensor_name(tensor)));
        passes::with_weights(module, model, |module| {
            passes::cut_in(module, signature, &from, &self.to)
        })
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
            Pass::Calls => ("opened", "call"),
            Pass::Unroll => ("unrolled", "loop"),
            Pass::Lists => ("replaced", "list op"),
            Pass::Conditionals => ("resolved", "Switch, If or Case node"),
            Pass::Constants | Pass::Shapes | Pass::BatchNorm => ("folded", "node"),
            Pass::Identities => ("bypassed", "node"),
            Pass::NoOps | Pass::Dead => ("removed", "node"),
            Pass::Arithmetic => ("rewrote", "node"),
            Pass::Duplicates => ("merged", "node"),
            Pass::Dilation => ("dilated", "convolution"),
            Pass::Edges => ("dropped needless waits at", "node"),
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
