//! Ref and resource variables.

use super::array::rank_of;
use super::prelude::*;
use crate::Handle;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "VariableV2" | "TemporaryVariable" => declared,
        // This op cannot tell a scalar from an unknown shape.
        "Variable" => {
            |c| if c.attr_shape("shape")?.rank() == Some(0) { Ok(()) } else { declared(c) }
        }
        "Assign" => |c| match c.flag("validate_shape") {
            true => c.output(c.merged(0..2)?),
            false => {
                note_assignment(c, c.shape(0));
                c.output(c.shape(1).clone())
            }
        },
        "AssignAdd" | "AssignSub" => |c| c.output(c.merged(0..2)?),
        "DestroyTemporaryVariable" | "ZeroInitializer" => unchanged,
        "CountUpTo" => |c| c.signature("[] -> []"),
        "IsVariableInitialized" | "VarIsInitializedOp" | "MutexV2" | "MutexLock" => scalar,
        "VarHandleOp" => |c| {
            c.set_handle(0, Handle::new([(c.attr_type("dtype")?, c.attr_shape("shape")?)]));
            scalar(c)
        },
        "ReadVariableOp" => |c| {
            let inner = c.handle(0).and_then(|handle| handle.components.get(1..));
            if let Some(inner @ [_, ..]) = inner {
                c.set_handle(0, Handle::new(inner.iter().cloned()));
            }
            c.output(variable_shape(c)?)
        },
        "AssignVariableOp" => |c| {
            let declared = variable_shape(c)?;
            if !c.flag("validate_shape") {
                note_assignment(c, &declared);
            }
            declared.merge(c.shape(1)).map(drop)
        },
        "AssignAddVariableOp" | "AssignSubVariableOp" => {
            |c| variable_shape(c)?.merge(c.shape(1)).map(drop)
        }
        "ResourceCountUpTo" => |c| {
            require!(c.handle(0).is_some(), "the variable's type and shape must be known");
            c.output(held_shape(c, c.attr_type("T")?)?.with_rank(0)?)
        },
        "VariableShape" => |c| {
            let rank = c.handle(0).map_or(Dim::UNKNOWN, |handle| rank_of(handle.first_shape()));
            c.output(shape([rank]))
        },
        _ => return None,
    })
}

/// For an op that does not check the value's shape against the variable's.
fn note_assignment(c: &mut Context, declared: &Shape) {
    if c.sharp && !c.shape(1).implies(declared) {
        c.assignments.push((0, c.shape(1).clone()));
    }
}

/// The shape of the variable behind the first input, which must have the type in `dtype`.
pub(super) fn variable_shape(c: &Context) -> Result<Shape> {
    held_shape(c, c.attr_type("dtype")?)
}

/// The shape of what the first input holds, which must have this type.
pub(super) fn held_shape(c: &Context, dtype: DataType) -> Result<Shape> {
    let Some((held, shape)) = c.handle(0).and_then(|handle| handle.components.first()) else {
        return Ok(Shape::UNKNOWN);
    };
    require!(*held == dtype, "input 0 holds {held}, not {dtype}");
    Ok(shape.clone())
}
