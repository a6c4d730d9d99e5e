//! Topological order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Edge, Flow, Graph, NodeId};

/// Every node once, each after its inputs as far as cycles allow.
#[derive(Debug)]
pub struct Order {
    nodes: Vec<NodeId>,
    sorted_count: usize,
}

impl Order {
    /// The sorted nodes, lowest ready index first as in TensorFlow's import; then the cyclic ones.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    /// The nodes on or downstream of a cycle that is not a loop, in the order of the file.
    pub fn cyclic(&self) -> &[NodeId] {
        &self.nodes[self.sorted_count..]
    }
}

impl Graph<'_> {
    /// Ignores back edges and inputs that name no node.
    pub fn order(&self) -> &Order {
        self.order.get_or_init(|| {
            let is_sorted = |id| self.awaited(id).all(|source| source < id);
            if self.ids().all(is_sorted) {
                return Order { nodes: self.ids().collect(), sorted_count: self.len() };
            }
            self.sort()
        })
    }

    /// Whether this input of `node` closes a loop: it runs from a NextIteration to a Merge.
    #[inline]
    pub fn is_back_edge(&self, edge: Edge, node: NodeId) -> bool {
        self.flow(node) == Flow::Merge
            && edge.tensor().is_some_and(|tensor| self.flow(tensor.node) == Flow::NextIteration)
    }

    #[inline]
    fn awaited(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.edges(id)
            .iter()
            .filter(move |&&edge| !self.is_back_edge(edge, id))
            .filter_map(|edge| edge.source())
    }

    fn sort(&self) -> Order {
        let mut pending: Vec<u32> = self.ids().map(|id| self.awaited(id).count() as u32).collect();
        let mut nodes = Vec::with_capacity(self.len());
        // Only nodes that the scan has passed need the heap.
        let mut ready = BinaryHeap::new();
        for scanned in self.ids() {
            if pending[scanned.index()] == 0 {
                ready.push(Reverse(scanned));
            }
            while let Some(Reverse(id)) = ready.pop() {
                nodes.push(id);
                for &consumer in self.consumers(id) {
                    if self.flow(id) == Flow::NextIteration
                        && self.is_back_edge(self.edge_of(consumer), consumer.node)
                    {
                        continue;
                    }
                    pending[consumer.node.index()] -= 1;
                    if pending[consumer.node.index()] == 0 && consumer.node < scanned {
                        ready.push(Reverse(consumer.node));
                    }
                }
            }
        }
        let sorted_count = nodes.len();
        nodes.extend(self.ids().filter(|id| pending[id.index()] > 0));
        Order { nodes, sorted_count }
    }
}
