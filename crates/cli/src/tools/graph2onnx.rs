use std::fmt::Write;

use anyhow::{Context, Result, bail};
use graphdef_edit::passes;
use graphdef_edit::{EditError, Module, Note};
use graphdef_graph::Signature;
use graphdef_io::Content;
use graphdef_onnx::{
    Assumption, ConvertError, Detour, MOST_BYTES, OPSETS, Obstacle, Onnx, Options, Reason,
};
use graphdef_proto::Printable;
use graphdef_proto::wording::counted;

use crate::destination::Destination;
use crate::editing::{Editing, refusal, say_notes, say_ports};
use crate::freeze_options::FreezeOptions;
use crate::input::{Input, Opened};
use crate::run::note;
use crate::shape_option::NamedShape;
use crate::{Outcome, Tool, shell};

const AFTER_HELP: &str = "\
Examples:
  graph2onnx saved_model/ > model.onnx
  graph2onnx frozen.pb --shape input=1,224,224,3 --nchw input --to logits -o model.onnx
  graph2onnx model.ckpt-100 --to logits --bind is_training=false --opset 13 -o model.onnx

Exit codes:
  0  done
  1  an unknown or unusable name, or nodes that have no exact form in ONNX
  2  bad usage, unreadable input or a failed write";

/// So many nodes are named for each op and reason.
const SHOWN_NODES: usize = 5;

/// Convert a model to ONNX
#[derive(clap::Parser, Debug)]
#[command(name = "graph2onnx", version, after_help = AFTER_HELP)]
pub struct Graph2Onnx {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    freezing: FreezeOptions,

    /// Give an input this shape, in TensorFlow's layout; repeatable
    #[arg(long, value_name = "NAME=DIMS")]
    shape: Vec<NamedShape>,

    /// Write this version of ONNX's ops, from 13 to 21
    #[arg(long, value_name = "N", default_value_t = Options::default().opset, value_parser = clap::value_parser!(i64).range(OPSETS))]
    opset: i64,

    /// Give this input or output its channels first; repeatable
    #[arg(long, value_name = "NAME")]
    nchw: Vec<String>,

    /// Replace each loop of known length, and its lists and arrays, by plain ops
    #[arg(long)]
    unroll: bool,

    /// Write the weights to FILE.data, as for a model over 2 GiB
    #[arg(long, requires = "output")]
    external_data: bool,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for Graph2Onnx {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let mut editing = Editing::of_graph(&opened)?;
        let (frozen, fed) =
            self.freezing.freeze(&opened, &mut editing, |module, report, frozen, signature| {
                // ONNX takes any key as a name.
                report.notes.extend(
                    frozen
                        .notes
                        .iter()
                        .filter(|it| !matches!(it, Note::KeyRenamed { .. }))
                        .cloned(),
                );
                Ok((frozen, self.set_shapes(module, signature, &mut report.notes)?))
            })?;
        let options = Options {
            opset: self.opset,
            channels_first: self.nchw.clone(),
            fed,
            unroll: self.unroll,
        };
        let explain = |error| explained(&opened, error);
        let prepared =
            graphdef_onnx::prepare(&mut editing.module, frozen, &options).map_err(explain)?;
        say_notes(&opened, &prepared.notes);
        prepared
            .assumptions
            .iter()
            .for_each(|it| note(format_args!("{opened}: {}", Printable(&wording(it)))));
        let (written, ports) =
            graphdef_onnx::convert(&editing.module, &prepared, &options, |onnx| {
                self.write(onnx, &opened)
            })
            .map_err(explain)?;
        written?;
        say_ports(&ports);
        // Freeing a large module takes longer than ending the process.
        std::mem::forget(editing);
        Ok(Outcome::Done)
    }
}

impl Graph2Onnx {
    /// Applies `--shape` to the frozen module. Returns the names of the inputs that are meant to be fed.
    fn set_shapes(
        &self,
        module: &mut Module,
        signature: Option<&Signature>,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<String>, EditError> {
        let signed = signature
            .iter()
            .flat_map(|it| &it.inputs)
            .filter_map(|it| Some((&it.key, it.tensor?.node)));
        let signed = Vec::from_iter(signed.filter(|(_, id)| module.main().contains(*id)));
        let mut shapes = Vec::new();
        for NamedShape { name, shape } in &self.shape {
            let input = match signed.iter().find(|(key, _)| *key == name) {
                Some(&(_, id)) => id,
                None => {
                    passes::resolve_names(module, None, std::slice::from_ref(name), &[])?.0[0].node
                }
            };
            shapes.push((input, shape.clone()));
        }
        if !shapes.is_empty() {
            notes.extend(passes::set_input_shapes(module, &shapes)?);
        }
        let fed = signed.iter().map(|it| it.1).chain(shapes.iter().map(|it| it.0));
        Ok(fed.map(|id| module.main().name(id).into_owned()).collect())
    }

    fn write(&self, onnx: &Onnx, opened: &Opened) -> Result<()> {
        let mut out = self.destination.open_for(Content::Other, &[opened])?;
        if out.is_terminal() {
            bail!("will not write a binary model to a terminal; use -o FILE");
        }
        let whole = onnx.whole();
        if whole.len() <= MOST_BYTES && !self.external_data {
            return out.commit_with(&whole);
        }
        let path = self.destination.path().context(
            "the weights need a file of their own beside the model, so name that with -o FILE",
        )?;
        let path = path.with_added_extension("data");
        let name = path
            .file_name()
            .and_then(|it| it.to_str())
            .context("the name of the output is not UTF-8")?;
        let (model, weights) = onnx.with_external_data(name);
        if model.len() > MOST_BYTES {
            return Err(opened.refusal("the model is over 2 GiB even without its weights"));
        }
        let mut beside = Destination::default();
        beside.output = Some(path.clone());
        let data = beside.open_for(Content::Other, &[opened])?;
        model.write_to(&mut out)?;
        data.commit_with(&weights)?;
        note(format_args!(
            "the weights are in {}, which has to stay beside the model",
            Printable(name)
        ));
        out.commit()
    }
}

fn wording(assumption: &Assumption) -> String {
    match assumption {
        Assumption::Default { input } => format!(
            "'{input}' keeps its default; --from {} makes it an input",
            shell::quoted(input)
        ),
        Assumption::Shape { input, shape } => {
            format!("taking '{input}' to have the shape {shape}; --shape gives it another")
        }
    }
}

fn explained(opened: &Opened, error: ConvertError) -> anyhow::Error {
    let text = match &error {
        ConvertError::Edit(error) => return refusal(opened, error, &[]),
        ConvertError::Obstacles { obstacles, detour } => {
            return opened.refusal(listing(obstacles, detour));
        }
        ConvertError::UnknownRanks(inputs) => {
            let name = shell::quoted(&inputs[0]);
            format!("{error}; give it as in --shape {name}='?,?', or --shape {name}= for a scalar")
        }
        ConvertError::NoOutputs => format!("{error}; name one with --to"),
        ConvertError::NoSuchEnd { .. } | ConvertError::NoImage(_) => format!("--nchw: {error}"),
        ConvertError::Opset(_) => error.to_string(),
    };
    opened.refusal(Printable(&text))
}

fn listing(obstacles: &[Obstacle], detour: &Detour) -> String {
    let mut groups = Vec::<(&Obstacle, Vec<&str>)>::new();
    for obstacle in obstacles {
        match groups
            .iter_mut()
            .find(|(it, _)| (&it.op, &it.reason) == (&obstacle.op, &obstacle.reason))
        {
            Some((_, nodes)) => nodes.push(&obstacle.node),
            None => groups.push((obstacle, vec![&obstacle.node])),
        }
    }
    let mut text = format!("cannot convert {}", counted(obstacles.len(), "node"));
    for (Obstacle { op, reason, .. }, nodes) in groups {
        let remedy = match reason {
            Reason::Opset(opset) => format!(" (--opset {opset})"),
            Reason::UnknownShape | Reason::NotConstant(_) => " (--shape or --bind may help)".into(),
            _ => String::new(),
        };
        let (shown, rest) = nodes.split_at(nodes.len().min(SHOWN_NODES));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        let _ = write!(
            text,
            "\n  {}",
            Printable(&format!("{op} {reason}{remedy}: '{}'{more}", shown.join("', '")))
        );
    }
    let options = |flag: &'static str, names: &[String]| {
        String::from_iter(names.iter().map(|it| format!(" {flag} {}", shell::quoted(it))))
    };
    let around = options("--from", &detour.from) + &options("--to", &detour.to);
    if !around.is_empty() {
        let _ = write!(text, "\n  to convert the part without them, add:{around}");
    }
    text
}
