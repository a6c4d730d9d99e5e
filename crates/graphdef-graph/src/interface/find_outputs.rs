//! Picks and ranks the likely outputs of a graph without signatures.

use super::ends::Ends;
use super::heads::{self, is_loss_op};
use super::{Role, hints};
use crate::{Graph, NodeId, NodeSet, Tensor};

/// All likely outputs, and those of them that are the model's answers.
pub(super) fn likely(graph: &Graph, ends: &Ends) -> (Vec<Tensor>, Vec<Tensor>) {
    let depth = |id: NodeId| ends.traces[id.index()].depth;
    let with_role =
        |wanted| ends.list.iter().filter(move |(_, role)| *role == wanted).map(|&(id, _)| id);
    let mut nodes: Vec<NodeId> = with_role(None).collect();
    drop_leftovers(graph, ends, &mut nodes);
    if ends.trains {
        let is_end = NodeSet::of(graph, nodes.iter().copied());
        nodes.extend(graph.ids().filter(|&id| {
            // A name is likely to be out of the cache, so it is read last.
            graph.frames().of_outputs(id).is_none()
                && depth(id) > 1
                && hints::names_the_loss(graph.name(id))
                && !is_end.contains(id)
                && is_model_node(graph, ends, id)
        }));
    }
    let losses = heads::losses(graph, ends.trains);
    let last_layers = if ends.trains { heads::last_layers(graph, ends) } else { Vec::new() };
    let metrics = metrics(graph, ends, &losses, &last_layers, &nodes);
    nodes.extend(buried_results(
        graph,
        ends,
        &losses,
        nodes.iter().copied().filter(|&id| !metrics.contains(id)),
    ));
    let answers = Vec::from_iter(nodes.iter().copied().filter(|&id| !metrics.contains(id)));
    let unlisted = unlisted_heads(graph, &last_layers, &answers, &losses).into_iter();
    let listed = NodeSet::of(graph, nodes.iter().copied());
    nodes.extend(unlisted.filter(|&id| !listed.contains(id) && is_model_node(graph, ends, id)));
    if nodes.is_empty() {
        // A benchmark trains on data that it makes up, so no input leads to its head.
        nodes.extend(NodeSet::of(graph, losses.iter().filter_map(|&(_, head)| head)).iter());
    }
    if nodes.is_empty() {
        nodes.extend(
            graph.ids().filter(|&id| is_model_node(graph, ends, id)).max_by_key(|&id| depth(id)),
        );
    }
    if nodes.is_empty() {
        nodes
            .extend(with_role(Some(Role::Unused)).filter(|&id| graph.outputs(id).next().is_some()));
    }
    let deepest = nodes.iter().map(|&id| depth(id)).max().unwrap_or(0).max(1);
    nodes.sort_by_cached_key(|&id| {
        // In tenths, so that the results of one head keep the order that their author gave them.
        let reach = (u64::from(depth(id)) * 10).div_ceil(deepest.into()) as i32;
        (-(reach + merit(graph, id, metrics.contains(id))), id)
    });
    if ends.trains {
        nodes = with_scores(graph, ends, nodes);
    }
    let tensors = |id| match graph.op(id) {
        "_Retval" => Vec::from_iter(graph.data_input(id, 0)),
        op => graph.outputs(id).take(useful_outputs(op)).collect(),
    };
    // Beside a trained network, what no layer leads to is a part of the input pipeline.
    let standing =
        |id: NodeId| (!metrics.contains(id), ends.trains && ends.traces[id.index()].follows_layer);
    let best = nodes.iter().map(|&id| standing(id)).max();
    let answers = nodes.iter().copied().filter(|&id| Some(standing(id)) == best);
    let mut answers = Vec::from_iter(answers);
    if ends.trains {
        answers = heads::without_twins(graph, ends, answers);
    }
    let tensors_of = |nodes: Vec<NodeId>| nodes.into_iter().flat_map(tensors).collect();
    (tensors_of(nodes), tensors_of(answers))
}

/// The results of the last layers that no answer stands for. One does if it follows right away, or
/// if its name or a loss vouches for it.
fn unlisted_heads(
    graph: &Graph,
    last_layers: &[Vec<NodeId>],
    answers: &[NodeId],
    losses: &[(NodeId, Option<NodeId>)],
) -> Vec<NodeId> {
    if last_layers.is_empty() {
        return Vec::new();
    }
    let named = answers.iter().copied().filter(|&id| hints::names_a_result(graph.name(id)));
    let mut listed = graph.upstream(named.chain(losses.iter().filter_map(|&(_, head)| head)));
    listed.grow(answers.iter().flat_map(|&id| graph.sources(id).chain([id])), |_| []);
    let unlisted = last_layers.iter().filter(|chain| !chain.iter().any(|&id| listed.contains(id)));
    unlisted.filter_map(|chain| chain.last().copied()).collect()
}

/// Adds the scores that each ArgMax picks from: before it, unless its author gave it a name.
fn with_scores(graph: &Graph, ends: &Ends, nodes: Vec<NodeId>) -> Vec<NodeId> {
    let mut listed = NodeSet::of(graph, nodes.iter().copied());
    let with_own = nodes.into_iter().flat_map(|id| {
        let scores = heads::scores_of(graph, id);
        let scores =
            scores.filter(|&it| ends.traces[it.index()].follows_layer && listed.insert(it));
        match hints::is_automatic(graph.name(id), graph.op(id)) {
            true => [scores, Some(id)],
            false => [Some(id), scores],
        }
    });
    with_own.flatten().collect()
}

/// Libraries build more than their callers use. Such ends have made-up names, and are plainly
/// lesser than some other end.
fn drop_leftovers(graph: &Graph, ends: &Ends, nodes: &mut Vec<NodeId>) {
    /// With more ends than this, the author's own names are taken for a complete list.
    const CROWD: usize = 8;
    let trace = |id: NodeId| ends.traces[id.index()];
    let is_automatic = |id| hints::is_automatic(graph.name(id), graph.op(id));
    let has_live = nodes.iter().any(|&id| trace(id).depth > 0) || ends.trains;
    let has_layers = nodes.iter().any(|&id| trace(id).follows_layer) || ends.trains;
    nodes.retain(|&id| {
        let (is_automatic, is_scoped) = (is_automatic(id), graph.name(id).contains('/'));
        let is_dead = has_live && trace(id).depth == 0 && (is_automatic || is_scoped);
        !(is_dead
            || (has_layers
                && !trace(id).follows_layer
                && is_automatic
                && is_scoped
                && !hints::names_a_metric(graph.name(id))))
    });
    let is_named_result = |id| {
        !is_automatic(id) && !graph.name(id).contains('/') && hints::names_a_result(graph.name(id))
    };
    if nodes.len() > CROWD && nodes.iter().any(|&id| is_named_result(id)) {
        nodes.retain(|&id| !is_automatic(id) || graph.name(id).starts_with("Identity"));
    }
}

fn merit(graph: &Graph, id: NodeId, is_metric: bool) -> i32 {
    let (name, op) = (graph.name(id), graph.op(id));
    if is_metric {
        return -6;
    }
    let by_name = if hints::names_a_result(name) {
        6
    } else if hints::is_in_result_scope(name) {
        3
    } else {
        0
    };
    let is_chosen = !hints::is_automatic(name, op) || name.starts_with("Identity");
    by_name
        + 3 * i32::from(is_result_op(op))
        + 3 * i32::from(is_chosen)
        + 2 * i32::from(is_chosen && !name.contains('/'))
}

fn is_result_op(op: &str) -> bool {
    matches!(op, "Softmax" | "LogSoftmax" | "Sigmoid" | "ArgMax" | "TopKV2")
        || op.ends_with("Decoder")
}

/// These ops' further outputs are for their gradients.
fn useful_outputs(op: &str) -> usize {
    if op.starts_with("FusedBatchNorm") || op.contains("CrossEntropy") || op.ends_with("Merge") {
        1
    } else {
        usize::MAX
    }
}

/// Those of `nodes` that measure the model rather than being its answer.
fn metrics(
    graph: &Graph,
    ends: &Ends,
    losses: &[(NodeId, Option<NodeId>)],
    last_layers: &[Vec<NodeId>],
    nodes: &[NodeId],
) -> NodeSet {
    let is_reduction = |id: NodeId| matches!(graph.op(id), "Mean" | "Sum" | "L2Loss");
    let after_network = graph.downstream(last_layers.iter().flatten().copied());
    let reduced = graph.downstream(after_network.iter().filter(|&id| is_reduction(id)));
    let after_loss = graph.downstream(losses.iter().map(|&(loss, _)| loss));
    let is_metric = |&id: &NodeId| {
        let reduces = (is_reduction(id) || graph.op(id) == "Neg" || reduced.contains(id))
            && !is_result_op(graph.op(id))
            && !hints::names_a_result(graph.name(id));
        after_loss.contains(id) || hints::names_a_metric(graph.name(id)) || (ends.trains && reduces)
    };
    NodeSet::of(graph, nodes.iter().copied().filter(is_metric))
}

fn is_model_node(graph: &Graph, ends: &Ends, id: NodeId) -> bool {
    let trace = ends.traces[id.index()];
    trace.depth > 1
        && trace.role.is_none()
        && graph.frames().of_outputs(id).is_none()
        && hints::role_of_scope(graph.name(id)).is_none()
        && graph.outputs(id).next().is_some()
}

/// In a training graph the answer is no end: the loss and the summaries consume it. This finds the
/// last nodes that look like answers and that none of `results` is computed from.
fn buried_results(
    graph: &Graph,
    ends: &Ends,
    losses: &[(NodeId, Option<NodeId>)],
    results: impl Iterator<Item = NodeId>,
) -> Vec<NodeId> {
    let serves_training = |role: &Option<Role>| {
        matches!(role, None | Some(Role::Optimizer | Role::Summary | Role::Assert))
    };
    let mut covered = graph.upstream(results);
    let searched = graph.upstream(
        ends.list
            .iter()
            .filter(|(id, role)| !covered.contains(*id) && serves_training(role))
            .map(|&(id, _)| id),
    );
    let logits = NodeSet::of(graph, losses.iter().filter_map(|&(_, head)| head));
    let mut found = Vec::new();
    for &id in graph.order().nodes().iter().rev() {
        if covered.contains(id) || !searched.contains(id) || !is_model_node(graph, ends, id) {
            continue;
        }
        let (name, op) = (graph.name(id), graph.op(id));
        let looks_like_answer = hints::names_a_result(name) || is_result_op(op);
        // The labels have an ArgMax too.
        let trace = ends.traces[id.index()];
        let is_computed = trace.follows_layer || (trace.depth > 2 && !is_result_op(op));
        if logits.contains(id)
            || (looks_like_answer && is_computed && !is_loss_op(op) && !hints::names_a_metric(name))
        {
            found.push(id);
            covered.grow([id], |id| graph.sources(id));
        }
    }
    found
}
