//! A graph under edit.

use std::borrow::Cow;

use graphdef_analysis::NameError;
use graphdef_graph::{Graph, NodeId};
use graphdef_proto::wire::Rope;
use graphdef_proto::{DataType, GraphView, Printable, Shape};

use crate::weights::Parked;

/// A graph, and what the steps so far have made of it. A refused step changes nothing.
pub struct Editor<'a> {
    pub(crate) bytes: Cow<'a, [u8]>,
    pub(crate) notes: Vec<String>,
    parked: Parked<'a>,
}

impl<'a> Editor<'a> {
    pub fn new(graph: GraphView<'a>) -> Self {
        let (bytes, parked) = Parked::take_from(graph);
        Editor { bytes, notes: Vec::new(), parked }
    }

    /// What the steps so far, refused ones too, have to tell.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The serialized GraphDef, which borrows its weights from the input.
    pub fn output(&self) -> Rope<'_> {
        self.parked.restore(&self.bytes)
    }
}

/// Why a step was refused.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("{}", Printable(&.0.to_string()))]
    Name(#[from] NameError),

    #[error("{0}")]
    Refused(String),

    #[error("refused, because the result would be broken:\n  {}", .0.join("\n  "))]
    Breaks(Vec<String>),
}

impl EditError {
    pub(crate) fn not_a_placeholder(graph: &Graph, id: NodeId) -> Self {
        let (name, op) = (Printable(graph.name(id)), Printable(graph.op(id)));
        EditError::Refused(format!(
            "'{name}' is a {op}, not a placeholder; make it one with `graph-cut --from {name}`"
        ))
    }
}

/// An input or an output of an edited graph.
#[derive(Clone, Debug)]
pub struct Port {
    /// `name:port`, or the name of a node that is only run.
    pub tensor: String,
    pub is_input: bool,
    /// [`DataType::INVALID`] for a node that is only run.
    pub dtype: DataType,
    pub shape: Shape,
    /// How it relates to the graph before the edit, if its name does not say.
    pub remark: Option<String>,
}

impl Port {
    pub(crate) fn new(
        tensor: String,
        is_input: bool,
        dtype: DataType,
        shape: Shape,
        remark: Option<String>,
    ) -> Self {
        Port { tensor, is_input, dtype, shape, remark }
    }
}
