//! Makes an Identity of each op that leaves its input as it is, and a NoOp of an Assert that holds.

use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::{Attr, Dim};
use graphdef_tensor::Array;

use super::rewriter::Rewriter;
use crate::NewNode;

pub(super) fn remove(r: &mut Rewriter, id: NodeId) -> Option<()> {
    if r.body.op(id) == "Assert" {
        let holds = r.value(r.input(id, 0)?)? == Array::scalar(true);
        return holds.then(|| r.rewrite(id, NewNode::new("NoOp"), &[]));
    }
    let kept = unchanged_input(r, id)?;
    (r.dtype(kept)?.base() == r.dtype(id.output(0))?).then(|| r.forward(id, kept))?
}

fn unchanged_input(r: &mut Rewriter, id: NodeId) -> Option<Tensor> {
    let op = graphdef_ops::lookup(r.body.op(id))?.name();
    let (inputs, output) = (r.inputs(id), id.output(0));
    let (first, second) = (*inputs.first()?, inputs.get(1).copied());
    let is_unchanged = match op {
        // The types are compared for every op.
        "Cast" | "Bitcast" => true,
        "AddN" => inputs.len() == 1,
        "ConcatV2" => inputs.len() == 2,
        "Concat" => return second.filter(|_| inputs.len() == 2),
        "Split" => {
            return second.filter(|_| r.attr(id, "num_split").and_then(Attr::int) == Some(1));
        }
        "SplitV" => r.attr(id, "num_split")?.int()? == 1,
        "Reshape" => {
            is_shape_of(r, second?, first) || is_same_but_for_one(r.dims(first)?, r.dims(output)?)
        }
        "Squeeze" => r.dims(first)?.len() == r.dims(output)?.len(),
        "BroadcastTo" => is_shape_of(r, second?, first) || has_same_size(r, first, output),
        "EnsureShape" => r.facts(first).shape.implies(&r.attr(id, "shape")?.shape()?.to_shape()),
        "Transpose" => r.ints(second?)?.into_iter().zip(0..).all(|(axis, place)| axis == place),
        "Tile" => is_all(r, second?, 1.0),
        "Pad" | "PadV2" | "MirrorPad" => is_all(r, second?, 0.0),
        "Slice" => {
            is_all(r, second?, 0.0)
                && (is_all(r, *inputs.get(2)?, -1.0) || has_same_size(r, first, output))
        }
        "StridedSlice" => takes_all(r, id, &inputs)?,
        "ReverseV2" => are_single(r, first, second?)?,
        "Sum" | "Prod" | "Mean" | "Max" | "Min" | "All" | "Any" => {
            r.ints(second?)?.is_empty()
                || (r.attr(id, "keep_dims")?.bool()? && are_single(r, first, second?)?)
        }
        "BiasAdd" => is_all(r, second?, 0.0),
        "Sub" => is_neutral(r, first, second?, 0.0),
        "Div" | "RealDiv" | "Pow" => is_neutral(r, first, second?, 1.0),
        "Add" | "AddV2" | "LogicalOr" | "Mul" | "LogicalAnd" => {
            let neutral = if matches!(op, "Mul" | "LogicalAnd") { 1.0 } else { 0.0 };
            let mut orders = [(first, second?), (second?, first)].into_iter();
            return orders
                .find(|&(kept, other)| is_neutral(r, kept, other, neutral))
                .map(|it| it.0);
        }
        "Select" | "SelectV2" => {
            let (then, otherwise) = (second?, *inputs.get(2)?);
            let taken = if is_all(r, first, 1.0) {
                then
            } else {
                Some(otherwise).filter(|_| is_all(r, first, 0.0))?
            };
            let mut others = inputs.iter().filter(|&&other| other != taken);
            return (op == "Select" || others.all(|&other| fits_in(r, other, taken)))
                .then_some(taken);
        }
        _ => false,
    };
    is_unchanged.then_some(first)
}

fn is_all(r: &mut Rewriter, tensor: Tensor, number: f64) -> bool {
    r.value(tensor).is_some_and(|value| {
        value
            .repeated()
            .unwrap_or(&value)
            .elements()
            .all(|element| element.to_f64() == Some(number))
    })
}

/// Whether `other` is all `neutral`, and leaves the shape of `kept` as it is.
pub(super) fn is_neutral(r: &mut Rewriter, kept: Tensor, other: Tensor, neutral: f64) -> bool {
    is_all(r, other, neutral) && fits_in(r, other, kept)
}

/// Whether broadcasting `part` against `whole` gives the shape of `whole`.
fn fits_in(r: &Rewriter, part: Tensor, whole: Tensor) -> bool {
    let (Some(part), whole) = (r.dims(part), r.dims(whole).unwrap_or_default()) else {
        return false;
    };
    let fits =
        |(own, other): (&Dim, &Dim)| own.size().is_some_and(|size| size == 1 || own == other);
    part.len() <= whole.len() && part.iter().rev().zip(whole.iter().rev()).all(fits)
}

fn is_shape_of(r: &Rewriter, shape: Tensor, tensor: Tensor) -> bool {
    r.made_by(shape, &["Shape"]).is_some_and(|inputs| inputs[0] == tensor)
}

fn has_same_size(r: &Rewriter, one: Tensor, other: Tensor) -> bool {
    let shape = &r.facts(one).shape;
    shape.element_count().is_some() && *shape == r.facts(other).shape
}

/// With as many elements on both sides, the one size that is left open is the same too.
fn is_same_but_for_one(old: &[Dim], new: &[Dim]) -> bool {
    let is_open = |(old, new): &(&Dim, &Dim)| old.size().is_none() || old != new;
    old.len() == new.len()
        && old.iter().chain(new).all(|dim| dim.size() != Some(0))
        && old.iter().zip(new).filter(is_open).count() <= 1
        && old.iter().zip(new).all(|(old, new)| old == new || old.size().and(new.size()).is_none())
}

/// Whether the tensor has the size 1 along each of these axes.
fn are_single(r: &mut Rewriter, tensor: Tensor, axes: Tensor) -> Option<bool> {
    let (axes, dims) = (r.ints(axes)?, r.dims(tensor)?);
    let size = |axis: i64| {
        dims.get(usize::try_from(axis + if axis < 0 { dims.len() as i64 } else { 0 }).ok()?)?.size()
    };
    Some(axes.into_iter().all(|axis| size(axis) == Some(1)))
}

fn takes_all(r: &mut Rewriter, id: NodeId, inputs: &[Tensor]) -> Option<bool> {
    let &[data, begin, _, strides] = inputs else { return None };
    let masks = ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"];
    let [Some(from_start), Some(to_end), Some(ellipsis), Some(0), Some(0)] =
        masks.map(|mask| r.attr(id, mask)?.int())
    else {
        return None;
    };
    let begin = r.ints(begin).filter(|begin| begin.len() < 32)?;
    let is_whole = |(place, start): (u32, i64)| {
        let has = |mask: i64| mask >> place & 1 == 1;
        has(ellipsis) || (has(to_end) && (has(from_start) || start == 0))
    };
    Some(
        is_all(r, strides, 1.0)
            && ((0..).zip(begin).all(is_whole) || has_same_size(r, data, id.output(0))),
    )
}
