//! Draws a model with one box for each layer.

use std::fmt::Write;

use graphdef_analysis::model::{End, Layer, Subject, fold_layers, shared_scope};
use graphdef_graph::Graph;
use graphdef_infer::Inference;
use graphdef_proto::wording::counted;

use crate::dot::{HEADER, INPUT_STYLE, OUTPUT_STYLE, parameter_count};
use crate::quoting::{label, tooltip};

/// A taller picture does not fit a page.
const MOST_LAYERS: usize = 48;
const MOST_ENDS: usize = 24;

/// The DOT text for `layers`, which are those of `subject`. A model of many layers is folded.
pub fn draw_layers(
    graph: &Graph,
    inference: &Inference,
    subject: &Subject,
    layers: &[Layer],
) -> String {
    let shown = fold_layers(layers, MOST_LAYERS);
    let scope = shared_scope(&shown);
    let parameters = layers.iter().fold(0, |sum, layer| layer.parameters.saturating_add(sum));
    let size = format!("{}, {}", counted(layers.len(), "layer"), parameter_count(parameters));
    let mut lines =
        vec![format!("label={}; labelloc=t;", label(&[scope.trim_end_matches('/'), &size]))];
    let end_box = |id: String, end: &End, style: &str| {
        let (facts, tensor) =
            (inference.tensor(end.tensor), graph.tensor_name(end.tensor).to_string());
        let name = end.key.as_deref().unwrap_or(tensor.strip_suffix(":0").unwrap_or(&tensor));
        let shape = facts.shape.rank().map(|_| format!(" {}", facts.shape)).unwrap_or_default();
        let text = label(&[name, &format!("{}{shape}", facts.dtype.base())]);
        format!("{id} [label={text}, tooltip={}{style}];", tooltip(&tensor))
    };
    for (side, ends, style) in
        [("in", &subject.inputs, INPUT_STYLE), ("out", &subject.outputs, OUTPUT_STYLE)]
    {
        let boxes = ends.iter().take(MOST_ENDS).enumerate();
        lines.extend(boxes.map(|(at, end)| end_box(format!("{side}{at}"), end, style)));
        if ends.len() > MOST_ENDS {
            let more = label(&[format!("{} more", ends.len() - MOST_ENDS)]);
            lines.push(format!("{side}{MOST_ENDS} [label={more}{style}];"));
        }
    }
    for (at, layer) in shown.iter().enumerate() {
        let name = layer.name.strip_prefix(scope).unwrap_or(&layer.name);
        let shape = layer.shape.rank().map(|_| layer.shape.to_string());
        let parameters = (layer.parameters > 0).then(|| parameter_count(layer.parameters));
        let facts = Vec::from_iter(shape.into_iter().chain(parameters)).join("  ·  ");
        let kind = layer.kind();
        let text = match kind == name {
            true => label(&[name, &facts]),
            false => label(&[name, &kind, &facts]),
        };
        lines.push(format!(
            "n{at} [label={text}, tooltip={}{}];",
            tooltip(&layer.name),
            style(layer)
        ));
        let capped = |ends: &std::collections::BTreeSet<usize>| {
            std::collections::BTreeSet::from_iter(ends.iter().map(|&end| end.min(MOST_ENDS)))
        };
        lines.extend(capped(&layer.inputs).iter().map(|input| format!("in{input} -> n{at};")));
        lines.extend(layer.sources.iter().map(|source| format!("n{source} -> n{at};")));
        lines.extend(capped(&layer.outputs).iter().map(|output| format!("n{at} -> out{output};")));
    }
    let mut text = HEADER.to_owned();
    lines.iter().for_each(|line| writeln!(text, "  {line}").unwrap_or_default());
    text + "}\n"
}

fn style(layer: &Layer) -> &'static str {
    match layer {
        _ if !layer.loops.is_empty() => {
            r##", fillcolor="#fff6ea", color="#d9822b", peripheries=2"##
        }
        Layer { parameters: 1.., .. } => r##", fillcolor="#dde8f6", color="#4a76a8""##,
        _ => "",
    }
}
