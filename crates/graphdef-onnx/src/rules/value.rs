//! What stands for TensorFlow's tensors, lists and tables in an ONNX graph.

use std::rc::Rc;

use graphdef_tensor::Array;

use crate::error::{Reason, Result};
use crate::net::Val;

/// What stands for a TensorFlow tensor.
#[derive(Clone)]
pub(crate) enum Value<'n> {
    Tensor(Val<'n>),
    /// The real and the imaginary parts.
    Complex([Val<'n>; 2]),
    /// A tensor list, or the handle or the flow of a TensorArray.
    List(List<'n>),
    Table(Rc<Table<'n>>),
    /// It comes from a node that was refused.
    Refused,
}

impl<'n> Value<'n> {
    pub fn tensor(&self) -> Result<Val<'n>> {
        match self {
            Value::Tensor(val) => Ok(*val),
            Value::Complex(_) => Err(Reason::Unsupported("it takes or gives complex numbers")),
            Value::Refused => Err(Reason::Follows),
            _ => Err(Reason::Unsupported("it takes or gives a handle or a list")),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct List<'n> {
    /// The first elements, or an empty vector while their shape is unknown. The others are zeros.
    pub items: Val<'n>,
    /// An `int64` scalar.
    pub length: Val<'n>,
    /// Whether `items` has all elements.
    pub is_whole: bool,
    /// Whether all elements are sure to have one shape. Else only stacking them proves that.
    pub is_uniform: bool,
    /// Whether TensorFlow refuses an element of another shape.
    pub stays_uniform: bool,
    /// Whether a write past the end makes it longer.
    pub grows: bool,
    /// The shape that it declares for its elements, with -1 for an open size.
    pub element_shape: Option<Val<'n>>,
    /// The items before the last write, and that write's index and element.
    pub last_write: Option<[Val<'n>; 3]>,
}

/// A table that is filled once. The first axis of `values` goes with the keys.
pub(crate) struct Table<'n> {
    pub keys: Array<'n>,
    pub values: Val<'n>,
}
