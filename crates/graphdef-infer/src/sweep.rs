//! Visits a graph's nodes until nothing changes.

use std::collections::BTreeSet;

use graphdef_graph::NodeId;

use crate::inference::Inference;
use crate::pass::{Pass, is_loop_head};

/// How many times over the graph's edges may be walked before loops are given up on.
const MAX_REVISITS: usize = 16;

impl Pass<'_, '_> {
    pub fn run(mut self) -> Inference {
        let graph = self.graph;
        let order = graph.order().nodes();
        let mut loop_heads = Vec::new();
        for &id in order {
            self.visit(id);
            if is_loop_head(graph, id) {
                loop_heads.push(id);
            }
        }
        if self.setting.sharp && !self.settle_loops(&loop_heads) {
            self.gives_up_on_loops = true;
            for &id in order {
                self.visit(id);
            }
        }
        self.inference
    }

    /// Each round takes what came back to the loops' Merges through all that it changes.
    /// Returns whether that came to an end in linear time.
    fn settle_loops(&mut self, loop_heads: &[NodeId]) -> bool {
        let graph = self.graph;
        let mut changed: Vec<NodeId> =
            loop_heads.iter().copied().filter(|&id| self.visit(id)).collect();
        if changed.is_empty() {
            return true;
        }
        let order = graph.order().nodes();
        let mut positions = vec![0; graph.len()];
        (0u32..).zip(order).for_each(|(position, id)| positions[id.index()] = position);
        let work = |id| 1 + graph.edges(id).len() + graph.consumers(id).len();
        let mut budget = MAX_REVISITS * graph.ids().map(work).sum::<usize>();
        // By round, then by position in the order.
        let mut pending = BTreeSet::new();
        let mut round = 0u32;
        loop {
            for id in changed.drain(..) {
                for consumer in graph.consumers(id) {
                    let position = positions[consumer.node.index()];
                    if position > positions[id.index()] {
                        pending.insert((round, position));
                    } else if graph.is_back_edge(graph.edge_of(*consumer), consumer.node) {
                        pending.insert((round + 1, position));
                    }
                }
            }
            let Some((next_round, position)) = pending.pop_first() else { return true };
            let id = order[position as usize];
            let Some(rest) = budget.checked_sub(work(id)) else { return false };
            (round, budget) = (next_round, rest);
            if self.visit(id) {
                changed.push(id);
            }
        }
    }
}
