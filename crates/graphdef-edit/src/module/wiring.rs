//! The edges of a body, seen from both ends.

use graphdef_graph::{Consumer, Edge, Graph, NodeId};
use smallvec::SmallVec;

use super::node_map::NodeMap;

#[derive(Clone, Default)]
pub(super) struct Wiring {
    /// The inputs of the nodes that are new or were rewired.
    inputs: NodeMap<SmallVec<[Edge; 2]>>,
    /// Uses that the stored index lacks. Like the stored ones, they may have gone since.
    new_uses: NodeMap<SmallVec<[Consumer; 2]>>,
}

impl Wiring {
    #[inline]
    pub fn edges<'w>(&'w self, stored: &'w Graph, id: NodeId) -> &'w [Edge] {
        self.inputs.get(id).map_or_else(|| stored.edges(id), |edges| &edges[..])
    }

    #[inline]
    pub fn is_as_stored(&self, id: NodeId) -> bool {
        self.inputs.get(id).is_none()
    }

    /// Each edge that leaves the node, by the node that has it.
    pub fn uses(&self, stored: &Graph, id: NodeId) -> Vec<Consumer> {
        let mut uses =
            if id.index() < stored.len() { stored.consumers(id).to_vec() } else { Vec::new() };
        if let Some(new) = self.new_uses.get(id) {
            uses.extend(new);
            uses.sort_unstable_by_key(|used| (used.node, used.slot));
            uses.dedup();
        }
        uses.retain(|used| {
            let edge = self.edges(stored, used.node).get(used.slot as usize);
            edge.is_some_and(|edge| edge.source() == Some(id))
        });
        uses
    }

    pub fn set_all(&mut self, node: NodeId, edges: impl IntoIterator<Item = Edge>) {
        let edges: SmallVec<_> = edges.into_iter().collect();
        (0..).zip(&edges).for_each(|(slot, &edge)| self.note(Consumer { node, slot }, edge));
        self.inputs.insert(node, edges);
    }

    /// Sets one input, or appends it if the slot is the first free one.
    pub fn set(&mut self, stored: &Graph, used: Consumer, edge: Edge) {
        self.note(used, edge);
        let edges = self.inputs.get_or_insert_with(used.node, || stored.edges(used.node).into());
        match edges.get_mut(used.slot as usize) {
            Some(slot) => *slot = edge,
            None => edges.push(edge),
        }
    }

    fn note(&mut self, used: Consumer, edge: Edge) {
        if let Some(source) = edge.source() {
            self.new_uses.get_or_insert_with(source, SmallVec::new).push(used);
        }
    }
}
