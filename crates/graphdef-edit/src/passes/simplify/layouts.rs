//! Joins or cancels neighbouring ops that only move elements.

use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::Attr;
use graphdef_proto::build::attr;

use super::super::declared::type_attr;
use super::arithmetic::MOST_TERMS;
use super::rewriter::{Rewriter, int_array};
use crate::NewNode;

const RESHAPES: [&str; 3] = ["Reshape", "Squeeze", "ExpandDims"];

pub(super) fn join(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let op = graphdef_ops::lookup(r.body.op(id))?.name();
    let inputs = r.inputs(id);
    let first = *inputs.first()?;
    match op {
        "Reshape" => {
            let inner = r.made_by(first, &RESHAPES)?;
            r.rewire(id, &[inner[0], *inputs.get(1)?]);
            Some(())
        }
        "Squeeze" => undo_expansion(r, id, first),
        "Transpose" => join_transposes(r, id, first, *inputs.get(1)?),
        "MatMul" => absorb_transpose(r, id, &inputs, ["transpose_a", "transpose_b"]),
        "BatchMatMul" | "BatchMatMulV2" if !type_attr(r.body, id).is_complex() => {
            absorb_transpose(r, id, &inputs, ["adj_x", "adj_y"])
        }
        "ConcatV2" => join_concats(r, id, &inputs),
        "Pack" => undo_unpack(r, id, &inputs),
        "Unpack" => undo_pack(r, id, first),
        "StridedSlice" => pick_from_pack(r, id, &inputs),
        _ => None,
    }
}

fn undo_expansion(r: &mut Rewriter, id: NodeId, expanded: Tensor) -> Option<()> {
    let &[data, axis] = &r.made_by(expanded, &["ExpandDims"])?[..] else { return None };
    let squeezed = Vec::from_iter(r.attr(id, "squeeze_dims")?.list()?.ints());
    (r.ints(axis)? == squeezed).then(|| r.forward(id, data))?
}

fn join_transposes(r: &mut Rewriter, id: NodeId, data: Tensor, order: Tensor) -> Option<()> {
    let &[source, inner] = &r.made_by(data, &["Transpose"])?[..] else { return None };
    let (inner, outer) = (r.ints(inner)?, r.ints(order)?);
    let joined = outer.iter().map(|&axis| inner.get(usize::try_from(axis).ok()?).copied());
    let joined: Vec<i64> = joined.collect::<Option<_>>()?;
    if joined.iter().copied().eq(0..inner.len() as i64) {
        return r.forward(id, source);
    }
    let value = int_array(r.dtype(order)?, &joined).filter(|_| r.serves_only(data.node, id))?;
    let order = r.add_constant(id, "order", value, order);
    r.rewire(id, &[source, order]);
    Some(())
}

/// A product can swap the last two axes of an input itself.
fn absorb_transpose(
    r: &mut Rewriter,
    id: NodeId,
    inputs: &[Tensor],
    flags: [&'static str; 2],
) -> Option<()> {
    flags.into_iter().enumerate().find_map(|(slot, flag)| {
        let &[source, order] = &r.made_by(*inputs.get(slot)?, &["Transpose"])?[..] else {
            return None;
        };
        let mut order = r.ints(order)?;
        let rank = order.len();
        order.swap(rank.checked_sub(2)?, rank - 1);
        let was_set = r.attr(id, flag)?.bool().filter(|_| order.into_iter().eq(0..rank as i64))?;
        let mut inputs = inputs.to_vec();
        inputs[slot] = source;
        r.rewire(id, &inputs);
        r.body.change(id, |_, change| change.set(flag, attr::flag(!was_set)));
        Some(())
    })
}

fn undo_pack(r: &mut Rewriter, id: NodeId, packed: Tensor) -> Option<()> {
    let parts = r.made_by(packed, &["Pack"])?;
    let int = |id, name| r.attr(id, name).and_then(Attr::int);
    let is_inverse =
        int(id, "axis") == int(packed.node, "axis") && int(id, "num")? == parts.len() as i64;
    let types = attr::dtypes(vec![type_attr(r.body, id); parts.len()]);
    is_inverse.then(|| r.rewrite(id, NewNode::new("IdentityN").with("T", types), &parts))
}

/// `stack(parts)[i]`, as the last step of a sequence is taken.
fn pick_from_pack(r: &mut Rewriter, id: NodeId, inputs: &[Tensor]) -> Option<()> {
    let &[packed, begin, _, strides] = inputs else { return None };
    let parts = r.made_by(packed, &["Pack"])?;
    let (begin, strides) =
        (r.ints(begin).filter(|it| (1..32).contains(&it.len()))?, r.ints(strides)?);
    let int = |id, name| r.attr(id, name).and_then(Attr::int);
    let others = (1 << begin.len()) - 2;
    let is_pick = [int(packed.node, "axis")?, int(id, "ellipsis_mask")?, int(id, "new_axis_mask")?]
        == [0; 3]
        && int(id, "shrink_axis_mask")? == 1
        && int(id, "end_mask")? == others
        && (int(id, "begin_mask")? == others
            || (int(id, "begin_mask")? == 0 && begin[1..].iter().all(|&it| it == 0)))
        && strides.iter().all(|&stride| stride == 1);
    let place = begin[0] + if begin[0] < 0 { parts.len() as i64 } else { 0 };
    let part = *parts.get(usize::try_from(place).ok()?)?;
    is_pick.then(|| r.forward(id, part))?
}

fn undo_unpack(r: &mut Rewriter, id: NodeId, parts: &[Tensor]) -> Option<()> {
    let (unpack, whole) = (parts[0].node, r.made_by(parts[0], &["Unpack"])?[0]);
    let int = |id, name| r.attr(id, name).and_then(Attr::int);
    let all = (0..u32::try_from(int(unpack, "num")?).ok()?).map(|port| unpack.output(port));
    let is_inverse = int(id, "axis") == int(unpack, "axis") && all.eq(parts.iter().copied());
    is_inverse.then(|| r.forward(id, whole))?
}

fn join_concats(r: &mut Rewriter, id: NodeId, inputs: &[Tensor]) -> Option<()> {
    let (&axis, parts) = inputs.split_last()?;
    let (own_axis, mut joined) = (r.ints(axis)?, Vec::new());
    for &part in parts {
        let inner = r.made_by(part, &["ConcatV2"]).filter(|_| r.serves_only(part.node, id));
        let is_repeated = || parts.iter().filter(|&&other| other == part).count() > 1;
        match inner.as_deref().and_then(<[Tensor]>::split_last) {
            Some((&axis, inner)) if r.ints(axis).as_ref() == Some(&own_axis) && !is_repeated() => {
                joined.extend(inner)
            }
            _ => joined.push(part),
        }
    }
    let count = Some(joined.len()).filter(|&count| count > parts.len() && count <= MOST_TERMS)?;
    joined.push(axis);
    r.rewire(id, &joined);
    r.body.change(id, |_, change| change.set("N", attr::int(count as i64)));
    Some(())
}
