//! What running a node does beyond computing its outputs, with the functions that it calls.

use graphdef_graph::{CallSite, Graph, Library, NodeId};
use graphdef_ops::{Purity, purity};
use graphdef_proto::NodeView;

/// The purity of each node of a graph.
#[derive(Debug)]
pub struct Purities<'g, 'a> {
    graph: &'g Graph<'a>,
    by_op: Vec<Purity>,
    by_function: Vec<Purity>,
}

impl<'g, 'a> Purities<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        let library = graph.library();
        let [reading, acting] = [Purity::Reads, Purity::Acts].map(|least| {
            library
                .referring_to(|function| function.nodes().any(|node| own(library, node) >= least))
        });
        let by_function = reading.into_iter().zip(acting).map(|found| match found {
            (_, true) => Purity::Acts,
            (true, _) => Purity::Reads,
            _ => Purity::Pure,
        });
        let by_op = graph.op_names().iter().map(|op| purity(op)).collect();
        Purities { graph, by_op, by_function: by_function.collect() }
    }

    pub fn of(&self, id: NodeId) -> Purity {
        let (library, node) = (self.graph.library(), self.graph.node(id));
        let by_op = self.by_op[self.graph.op_id(id).index()];
        if self.by_function.is_empty() {
            return by_op;
        }
        let called = library.callees(node).into_iter().map(|callee| self.by_function[callee]);
        called.max().map_or(by_op, |called| called.max(own(library, node)))
    }
}

/// Without what the node's functions do. A call is marked as stateful whatever it calls.
fn own(library: &Library, node: NodeView) -> Purity {
    let site = CallSite::of(node, library.position(node.op()).is_some());
    let is_known = |site: CallSite| site.callees().iter().all(|f| library.find(f.name()).is_some());
    if site.is_some_and(is_known) { Purity::Pure } else { purity(node.op()) }
}
