//! A variable, or a part of a table, that needs a tensor of the checkpoint.

use graphdef_graph::NodeId;
use graphdef_proto::{DataType, Shape};

use crate::{Held, Part};

/// What the graph says of it.
pub(super) struct Declared<'a> {
    pub target: Held<'a>,
    pub node: Option<NodeId>,
    pub name: &'a str,
    pub part: Part,
    pub dtype: Option<DataType>,
    pub shape: Shape,
}
