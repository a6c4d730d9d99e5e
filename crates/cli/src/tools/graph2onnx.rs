use anyhow::Result;
use graphdef::{Onnx, ToOnnx};
use graphdef_onnx::OPSETS;
use graphdef_proto::Printable;

use crate::destination::Destination;
use crate::editing::{end_with, say_saved, with_notes};
use crate::freeze_options::FreezeOptions;
use crate::input::Input;
use crate::shape_option::{NamedShape, named_shapes};
use crate::tool::note;
use crate::wording::onnx::of_assumption;
use crate::{Outcome, Tool, strs};

const AFTER_HELP: &str = "\
Examples:
  graph2onnx saved_model/ > model.onnx
  graph2onnx frozen.pb --shape input=1,224,224,3 --nchw input --to logits -o model.onnx
  graph2onnx model.ckpt-100 --to logits --bind is_training=false --opset 13 -o model.onnx

Exit codes:
  0  done
  1  an unknown or unusable name, or nodes that have no exact form in ONNX
  2  bad usage, unreadable input or a failed write";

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

    /// The ONNX opset to write, from 13 to 21
    #[arg(long, value_name = "N", default_value_t = ToOnnx::default().opset, value_parser = clap::value_parser!(i64).range(OPSETS))]
    opset: i64,

    /// Make this input or output channels-first (NCHW) in the ONNX model; repeatable
    #[arg(long, value_name = "NAME")]
    nchw: Vec<String>,

    /// Replace each loop of known length, with its TensorLists and TensorArrays, by plain ops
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
        let converted = self.freezing.with(|freeze| {
            opened.model.to_onnx(&ToOnnx {
                freeze,
                shapes: &named_shapes(&self.shape),
                opset: self.opset,
                nchw: &strs(&self.nchw),
                unroll: self.unroll,
                external_data: self.external_data,
            })
        })?;
        let onnx = with_notes(&opened, converted, Onnx::notes)?;
        for assumption in onnx.assumptions() {
            note(format_args!("{opened}: {}", Printable(&of_assumption(assumption))));
        }
        let saved = opened.explain(onnx.save(self.destination.target()))?;
        if let Some(name) = &saved.data_file {
            let name = Printable(name);
            note(format_args!("the weights are in {name}, which has to stay beside the model"));
        }
        say_saved(&opened, &[], &[], &saved.ports);
        Ok(end_with(onnx))
    }
}
