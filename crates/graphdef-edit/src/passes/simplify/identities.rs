//! Lets the users of an identity read its input.

use graphdef_graph::{Edge, Flow, NodeId, Tensor};

use super::rewriter::Rewriter;
use crate::NewNode;

pub(super) fn bypass(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let op = r.body.op(id);
    if !matches!(op, "Identity" | "IdentityN" | "StopGradient" | "PreventGradient" | "Snapshot") {
        return None;
    }
    let inputs = r.inputs(id);
    // The identity of a ref is the moment at which the variable is read.
    let is_fit =
        |&input: &Tensor| r.is_value(input) && r.body.flow(input.node) != Flow::NextIteration;
    if inputs.is_empty() || !inputs.iter().all(is_fit) {
        return None;
    }
    let uses = r.body.uses(id);
    let readers = Vec::from_iter(
        uses.iter()
            .filter_map(|(used, edge)| Some((*used, *inputs.get(edge.tensor()?.port as usize)?))),
    );
    let is_awaited = readers.len() < uses.len();
    // Only a node after a Switch can stand for one of its outputs: it is the pivot of a branch or a loop.
    let is_pivot = is_awaited && inputs.iter().any(|input| r.body.flow(input.node) == Flow::Switch);
    if is_pivot || (r.is_kept(id) && readers.is_empty()) {
        return None;
    }
    // Each output of an IdentityN waits for all of its inputs.
    let edges = r.body.edges(id)[usize::from(inputs.len() == 1)..].to_vec();
    let sources = Vec::from_iter(edges.iter().filter_map(|edge| edge.source()));
    let must_wait = sources.into_iter().any(|source| r.body.contains(source) && r.matters(source));
    if must_wait && (r.is_kept(id) || !readers.iter().all(|(used, _)| can_wait(r, used.node))) {
        return None;
    }
    for &(used, input) in &readers {
        r.body.set_input(used, input.into());
        if must_wait {
            r.body.add_control_input(used.node, id);
        }
    }
    if r.is_kept(id) {
        return Some(());
    }
    if must_wait || is_awaited {
        // The readers wait for an Identity's own input anyway.
        let edges = if is_awaited { r.body.edges(id).to_vec() } else { edges };
        let waits: Vec<Edge> = r.waits_for(edges, id);
        r.body.replace(id, NewNode::new("NoOp").reading(waits));
        r.forget_shapes(id);
    } else {
        r.body.remove(id);
    }
    Some(())
}

/// Whether a control input keeps the node from running as a data input would.
pub(super) fn can_wait(r: &Rewriter, id: NodeId) -> bool {
    r.body.contains(id) && r.body.flow(id) != Flow::Merge && r.body.op(id) != "ControlTrigger"
}
