//! Gives constants other values.

use graphdef_graph::NodeId;
use graphdef_ops::is_constant;
use graphdef_proto::DataType;
use graphdef_tensor::Array;

use super::bind::require_fit;
use super::naming::node_named;
use super::recorded_shapes::{Shapes, forget_downstream};
use crate::module::{FunctionId, Redefined};
use crate::{EditError, Module};

/// More elements than any float that a shape is computed from has.
const MOST_SIZES: usize = 8;

/// Replaces the value of each constant that is named by one of the same type and shape. A constant
/// in a function goes by `FUNCTION/NODE`.
pub(super) fn replace_constants<'a>(
    module: &mut Module<'a>,
    arrays: Vec<(String, Array<'a>)>,
) -> Result<(), EditError> {
    let mut stale = Vec::new();
    for (name, array) in arrays {
        let (function, id) = locate(module, &name)?;
        let body = function.map_or(&module.main, |it| module.functions.body(it));
        if !is_constant(body.op(id)) {
            return Err(EditError::NotAConstant { node: name, op: body.op(id).to_owned() });
        }
        require_fit(body, id, &array, None)?;
        let may_give_sizes =
            array.len() <= MOST_SIZES || matches!(array.dtype(), DataType::INT32 | DataType::INT64);
        if may_give_sizes && body.constant(id, array.byte_size()).as_ref() == Some(&array) {
            continue;
        }
        match function {
            Some(_) if may_give_sizes => return Err(EditError::SizesInFunction { node: name }),
            Some(function) => module.functions.body_mut(function).set_value(id, array),
            None => {
                stale.extend(may_give_sizes.then_some(id));
                module.main.set_value(id, array);
                module.redefined.push((id, Redefined::Value));
            }
        }
    }
    module.has_new_values |= !stale.is_empty();
    forget_downstream(module, stale, Shapes::Changed);
    Ok(())
}

fn locate(module: &Module, name: &str) -> Result<(Option<FunctionId>, NodeId), EditError> {
    let in_function = || {
        let (function, node) = name.split_once('/').filter(|_| module.main.find(name).is_none())?;
        let function = module.functions.find(function)?;
        Some((Some(function), module.functions.body(function).find(node)?))
    };
    in_function().map_or_else(|| Ok((None, node_named(module, name)?)), Ok)
}
