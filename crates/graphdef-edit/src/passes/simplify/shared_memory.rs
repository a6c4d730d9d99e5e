//! Finds the nodes that may read the memory of a ref variable.
//!
//! TensorFlow writes such a variable in place, and an Identity or a Reshape of it shares its memory.
//! So `w + 0` keeps the value that `w` had at that moment, while `Identity(w)` follows later writes.

use foldhash::HashSet;
use graphdef_graph::NodeId;
use graphdef_ops::{is_ref_variable, reads_only_shapes};

use crate::Body;

/// The nodes that must read their inputs when they do, and go on making a copy. A function's
/// arguments may be such memory too.
pub(super) fn readers(body: &Body) -> HashSet<NodeId> {
    let sources = body.ids().filter(|&id| is_ref_variable(body.op(id)) || body.is_argument(id));
    let readers = body.reach(sources, |id| {
        let uses = if makes_new_tensor(body.op(id)) { Vec::new() } else { body.uses(id) };
        let data = uses.into_iter().filter(|(_, edge)| edge.tensor().is_some());
        data.map(|(used, _)| used.node).filter(|&it| !reads_only_shapes(body.op(it)))
    });
    readers.iter().collect()
}

/// The usual readers of weights. Any other op may hand on its input, as most do for some arguments.
fn makes_new_tensor(op: &str) -> bool {
    matches!(
        op,
        "Add"
            | "AddV2"
            | "Sub"
            | "Mul"
            | "RealDiv"
            | "BiasAdd"
            | "MatMul"
            | "BatchMatMulV2"
            | "Conv2D"
            | "DepthwiseConv2dNative"
            | "Gather"
            | "GatherV2"
    )
}
