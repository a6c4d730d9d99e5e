//! Joins or cancels an op and the one before it. Each rule is exact.

use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::Attr;
use graphdef_proto::build::attr;

use super::super::upstream::type_attr;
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
        "Neg" | "LogicalNot" | "Invert" | "Conj" => r.forward(id, r.made_by(first, &[op])?[0]),
        "Relu" | "Relu6" | "Abs" | "Floor" | "Ceil" => {
            r.made_by(first, &[op]).and_then(|_| r.forward(id, first))
        }
        "MatMul" => absorb_transpose(r, id, &inputs, ["transpose_a", "transpose_b"]),
        "BatchMatMul" | "BatchMatMulV2" if !type_attr(r.body, id).is_complex() => {
            absorb_transpose(r, id, &inputs, ["adj_x", "adj_y"])
        }
        "Add" | "AddV2" | "Sub" => absorb_negation(r, id, first, *inputs.get(1)?),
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

fn absorb_negation(r: &mut Rewriter, id: NodeId, left: Tensor, right: Tensor) -> Option<()> {
    let (dtype, subtracts) = (type_attr(r.body, id), r.body.op(id) == "Sub");
    let (op, inputs) = match (r.made_by(left, &["Neg"]), r.made_by(right, &["Neg"])) {
        // Releases before 1.5 have no AddV2.
        (_, Some(negated)) => (if subtracts { "Add" } else { "Sub" }, [left, negated[0]]),
        (Some(negated), _) if !subtracts => ("Sub", [right, negated[0]]),
        _ => return None,
    };
    dtype.is_float().then(|| r.rewrite(id, NewNode::new(op).with("T", attr::dtype(dtype)), &inputs))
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
