//! Drops control edges that order nothing, and nodes that only hand such edges on.

use foldhash::HashSet;
use graphdef_graph::{Consumer, Edge, Flow, NodeId};
use graphdef_ops::is_placeholder;

use super::identities::can_wait;
use super::rewriter::Rewriter;
use crate::NewNode;

/// How many nodes are searched for another path from a control input.
const MOST_SEARCHED: usize = 128;

pub(super) fn drop_needless(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let awaited = Vec::from_iter(r.body.control_inputs(id).filter_map(Edge::source));
    // A ControlTrigger's inputs only say which loop it is in.
    if awaited.is_empty() || r.body.op(id) == "ControlTrigger" {
        return None;
    }
    let mut edges = Vec::from_iter(r.body.data_inputs(id).map(Edge::from));
    let mut implied = if can_wait(r, id) { implied_sources(r, id) } else { HashSet::default() };
    let (mut needed, mut invariant) = (Vec::new(), Vec::new());
    for &source in &awaited {
        if r.matters(source) && implied.insert(source) {
            let list = if is_always_there(r, source) { &mut invariant } else { &mut needed };
            list.push(source.control());
        }
    }
    edges.extend(needed);
    // Any other input keeps the node in its loop.
    edges.extend(invariant.first().filter(|_| edges.is_empty()));
    let count = r.body.data_inputs(id).count() + awaited.len();
    (edges.len() < count).then(|| r.body.set_inputs(id, edges))
}

/// Whether the node brings into a loop, for all iterations, a value that waits for nothing.
fn is_always_there(r: &mut Rewriter, enter: NodeId) -> bool {
    let mut id = enter;
    while r.is_constant_enter(id) && r.body.control_inputs(id).next().is_none() {
        let Some(input) = r.input(id, 0) else { return false };
        id = input.node;
    }
    id != enter && !r.matters(id)
}

/// Nodes that have run, and are not dead, whenever the node's other inputs have arrived.
fn implied_sources(r: &Rewriter, id: NodeId) -> HashSet<NodeId> {
    let body = &*r.body;
    let mut implied: HashSet<NodeId> = body.data_inputs(id).map(|input| input.node).collect();
    // TensorFlow may open a call, and then let one result go before all the inputs are there.
    let needs_all_inputs = |id: NodeId| {
        matches!(body.flow(id), Flow::Plain | Flow::Switch)
            && can_wait(r, id)
            && !is_placeholder(body.op(id))
            && !r.protected.fed.contains(&id)
            && r.functions.call_site(body, id).is_none()
    };
    let mut queue = Vec::from_iter(body.sources(id));
    let direct = queue.len();
    for next in (0..direct + MOST_SEARCHED).filter(|_| direct > 1) {
        let Some(&node) = queue.get(next) else { break };
        if needs_all_inputs(node) {
            queue.extend(body.sources(node).take(MOST_SEARCHED).filter(|&it| implied.insert(it)));
        }
    }
    // Nor need a call's results wait for its effects.
    implied.retain(|&id| r.functions.call_site(body, id).is_none());
    implied
}

/// Takes out the pure nodes that are only waited for. Returns how many changed.
pub(super) fn drop_go_betweens(r: &mut Rewriter) -> usize {
    let order = r.order();
    order.into_iter().rev().filter_map(|id| drop_go_between(r, id)).count() + drop_idle_effects(r)
}

/// Frees a function's caller from waiting for nodes that do nothing.
fn drop_idle_effects(r: &mut Rewriter) -> usize {
    let Some(node) = r.body.caller() else { return 0 };
    let mut dropped = 0;
    for (slot, edge) in (0..).zip(r.body.edges(node).to_vec()) {
        let awaited = edge.source().filter(|&id| edge.is_control() && r.body.contains(id));
        if awaited.is_some_and(|id| !r.matters(id)) {
            // Control outputs go by position, so the edge stays and leads nowhere.
            let nowhere = r.body.add_removed().control();
            r.body.set_input(Consumer { node, slot }, nowhere);
            dropped += 1;
        }
    }
    dropped
}

fn drop_go_between(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let uses = r.body.uses(id);
    let is_pivot = r.body.data_inputs(id).any(|input| r.body.flow(input.node) == Flow::Switch);
    let is_only_awaited = uses.iter().all(|(_, edge)| edge.is_control());
    if !is_only_awaited || is_pivot || r.is_kept(id) || !r.is_plain(id) {
        return None;
    }
    if uses.is_empty() {
        return r.options.runs(super::Pass::Dead).then(|| r.body.remove(id));
    }
    let waits = r.waits_for(r.body.edges(id).to_vec(), id);
    let adds_no_edges = waits.len() * uses.len() <= waits.len() + uses.len();
    if adds_no_edges && uses.iter().all(|(used, _)| waits.len() <= 1 || can_wait(r, used.node)) {
        for (used, _) in uses {
            waits
                .iter()
                .filter_map(|edge| edge.source())
                .for_each(|it| r.body.add_control_input(used.node, it));
        }
        r.body.remove(id);
    } else if r.body.op(id) == "NoOp" {
        return None;
    } else {
        r.body.replace(id, NewNode::new("NoOp").reading(waits));
    }
    Some(())
}
