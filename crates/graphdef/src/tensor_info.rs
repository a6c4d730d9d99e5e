//! What is known of one tensor.

use graphdef_analysis::{Endpoint, Tensors};
use graphdef_graph::Graph;

use crate::{DataType, InputKind, Shape};

/// A tensor of a model, or a node without outputs that can only be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorInfo {
    /// What to call it in a job: its key in the signature, or else its name in the graph.
    pub name: String,
    /// `node:port`. `None` for a node that can only be run.
    pub tensor: Option<String>,
    /// The op of its node.
    pub op: String,
    /// The type of its elements, or [`DataType::INVALID`] if that is unknown.
    pub dtype: DataType,
    /// Its shape, as far as that is known.
    pub shape: Shape,
    /// For an input that was found and not named: whether it must be fed.
    pub kind: Option<InputKind>,
}

impl TensorInfo {
    pub(crate) fn new(graph: &Graph, tensors: &Tensors, endpoint: Endpoint) -> TensorInfo {
        let (name, op) = (graph.name(endpoint.node()).into(), graph.op(endpoint.node()).into());
        let (dtype, shape) = (DataType::INVALID, Shape::UNKNOWN);
        let node = TensorInfo { name, tensor: None, op, dtype, shape, kind: None };
        let Endpoint::Tensor(tensor) = endpoint else { return node };
        let (name, facts) = (graph.tensor_name(tensor).to_string(), tensors.facts(tensor));
        let (dtype, shape) = (facts.dtype, facts.shape.clone());
        TensorInfo { tensor: Some(name.clone()), name, dtype, shape, ..node }
    }
}
