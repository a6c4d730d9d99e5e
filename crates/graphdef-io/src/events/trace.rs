//! Joins the graphs of a `tf.summary` trace into one, under the names that TensorBoard shows.

use std::collections::HashSet;

use graphdef_proto::types::{AttrValue, attr_value};
use graphdef_proto::wire::{self, Reader, Value};
use graphdef_proto::{FunctionView, GraphView, LibraryView, NodeView};
use prost::Message;

/// Puts the nodes of the checked `graphs` under `graph_1/`, `graph_2/` and so on.
pub(super) fn joined<'a>(graphs: impl Iterator<Item = GraphView<'a>>) -> Vec<u8> {
    let (mut joined, mut library, mut versions) = (Vec::new(), Vec::new(), None);
    // One process traced them all, so a function's name always means the same function.
    let mut known = HashSet::new();
    for (number, graph) in (1..).zip(graphs) {
        let scope = format!("graph_{number}/");
        for node in graph.nodes() {
            wire::put_bytes(&mut joined, GraphView::NODE, &in_scope(node, &scope));
        }
        for field in Reader::new(graph.library().bytes()) {
            let identity = match (field.number, field.value) {
                (LibraryView::FUNCTION, Value::Bytes(function)) => {
                    FunctionView::new(function).name().as_bytes()
                }
                _ => field.raw,
            };
            if known.insert((field.number, identity)) {
                library.extend_from_slice(field.raw);
            }
        }
        versions = versions.or(wire::bytes(graph.bytes(), GraphView::VERSIONS));
    }
    wire::put_bytes(&mut joined, GraphView::LIBRARY, &library);
    wire::put_bytes(&mut joined, GraphView::VERSIONS, versions.unwrap_or_default());
    joined
}

fn in_scope(node: NodeView, scope: &str) -> Vec<u8> {
    let scoped = |name: &[u8], mark: &[u8]| match name.strip_prefix(mark) {
        Some(name) => [mark, scope.as_bytes(), name].concat(),
        None => [scope.as_bytes(), name].concat(),
    };
    let mut moved = Vec::new();
    for field in Reader::new(node.bytes()) {
        let is_attr = |name| NodeView::new(field.raw).attr(name).is_some();
        match (field.number, field.value) {
            (NodeView::NAME | NodeView::INPUT, Value::Bytes(name)) => {
                wire::put_bytes(&mut moved, field.number, &scoped(name, b"^"))
            }
            _ if is_attr("_class") => {
                let classes = node
                    .colocations()
                    .map(|name| [NodeView::COLOCATION, scope.as_bytes(), name].concat());
                let list = attr_value::ListValue {
                    s: classes.map(Into::into).collect(),
                    ..Default::default()
                };
                put_attr(&mut moved, "_class", attr_value::Value::List(list));
            }
            _ if is_attr("frame_name")
                && let Some(frame) = node.attr("frame_name").and_then(|frame| frame.bytes()) =>
            {
                put_attr(&mut moved, "frame_name", attr_value::Value::S(scoped(frame, b"").into()))
            }
            _ => moved.extend_from_slice(field.raw),
        }
    }
    moved
}

fn put_attr(node: &mut Vec<u8>, name: &str, value: attr_value::Value) {
    let attr = [(name.to_owned(), AttrValue { value: Some(value) })].into();
    node.extend(graphdef_proto::types::NodeDef { attr, ..Default::default() }.encode_to_vec());
}
