//! A model's inputs and outputs, spelled as converters want them.

use std::io::Write;

use anyhow::Result;
use graphdef_analysis::summary::{Converter, Ends, Summary, Unconvertible};
use graphdef_graph::Tensor;
use graphdef_io::Container;
use graphdef_proto::{Printable, Shape};

use crate::input::Opened;
use crate::shell;
use crate::tool::note;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Target {
    /// python -m tf2onnx.convert
    Tf2onnx,
    /// tflite_convert
    Tflite,
    /// ovc
    Openvino,
    /// TensorFlow's benchmark_model
    #[value(name = "benchmark_model")]
    BenchmarkModel,
}

pub(super) fn write(
    out: &mut Vec<u8>,
    opened: &Opened,
    summary: &Summary,
    target: Target,
) -> Result<()> {
    let words = match by_signature(opened, summary, target) {
        Some(words) => words,
        None => by_tensors(opened, summary, target)?,
    };
    Ok(writeln!(out, "{}", shell::command_line(words))?)
}

/// These converters load a TF2 SavedModel's functions, where the graph's names mean nothing.
fn by_signature(opened: &Opened, summary: &Summary, target: Target) -> Option<Vec<String>> {
    let meta_graph = summary.meta_graph.filter(|meta| {
        meta.has_object_graph() && opened.stored().container() == Container::SavedModel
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

fn explanation(opened: &Opened, summary: &Summary, why: &Unconvertible) -> String {
    let name = |tensor: &Tensor| summary.graph.tensor_name(*tensor).to_string();
    let shown = |tensor| format!("'{}'", Printable(&name(tensor)));
    match why {
        Unconvertible::NoInputs => "this graph has no inputs; make a tensor one with graph-cut --from".into(),
        Unconvertible::NoOutputs => {
            "no tensor of this graph looks like an output that the converter can give; pick one with graph-cut --to".into()
        }
        Unconvertible::Missing(name) => {
            format!("the signature names '{}', which is not in the graph", Printable(name))
        }
        Unconvertible::Unfeedable(input) => format!(
            "no converter can feed {}, which is a handle or lies in a loop; first cut after it with graph-cut --from",
            shown(input)
        ),
        Unconvertible::InputType(input) => format!(
            "the converter cannot feed {}, which is {}; first cut after it with graph-cut --from",
            shown(input),
            summary.port(*input, None).dtype
        ),
        Unconvertible::Comma(tensor) => format!(
            "a converter would take {} for two names, because of its comma; rename it with graph-edit --rename",
            shown(tensor)
        ),
        Unconvertible::NeedsCut { tensor, from, to } => {
            let options = [("--from", from), ("--to", to)].into_iter().flat_map(|(flag, tensors)| {
                tensors.iter().flat_map(move |tensor| [flag.to_owned(), name(tensor)])
            });
            let words = ["graph-cut".to_owned()].into_iter().chain(opened.arguments());
            let words = words.chain(options).chain(["-o".into(), "cut.pb".into()]);
            format!(
                "the converter takes only a graph's own inputs and outputs, and {} is inside it; {}cut it first, and ask again about cut.pb:\n  {}",
                shown(tensor),
                if summary.counts.variables > 0 { "freeze its variables and " } else { "" },
                shell::command_line(words)
            )
        }
    }
}

fn by_tensors(opened: &Opened, summary: &Summary, target: Target) -> Result<Vec<String>> {
    let graph = summary.graph;
    let is_saved_model = opened.stored().container() == Container::SavedModel;
    let converter = match target {
        Target::Tf2onnx => Converter::Tf2onnx,
        Target::Tflite => Converter::Tflite,
        Target::Openvino => Converter::Openvino { is_saved_model },
        Target::BenchmarkModel => Converter::BenchmarkModel,
    };
    let Ends { inputs, outputs, left_out } = summary
        .ends_for(converter)
        .map_err(|why| opened.refusal(explanation(opened, summary, &why)))?;
    for tensor in left_out {
        let name = graph.tensor_name(tensor).to_string();
        note(format_args!(
            "{opened}: left out '{}', which the converter cannot give",
            Printable(&name)
        ));
    }
    let joined = |tensors: &[Tensor], separator: &str, spell: &dyn Fn(Tensor) -> String| {
        tensors.iter().map(|&tensor| spell(tensor)).collect::<Vec<_>>().join(separator)
    };
    let with_port = |tensor| graph.tensor_name(tensor).to_string();
    let bare = |tensor: Tensor| {
        if tensor.port == 0 { graph.name(tensor.node).to_owned() } else { with_port(tensor) }
    };
    let shape = |tensor| summary.port(tensor, None).shape;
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
            // Without it, TensorFlow 2 refuses or ignores the others.
            [
                Some("--enable_v1_converter".into()),
                arrays("input", &inputs),
                shapes,
                arrays("output", &outputs),
            ]
            .into_iter()
            .flatten()
            .collect()
        }
        Target::BenchmarkModel => vec![
            format!("--input_layer={}", joined(&inputs, ",", &bare)),
            format!(
                "--input_layer_type={}",
                joined(&inputs, ",", &|tensor| summary
                    .port(tensor, None)
                    .dtype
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
