//! A model's inputs and outputs, spelled as converters want them.

use std::io::Write;

use anyhow::Result;
use graphdef_graph::{InputKind, Tensor};
use graphdef_io::Container;
use graphdef_proto::{Printable, Shape};

use super::facts::Summary;
use crate::run::note;
use crate::shell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Target {
    /// python -m tf2onnx.convert
    Tf2onnx,
    /// tflite_convert --enable_v1_converter
    Tflite,
    /// ovc
    Openvino,
    /// TensorFlow's benchmark_model
    #[value(name = "benchmark_model")]
    BenchmarkModel,
}

pub(super) fn write(out: &mut Vec<u8>, summary: &Summary, target: Target) -> Result<()> {
    let words = match by_signature(summary, target) {
        Some(words) => words,
        None => by_tensors(summary, target)?,
    };
    Ok(writeln!(out, "{}", shell::command_line(words))?)
}

/// These converters load a TF2 SavedModel's functions, where the graph's names mean nothing.
fn by_signature(summary: &Summary, target: Target) -> Option<Vec<String>> {
    let meta_graph = summary.meta_graph.filter(|meta| {
        meta.has_object_graph() && summary.opened.model.container() == Container::SavedModel
    })?;
    let (key, tags) = (
        &summary.interface.signatures.first()?.key,
        meta_graph.tags().collect::<Vec<_>>().join(","),
    );
    match target {
        Target::Tf2onnx => Some(vec!["--tag".into(), tags, "--signature_def".into(), key.clone()]),
        Target::Tflite => Some(vec![
            format!("--saved_model_tag_set={tags}"),
            format!("--saved_model_signature_key={key}"),
        ]),
        Target::Openvino | Target::BenchmarkModel => None,
    }
}

/// The outputs, and the inputs that must be fed for them.
fn ends(summary: &Summary) -> (Vec<Tensor>, Vec<Tensor>) {
    let interface = &summary.interface;
    if let Some(signature) =
        interface.signatures.iter().find(|signature| !signature.outputs.is_empty())
    {
        let [inputs, outputs] = [&signature.inputs, &signature.outputs]
            .map(|side| side.iter().filter_map(|entry| entry.tensor).collect());
        return (inputs, outputs);
    }
    let needed = || interface.inputs.iter().filter(|input| input.only_for.is_none());
    let has_required = needed().any(|input| input.kind != InputKind::Optional);
    let fed = needed().filter(|input| input.kind != InputKind::Optional || !has_required);
    (fed.map(|input| input.tensor).collect(), interface.outputs.clone())
}

fn by_tensors(summary: &Summary, target: Target) -> Result<Vec<String>> {
    let Summary { opened, graph, .. } = summary;
    let (inputs, outputs) = ends(summary);
    if inputs.is_empty() || outputs.is_empty() {
        let missing = if outputs.is_empty() { "likely outputs" } else { "inputs" };
        return Err(
            opened.refusal(format_args!("this graph has no {missing}; graph-cut can give it some"))
        );
    }
    if let Some(name) = inputs
        .iter()
        .chain(&outputs)
        .map(|tensor| graph.name(tensor.node))
        .find(|name| name.contains(','))
    {
        note(format_args!(
            "{opened}: a converter will take '{}' for two names; graph-edit --rename mends that",
            Printable(name)
        ));
    }
    let joined = |tensors: &[Tensor], separator: &str, spell: &dyn Fn(Tensor) -> String| {
        tensors.iter().map(|&tensor| spell(tensor)).collect::<Vec<_>>().join(separator)
    };
    let with_port = |tensor| graph.tensor_name(tensor).to_string();
    let bare = |tensor: Tensor| {
        if tensor.port == 0 { graph.name(tensor.node).to_owned() } else { with_port(tensor) }
    };
    let shape = |tensor| summary.type_and_shape(tensor).1;
    let is_open = |&&tensor: &&Tensor| match target {
        Target::Tflite | Target::BenchmarkModel => fixed_sizes(shape(tensor)).is_none(),
        Target::Tf2onnx | Target::Openvino => shape(tensor).rank().is_none(),
    };
    let open = inputs.iter().find(is_open);
    if let Some(&tensor) = open {
        let name = Printable(graph.name(tensor.node));
        note(format_args!(
            "{opened}: '{name}' has the shape {}, which a converter may refuse; add --shape {name}=DIMS",
            shape(tensor)
        ));
    }
    Ok(match target {
        Target::Tf2onnx => {
            let shaped = |tensor| match raw_sizes(shape(tensor)) {
                sizes if sizes.is_empty() || !summary.reshaped.contains(&tensor) => {
                    with_port(tensor)
                }
                sizes => format!("{}[{sizes}]", with_port(tensor)),
            };
            vec![
                "--inputs".into(),
                joined(&inputs, ",", &shaped),
                "--outputs".into(),
                joined(&outputs, ",", &with_port),
            ]
        }
        Target::Openvino => {
            let shaped = |tensor| {
                with_port(tensor)
                    + &shape(tensor)
                        .rank()
                        .filter(|&rank| rank > 0)
                        .map_or(String::new(), |_| shape(tensor).to_string())
            };
            vec![
                "--input".into(),
                joined(&inputs, ",", &shaped),
                "--output".into(),
                joined(&outputs, ",", &with_port),
            ]
        }
        Target::Tflite => {
            let shapes =
                joined(&inputs, ":", &|tensor| fixed_sizes(shape(tensor)).unwrap_or_default());
            let shapes =
                (open.is_none() && !shapes.is_empty()).then(|| format!("--input_shapes={shapes}"));
            let arrays =
                |side, tensors| Some(format!("--{side}_arrays={}", joined(tensors, ",", &bare)));
            [arrays("input", &inputs), shapes, arrays("output", &outputs)]
                .into_iter()
                .flatten()
                .collect()
        }
        Target::BenchmarkModel => vec![
            format!("--input_layer={}", joined(&inputs, ",", &bare)),
            format!(
                "--input_layer_type={}",
                joined(&inputs, ",", &|tensor| summary
                    .type_and_shape(tensor)
                    .0
                    .cpp_name()
                    .unwrap_or_default()
                    .into())
            ),
            format!(
                "--input_layer_shape={}",
                joined(&inputs, ":", &|tensor| fixed_sizes(shape(tensor))
                    .unwrap_or_else(|| raw_sizes(shape(tensor))))
            ),
            format!("--output_layer={}", joined(&outputs, ",", &bare)),
        ],
    })
}

/// The sizes with commas between them, and -1 where unknown.
pub(super) fn raw_sizes(shape: &Shape) -> String {
    shape
        .dims()
        .unwrap_or_default()
        .iter()
        .map(|dim| dim.raw().to_string())
        .collect::<Vec<_>>()
        .join(",")
}

/// The sizes for a batch of one; `None` if any other is unknown.
fn fixed_sizes(shape: &Shape) -> Option<String> {
    let sizes =
        shape.dims()?.iter().enumerate().map(|(axis, dim)| {
            dim.size().or((axis == 0).then_some(1)).map(|size| size.to_string())
        });
    Some(sizes.collect::<Option<Vec<_>>>()?.join(","))
}
