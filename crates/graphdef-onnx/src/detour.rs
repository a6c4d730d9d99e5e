//! Finds the ends that leave the obstacles out of a model.

use graphdef_graph::{Graph, NodeId, NodeSet, Tensor};
use graphdef_ops::is_placeholder;

use crate::error::Detour;

/// Each obstacle takes two walks over the graph.
const MOST_STEPS: usize = 1 << 26;

/// An obstacle is cut off with all before it or with all after it, whichever is less.
/// `can_cut` says which tensors can be an end.
pub(crate) fn detour(
    graph: &Graph,
    obstacles: &[NodeId],
    outputs: &[Tensor],
    can_cut: impl Fn(Tensor) -> bool,
) -> Detour {
    if obstacles.len().saturating_mul(graph.len()) > MOST_STEPS {
        return Detour::default();
    }
    let data = |id| graph.data_inputs(id).flatten();
    let users = |id| {
        graph.consumers(id).iter().filter(|&&it| !graph.edge_of(it).is_control()).map(|it| it.node)
    };
    let fed =
        graph.downstream(graph.nodes_with_op(is_placeholder).chain(obstacles.iter().copied()));
    let is_early = |id| {
        graph.upstream([id]).iter().filter(|&it| fed.contains(it)).count()
            < graph.downstream([id]).iter().count()
    };
    let (early, late): (Vec<NodeId>, Vec<NodeId>) = obstacles.iter().partition(|&&id| is_early(id));

    let (mut before, mut after) = (NodeSet::empty(graph), NodeSet::empty(graph));
    let reads_uncut = |user: NodeId, id: NodeId| data(user).any(|it| it.node == id && !can_cut(it));
    before.grow(early, |id| {
        let sources = data(id).map(|it| it.node).filter(|&it| fed.contains(it));
        Vec::from_iter(sources.chain(users(id).filter(|&user| reads_uncut(user, id))))
    });
    after.grow(late, |id| {
        Vec::from_iter(
            users(id).chain(
                data(id).filter(|&it| fed.contains(it.node) && !can_cut(it)).map(|it| it.node),
            ),
        )
    });

    let is_kept = |id| fed.contains(id) && !before.contains(id) && !after.contains(id);
    let mut to = Vec::from_iter(outputs.iter().copied().chain(after.iter().flat_map(data)));
    to.retain(|it| is_kept(it.node) && !is_placeholder(graph.op(it.node)));
    let mut kept = NodeSet::empty(graph);
    kept.grow(to.iter().map(|it| it.node), |id| {
        data(id).map(|it| it.node).filter(|&it| is_kept(it))
    });
    let from = Vec::from_iter(
        kept.iter()
            .flat_map(data)
            .filter(|it| before.contains(it.node) && !is_placeholder(graph.op(it.node))),
    );
    let names = |mut tensors: Vec<Tensor>| {
        tensors.sort_unstable();
        tensors.dedup();
        tensors.into_iter().map(|it| graph.tensor_name(it).to_string()).collect()
    };
    if to == outputs {
        to.clear();
    }
    Detour { from: names(from), to: names(to) }
}
