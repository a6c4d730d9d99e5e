//! Visits a graph's nodes until nothing changes.

use std::collections::BTreeSet;

use graphdef_graph::{Flow, NodeId};

use crate::conflict::Found;
use crate::inference::Inference;
use crate::pass::{Loops, Pass, is_loop_head};

/// How many times over the graph's edges may be walked before loops are given up on.
const MAX_REVISITS: usize = 16;

impl Pass<'_, '_> {
    /// The facts, and the conflicts at each node.
    pub fn run(mut self) -> (Inference, Vec<(NodeId, Found)>) {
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
            self.loops = Loops::GivenUp;
            for &id in order {
                self.visit(id);
            }
        }
        let mut found = Vec::from_iter(std::mem::take(&mut self.found));
        if self.setting.sharp {
            self.try_first_iterations(&loop_heads);
            found.extend(self.found);
        }
        (self.inference, found)
    }

    /// Finds the conflicts of the shapes that enter each loop, which settling hides, and leaves
    /// the facts as they were. What leaves a loop stays settled, since more iterations may follow.
    fn try_first_iterations(&mut self, loop_heads: &[NodeId]) {
        let graph = self.graph;
        let has_weakened = |&head: &NodeId| {
            let settled = self.inference.tensor(head.output(0));
            let entries = graph.edges(head).iter().filter(|&&edge| !graph.is_back_edge(edge, head));
            entries.filter_map(|edge| edge.tensor()).any(|entry| {
                let entry = self.inference.tensor(entry);
                entry.shape != settled.shape || entry.contents() != settled.contents()
            })
        };
        let weakened: Vec<NodeId> = loop_heads.iter().copied().filter(has_weakened).collect();
        if weakened.is_empty() {
            return;
        }
        let mut is_due = vec![false; graph.len()];
        weakened.iter().for_each(|head| is_due[head.index()] = true);
        let shown = std::mem::take(&mut self.inference.conflicts);
        let mut settled = Vec::new();
        self.loops = Loops::FirstIteration;
        for &id in graph.order().nodes() {
            if !is_due[id.index()] || graph.flow(id) == Flow::Exit {
                continue;
            }
            let (record, outputs) = (self.inference.nodes[id.index()], self.inference.outputs(id));
            settled.push((id, record, outputs.to_vec()));
            if self.visit(id) {
                graph.consumers(id).iter().for_each(|reader| is_due[reader.node.index()] = true);
            }
        }
        for (id, record, mut outputs) in settled {
            self.inference.nodes[id.index()] = record;
            self.inference.outputs[record.start as usize..][..outputs.len()]
                .swap_with_slice(&mut outputs);
        }
        self.inference.conflicts = shown;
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
