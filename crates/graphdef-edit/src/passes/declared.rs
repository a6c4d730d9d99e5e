//! The types and shapes that nodes state in their own attrs.

use graphdef_graph::NodeId;
use graphdef_ops::{is_constant, is_placeholder};
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::{Attr, DataType, Shape};

use crate::Body;

/// Whether the node is an old Placeholder, whose `shape {}` means an unknown rank.
pub(super) fn hides_scalars(body: &Body, id: NodeId) -> bool {
    graphdef_ops::hides_scalars(body.op(id), body.stored().versions().producer)
}

/// The type of a placeholder, a constant or a variable.
pub(super) fn declared_type(body: &Body, id: NodeId) -> DataType {
    body.node(id).attr("dtype").and_then(Attr::data_type).unwrap_or_default()
}

/// What a node itself says of the shape of its first output.
pub(super) fn declared_shape(body: &Body, id: NodeId) -> Shape {
    let (node, op) = (body.node(id), body.op(id));
    if is_constant(op) {
        let stored = node.attr("value").and_then(Attr::tensor).map(|it| it.shape().to_shape());
        return stored.or_else(|| Some(body.constant(id, usize::MAX)?.shape())).unwrap_or_default();
    }
    let is_legacy = hides_scalars(body, id);
    let declared = node.attr("shape").and_then(Attr::shape).filter(|_| is_placeholder(op));
    let declared = declared.map(|it| it.to_shape()).filter(|it| !is_legacy || it.rank() != Some(0));
    let (declared, recorded) = (declared.unwrap_or_default(), recorded_shape(body, id, 0));
    if recorded.implies(&declared) { recorded } else { declared }
}

/// What `_output_shapes` says of an output.
pub(super) fn recorded_shape(body: &Body, id: NodeId, port: u32) -> Shape {
    let recorded = body.node(id).attr(OUTPUT_SHAPES).and_then(Attr::list).unwrap_or_default();
    recorded.shapes().nth(port as usize).map(|shape| shape.to_shape()).unwrap_or_default()
}

/// The node's attr `T`.
pub(super) fn type_attr(body: &Body, id: NodeId) -> DataType {
    body.node(id).attr("T").and_then(Attr::data_type).unwrap_or_default()
}
