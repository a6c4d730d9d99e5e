//! Checks that a TensorArray's flows tell the truth about it.
//!
//! A flow holds the shapes that were written on the way to it. But the array is shared state: a
//! write behind a control edge, or in a function that got the handle, is on no way to the reader.

use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_ops::{Passing, passing};
use graphdef_proto::Shape;

use crate::algebra::ShapeAlgebra;
use crate::inference::Inference;

/// The arrays that may hold an element which the flow of one of their readers does not allow.
pub(crate) fn with_unseen_writes(graph: &Graph, inference: &Inference) -> Vec<NodeId> {
    let is_believed = |id: NodeId| {
        inference.tensor(id.output(0)).handle.as_ref().is_some_and(|one| one.is_blank())
    };
    let arrays = graph.nodes_with_op(|op| op == "TensorArrayV3").filter(|&id| is_believed(id));
    arrays.filter(|&id| !flows_are_true(graph, inference, id.output(0))).collect()
}

/// Follows the handle through ops with one input for it, so that no node is reached twice.
fn flows_are_true(graph: &Graph, inference: &Inference, array: Tensor) -> bool {
    let (mut written, mut claimed) = (None::<Shape>, Vec::new());
    let mut pending = vec![array.node];
    while let Some(holder) = pending.pop() {
        for &consumer in graph.consumers(holder) {
            let Some(tensor) = graph.edge_of(consumer).tensor() else { continue };
            if holder == array.node && tensor != array {
                continue;
            }
            let user = consumer.node;
            let input = |position| inference.input(graph.data_input(user, position));
            let element = match graph.op(user) {
                _ if consumer.slot != 0 => return false,
                op if passing(op).is_some_and(|how| how <= Passing::Routed) => {
                    pending.push(user);
                    continue;
                }
                "TensorArrayReadV3" | "TensorArrayGatherV3" => {
                    claimed.extend(input(2).handle.as_ref().and_then(|flow| flow.written.as_ref()));
                    continue;
                }
                "TensorArraySizeV3"
                | "TensorArrayConcatV3"
                | "TensorArrayCloseV3"
                | "TensorArrayGradV3"
                | "TensorArrayGradWithShape" => continue,
                "TensorArrayWriteV3" => input(2).shape.clone(),
                "TensorArrayScatterV3" => input(2).shape.part(1..),
                _ => return false,
            };
            written = Some(written.map_or_else(|| element.clone(), |all| all.join(&element)));
        }
    }
    claimed.iter().all(|claim| written.as_ref().is_some_and(|written| written.implies(claim)))
}
