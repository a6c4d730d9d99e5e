//! Where data enters a graph.

use graphdef_ops::is_placeholder;

use super::Role;
use super::roles::Ends;
use crate::{Graph, Tensor};

/// A tensor that a caller would feed.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub tensor: Tensor,
    pub kind: InputKind,
    /// What else it serves, if no likely output needs it.
    pub only_for: Option<Role>,
}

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

pub(super) fn candidates(graph: &Graph) -> Vec<Input> {
    let mut inputs = Vec::new();
    for id in graph.nodes_with_op(|op| InputKind::of(op).is_some()) {
        let Some(kind) = InputKind::of(graph.op(id)) else { continue };
        inputs.extend(graph.outputs(id).map(|tensor| Input { tensor, kind, only_for: None }));
    }
    inputs
}

/// Puts first what the outputs need, and drops the queues that only feed other queues.
pub(super) fn rank(
    graph: &Graph,
    mut inputs: Vec<Input>,
    outputs: &[Tensor],
    ends: &Ends,
) -> Vec<Input> {
    let mut reached = graph.upstream(outputs.iter().map(|tensor| tensor.node));
    let mut unreached: Vec<&mut Input> =
        inputs.iter_mut().filter(|input| !reached.contains(input.tensor.node)).collect();
    for role in Role::ALL {
        if unreached.is_empty() {
            break;
        }
        let roots = ends.list.iter().filter(|(_, other)| other.unwrap_or(Role::Unused) == role);
        reached.grow(roots.map(|&(id, _)| id), |id| graph.sources(id));
        unreached.retain_mut(|input| {
            input.only_for = reached.contains(input.tensor.node).then_some(role);
            input.only_for.is_none()
        });
    }
    inputs.retain(|input| match input.kind {
        InputKind::Queue | InputKind::Iterator => {
            input.only_for != Some(Role::Pipeline)
                && graph.frames().of_outputs(input.tensor.node).is_none()
        }
        InputKind::Required | InputKind::Optional => true,
    });
    inputs.sort_by_key(|input| (input.only_for, input.kind));
    inputs
}
