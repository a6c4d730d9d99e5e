//! Which way a conditional goes.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Scalar};

use crate::error::{KernelError, Result};
use crate::lanes::{load, refuse_subnormals};

/// A predicate as If, While and ToBool see it. A scalar is true unless it is zero or an empty
/// string; any other tensor is true if it has elements.
pub fn truth(predicate: &Array) -> Result<bool> {
    use DataType as T;
    match (predicate.dtype(), predicate.get(0)) {
        _ if predicate.rank() > 0 => Ok(!predicate.is_empty()),
        (_, Some(Scalar::String(text))) => Ok(!text.is_empty()),
        (
            T::BOOL | T::FLOAT | T::DOUBLE | T::UINT8 | T::INT8 | T::INT16 | T::INT32 | T::INT64,
            Some(value),
        ) => refuse_subnormals(predicate).map(|()| value.to_f64() != Some(0.0)),
        (dtype, _) => Err(KernelError::Type(dtype)),
    }
}

/// The branch that a Case with this many takes: the last one for an index out of range.
pub fn case_branch(index: &Array, branches: usize) -> Result<usize> {
    let values = (index.rank() == 0).then(|| index.values::<i32>()).flatten();
    let index = values.ok_or(KernelError::Invalid("a branch index must be an int32 scalar"))?[0];
    let last = branches.checked_sub(1).ok_or(KernelError::Invalid("there is no branch"))?;
    Ok(usize::try_from(index).map_or(last, |index| index.min(last)))
}

/// Whether no element is a NaN or an infinity. Integers and strings are finite.
pub fn is_finite(array: &Array) -> bool {
    let stored: &Array = array.repeated().unwrap_or(array);
    match stored.dtype() {
        DataType::DOUBLE | DataType::COMPLEX64 | DataType::COMPLEX128 => load::<[f64; 2]>(stored)
            .is_ok_and(|all| all.as_flattened().iter().all(|x| x.is_finite())),
        dtype if dtype.is_float() => {
            load::<f32>(stored).map_or(true, |all| all.iter().all(|x| x.is_finite()))
        }
        _ => true,
    }
}
