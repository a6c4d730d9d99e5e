//! The tensors to use instead of one that cannot be fed or fetched.

use foldhash::HashSet;
use graphdef_graph::{Flow, Graph, NodeId, Tensor};

/// More would not help anyone to choose.
const MOST_OFFERED: usize = 3;

/// Which way to look from a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Towards what it is computed from, for a feed.
    Before,
    /// Towards what is computed from it, for a fetch.
    After,
}

/// For a tensor inside a version 1 loop: the nearest few that enter the outermost loop, or the
/// nearest Exits of that loop. If there is none on one side, those on the other.
pub fn nearest_outside_loops(graph: &Graph, tensor: Tensor, side: Side) -> Vec<Tensor> {
    let is_outside = |tensor: Tensor| graph.frames().of_outputs(tensor.node).is_none();
    // What an Enter passes on is there for the taking, before the loop.
    let sides = match side {
        Side::After if graph.flow(tensor.node) != Flow::Enter => [Side::After, Side::Before],
        _ => [Side::Before, Side::After],
    };
    let mut found = sides.into_iter().map(|side| nearest(graph, tensor, side, is_outside));
    found.find(|found| !found.is_empty()).unwrap_or_default()
}

/// The tensors that pass `test` at the least distance along data edges.
pub(crate) fn nearest(
    graph: &Graph,
    start: Tensor,
    side: Side,
    test: impl Fn(Tensor) -> bool,
) -> Vec<Tensor> {
    let mut seen: HashSet<NodeId> = HashSet::default();
    let mut level = vec![start];
    while !level.is_empty() {
        let mut next = Vec::new();
        for id in level.iter().map(|tensor| tensor.node).filter(|&id| seen.insert(id)) {
            match side {
                Side::Before => next.extend(values_read(graph, id)),
                Side::After => {
                    let uses = graph
                        .consumers(id)
                        .iter()
                        .filter(|&&used| !graph.edge_of(used).is_control());
                    next.extend(uses.map(|used| used.node.output(0)));
                }
            }
        }
        let mut found: Vec<Tensor> = next.iter().copied().filter(|&tensor| test(tensor)).collect();
        if !found.is_empty() {
            found.sort_unstable();
            found.dedup();
            found.truncate(MOST_OFFERED);
            return found;
        }
        level = next;
    }
    Vec::new()
}

/// A node's data inputs, without the predicate that only decides a Switch.
fn values_read(graph: &Graph, id: NodeId) -> impl Iterator<Item = Tensor> {
    let count = if graph.flow(id) == Flow::Switch { 1 } else { usize::MAX };
    graph.data_inputs(id).take(count).flatten()
}
