//! Gives constants other values.

use graphdef_ops::is_constant;
use graphdef_proto::DataType;
use graphdef_tensor::Array;

use super::bind::require_fit;
use super::naming::node_named;
use super::recorded_shapes::{Shapes, forget_downstream};
use crate::module::Redefined;
use crate::{EditError, Module};

/// More elements than any float that a shape is computed from has.
const MOST_SIZES: usize = 8;

/// Replaces the value of each constant that is named by one of the same type and shape.
pub fn replace_constants<'a>(
    module: &mut Module<'a>,
    arrays: Vec<(String, Array<'a>)>,
) -> Result<(), EditError> {
    let mut stale = Vec::new();
    for (name, array) in arrays {
        let (id, body) = (node_named(module, &name)?, &module.main);
        if !is_constant(body.op(id)) {
            return Err(EditError::NotAConstant { node: name, op: body.op(id).to_owned() });
        }
        require_fit(module, id, &array)?;
        let (dtype, body) = (array.dtype(), &mut module.main);
        let may_give_sizes =
            array.len() <= MOST_SIZES || matches!(dtype, DataType::INT32 | DataType::INT64);
        if may_give_sizes && body.constant(id, array.byte_size()).as_ref() == Some(&array) {
            continue;
        }
        stale.extend(may_give_sizes.then_some(id));
        body.set_value(id, array);
        module.redefined.push((id, Redefined::Value));
    }
    module.has_new_values |= !stale.is_empty();
    forget_downstream(module, stale, Shapes::Changed);
    Ok(())
}
