//! Makes placeholders constants, and removes the branches that their values rule out.

use graphdef_graph::{Edge, NodeId};
use graphdef_ops::{is_constant, is_placeholder};
use graphdef_proto::{DataType, Shape};
use graphdef_tensor::Array;

use super::decide::decide;
use super::declared::{declared_shape, declared_type};
use super::input_shapes::not_a_placeholder;
use super::recorded_shapes::{Shapes, forget_downstream};
use super::unused_functions::{Spare, drop_unused_functions};
use crate::module::Redefined;
use crate::{Body, EditError, Module, NewNode, Note};

/// Reads a value for a node, in its type and in `shape` or else its own.
pub(super) fn parse_value(
    module: &Module,
    id: NodeId,
    text: &str,
    shape: Option<&Shape>,
) -> Result<Array<'static>, EditError> {
    let body = &module.main;
    require_bindable(body, id)?;
    let dtype = declared_type(body, id);
    Array::parse(text, dtype, &shape.cloned().unwrap_or_else(|| declared_shape(body, id)))
        .map_err(|reason| EditError::BadValue { node: body.name(id).into(), reason: reason.into() })
}

/// Fails unless a value has the node's type, and `shape` or else the node's own.
pub(super) fn require_fit(
    body: &Body,
    id: NodeId,
    value: &Array,
    shape: Option<&Shape>,
) -> Result<(), EditError> {
    require_bindable(body, id)?;
    let dtype = declared_type(body, id);
    let fit = value.require_fit(dtype, &shape.cloned().unwrap_or_else(|| declared_shape(body, id)));
    fit.map_err(|reason| EditError::BadValue { node: body.name(id).into(), reason: reason.into() })
}

fn require_bindable(body: &Body, id: NodeId) -> Result<(), EditError> {
    let is_bindable = is_placeholder(body.op(id)) || is_constant(body.op(id));
    if is_bindable { Ok(()) } else { Err(not_a_placeholder(body, id)) }
}

/// Gives placeholders or constants these values, and resolves each conditional that they decide,
/// in called functions and loop bodies too. Other inputs stay, with all that is computed from them.
pub(super) fn bind<'a>(
    module: &mut Module<'a>,
    values: Vec<(NodeId, Array<'a>)>,
) -> Result<Vec<Note>, EditError> {
    let (mut bound, mut stale, mut were_constants) = (Vec::new(), Vec::new(), Vec::new());
    for (id, value) in values {
        let body = &mut module.main;
        require_bindable(body, id)?;
        // What was recorded holds for all that can be fed, but may rest on a constant or a default.
        let was_constant = is_constant(body.op(id));
        let default = body.data_inputs(id).next().map(|tensor| tensor.node);
        stale.extend(
            (was_constant || (default.is_some() && value.dtype() != DataType::BOOL)).then_some(id),
        );
        let waits: Vec<Edge> = body.control_inputs(id).collect();
        body.replace(id, NewNode::constant(value).reading(waits));
        if let Some(default) =
            default.filter(|&it| is_constant(body.op(it)) && body.uses(it).is_empty())
        {
            body.remove(default);
        }
        bound.push(id);
        were_constants.push(was_constant);
    }
    forget_downstream(module, stale, Shapes::Changed);
    module.has_new_values = true;
    module.redefined.extend(bound.iter().map(|&id| (id, Redefined::Value)));
    let decided = decide(module, &bound)?;
    let functions = drop_unused_functions(module, Spare::KeepAsStored);

    let outcomes = bound.into_iter().zip(were_constants).zip(&decided.resolved);
    let mut notes = Vec::from_iter(outcomes.map(|((id, was_constant), &resolved)| Note::Bound {
        node: module.main.name(id).into(),
        was_constant,
        resolved,
    }));
    if decided.resolved.iter().any(|it| it.switches + it.branchings > 0) {
        let mut ops = Vec::from_iter(decided.removed_ops);
        ops.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        notes.push(Note::Removed { functions, ops });
    }
    notes.extend(decided.notes);
    Ok(notes)
}
