//! Placeholders for the tensors that a part of a graph is cut from.

use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_infer::{Facts, Inference};

use crate::{Body, NewNode};

/// What is known of a tensor; after a custom op, with the type that its readers expect. `None` if
/// nothing tells its type.
pub(super) fn facts_for_readers(
    graph: &Graph,
    inference: &Inference,
    tensor: Tensor,
) -> Option<Facts> {
    let facts = inference.tensor(tensor);
    let uses =
        graph.consumers(tensor.node).iter().filter(|&&used| graph.edge_of(used) == tensor.into());
    let expected = uses.filter_map(|used| {
        let arguments =
            graphdef_ops::input_types(graph.op_definition(used.node)?, graph.node(used.node));
        arguments.map_while(|types| types).flat_map(|types| types.iter()).nth(used.slot as usize)
    });
    let dtype = [facts.dtype].into_iter().chain(expected).find(|dtype| dtype.is_valid())?;
    Some(Facts { dtype, ..facts.clone() })
}

/// Adds a node without inputs for a tensor of `graph`, the body's outline. It takes the name of the
/// tensor's node if the port is 0 and that name is free.
pub(super) fn add_stand_in(
    body: &mut Body,
    graph: &Graph,
    tensor: Tensor,
    facts: &Facts,
) -> NodeId {
    let (name, node) = (graph.name(tensor.node), NewNode::stand_in(facts));
    if tensor.port == 0 && body.find(name).is_none() {
        body.add(name, node, Some(tensor.node))
    } else {
        body.add_like(&format!("{name}/output_{}", tensor.port), node, Some(tensor.node))
    }
}
