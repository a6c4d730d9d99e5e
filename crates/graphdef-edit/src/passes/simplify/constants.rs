//! Computes what depends only on constants and on known shapes.

use graphdef_eval::{Limits, compute, convert, has_kernel};
use graphdef_graph::{Flow, NodeId};
use graphdef_infer::Facts;
use graphdef_ops::{Passing, Purity, is_constant, passing};
use graphdef_tensor::Array;

use super::super::upstream::own_purity;
use super::rewriter::{Rewriter, SMALL_BYTES, int_array, stored_bytes};
use crate::NewNode;

/// Folds a node whose inputs are all constants, unless its result is large and they are smaller.
pub(super) fn fold(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let inputs = r.inputs(id);
    let values: Vec<Array> = inputs.iter().map(|&input| r.value(input)).collect::<Option<_>>()?;
    if values.is_empty() || !has_kernel(r.body.op(id)) || !r.is_plain(id) {
        return None;
    }
    let given: usize = values.iter().map(stored_bytes).sum();
    // An identity that has to stay would be a second copy of the weight.
    let is_copy = passing(r.body.op(id)) == Some(Passing::Unchanged);
    if is_copy && given > SMALL_BYTES && !r.serves_only(inputs[0].node, id) {
        return None;
    }
    let most = given.max(SMALL_BYTES);
    // A kernel that fails here fails in a run too, and is left to do so.
    let outputs = compute(r.body.node(id), &values, Limits::of_bytes(4 * most)).ok()?;
    // What is repeated is short in the file, and large once it is loaded.
    let held: usize = values.iter().map(Array::byte_size).sum();
    let fits = outputs.iter().map(stored_bytes).sum::<usize>() <= most
        && outputs.iter().all(|output| output.byte_size() <= most.max(held));
    let is_free = outputs.len() == 1 || !r.keeps_all_ports(id);
    (fits && is_free)
        .then(|| put_constants(r, id, outputs.into_iter().map(Some).collect(), true))?
}

/// Folds the small integer tensors whose values follow from shapes.
pub(super) fn fold_known(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let count = r.shapes.inference.outputs(r.shapes.place(id)?).len() as u32;
    let values = Vec::from_iter((0..count).map(|port| r.inferred_value(id.output(port))));
    let is_fit = values.iter().any(Option::is_some)
        && r.body.flow(id) == Flow::Plain
        && !is_constant(r.body.op(id))
        && !r.body.is_argument(id)
        && own_purity(r.body, r.functions, id) == Purity::Pure;
    let inputs = r.inputs(id);
    // Nodes that only constants feed are for `fold`, which may be skipped.
    if !is_fit || inputs.iter().all(|input| is_constant(r.body.op(input.node))) {
        return None;
    }
    let is_whole = r.is_plain(id) && values.iter().all(Option::is_some);
    put_constants(r, id, values, is_whole && (count == 1 || !r.keeps_all_ports(id)))
}

/// Folds a tensor of known shape that is empty, or all zeros or ones.
pub(super) fn fold_filled(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let &[Facts { dtype, ref shape, .. }] = r.shapes.inference.outputs(r.shapes.place(id)?) else {
        return None;
    };
    let (op, is_empty) = (r.body.op(id), shape.element_count()? == 0);
    if !(is_empty || matches!(op, "ZerosLike" | "OnesLike")) || is_constant(op) || !r.is_plain(id) {
        return None;
    }
    let dims = Vec::from_iter(shape.dims()?.iter().map(|dim| dim.raw() as usize));
    let value = match op {
        "OnesLike" => convert(&Array::scalar(true), dtype).ok()?.repeat(&dims)?,
        _ => Array::zeros(dtype, &dims).ok()?,
    };
    (value.byte_size() <= SMALL_BYTES).then(|| put_constants(r, id, vec![Some(value)], true))?
}

/// Gives the users of each output its value. If the node `is_replaced`, it becomes the first.
fn put_constants<'a>(
    r: &mut Rewriter<'_, 'a>,
    id: NodeId,
    mut values: Vec<Option<Array<'a>>>,
    is_replaced: bool,
) -> Option<()> {
    // A pivot has to stay one: a constant would need another to wait for.
    if r.inputs(id).iter().any(|input| r.body.flow(input.node) == Flow::Switch)
        && passing(r.body.op(id)) == Some(Passing::Unchanged)
    {
        return None;
    }
    let first = if is_replaced { Some(values.first_mut()?.take()?) } else { None };
    let mut readers = r.body.uses(id);
    readers.retain(|(_, edge)| {
        edge.tensor().is_some_and(|it| values.get(it.port as usize).is_some_and(Option::is_some))
    });
    if first.is_none() && readers.is_empty() {
        return None;
    }
    let waits = r.waits_for(r.body.edges(id).to_vec(), id);
    let mut made = vec![None; values.len()];
    for (used, edge) in readers {
        let port = edge.tensor()?.port as usize;
        if let Some(value) = values[port].take() {
            let name = format!("{}/output_{port}", r.body.name(id));
            made[port] = Some(r.body.add_like(
                &name,
                NewNode::constant(value).reading(waits.clone()),
                Some(id),
            ));
        }
        r.body.set_input(used, made[port]?.output(0).into());
    }
    if let Some(value) = first {
        r.body.replace(id, NewNode::constant(value).reading(waits));
    }
    Some(())
}

/// Gives a Reshape a constant shape if all of its sizes but one are known.
pub(super) fn fix_reshape(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let &[data, shape] = &r.inputs(id)[..] else { return None };
    if r.body.op(id) != "Reshape" || r.value(shape).is_some() {
        return None;
    }
    let sizes = Vec::from_iter(r.dims(id.output(0))?.iter().map(|dim| dim.size().unwrap_or(-1)));
    let is_decided = sizes.iter().filter(|&&size| size < 0).count() <= 1 && !sizes.contains(&0);
    // It is no gain while anything else needs the computed shape.
    let is_for_reshapes =
        || r.body.uses(shape.node).iter().all(|(used, _)| r.body.op(used.node) == "Reshape");
    if !is_decided || !r.is_plain(shape.node) || r.is_kept(shape.node) || !is_for_reshapes() {
        return None;
    }
    let value = int_array(r.dtype(shape)?, &sizes)?;
    let fixed = r.add_constant(id, "shape", value, data);
    r.rewire(id, &[data, fixed]);
    Some(())
}
