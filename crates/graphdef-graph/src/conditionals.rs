//! Conditionals of both kinds, grouped by the tensor that decides them.

use std::collections::BTreeMap;

use foldhash::HashSet;
use graphdef_ops::{Passing, is_branching};

use crate::{Flow, Graph, NodeId, Origins, Tensor};

/// The conditionals that one tensor decides.
#[derive(Debug)]
pub struct Conditionals {
    /// Where the predicate comes from, before any identities.
    pub predicate: Tensor,
    /// The Switch, If and Case nodes.
    pub nodes: Vec<NodeId>,
    /// How many conditionals those nodes make up.
    pub conditionals: usize,
}

impl Graph<'_> {
    /// In the order of the predicates. A loop's own Switches are not conditionals.
    pub fn conditionals(&self, include: impl Fn(NodeId) -> bool) -> Vec<Conditionals> {
        let mut origins = Origins::new(Passing::Reshaped);
        let mut groups: BTreeMap<Tensor, Vec<NodeId>> = BTreeMap::new();
        for id in self.nodes_with_op(|op| is_branching(op) || Flow::of(op) == Flow::Switch) {
            let Some(predicate) = self.predicate(id).filter(|_| include(id)) else { continue };
            if self.flow(predicate.node) != Flow::LoopCond {
                groups.entry(origins.of(self, predicate)).or_default().push(id);
            }
        }
        let group = |(predicate, nodes): (Tensor, Vec<NodeId>)| Conditionals {
            predicate,
            conditionals: self.count_conditionals(&nodes),
            nodes,
        };
        groups.into_iter().map(group).collect()
    }

    /// The input that decides a Switch, an If or a Case.
    pub fn predicate(&self, id: NodeId) -> Option<Tensor> {
        self.data_input(id, usize::from(self.flow(id) == Flow::Switch))
    }

    /// Where [`Graph::predicate`] comes from, before any identities.
    pub fn deciding_input(&self, id: NodeId) -> Option<Tensor> {
        Some(self.origin(self.predicate(id)?, Passing::Reshaped))
    }

    /// Each `tf.cond` switches its predicate once, and gives its other Switches one copy of it.
    /// Pruning may have removed either.
    fn count_conditionals(&self, nodes: &[NodeId]) -> usize {
        let (switches, functional): (Vec<NodeId>, Vec<NodeId>) =
            nodes.iter().partition(|&&id| self.flow(id) == Flow::Switch);
        let (pivots, others): (Vec<NodeId>, Vec<NodeId>) =
            switches.iter().partition(|&&id| self.data_input(id, 0) == self.predicate(id));
        let copies: HashSet<Option<Tensor>> =
            others.into_iter().map(|id| self.predicate(id)).collect();
        functional.len() + pivots.len().max(copies.len())
    }
}
