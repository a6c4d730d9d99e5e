//! Which tensors a caller can supply, by feeding them or by cutting the graph there.

use graphdef_graph::{Consumer, Flow, FrameId, Graph, NodeSet, Tensor};
use graphdef_infer::Inference;
use graphdef_ops::{Passing, State, declares, passing, reads_array};
use graphdef_proto::DataType;

/// Why a tensor cannot be fed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It has a value for each iteration of this loop.
    InLoop(FrameId),
    /// It names state that only TensorFlow holds.
    Handle,
    /// It is a TensorArray's flow: a number that means nothing, and makes reads wait for writes.
    ArrayFlow,
}

/// The one definition of what can be fed.
#[derive(Debug)]
pub struct Feedable {
    /// The nodes whose outputs are a TensorArray's handle or flow.
    arrays: NodeSet,
    /// The nodes whose output is the handle of other state, which in old graphs is a string.
    handles: NodeSet,
}

impl Feedable {
    /// Follows each handle and each TensorArray's flow through the graph.
    pub fn new(graph: &Graph) -> Self {
        let handed_on = |makes: &dyn Fn(&str) -> bool| {
            let carries = |&&used: &&Consumer| {
                let op = graph.op(used.node);
                // Gradients add flows up.
                let joins = graph.flow(used.node) == Flow::Merge || op == "AddN";
                let passes = used.slot == 0
                    && op != "IdentityN"
                    && passing(op).is_some_and(|passing| passing <= Passing::Routed);
                (joins || passes)
                    && graph.edge_of(used).tensor().is_some_and(|t| !is_index(graph, t))
            };
            let mut found = NodeSet::empty(graph);
            found.grow(graph.nodes_with_op(makes), |id| {
                graph.consumers(id).iter().filter(carries).map(|used| used.node)
            });
            found
        };
        Feedable {
            arrays: handed_on(&|op| op.starts_with("TensorArray") && !reads_array(op)),
            handles: handed_on(&|op| declares(op).is_some_and(|state| state != State::Variable)),
        }
    }

    /// `None` if the tensor can be fed.
    pub fn obstacle(
        &self,
        graph: &Graph,
        inference: &Inference,
        tensor: Tensor,
    ) -> Option<Obstacle> {
        let in_loop = graph.frames().of_outputs(tensor.node).map(Obstacle::InLoop);
        in_loop.or_else(|| self.obstacle_of_kind(graph, inference, tensor))
    }

    /// As [`Feedable::obstacle`], for a tensor that is taken out of any loop that holds it.
    pub fn obstacle_of_kind(
        &self,
        graph: &Graph,
        inference: &Inference,
        tensor: Tensor,
    ) -> Option<Obstacle> {
        match inference.tensor(tensor).dtype.base() {
            DataType::RESOURCE | DataType::VARIANT => Some(Obstacle::Handle),
            _ if is_index(graph, tensor) => None,
            DataType::FLOAT if self.arrays.contains(tensor.node) => Some(Obstacle::ArrayFlow),
            _ => (self.arrays.contains(tensor.node) || self.handles.contains(tensor.node))
                .then_some(Obstacle::Handle),
        }
    }

    /// Whether the tensor is a tensor list, or a TensorArray's handle or flow.
    pub fn is_array(&self, graph: &Graph, inference: &Inference, tensor: Tensor) -> bool {
        (self.arrays.contains(tensor.node) && !is_index(graph, tensor))
            || inference.tensor(tensor).dtype == DataType::VARIANT
    }
}

/// Whether it is the output of a Merge that tells which input arrived.
fn is_index(graph: &Graph, tensor: Tensor) -> bool {
    tensor.port == 1 && graph.flow(tensor.node) == Flow::Merge
}
