//! summarize_graph's `--print_structure`.

use std::io::Write;

use anyhow::Result;
use graphdef_graph::{Flow, Graph, NodeId, Weight};
use graphdef_proto::{Attr, Printable, TensorView};
use graphdef_tensor::{Scalar, TensorFlowStyle};

use super::summarize_graph::cpp_type;
use crate::input::Opened;

const SHOWN_VALUES: u64 = 3;

pub(super) fn write(out: &mut Vec<u8>, graph: &Graph, opened: &Opened) -> Result<()> {
    let order = execution_order(graph);
    if order.len() < graph.len() {
        return Err(opened.refusal(format_args!("{} nodes in a cycle", graph.len() - order.len())));
    }
    for id in order {
        let node = graph.node(id);
        let mut line = format!(
            "{} ({}): [{}]",
            graph.name(id),
            graph.op(id),
            node.inputs().collect::<Vec<_>>().join(", ")
        );
        let tensor = node.attr("value").and_then(Attr::tensor).filter(|_| graph.op(id) == "Const");
        if let Some(tensor) = tensor.filter(|&tensor| Weight::of_tensor(tensor).is_some()) {
            line += &format!(
                ", value=Tensor<type: {} shape: {} values: {}>",
                cpp_type(tensor.dtype()),
                tensor.shape().to_shape(),
                first_values(tensor)
            );
        }
        writeln!(out, "{}", Printable(&line))?;
    }
    Ok(())
}

/// The node that became ready last goes first, and a Merge waits for only one of its data inputs.
fn execution_order(graph: &Graph) -> Vec<NodeId> {
    let awaited = |id| match graph.flow(id) {
        Flow::Merge => 1 + graph.edges(id).iter().filter(|edge| edge.is_control()).count() as isize,
        _ => graph.edges(id).len() as isize,
    };
    let mut pending: Vec<isize> = graph.ids().map(awaited).collect();
    let mut ready: Vec<NodeId> = graph.ids().filter(|&id| graph.edges(id).is_empty()).collect();
    let mut order = Vec::with_capacity(graph.len());
    while let Some(id) = ready.pop() {
        order.push(id);
        for consumer in graph.consumers(id) {
            pending[consumer.node.index()] -= 1;
            ready.extend((pending[consumer.node.index()] == 0).then_some(consumer.node));
        }
    }
    order
}

/// As `Tensor::SummarizeValue` writes them: `1 2 3...`, `[1 2][3...]...`.
fn first_values(tensor: TensorView) -> String {
    let sizes: Vec<u64> = tensor.shape().sizes().map(|size| size as u64).collect();
    let count = tensor.element_count().unwrap_or(u64::MAX);
    // How many bracketed rows, of any rank, begin at an element.
    let rows_at = |index: u64| {
        let strides = sizes.iter().skip(1).rev().scan(1u64, |stride, &size| {
            *stride = stride.saturating_mul(size);
            Some(*stride)
        });
        strides.filter(|&stride| index.is_multiple_of(stride)).count()
    };
    let shown = count.min(SHOWN_VALUES);
    let mut text = String::new();
    let elements = Scalar::all_in(tensor).into_iter().flatten();
    let values = elements.map(|element| TensorFlowStyle(element).to_string());
    for (index, value) in (0..shown).zip(values.chain(std::iter::repeat("?".to_owned()))) {
        text += &match (index, rows_at(index)) {
            (0, rows) => "[".repeat(rows),
            (_, 0) => " ".to_owned(),
            (_, rows) => "]".repeat(rows) + &"[".repeat(rows),
        };
        text += &value;
    }
    if shown > 0 && sizes.len() > 1 {
        text += if rows_at(shown) == 0 { "..." } else { "" };
        text += &"]".repeat(sizes.len() - 1);
    }
    text + if count > shown { "..." } else { "" }
}
