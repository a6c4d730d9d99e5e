//! The values that a loop captures from constants.

use foldhash::HashMap;
use graphdef_eval::{Limits, compute, has_kernel};
use graphdef_graph::{Graph, NodeSet, Origins, Tensor};
use graphdef_ops::{Passing, Purity, is_constant, is_placeholder, purity};
use graphdef_tensor::Array;

use crate::Body;

/// A larger value that the file does not hold as it is stays an input.
const MOST_COMPUTED_BYTES: usize = 256 << 20;

/// The values of those of `tensors` that are constants, or are computed from constants alone, as a
/// bias is that is split before the loop. `graph` is the outline of `body`.
pub(super) fn constant_values<'a>(
    body: &Body<'a>,
    graph: &Graph,
    tensors: &[Tensor],
) -> HashMap<Tensor, Array<'a>> {
    let mut origins = Origins::new(Passing::Routed);
    let mut inputs_of = |id| -> Option<Vec<Tensor>> {
        graph.data_inputs(id).map(|input| Some(origins.of(graph, input?))).collect()
    };
    let sources = Vec::from_iter(tensors.iter().map(|&it| graph.origin(it, Passing::Routed)));
    let is_computable = |op| has_kernel(op) && !is_placeholder(op) && purity(op) == Purity::Pure;
    let mut candidates = NodeSet::empty(graph);
    candidates.grow(sources.iter().map(|it| it.node), |id| {
        let inputs = is_computable(graph.op(id)).then(|| inputs_of(id)).flatten();
        inputs.into_iter().flatten().map(|input| input.node)
    });
    let order = graph.order().nodes().iter().filter(|&&id| candidates.contains(id));
    let mut fixed = NodeSet::empty(graph);
    for &id in order.clone() {
        let has_fixed_inputs =
            inputs_of(id).is_some_and(|all| all.iter().all(|it| fixed.contains(it.node)));
        if is_constant(graph.op(id)) || (has_fixed_inputs && is_computable(graph.op(id))) {
            fixed.insert(id);
        }
    }
    let mut needed = NodeSet::empty(graph);
    needed.grow(sources.iter().map(|it| it.node).filter(|&id| fixed.contains(id)), |id| {
        inputs_of(id).into_iter().flatten().map(|input| input.node)
    });
    let mut values: HashMap<Tensor, Array<'a>> = HashMap::default();
    for &id in order.filter(|&&id| needed.contains(id)) {
        let outputs = if is_constant(graph.op(id)) {
            Vec::from_iter(body.constant(id, MOST_COMPUTED_BYTES))
        } else {
            let inputs = inputs_of(id).into_iter().flatten().map(|it| values.get(&it).cloned());
            let limits = Limits::of_bytes(MOST_COMPUTED_BYTES);
            let inputs: Option<Vec<Array>> = inputs.collect();
            inputs.and_then(|it| compute(body.node(id), &it, limits).ok()).unwrap_or_default()
        };
        values.extend((0..).map(|port| id.output(port)).zip(outputs));
    }
    let known = tensors
        .iter()
        .zip(sources)
        .filter_map(|(&it, source)| Some((it, values.get(&source)?.clone())));
    known.collect()
}
