//! Where losses and metrics take the network's answer from it.

use graphdef_ops::{Passing, is_placeholder, is_variable, passing};

use super::ends::Ends;
use super::{Role, hints};
use crate::{Graph, NodeId, NodeSet};

pub(super) fn is_loss_op(op: &str) -> bool {
    op.contains("CrossEntropy") || op.starts_with("CTCLoss")
}

/// The first node of each loss, with the head that it reads. Only a graph that `trains` is searched
/// for losses that are written out by hand.
pub(super) fn losses(graph: &Graph, trains: bool) -> Vec<(NodeId, Option<NodeId>)> {
    let fused = graph.nodes_with_op(is_loss_op).map(|loss| (loss, logits_of(graph, loss)));
    let may_begin =
        |op: &str| trains && matches!(op, "Sub" | "SquaredDifference" | "Log" | "Log1p");
    let by_hand = graph.nodes_with_op(may_begin).filter_map(|id| {
        let head = match graph.op(id) {
            "Log" => probabilities_of(graph, id),
            "Log1p" => logistic_logits_of(graph, id),
            _ => compared_with_labels(graph, id),
        };
        Some((id, Some(head?)))
    });
    fused.chain(by_hand).collect()
}

fn input(graph: &Graph, id: NodeId, position: usize) -> Option<NodeId> {
    Some(graph.data_input(id, position)?.node)
}

/// The first input of a loss, before the reshaping that the loss's wrapper adds.
fn logits_of(graph: &Graph, loss: NodeId) -> Option<NodeId> {
    let logits = input(graph, loss, 0)?;
    if graph.op(logits) == "Reshape" && hints::is_automatic(graph.name(logits), "Reshape") {
        return input(graph, logits, 0);
    }
    Some(logits)
}

/// The Softmax whose logarithm is taken, perhaps after it is clipped or an action is picked from it.
fn probabilities_of(graph: &Graph, log: NodeId) -> Option<NodeId> {
    const MOST_STEPS: usize = 4;
    let is_between =
        |op| matches!(op, "Add" | "AddV2" | "Maximum" | "Minimum" | "ClipByValue" | "Sum" | "Mul");
    let before = |&id: &NodeId| {
        let source = graph.origin(graph.data_input(id, 0)?, Passing::Reshaped).node;
        (id == log || is_between(graph.op(id))).then_some(source)
    };
    std::iter::successors(Some(log), before)
        .take(MOST_STEPS + 1)
        .find(|&id| graph.op(id) == "Softmax")
}

/// `sigmoid_cross_entropy_with_logits` is written as `log1p(exp(select(x >= 0, -x, x)))`.
fn logistic_logits_of(graph: &Graph, log: NodeId) -> Option<NodeId> {
    let exp = input(graph, log, 0).filter(|&id| graph.op(id) == "Exp")?;
    input(graph, input(graph, exp, 0).filter(|&id| graph.op(id).starts_with("Select"))?, 2)
}

/// In a regression's loss: the operand whose partner is a placeholder.
fn compared_with_labels(graph: &Graph, difference: NodeId) -> Option<NodeId> {
    let (left, right) = (input(graph, difference, 0)?, input(graph, difference, 1)?);
    let squares = |op| matches!(op, "Square" | "Pow" | "Abs" | "L2Loss");
    let is_squared = graph.op(difference) != "Sub"
        || graph.consumers(difference).iter().any(|consumer| squares(graph.op(consumer.node)));
    [(left, right), (right, left)]
        .into_iter()
        .find(|&(_, labels)| is_squared && is_placeholder(graph.op(labels)))
        .map(|(answer, _)| answer)
        // These pick one action's value from the answer.
        .filter(|&answer| !matches!(graph.op(answer), "Sum" | "GatherNd"))
}

/// The scores from which a node picks a class.
pub(super) fn scores_of(graph: &Graph, id: NodeId) -> Option<NodeId> {
    let scores = graph.data_input(id, 0).filter(|_| graph.op(id) == "ArgMax")?;
    (scores.port == 0).then_some(scores.node)
}

/// Whether the node multiplies what comes from an input by a weight, on the way forward.
fn applies_weight(graph: &Graph, ends: &Ends, id: NodeId) -> bool {
    let is_live = |id: NodeId| ends.traces[id.index()].depth > 0;
    is_live(id)
        && ["MatMul", "Conv", "Einsum"].iter().any(|part| graph.op(id).contains(part))
        && graph.data_inputs(id).flatten().any(|input| !is_live(input.node))
        && is_forward(graph, id)
}

fn is_forward(graph: &Graph, id: NodeId) -> bool {
    !hints::is_gradient(graph.name(id)) && hints::role_of_scope(graph.name(id)).is_none()
}

/// The trained layers that no other follows, whatever the loss looks like. Each is the chain of its product,
/// bias and activation.
pub(super) fn last_layers(graph: &Graph, ends: &Ends) -> Vec<Vec<NodeId>> {
    const MOST_STEPS: usize = 8;
    const FINISHES: [&str; 8] =
        ["BiasAdd", "FusedBatchNorm", "Relu", "Elu", "Selu", "Sigmoid", "Tanh", "Soft"];
    let steps = ends.list.iter().filter(|(_, role)| *role == Some(Role::Optimizer));
    let trained = graph.upstream(steps.map(|&(id, _)| id));
    let layers = Vec::from_iter(trained.iter().filter(|&id| applies_weight(graph, ends, id)));
    let inner = graph.upstream(layers.iter().flat_map(|&id| graph.sources(id)));
    let finishes = |&id: &NodeId| {
        let op = graph.op(id);
        let is_bias = || input(graph, id, 1).is_some_and(|it| ends.traces[it.index()].depth == 0);
        let is_kind = FINISHES.iter().any(|start| op.starts_with(start))
            || matches!(passing(op), Some(Passing::Unchanged | Passing::Reshaped))
            || (matches!(op, "Add" | "AddV2") && is_bias());
        is_kind && is_forward(graph, id) && !is_loss_op(op)
    };
    let next = |&id: &NodeId| {
        let users = graph.consumers(id).iter().map(|consumer| consumer.node);
        let mut users = users.filter(|&user| input(graph, user, 0) == Some(id));
        users.find(finishes).filter(|&user| !hints::names_a_metric(graph.name(user)))
    };
    let last = layers.into_iter().filter(|&id| !inner.contains(id));
    last.map(|id| std::iter::successors(Some(id), next).take(MOST_STEPS).collect()).collect()
}

/// Leaves out each answer that runs the weights of earlier ones again and has none of its own, as
/// a second tower or a twin for evaluation does.
pub(super) fn without_twins(graph: &Graph, ends: &Ends, mut answers: Vec<NodeId>) -> Vec<NodeId> {
    let (mut seen, mut twins) = (NodeSet::empty(graph), NodeSet::empty(graph));
    let first = answers.first().copied();
    answers.retain(|&answer| {
        let mut own = Vec::new();
        seen.grow([answer], |id| {
            own.push(id);
            graph.sources(id)
        });
        if Some(answer) == first || own.iter().any(|&id| is_variable(graph.op(id))) {
            return true;
        }
        let repeats = |&id: &NodeId| {
            applies_weight(graph, ends, id) || graph.sources(id).any(|it| twins.contains(it))
        };
        let is_twin = twins.contains(answer) || own.iter().any(repeats);
        twins.grow(own.into_iter().filter(|_| is_twin), |_| []);
        !is_twin
    });
    answers
}
