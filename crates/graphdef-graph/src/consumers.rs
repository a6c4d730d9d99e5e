//! Edges seen from their source.

use crate::{Edge, Graph, NodeId};

/// One use of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Consumer {
    /// The node that has the edge.
    pub node: NodeId,
    /// The index in that node's [`Graph::edges`].
    pub slot: u32,
}

#[derive(Debug)]
pub(crate) struct Consumers {
    starts: Vec<u32>,
    uses: Vec<Consumer>,
}

impl Graph<'_> {
    /// The data and control edges that leave a node, in the order of the file.
    #[inline]
    pub fn consumers(&self, id: NodeId) -> &[Consumer] {
        let Consumers { starts, uses } = self.consumers.get_or_init(|| Consumers::of(self));
        &uses[starts[id.index()] as usize..starts[id.index() + 1] as usize]
    }

    /// What the consumer reads at its slot.
    #[inline]
    pub fn edge_of(&self, consumer: Consumer) -> Edge {
        self.edges(consumer.node)[consumer.slot as usize]
    }
}

impl Consumers {
    fn of(graph: &Graph) -> Self {
        let mut starts = vec![0u32; graph.len() + 1];
        for source in graph.edges.iter().filter_map(|edge| edge.source()) {
            starts[source.index()] += 1;
        }
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        // Filling each run from its end leaves `starts` at the beginnings.
        let mut uses = vec![Consumer { node: NodeId(0), slot: 0 }; total as usize];
        for node in graph.ids().rev() {
            for (slot, edge) in graph.edges(node).iter().enumerate().rev() {
                if let Some(source) = edge.source() {
                    starts[source.index()] -= 1;
                    uses[starts[source.index()] as usize] = Consumer { node, slot: slot as u32 };
                }
            }
        }
        Consumers { starts, uses }
    }
}
