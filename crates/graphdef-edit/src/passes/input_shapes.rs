//! Gives inputs other shapes.

use graphdef_graph::NodeId;
use graphdef_ops::is_placeholder;
use graphdef_proto::Shape;
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::build::attr;

use super::declared::{declared_shape, hides_scalars};
use super::fixed_reshapes::{Resized, fixed_reshapes};
use super::recorded_shapes::{Shapes, forget_downstream};
use crate::module::Redefined;
use crate::{Body, EditError, Module, Note};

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
            resized.iter().filter(|it| it.new.implies(&it.old) == (extent == Shapes::Narrowed));
        forget_downstream(module, roots.map(|it| it.id).collect(), extent);
    }
    for Resized { id, old, new } in resized {
        module
            .redefined
            .push((id, if new.implies(&old) { Redefined::Narrowed } else { Redefined::Resized }));
        module.main.change(id, |_, change| change.set("shape", attr::shape(&new)));
        // In an old graph, only a recorded shape tells a scalar from an unknown rank.
        if new.rank() == Some(0) && hides_scalars(&module.main, id) {
            module.main.change(id, |_, change| change.set(OUTPUT_SHAPES, attr::shapes([&new])));
        }
    }
    module.has_new_values = true;
    Ok(notes)
}

pub(super) fn not_a_placeholder(body: &Body, id: NodeId) -> EditError {
    EditError::NotAPlaceholder { node: body.name(id).into(), op: body.op(id).into() }
}
