//! Tensors that only mean something inside one run, and so can be neither fed nor fetched.

use graphdef_graph::{Flow, Graph, NodeSet, Tensor};
use graphdef_infer::Inference;
use graphdef_proto::DataType;

pub(crate) struct Opaque<'i> {
    inference: &'i Inference,
    /// The nodes whose outputs are a TensorArray's handle or flow. A flow is a float that only
    /// orders the reads and writes.
    arrays: NodeSet,
}

impl<'i> Opaque<'i> {
    pub fn of(graph: &Graph, inference: &'i Inference) -> Self {
        let is_array_op = |op: &str| op.starts_with("TensorArray") && !reads_array(op);
        let mut arrays = NodeSet::empty(graph);
        arrays.grow(graph.nodes_with_op(is_array_op), |id| {
            let passes_on = move |consumer: &&graphdef_graph::Consumer| {
                let is_plumbing = graph.flow(consumer.node) != Flow::Plain
                    || graph.op(consumer.node) == "Identity";
                is_plumbing && consumer.slot == 0 && !graph.edge_of(**consumer).is_control()
            };
            graph.consumers(id).iter().filter(passes_on).map(|consumer| consumer.node)
        });
        Opaque { inference, arrays }
    }

    /// Whether the tensor is a TensorArray or a tensor list.
    pub fn is_array(&self, tensor: Tensor) -> bool {
        self.arrays.contains(tensor.node)
            || self.inference.tensor(tensor).dtype == DataType::VARIANT
    }

    pub fn contains(&self, tensor: Tensor) -> bool {
        self.is_array(tensor) || self.inference.tensor(tensor).dtype == DataType::RESOURCE
    }
}

/// Whether the op makes a plain tensor from a TensorArray or a tensor list.
pub(crate) fn reads_array(op: &str) -> bool {
    let verb = op
        .strip_prefix("TensorArray")
        .or_else(|| op.strip_prefix("TensorList"))
        .unwrap_or_default();
    ["Read", "Gather", "Size", "Concat", "Pack", "Stack", "Length"]
        .iter()
        .any(|reading| verb.starts_with(reading))
}
