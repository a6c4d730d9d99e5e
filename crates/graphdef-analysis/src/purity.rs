//! What running a node does beyond computing its outputs, with the functions that it calls.

use graphdef_graph::{CallSite, Library, possible_function_names};
use graphdef_ops::{Purity, purity};
use graphdef_proto::NodeView;

/// The purity of each function of a library.
#[derive(Debug)]
pub struct Purities(Vec<Purity>);

impl Purities {
    /// Judges each function by its own nodes and by those that it calls.
    pub fn new(library: &Library) -> Self {
        let own = |node| own_purity(node, &|name| library.position(name));
        let [reading, acting] = [Purity::Reads, Purity::Acts].map(|least| {
            library.referring_to(|function| function.nodes().any(|node| own(node) >= least))
        });
        let by_function = reading.into_iter().zip(acting).map(|found| match found {
            (_, true) => Purity::Acts,
            (true, _) => Purity::Reads,
            _ => Purity::Pure,
        });
        Purities(by_function.collect())
    }

    /// `position` gives the place in the library of the function that a name stands for.
    pub fn of_node(&self, node: NodeView, position: impl Fn(&str) -> Option<usize>) -> Purity {
        if self.0.is_empty() {
            return purity(node.op());
        }
        let mut worst = own_purity(node, &position);
        possible_function_names(node, |name| {
            worst = position(name).map_or(worst, |called| worst.max(self.0[called]));
        });
        worst
    }
}

/// Without what the node's functions do. A call is marked as stateful whatever it calls.
fn own_purity(node: NodeView, position: &dyn Fn(&str) -> Option<usize>) -> Purity {
    let site = CallSite::of(node, position(node.op()).is_some());
    let is_known = |site: CallSite| site.callees().iter().all(|it| position(it.name()).is_some());
    if site.is_some_and(is_known) { Purity::Pure } else { purity(node.op()) }
}
