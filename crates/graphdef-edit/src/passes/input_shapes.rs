//! Gives inputs other shapes.

use graphdef_graph::NodeId;
use graphdef_ops::{is_constant, is_placeholder};
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::build::attr;
use graphdef_proto::{Attr, DataType, Shape};

use super::fixed_reshapes::{Resized, fixed_reshapes};
use super::recorded_shapes::{Shapes, forget_downstream, narrows};
use crate::module::Redefined;
use crate::{Body, EditError, Module, Note};

/// The last producer version whose Placeholders say `shape {}` for an unknown rank.
const LAST_WITHOUT_SCALARS: i32 = 21;

/// Sets the shapes of placeholders. The notes name each Reshape that fits only the old ones.
pub fn set_input_shapes(
    module: &mut Module,
    shapes: &[(NodeId, Shape)],
) -> Result<Vec<Note>, EditError> {
    let mut resized = Vec::new();
    for (id, new) in shapes.iter().cloned() {
        if !is_placeholder(module.main.op(id)) {
            return Err(not_a_placeholder(&module.main, id));
        }
        resized.push(Resized { id, old: declared_shape(&module.main, id), new });
    }
    let notes = fixed_reshapes(module, &resized).into_iter().map(Note::FixedReshape).collect();
    for extent in [Shapes::Narrowed, Shapes::Changed] {
        let roots =
            resized.iter().filter(|it| narrows(&it.old, &it.new) == (extent == Shapes::Narrowed));
        forget_downstream(module, roots.map(|it| it.id).collect(), extent);
    }
    for Resized { id, old, new } in resized {
        module
            .redefined
            .push((id, if narrows(&old, &new) { Redefined::Narrowed } else { Redefined::Resized }));
        module.main.change(id, |_, change| change.set("shape", attr::shape(&new)));
        // In an old graph, only a recorded shape tells a scalar from an unknown rank.
        if new.rank() == Some(0) && module.main.stored().versions().producer <= LAST_WITHOUT_SCALARS
        {
            module.main.change(id, |_, change| change.set(OUTPUT_SHAPES, attr::shapes([&new])));
        }
    }
    module.has_new_values = true;
    Ok(notes)
}

pub(super) fn not_a_placeholder(body: &Body, id: NodeId) -> EditError {
    EditError::NotAPlaceholder { node: body.name(id).into(), op: body.op(id).into() }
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
    let is_legacy =
        op == "Placeholder" && body.stored().versions().producer <= LAST_WITHOUT_SCALARS;
    let declared = node.attr("shape").and_then(Attr::shape).filter(|_| is_placeholder(op));
    let declared = declared.map(|it| it.to_shape()).filter(|it| !is_legacy || it.rank() != Some(0));
    let (declared, recorded) = (declared.unwrap_or_default(), recorded_shape(body, id, 0));
    if narrows(&declared, &recorded) { recorded } else { declared }
}

/// What `_output_shapes` says of an output.
pub(super) fn recorded_shape(body: &Body, id: NodeId, port: u32) -> Shape {
    let recorded = body.node(id).attr(OUTPUT_SHAPES).and_then(Attr::list).unwrap_or_default();
    recorded.shapes().nth(port as usize).map(|shape| shape.to_shape()).unwrap_or_default()
}
