//! Visits a graph's nodes until nothing changes.

use std::collections::BTreeSet;

use graphdef_graph::{Flow, NodeId};
use graphdef_proto::Shape;

use crate::algebra::ShapeAlgebra;
use crate::arrays::with_unseen_writes;
use crate::conflict::Found;
use crate::inference::Inference;
use crate::pass::{Loops, Pass, is_loop_head};
use crate::variables::{Assignments, assigned_shapes, is_variable};

/// How many times over the graph's edges may be walked before loops are given up on.
const MAX_REVISITS: usize = 16;
/// How often a sweep starts over for variables and TensorArrays before all are given up on.
const MAX_RESTARTS: usize = 3;

/// What a pass found out.
pub(crate) struct Outcome {
    pub inference: Inference,
    pub found: Vec<(NodeId, Found)>,
    /// Those to the function's arguments.
    pub assignments: Assignments,
}

impl Pass<'_, '_> {
    pub fn run(mut self) -> Outcome {
        let mut loop_heads = self.sweep();
        if !self.setting.sharp {
            let found = self.found.into_iter().collect();
            return Outcome { inference: self.inference, found, assignments: Vec::new() };
        }
        let (mut assignments, mut restarts) = (Vec::new(), 0);
        while self.loosen_state(&mut assignments) && restarts <= MAX_RESTARTS {
            if restarts == MAX_RESTARTS {
                let state = self.graph.nodes_with_op(|op| is_variable(op) || op == "TensorArrayV3");
                self.loosened = state.map(|id| (id, Shape::UNKNOWN)).collect();
            }
            self = self.restarted();
            (loop_heads, restarts) = (self.sweep(), restarts + 1);
        }
        let mut found = Vec::from_iter(std::mem::take(&mut self.found));
        self.try_first_iterations(&loop_heads);
        found.extend(self.found);
        Outcome { inference: self.inference, found, assignments }
    }

    /// Notes the variables and TensorArrays that hold more than the sweep took them to, and returns
    /// whether there are any. What is assigned to a function's arguments is left to its caller.
    fn loosen_state(&mut self, to_arguments: &mut Assignments) -> bool {
        let (graph, inference) = (self.graph, &self.inference);
        let mut held = assigned_shapes(graph, inference, &self.assignments);
        held.extend(
            with_unseen_writes(graph, inference).into_iter().map(|id| (id, Shape::UNKNOWN)),
        );
        to_arguments.clear();
        let mut has_changed = false;
        for (id, shape) in held {
            if let Some(position) = graph.argument_index(id) {
                to_arguments.push((position, shape));
                continue;
            }
            let joined =
                self.loosened.get(&id).map_or(shape.clone(), |earlier| earlier.join(&shape));
            has_changed |= self.loosened.insert(id, joined.clone()) != Some(joined);
        }
        has_changed
    }

    /// Visits every node, settles the loops, and returns their heads.
    fn sweep(&mut self) -> Vec<NodeId> {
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
        loop_heads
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
            let (place, outputs) = (self.inference.nodes[id.index()], self.inference.outputs(id));
            settled.push((id, place, *self.inference.record(id), outputs.to_vec()));
            if self.visit(id) {
                graph.consumers(id).iter().for_each(|reader| is_due[reader.node.index()] = true);
            }
        }
        for (id, place, record, mut outputs) in settled {
            self.inference.nodes[id.index()] = place;
            self.inference.records[place as usize] = record;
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
