//! A tensor through which data enters a graph.

use graphdef_ops::is_placeholder;

use super::Role;
use crate::{Graph, Tensor};

/// A tensor that a caller would feed.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// What is fed.
    pub tensor: Tensor,
    /// Whether it must be.
    pub kind: InputKind,
    /// What else it serves, if no likely output needs it.
    pub only_for: Option<Role>,
}

/// Where an input's value comes from unless it is fed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputKind {
    /// A placeholder.
    Required,
    /// Comes from a queue unless it is fed.
    Queue,
    /// Comes from a dataset's iterator unless it is fed.
    Iterator,
    /// Has a value of its own unless it is fed.
    Optional,
}

impl InputKind {
    /// `None` for an op that brings no data into a graph.
    pub fn of(op: &str) -> Option<InputKind> {
        match op {
            "PlaceholderWithDefault" => Some(InputKind::Optional),
            "IteratorGetNext" | "IteratorGetNextSync" | "MultiDeviceIteratorGetNextFromShard" => {
                Some(InputKind::Iterator)
            }
            _ if is_placeholder(op) || op == "_Arg" => Some(InputKind::Required),
            _ if op.starts_with("QueueDequeue") || op.starts_with("InfeedDequeue") => {
                Some(InputKind::Queue)
            }
            _ => None,
        }
    }
}

impl Input {
    pub(super) fn in_signature(graph: &Graph, tensor: Tensor) -> Input {
        Input {
            tensor,
            kind: InputKind::of(graph.op(tensor.node)).unwrap_or(InputKind::Optional),
            only_for: None,
        }
    }
}
