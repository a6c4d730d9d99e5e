//! What is at stake in waiting for a node of a body that is being changed.

use graphdef_graph::{Flow, NodeId, Tensor};
use graphdef_ops::{Purity, declares};

use super::declared::type_attr;
use crate::module::Functions;
use crate::{Body, NewNode};

/// What holds of a node or of any that it waits for.
#[derive(Clone, Copy, Default)]
pub(super) struct Stake {
    pub purity: Purity,
    /// Whether a version 1 conditional or loop may decide whether and how often the node runs.
    pub is_in_flow: bool,
}

impl Stake {
    /// Whether dropping an edge from the node may change what runs.
    pub fn matters(self) -> bool {
        self.is_in_flow || self.purity == Purity::Acts
    }
}

/// Remembers each answer, so a node must not gain inputs that matter after it is asked about.
#[derive(Default)]
pub(super) struct Upstream(Vec<Option<Stake>>);

impl Upstream {
    pub fn of(&mut self, body: &Body, functions: &Functions, id: NodeId) -> Stake {
        self.0.resize(body.id_count(), None);
        let mut pending = vec![(id, false)];
        while let Some((id, has_sources)) = pending.pop() {
            if has_sources {
                let sources = body.forward_sources(id).filter_map(|source| self.0[source.index()]);
                self.0[id.index()] = sources.chain(self.0[id.index()]).reduce(|all, one| Stake {
                    purity: all.purity.max(one.purity),
                    is_in_flow: all.is_in_flow || one.is_in_flow,
                });
            } else if self.0[id.index()].is_none() {
                let is_in_flow = matches!(body.flow(id), Flow::Switch | Flow::Enter);
                self.0[id.index()] =
                    Some(Stake { purity: own_purity(body, functions, id), is_in_flow });
                pending.push((id, true));
                pending.extend(body.forward_sources(id).map(|source| (source, false)));
            }
        }
        self.0[id.index()].unwrap_or_default()
    }
}

/// A handle is the same whenever it is made, so only its uses count.
pub(super) fn own_purity(body: &Body, functions: &Functions, id: NodeId) -> Purity {
    if body.is_argument(id) || !body.contains(id) || declares(body.op(id)).is_some() {
        return Purity::Pure;
    }
    functions.purity(body.node(id))
}

/// A node that runs exactly when the tensor has a value. A Switch runs for both of its outputs.
pub(super) fn witness(body: &mut Body, tensor: Tensor, before: NodeId) -> NodeId {
    if body.flow(tensor.node) != Flow::Switch {
        return tensor.node;
    }
    let name = format!("{}/taken", body.name(tensor.node));
    let identity = NewNode::identity(type_attr(body, tensor.node)).reading([tensor]);
    body.add_like(&name, identity, Some(before))
}

/// An identity to put in the place of a control flow op that reads `input`. It hands on a ref if
/// that op did, unless freezing has made the variable a constant.
pub(super) fn forwarding<'a>(body: &Body, id: NodeId, input: Tensor) -> NewNode<'a> {
    let op = graphdef_ops::lookup(body.op(input.node)).map(|op| op.definition());
    let gives_ref = op.is_some_and(|op| op.outputs().any(|output| output.is_ref()));
    let dtype = type_attr(body, id);
    let keeps_ref = gives_ref && body.op(id).starts_with("Ref");
    NewNode::identity(if keeps_ref { dtype.to_ref() } else { dtype }).reading([input])
}
