//! Why a run gave no results.

use std::fmt;

use graphdef_graph::{Graph, NodeId};
use graphdef_proto::Printable;

use crate::KernelError;

/// A node, at the top level or in a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Its name.
    pub node: String,
    /// Its op type.
    pub op: String,
    /// The function that it is in; `None` at the top level.
    pub function: Option<String>,
}

impl Place {
    pub(super) fn of(graph: &Graph, id: NodeId) -> Box<Place> {
        let function = graph.function().map(|function| function.name().to_owned());
        Box::new(Place { node: graph.name(id).to_owned(), op: graph.op(id).to_owned(), function })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}' ({})", Printable(&self.node), Printable(&self.op))?;
        self.function.iter().try_for_each(|name| write!(f, " in function '{}'", Printable(name)))
    }
}

/// Why a run gave no results. Effects that it had until then remain.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum RunError {
    /// Every node that the run needs and whose op is not implemented. Nothing has run.
    #[error("these ops are not implemented: {}", op_names(.0))]
    MissingOps(Vec<Place>),
    /// The graph, a feed or a fetch is wrong at this node. Nothing has run.
    #[error("{0} {1}")]
    Malformed(Box<Place>, &'static str),
    #[error("{0} failed: {1}")]
    Failed(Box<Place>, KernelError),
    #[error("{0} must be fed")]
    NotFed(Box<Place>),
    /// A fetched or returned tensor is in a branch that was not taken.
    #[error("{0} has no value, since its branch was not taken")]
    Dead(Box<Place>),
    /// A [`super::Watcher`] ended the run after this node.
    #[error("the run was stopped at {0}")]
    Stopped(Box<Place>),
    #[error("{0} passed the limit of {1} iterations and calls")]
    Iterations(Box<Place>, u64),
    #[error("{0} passed the limit of {1} calls within calls")]
    CallDepth(Box<Place>, usize),
}

fn op_names(places: &[Place]) -> String {
    let ops: std::collections::BTreeSet<&str> = places.iter().map(|place| &*place.op).collect();
    Printable(&Vec::from_iter(ops).join(", ")).to_string()
}
