//! What must be known where a part of a graph is cut from the rest.

use std::collections::BTreeSet;

use graphdef_graph::{Flow, Graph, NodeId, NodeSet, Tensor};
use graphdef_infer::Inference;
use graphdef_ops::is_table_initializer;
use graphdef_proto::DataType;

/// The type of `tensor` as input `slot` of `node`: its own or, after a custom op, the one that
/// `node` expects.
pub(crate) fn input_type(
    graph: &Graph,
    inference: &Inference,
    node: NodeId,
    slot: usize,
    tensor: Tensor,
) -> DataType {
    let expected = || {
        let arguments = graphdef_ops::input_types(graph.op_definition(node)?, graph.node(node));
        arguments.map_while(|types| types).flat_map(|types| types.iter()).nth(slot)
    };
    Some(inference.tensor(tensor).dtype)
        .filter(|dtype| dtype.is_valid())
        .or_else(expected)
        .unwrap_or_default()
}

/// The nodes outside `kept` that fill a table inside it, directly or in a function.
pub(crate) fn table_initializers(graph: &Graph, kept: &NodeSet) -> Vec<NodeId> {
    let tables: Vec<NodeId> = graph
        .nodes_with_op(|op| op.contains("HashTable"))
        .filter(|&id| kept.contains(id))
        .collect();
    if tables.is_empty() {
        return tables;
    }
    let library = graph.library();
    let fills = library
        .referring_to(|function| function.nodes().any(|node| is_table_initializer(node.op())));
    let is_initializer = |&id: &NodeId| {
        is_table_initializer(graph.op(id))
            || library.callees(graph.node(id)).into_iter().any(|callee| fills[callee])
    };
    // Restoring a mutable table from a checkpoint is an import too, but not an initializer.
    let restores = |&id: &NodeId| {
        graph.sources(id).any(|source| {
            graph.op(source).starts_with("Restore") || graph.name(source) == "saver_filename"
        })
    };
    let users =
        tables.into_iter().flat_map(|table| graph.consumers(table)).map(|consumer| consumer.node);
    let found: BTreeSet<NodeId> = users
        .filter(|&id| !kept.contains(id))
        .filter(is_initializer)
        .filter(|id| !restores(id))
        .collect();
    found.into_iter().collect()
}

/// One of `from` that is in a branch of a version 1 conditional, and the kept Merge that ends it,
/// if that Merge would get its value even when the branch is not taken.
pub(crate) fn branch_merged_later(
    graph: &Graph,
    from: &[Tensor],
    kept: &NodeSet,
) -> Option<(Tensor, NodeId)> {
    if !graph.op_names().iter().any(|op| Flow::of(op) == Flow::Merge) {
        return None;
    }
    let from_nodes = NodeSet::of(graph, from.iter().map(|tensor| tensor.node));
    // For each node: how many conditionals it is inside, before and after the cut, and a cut above.
    let mut depths: Vec<(u32, u32, Option<Tensor>)> = vec![(0, 0, None); graph.len()];
    for &id in graph.order().nodes() {
        let is_conditional = |flow| graph.flow(id) == flow && graph.frames().of_node(id).is_none();
        let (mut before, mut after, mut cause) = (0, 0, None);
        for &edge in graph.edges(id).iter().filter(|&&edge| !graph.is_back_edge(edge, id)) {
            let Some(source) = edge.source() else { continue };
            let (old, mut new, mut above) = depths[source.index()];
            if from_nodes.contains(source)
                && edge.tensor().is_none_or(|tensor| from.contains(&tensor))
            {
                (new, above) =
                    (0, Some(edge.tensor().unwrap_or(source.output(0))).filter(|_| old > 0));
            }
            if is_conditional(Flow::Merge)
                && kept.contains(id)
                && new < old
                && let Some(above) = above
            {
                return Some((above, id));
            }
            (before, after, cause) = (before.max(old), after.max(new), cause.or(above));
        }
        let step = |depth: u32| {
            (depth + u32::from(is_conditional(Flow::Switch)))
                .saturating_sub(is_conditional(Flow::Merge).into())
        };
        depths[id.index()] = (step(before), step(after), cause);
    }
    None
}
