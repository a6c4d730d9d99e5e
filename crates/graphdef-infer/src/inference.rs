//! The result of inference.

use std::collections::BTreeMap;

use graphdef_graph::{CallSite, Graph, NodeId, NodeSet, Tensor};

use crate::conflict::{Conflict, ConflictKind, Shown};
use crate::cost::Cost;
use crate::facts::{Facts, NO_FACTS};

/// What is known of every tensor of one graph or function body.
#[derive(Debug)]
pub struct Inference {
    /// Each node's position in `records`. The first record is that of a node before its visit.
    pub(crate) nodes: Vec<u32>,
    pub(crate) records: Vec<NodeFacts>,
    pub(crate) outputs: Vec<Facts>,
    pub(crate) conflicts: BTreeMap<NodeId, Shown>,
    pub(crate) all_conflicts: Vec<Conflict>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NodeFacts {
    /// The node's run of [`Inference::outputs`]. Other nodes may share a run of one.
    pub start: u32,
    pub listed: u32,
    pub output_count: Option<u32>,
    pub cost: Cost,
    /// See `Context::values_read`.
    pub values_read: u32,
    /// The nodes of the function that it calls, with those of the calls there.
    pub called_nodes: u32,
    pub is_visited: bool,
    /// Whether other nodes may have this record too, so that it must not change.
    pub is_shared: bool,
    /// Whether the shapes that the node records rest on something that need not hold: an input
    /// whose shape was changed, an argument unlike the traced one, or a false record.
    pub is_stale: bool,
}

impl NodeFacts {
    /// Whether `next` can follow this record. A node keeps the outputs of its first visit in number.
    #[inline]
    pub fn fits(&self, next: &NodeFacts) -> bool {
        !self.is_visited || self.listed == next.listed
    }
}

impl Inference {
    pub(crate) fn new(nodes: usize) -> Self {
        Inference {
            nodes: vec![0; nodes],
            records: vec![NodeFacts { is_shared: true, ..NodeFacts::default() }],
            outputs: Vec::new(),
            conflicts: BTreeMap::new(),
            all_conflicts: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn record(&self, node: NodeId) -> &NodeFacts {
        &self.records[self.nodes[node.index()] as usize]
    }

    /// How many nodes inlining these would add, as far as inference followed their calls.
    pub fn called_nodes(&self, nodes: impl Iterator<Item = NodeId>) -> u32 {
        nodes.fold(0, |sum, id| sum.saturating_add(self.record(id).called_nodes))
    }

    /// What is known of a tensor: nothing, if it does not exist.
    #[inline]
    pub fn tensor(&self, tensor: Tensor) -> &Facts {
        self.outputs(tensor.node).get(tensor.port as usize).unwrap_or(&NO_FACTS)
    }

    /// Like [`Inference::tensor`], for an input that may name no node.
    #[inline]
    pub fn input(&self, input: Option<Tensor>) -> &Facts {
        input.map_or(&NO_FACTS, |tensor| self.tensor(tensor))
    }

    /// A node's outputs, by port. For a custom op they are those that `_output_shapes` lists, and
    /// of an absurd number of outputs only the first are here.
    #[inline]
    pub fn outputs(&self, node: NodeId) -> &[Facts] {
        let NodeFacts { start, listed, .. } = *self.record(node);
        &self.outputs[start as usize..][..listed as usize]
    }

    /// `None` for a custom op, and if an attr that gives the number is missing or invalid.
    #[inline]
    pub fn output_count(&self, node: NodeId) -> Option<usize> {
        self.record(node).output_count.map(|count| count as usize)
    }

    /// Why the node's inputs or attrs do not fit its op, or its `_output_shapes` its outputs.
    pub fn conflict(&self, node: NodeId) -> Option<&str> {
        self.conflicts.get(&node).map(|shown| shown.message.as_str())
    }

    /// The kind of [`Inference::conflict`]. A call has that of the conflict in its body.
    pub fn conflict_kind(&self, node: NodeId) -> Option<ConflictKind> {
        self.conflicts.get(&node).map(|shown| shown.kind)
    }

    /// Every [`Inference::conflict`], in the order of the file. Messages may quote the graph.
    pub fn conflicts(&self) -> impl Iterator<Item = (NodeId, &str)> {
        self.conflicts.iter().map(|(&node, shown)| (node, shown.message.as_str()))
    }

    /// Every conflict here and in the bodies that run from here, however deep, each
    /// [`Conflict::key`] once. Those of a loop hold in its first iteration, or in all.
    /// Import mode looks into plain calls only.
    pub fn all_conflicts(&self) -> &[Conflict] {
        &self.all_conflicts
    }

    /// The cost of running the node once, with the bodies that it calls. Costs can be added.
    #[inline]
    pub fn cost(&self, node: NodeId) -> Cost {
        self.record(node).cost
    }

    /// The cost of running every node once, in a version 1 loop or branch too.
    pub fn total_cost(&self) -> Cost {
        self.nodes.iter().fold(Cost::default(), |total, &at| total + self.records[at as usize].cost)
    }

    /// A node whose shape was worked out from the value of `tensor`, or from one computed from it.
    /// Feeding `tensor` would make that shape false.
    pub fn shape_decided_by(&self, graph: &Graph, tensor: Tensor) -> Option<NodeId> {
        let (mut pending, mut seen) = (vec![tensor], NodeSet::empty(graph));
        while let Some(tensor) = pending.pop() {
            if self.tensor(tensor).value.is_none() {
                continue;
            }
            for &consumer in graph.consumers(tensor.node) {
                if graph.edge_of(consumer).tensor() != Some(tensor) {
                    continue;
                }
                let read = self.record(consumer.node).values_read;
                if read.checked_shr(consumer.slot).is_some_and(|bits| bits & 1 == 1) {
                    return Some(consumer.node);
                }
                if seen.insert(consumer.node) {
                    let ports = 0..self.outputs(consumer.node).len() as u32;
                    pending.extend(ports.map(|port| consumer.node.output(port)));
                }
            }
        }
        None
    }

    /// What holds, on every call, of the arguments of the functions that a call, an If, a Case or a
    /// While runs. Pass them to [`infer_body`](crate::infer_body).
    pub fn call_arguments(&self, graph: &Graph, node: NodeId) -> Vec<Facts> {
        let skipped = match graph.call_site(node) {
            Some(CallSite::While { .. }) => return self.outputs(node).to_vec(),
            site => site.map_or(0, |site| site.first_argument()),
        };
        graph.data_inputs(node).skip(skipped).map(|input| self.input(input).clone()).collect()
    }
}
