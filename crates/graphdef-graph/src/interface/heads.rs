//! Where losses and metrics take the network's answer from it.

use graphdef_ops::{Passing, is_placeholder};

use super::hints;
use crate::{Graph, NodeId};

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
}

/// The scores from which a node picks a class.
pub(super) fn scores_of(graph: &Graph, id: NodeId) -> Option<NodeId> {
    let scores = graph.data_input(id, 0).filter(|_| graph.op(id) == "ArgMax")?;
    (scores.port == 0).then_some(scores.node)
}
