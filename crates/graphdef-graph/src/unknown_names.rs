//! What to say of a name that no node has, in time that stays linear for thousands of such names.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;

use crate::{Graph, NodeId};

/// A search for similar names reads every name. A graph is searched until it has been searched
/// this often and this many names have been read.
const SEARCHES: usize = 10;
const SEARCHED_NAMES: usize = 500_000;

#[derive(Debug, Default)]
pub(crate) struct UnknownNames {
    searches: AtomicUsize,
    /// For each name in a function's body, the position of the first function that has it.
    holders: OnceLock<HashMap<Box<str>, usize>>,
    /// By the position of the function.
    first_callers: OnceLock<HashMap<usize, NodeId>>,
}

impl<'a> Graph<'a> {
    /// Up to three nodes that `wanted` may have been meant as. A large graph answers only the first
    /// few times: whoever gives thousands of wrong names has not mistyped them.
    pub fn nearest_names(&self, wanted: &str) -> Vec<&'a str> {
        let earlier = self.unknown_names.searches.fetch_add(1, Ordering::Relaxed);
        if earlier >= SEARCHES && earlier.saturating_mul(self.len()) >= SEARCHED_NAMES {
            return Vec::new();
        }
        crate::nearest_names(wanted, self.nodes.iter().map(|node| node.name))
    }

    /// The position in the library of the first function whose body has a node of this name.
    pub fn function_holding(&self, name: &str) -> Option<usize> {
        let holders = self.unknown_names.holders.get_or_init(|| {
            let functions = self.library.functions().iter().enumerate().rev();
            functions
                .flat_map(|(at, body)| body.nodes().map(move |node| (node.name().into(), at)))
                .collect()
        });
        holders.get(name).copied()
    }

    /// The first node that names the function at this position in the library.
    pub fn first_caller(&self, function: usize) -> Option<NodeId> {
        let callers = self.unknown_names.first_callers.get_or_init(|| {
            let calls =
                |id| self.library.callees(self.node(id)).into_iter().map(move |at| (at, id));
            self.ids().rev().flat_map(calls).collect()
        });
        callers.get(&function).copied()
    }
}

#[cfg(test)]
mod tests {
    use graphdef_proto::{GraphView, NodeView, wire};

    use super::*;

    #[test]
    fn a_large_graph_stops_suggesting() {
        let (mut bytes, size) = (Vec::new(), SEARCHED_NAMES / SEARCHES);
        for name in (1..size).map(|number| number.to_string()).chain(["logits".into()]) {
            let mut node = Vec::new();
            wire::put_bytes(&mut node, NodeView::NAME, name.as_bytes());
            wire::put_bytes(&mut bytes, GraphView::NODE, &node);
        }
        let graph = Graph::new(GraphView::new(&bytes));
        let answers = (0..5000).filter(|_| graph.nearest_names("the/logits") == ["logits"]);
        assert_eq!(answers.count(), SEARCHES);
    }
}
