//! Sets of nodes, and what they reach.

use crate::{Graph, NodeId};

/// Some of a graph's nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeSet(Vec<bool>);

impl NodeSet {
    /// A set with room for the nodes of this graph.
    pub fn empty(graph: &Graph) -> Self {
        NodeSet::with_room(graph.len())
    }

    /// An empty set for the ids below `count`.
    pub fn with_room(count: usize) -> Self {
        NodeSet(vec![false; count])
    }

    /// A set of these nodes.
    pub fn of(graph: &Graph, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let mut set = NodeSet::empty(graph);
        nodes.into_iter().for_each(|id| set.0[id.index()] = true);
        set
    }

    /// Whether the node is in the set.
    #[inline]
    pub fn contains(&self, id: NodeId) -> bool {
        self.0[id.index()]
    }

    /// Returns whether the node is new to the set.
    #[inline]
    pub fn insert(&mut self, id: NodeId) -> bool {
        !std::mem::replace(&mut self.0[id.index()], true)
    }

    /// Takes the node out of the set.
    pub fn remove(&mut self, id: NodeId) {
        self.0[id.index()] = false;
    }

    /// In the order of the file.
    pub fn iter(&self) -> impl Iterator<Item = NodeId> + Clone {
        (0..).zip(&self.0).filter(|(_, member)| **member).map(|(index, _)| NodeId(index))
    }

    /// Adds `roots` and all that `next` leads to from them, without passing through members.
    pub fn grow<I: IntoIterator<Item = NodeId>>(
        &mut self,
        roots: impl IntoIterator<Item = NodeId>,
        mut next: impl FnMut(NodeId) -> I,
    ) {
        let mut pending: Vec<NodeId> = roots.into_iter().filter(|&id| self.insert(id)).collect();
        while let Some(id) = pending.pop() {
            pending.extend(next(id).into_iter().filter(|&id| self.insert(id)));
        }
    }
}

impl Graph<'_> {
    /// `roots` and every node that they need.
    pub fn upstream(&self, roots: impl IntoIterator<Item = NodeId>) -> NodeSet {
        let mut set = NodeSet::empty(self);
        set.grow(roots, |id| self.sources(id));
        set
    }

    /// `roots` and every node that needs one of them.
    pub fn downstream(&self, roots: impl IntoIterator<Item = NodeId>) -> NodeSet {
        let mut set = NodeSet::empty(self);
        set.grow(roots, |id| self.consumers(id).iter().map(|consumer| consumer.node));
        set
    }
}
