//! A node that a pass adds, or puts in the place of another.

use graphdef_graph::Edge;
use graphdef_infer::Facts;
use graphdef_proto::build::attr;
use graphdef_proto::{DataType, Shape};
use graphdef_tensor::Array;

/// An op with its inputs and attrs, but no name yet.
#[derive(Clone)]
pub struct NewNode<'a> {
    pub(super) op: &'static str,
    pub(super) inputs: Vec<Edge>,
    pub(super) attrs: Vec<(&'static str, Vec<u8>)>,
    pub(super) value: Option<Array<'a>>,
    /// Whether it forgets the device of the node that it replaces.
    pub(super) runs_anywhere: bool,
}

impl<'a> NewNode<'a> {
    /// A node of this op type, without inputs or attrs.
    pub fn new(op: &'static str) -> Self {
        NewNode { op, inputs: Vec::new(), attrs: Vec::new(), value: None, runs_anywhere: false }
    }

    /// Adds an attr with a value from [`graphdef_proto::build::attr`].
    pub fn with(mut self, attr: &'static str, value: Vec<u8>) -> Self {
        self.attrs.push((attr, value));
        self
    }

    /// Appends inputs. Data comes before control.
    pub fn reading(mut self, inputs: impl IntoIterator<Item = impl Into<Edge>>) -> Self {
        self.inputs.extend(inputs.into_iter().map(Into::into));
        self
    }

    /// An Identity; for a ref type, one that hands the ref on.
    pub fn identity(dtype: DataType) -> Self {
        let op = if dtype.is_ref() { "RefIdentity" } else { "Identity" };
        NewNode::new(op).with("T", attr::dtype(dtype))
    }

    /// A Const. A borrowed array is not copied until it is written to the output.
    pub fn constant(value: Array<'a>) -> Self {
        let node = NewNode::new("Const").with("dtype", attr::dtype(value.dtype()));
        NewNode { value: Some(value), ..node }
    }

    /// A Placeholder; for a ref type, which none can have, a variable.
    pub fn placeholder(dtype: DataType, shape: &Shape) -> Self {
        let node = NewNode::new(if dtype.is_ref() { "VariableV2" } else { "Placeholder" })
            .with("dtype", attr::dtype(dtype))
            .with("shape", attr::shape(shape));
        NewNode { runs_anywhere: true, ..node }
    }

    /// A [`NewNode::placeholder`] that also says what a handle holds.
    pub fn stand_in(facts: &Facts) -> Self {
        let node = NewNode::placeholder(facts.dtype, &facts.shape);
        let components = facts.handle.as_ref().map_or(&[][..], |handle| &handle.components);
        if components.is_empty() || components.iter().any(|(dtype, _)| !dtype.is_valid()) {
            return node;
        }
        node.with("_handle_dtypes", attr::dtypes(components.iter().map(|(dtype, _)| *dtype)))
            .with("_handle_shapes", attr::shapes(components.iter().map(|(_, shape)| shape)))
    }
}
