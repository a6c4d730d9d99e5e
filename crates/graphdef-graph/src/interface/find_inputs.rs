//! Finds the inputs of a graph without signatures, and what each serves.

use super::ends::Ends;
use super::{Input, InputKind, Role};
use crate::{Graph, Tensor};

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
