//! The cuts that avoid nodes which cannot run.

use std::collections::BTreeSet;

use graphdef_analysis::Endpoint;
use graphdef_eval::Place;
use graphdef_graph::{NodeId, NodeSet, Tensor};
use graphdef_ops::{is_constant, is_placeholder};

use crate::Job;

/// Two ways around some nodes. A list is empty if there is no such way.
#[derive(Debug, Default)]
pub struct Detour {
    /// With these fed, the fetches no longer need the nodes.
    pub feeds: BTreeSet<Tensor>,
    /// The last tensors that can be computed before the nodes.
    pub fetches: BTreeSet<Tensor>,
}

impl Job<'_, '_> {
    /// A node in a function or a loop is avoided by going around all of that.
    pub fn detour(&self, missing: &[Place]) -> Detour {
        let (graph, fed) = (self.graph, self.fed());
        let (library, mut blocked) = (graph.library(), NodeSet::empty(graph));
        let functions: BTreeSet<_> =
            missing.iter().filter_map(|it| library.position(it.function.as_ref()?)).collect();
        let calls_one = |id| {
            let (mut pending, mut seen) = (library.callees(graph.node(id)), BTreeSet::new());
            while let Some(callee) = pending.pop().filter(|_| seen.is_disjoint(&functions)) {
                if seen.insert(callee) {
                    pending.extend(
                        library.functions()[callee].nodes().flat_map(|node| library.callees(node)),
                    );
                }
            }
            !seen.is_disjoint(&functions)
        };
        let own = missing
            .iter()
            .filter(|place| place.function.is_none())
            .filter_map(|place| graph.find(&place.node));
        let callers = graph.calling_nodes().filter(|&id| !functions.is_empty() && calls_one(id));
        let in_loop = |id| graph.frames().of_node(id).is_some();
        blocked.grow(own.chain(callers), |id| {
            graph.consumers(id).iter().map(|used| used.node).filter(|&user| in_loop(user))
        });

        let (mut detour, mut seen, mut can_feed) = (Detour::default(), NodeSet::empty(graph), true);
        let mut pending: Vec<NodeId> = self.fetches.iter().map(|fetch| fetch.node()).collect();
        while let Some(id) = pending.pop() {
            can_feed &= !blocked.contains(id);
            for edge in graph.edges(id).iter().filter(|_| !seen.contains(id)) {
                match edge.tensor() {
                    Some(tensor) if fed.contains(&tensor) => {}
                    Some(tensor) if blocked.contains(tensor.node) => {
                        _ = detour.feeds.insert(tensor)
                    }
                    _ => pending.extend(edge.source()),
                }
            }
            seen.insert(id);
        }
        if !can_feed {
            detour.feeds.clear();
        }
        let after = graph.downstream(blocked.iter());
        let is_computed = |id| {
            !is_constant(graph.op(id))
                && !is_placeholder(graph.op(id))
                && graph.data_input(id, 0).is_some()
        };
        let inputs = blocked.iter().flat_map(|id| graph.data_inputs(id).flatten());
        detour.fetches = inputs
            .filter(|it| !after.contains(it.node) && !in_loop(it.node) && is_computed(it.node))
            .collect();
        detour.fetches.retain(|&tensor| {
            !fed.contains(&tensor) && !self.fetches.contains(&Endpoint::Tensor(tensor))
        });
        detour
    }
}
