//! Stops a While from computing the state that nothing uses, and from holding weights in it.
//!
//! The signatures stay: the body hands such state on, and a large constant becomes zeros, which take
//! no room in the file.

use graphdef_graph::{CallSite, Consumer, NodeId, NodeSet};
use graphdef_ops::{Purity, is_while};
use graphdef_tensor::Array;

use super::super::upstream::own_purity;
use super::protected::malformed_node;
use super::rewriter::{Rewriter, stored_bytes};
use crate::Body;
use crate::module::{FunctionId, Functions};

/// Smaller constants are not worth a node for their zeros.
const LEAST_DROPPED_BYTES: usize = 1 << 10;

/// Returns how many changes it made. `is_private` says whether only one node runs a function.
pub(super) fn drop_unused(r: &mut Rewriter, is_private: impl Fn(FunctionId) -> bool) -> usize {
    let loops = r.body.ids().filter(|&id| is_while(r.body.op(id)) && !r.is_kept(id));
    Vec::from_iter(loops).into_iter().filter_map(|id| drop_in(r, id, &is_private)).sum()
}

fn drop_in(r: &mut Rewriter, id: NodeId, is_private: impl Fn(FunctionId) -> bool) -> Option<usize> {
    let CallSite::While { cond, body } = r.functions.call_site(r.body, id)? else { return None };
    let (cond, function) = (r.functions.find(cond.name())?, r.functions.find(body.name())?);
    let is_sound =
        |it| r.functions.can_rewire(it) && malformed_node(r.functions.body(it)).is_none();
    if !is_private(function) || !is_sound(cond) || !is_sound(function) {
        return None;
    }
    let (mut inputs, cond, body) =
        (r.inputs(id), r.functions.body(cond), r.functions.body(function));
    let caller = body.caller()?;
    let results = Vec::from_iter(body.data_inputs(caller));
    let places = || (0..inputs.len()).map(NodeId::at);
    if results.len() != inputs.len()
        || !places().all(|it| body.is_argument(it) && cond.is_argument(it))
    {
        return None;
    }
    let read = r.body.uses(id).into_iter().filter_map(|(_, edge)| edge.tensor());
    let read = read.map(|it| it.port as usize).filter(|&port| port < inputs.len()).map(NodeId::at);
    let tested = places().filter(|&argument| !cond.uses(argument).is_empty());
    let roots = read.chain(tested).chain(effects(body, r.functions));
    // An argument needs the result that it was in the iteration before.
    let needed: NodeSet =
        body.reach(roots, |id| body.sources(id).chain(results.get(id.index()).map(|it| it.node)));
    let mut changes = 0;
    for argument in Vec::from_iter(places().filter(|&it| !needed.contains(it))) {
        let (place, input) = (argument.index(), inputs[argument.index()]);
        if results[place] != argument.output(0) {
            let result = Consumer { node: caller, slot: place as u32 };
            r.functions.body_mut(function).set_input(result, argument.output(0).into());
            changes += 1;
        }
        let weight = r.value(input).filter(|value| stored_bytes(value) >= LEAST_DROPPED_BYTES);
        let zeros = weight.and_then(|it| Array::zeros(it.dtype(), it.dims()).ok());
        if let Some(zeros) = zeros
            .filter(|it| stored_bytes(it) < LEAST_DROPPED_BYTES && r.serves_only(input.node, id))
        {
            inputs[place] = r.add_constant(id, "unused", zeros, input);
            r.rewire(id, &inputs);
            changes += 1;
        }
    }
    Some(changes)
}

fn effects(body: &Body, functions: &Functions) -> Vec<NodeId> {
    let declared = body.caller().into_iter().flat_map(|caller| body.control_inputs(caller));
    let acting = body.ids().filter(|&id| own_purity(body, functions, id) == Purity::Acts);
    declared.filter_map(|edge| edge.source()).chain(acting).collect()
}
