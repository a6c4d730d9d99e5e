//! Ops that tell or change shapes, make tensors, or join and split them.

use graphdef_proto::{Attr, DataType as T};

use super::call::axis_in;
use super::gather::non_zero;
use super::{Call, Outputs, Rule, many, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, UNKNOWN, Val, inverse};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "CheckNumerics"
        | "CheckNumericsV2"
        | "Print"
        | "DeepCopy"
        | "GuaranteeConst"
        | "DebugGradientIdentity" => |c| one(c.input(0)?),
        "Shape" | "ShapeN" => |c| many(c.all_inputs()?.into_iter().map(Val::shape)),
        "Size" => |c| one(c.input(0)?.count()),
        "Rank" => |c| one(c.input(0)?.shape().dim(0)),
        "ToBool" => |c| one(truth(c.input(0)?)?),
        "Reshape" => |c| {
            one(c.input(0)?.reshape_knowing(c.indices(1)?.reshape_to(&[UNKNOWN]), c.result_dims()))
        },
        "ExpandDims" => |c| match c.input(0)?.rank() {
            Some(rank) => one(c.input(0)?.unsqueeze([axis_in(c.int(1)?, rank + 1)?])),
            None => one(c.input(0)?.apply("Unsqueeze", &[c.net.ints(&[c.int(1)?])], vec![])),
        },
        "Squeeze" => |c| squeeze(c),
        "Transpose" => |c| {
            let order = c
                .ints(1)?
                .into_iter()
                .map(|axis| axis_in(axis, c.ints(1)?.len()))
                .collect::<Result<Vec<_>>>()?;
            require((0..order.len()).all(|axis| order.contains(&axis)), Reason::Malformed)?;
            one(c.ranked(0, order.len())?.transposed(&order))
        },
        "InvertPermutation" => |c| {
            let order = c.ranked(0, 1)?.cast(T::INT64);
            one(order.apply("ScatterElements", &[order, order.dim(0).iota()], vec![]))
        },
        "ZerosLike" => |c| one(c.input(0)?.zero().expand(c.input(0)?.shape())),
        "OnesLike" => |c| one(c.input(0)?.like(1).expand(c.input(0)?.shape())),
        "Fill" => |c| one(c.input(1)?.scalar().expand(c.indices(0)?.reshape_to(&[UNKNOWN]))),
        "BroadcastTo" => |c| one(c.input(0)?.expand(c.indices(1)?)),
        "BroadcastArgs" => |c| {
            let [left, right] = aligned_shapes(c, 1)?;
            one(left.unless(left.equal(1), right))
        },
        "BroadcastGradientArgs" => |c| {
            let [left, right] = aligned_shapes(c, -1)?;
            let differ = (!left.equal(right)).cast(T::INT32).sum(&[0], false).greater(0);
            many(aligned_shapes(c, 1)?.map(|sizes| non_zero(sizes.equal(1) & differ).at(0)))
        },
        "ConcatOffset" => |c| {
            let (rank, mut start) =
                (c.ranked(1, 1)?.dim(0), c.input(1)?.zero().expand(c.input(1)?.shape()));
            let is_joined = rank.iota().equal(c.indices(0)?.zip("Mod", rank));
            many(c.all_inputs()?[1..].iter().map(|&sizes| {
                let next = start.unless(is_joined, start + sizes);
                std::mem::replace(&mut start, next)
            }))
        },
        "ParallelConcat" => |c| concat(&c.all_inputs()?, 0),
        "Range" => |c| {
            let [start, limit, step] = c.inputs()?.map(|it| it.scalar().fit_for("Range"));
            require(
                c.input(0)?.dtype().width() > Some(2) || !start.dtype().is_float(),
                Reason::Type(c.result_type()),
            )?;
            if !start.dtype().is_float() {
                return one(start.apply("Range", &[limit, step], vec![]));
            }
            // A runtime may add the step up, and its rounding with it.
            one(start
                + ((limit - start) / step).map("Abs").map("Ceil").iota().cast(step.dtype()) * step)
        },
        "Tile" => |c| {
            let (x, counts) = (c.input(0)?.fit_for("Tile"), c.indices(1)?);
            let (base, order) = x.planar().unwrap_or((x, Vec::new()));
            let moved =
                Vec::from_iter(inverse(&order).into_iter().map(|axis| counts.at(axis as i64)));
            let counts = if order.is_empty() { counts } else { c.net.vector(&moved) };
            one(if x.rank() == Some(0) {
                x
            } else {
                base.apply("Tile", &[counts], vec![]).transposed(&order)
            })
        },
        "Pack" => |c| {
            let rank = c.result_dims().ok_or(Reason::UnknownShape)?.len();
            let axis = axis_in(c.attr("axis", Attr::int)?, rank)?;
            one(Val::concat(
                &Vec::from_iter(c.all_inputs()?.iter().map(|it| it.unsqueeze([axis]))),
                axis,
            ))
        },
        "Concat" => |c| concat(&c.all_inputs()?[1..], c.int(0)?),
        "ConcatV2" => {
            |c| concat(&c.all_inputs()?[..c.values.len() - 1], c.int(c.values.len() - 1)?)
        }
        "Unpack" => |c| {
            let (x, axis) = (c.input(0)?, axis_in(c.attr("axis", Attr::int)?, c.rank(0)?)?);
            many((0..c.results.len()).map(|index| x.gather(axis, c.net.int(index as i64))))
        },
        "Split" => |c| {
            let (x, axis, count) = (c.input(1)?, c.axis(0, 1)?, c.results.len());
            many(x.split(axis, &vec![x.dim(axis) / count as i64; count]))
        },
        "SplitV" => |c| {
            let (x, sizes, axis) = (c.input(0)?, c.indices(1)?, c.axis(2, 0)?);
            let sizes = Vec::from_iter((0..c.results.len()).map(|index| sizes.at(index as i64)));
            let rest = sizes.iter().fold(x.dim(axis) - 1, |rest, &size| rest - size);
            let filled = |&size: &Val<'_>| size.number().is_some_and(|it| it >= 0.0);
            many(x.split(
                axis,
                &Vec::from_iter(sizes.iter().map(|size| {
                    if filled(size) { *size } else { size.unless(size.less(0), rest) }
                })),
            ))
        },
        "Select" => |c| {
            // A vector picks whole rows.
            let is_by_row = c.rank(0)? == 1;
            let condition = if is_by_row {
                c.input(0)?.unsqueeze(1..c.rank(1).or(c.rank(2))?)
            } else {
                c.input(0)?
            };
            one(c.input(2)?.unless(condition, c.input(1)?))
        },
        "SelectV2" => |c| one(c.input(2)?.unless(c.input(0)?, c.input(1)?)),
        "Empty" => |c| one(c.net.int(0).cast(c.result_type()).expand(c.indices(0)?)),
        "LinSpace" => |c| {
            let ([start, stop], count) = (c.inputs()?, c.indices(2)?);
            let (steps, last) = (count.iota(), (count - 1).max(1));
            one((start + (stop - start) / last.cast(start.dtype()) * steps.cast(start.dtype()))
                .unless(steps.equal(last), stop))
        },
        _ => return None,
    })
}

/// The two inputs, with `fill` before the shorter one.
fn aligned_shapes<'n>(c: &Call<'_, 'n>, fill: i64) -> Result<[Val<'n>; 2]> {
    let [left, right] = [c.ranked(0, 1)?, c.ranked(1, 1)?];
    let rank = left.dim(0).max(right.dim(0));
    Ok([left, right].map(|it| it.pad(&[[rank - it.dim(0), c.net.int(0)]], it.like(fill))))
}

/// As a conditional sees it: a scalar that is not zero, or any other tensor that is not empty.
pub(crate) fn truth(x: Val) -> Result<Val> {
    match (x.rank(), x.dtype()) {
        (Some(0), T::STRING) => Err(Reason::Type(T::STRING)),
        (Some(0), _) => Ok(x.cast(T::BOOL)),
        (Some(_), _) => Ok(x.count().greater(0)),
        (None, _) => Err(Reason::UnknownShape),
    }
}

fn squeeze<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (x, listed) = (c.input(0)?, c.list("squeeze_dims"));
    match x.dims() {
        Some(_) if !listed.is_empty() => one(x.squeeze(&c.sorted_axes(&listed)?)),
        Some(dims) if !dims.contains(&UNKNOWN) => {
            one(x.squeeze(&Vec::from_iter((0..dims.len()).filter(|&axis| dims[axis] == 1))))
        }
        _ => one(x.apply(
            "Squeeze",
            &Vec::from_iter((!listed.is_empty()).then(|| c.net.ints(&listed))),
            vec![],
        )),
    }
}

fn concat<'n>(parts: &[Val<'n>], axis: i64) -> Outputs<'n> {
    let first = parts.first().ok_or(Reason::Malformed)?;
    one(match parts.iter().find_map(|part| part.rank()) {
        Some(rank) => Val::concat(parts, axis_in(axis, rank)?),
        None => first.apply("Concat", &parts[1..], vec![("axis", Attribute::Int(axis))]),
    })
}
