//! Ops that pick or place elements by index, without arithmetic on them.

use graphdef_proto::{Attr, DataType as T};

use super::call::axis_in;
use super::{Call, Outputs, Rule, many, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, UNKNOWN, Val, inverse};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Gather" => |c| one(c.input(0)?.gather(0, c.input(1)?)),
        "GatherV2" => |c| one(gather(c)?),
        "GatherNd" => |c| {
            let (rows, places) = rows_and_places(c.input(0)?, c.indices(1)?)?;
            one(rows.gather(0, places))
        },
        "TensorScatterUpdate" => |c| one(update(c.input(0)?, c.indices(1)?, c.input(2)?)?),
        "OneHot" => |c| {
            let (rank, depth) = (c.rank(0)?, c.indices(1)?.iota());
            let axis = axis_in(c.attr("axis", Attr::int)?, rank + 1)?;
            one(c.input(3)?.unless(
                c.indices(0)?.unsqueeze([axis]).equal(depth.unsqueeze(1..=rank - axis)),
                c.input(2)?,
            ))
        },
        "Where" => |c| {
            require(c.rank(0)? > 0, Reason::Unsupported("its input is a scalar"))?;
            one(non_zero(c.input(0)?).transposed(&[1, 0]))
        },
        "Unique" | "UniqueWithCounts" => |c| {
            let x = c.ranked(0, 1)?;
            require(!x.dtype().is_float() && x.dtype() != T::UINT64, Reason::Type(x.dtype()))?;
            let [values, _, places, counts] =
                unique(if x.dtype() == T::STRING { x } else { x.cast(T::INT64) }, false);
            many([values, places, counts])
        },
        "ListDiff" => |c| {
            let [x, y] = [c.ranked(0, 1)?, c.ranked(1, 1)?].map(|it| it.fit_for("Sub"));
            let kept =
                non_zero(x.unsqueeze([1]).equal(y).cast(T::INT32).sum(&[1], false).equal(0)).at(0);
            many([x.gather(0, kept), kept])
        },
        "DynamicPartition" => |c| {
            let (rows, parts) =
                (as_rows(c.input(0)?, c.rank(1)?)?, c.input(1)?.reshape_to(&[UNKNOWN]));
            many(
                (0..c.results.len())
                    .map(|part| rows.gather(0, non_zero(parts.equal(part as i64)).at(0))),
            )
        },
        "DynamicStitch" | "ParallelDynamicStitch" => |c| stitch(c),
        _ => return None,
    })
}

/// The indices of the elements that are not zero, with a row for each axis.
pub(super) fn non_zero(x: Val) -> Val {
    let axes = x.rank().map_or(UNKNOWN, |rank| rank as i64);
    x.cast(T::BOOL).apply_as("NonZero", &[], vec![], T::INT64).with_dims(vec![axes, UNKNOWN])
}

/// The distinct elements of a vector, where each is first, which of them each element is, and
/// their counts.
pub(super) fn unique(x: Val, sorts: bool) -> [Val; 4] {
    let attributes = vec![("sorted", Attribute::Int(sorts.into()))];
    let outputs =
        x.net.node("Unique", &[Some(x)], attributes, &[x.dtype(), T::INT64, T::INT64, T::INT64]);
    std::array::from_fn(|port| outputs[port].with_rank(1))
}

/// Merges the first axes into one.
pub(super) fn as_rows(x: Val, axes: usize) -> Result<Val> {
    let rank = x.rank().ok_or(Reason::UnknownShape)?;
    require(axes <= rank, Reason::Malformed)?;
    let shape = [vec![x.net.product(&x.sizes(0..axes))], x.sizes(axes..rank)].concat();
    Ok(if axes == 1 { x } else { x.reshape(x.net.vector(&shape)) })
}

/// Merges the axes that the last axis of `coordinates` indexes, and turns those into row numbers.
pub(super) fn rows_and_places<'n>(x: Val<'n>, coordinates: Val<'n>) -> Result<(Val<'n>, Val<'n>)> {
    let last = axis_in(-1, coordinates.rank().ok_or(Reason::UnknownShape)?)?;
    let depth = coordinates
        .size(last)
        .or(x.rank().filter(|&it| it == 1).map(|_| 1))
        .ok_or(Reason::UnknownShape)? as usize;
    require(depth > 0, Reason::Unsupported("its indices have no coordinates"))?;
    let (rows, coordinate) =
        (as_rows(x, depth)?, |axis: usize| coordinates.gather(last, x.net.int(axis as i64)));
    Ok((rows, (1..depth).fold(coordinate(0), |place, axis| place * x.dim(axis) + coordinate(axis))))
}

/// Puts `updates` into the rows at `places`. Of two for one row the last holds, which ONNX's own
/// scatter leaves open.
pub(super) fn overwrite<'n>(rows: Val<'n>, places: Val<'n>, updates: Val<'n>) -> Val<'n> {
    let [distinct, from_end, ..] = unique(places.reversed(0), true);
    let last = updates.gather(0, places.dim(0) - 1 - from_end);
    rows.apply("ScatterND", &[distinct.unsqueeze([1]), last], vec![]).with_dims(rows.dims())
}

pub(super) fn update<'n>(x: Val<'n>, coordinates: Val<'n>, updates: Val<'n>) -> Result<Val<'n>> {
    let (rows, places) = rows_and_places(x, coordinates)?;
    let updates = as_rows(updates, places.rank().unwrap_or(1))?;
    Ok(overwrite(rows, places.reshape_to(&[UNKNOWN]), updates).reshape(x.shape()))
}

fn gather<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let (x, indices, batch) = (c.input(0)?, c.input(1)?, c.attr("batch_dims", Attr::int)?);
    let axis = if c.int(2)? == 0 { 0 } else { c.axis(2, 0)? };
    if batch == 0 {
        return Ok(x.gather(axis, indices));
    }
    let (rank, listed) = (c.rank(0)?, c.rank(1)?);
    let batch = if batch == listed as i64 { listed } else { axis_in(batch, listed)? };
    require(batch <= axis && axis < rank, Reason::Malformed)?;
    // With `axis` next to the batch axes, those merge into rows.
    let moved = x.transposed(&Vec::from_iter(
        (0..batch).chain([axis]).chain(batch..axis).chain(axis + 1..rank),
    ));
    let sizes = x.sizes(0..batch);
    let first_rows = (c.net.product(&sizes).iota() * x.dim(axis))
        .reshape(c.net.vector(&sizes))
        .unsqueeze(batch..listed);
    let taken = as_rows(moved, batch + 1)?.gather(0, first_rows + indices.cast(T::INT64));
    let between = listed + axis - batch;
    let order = (0..batch)
        .chain(axis..between)
        .chain(batch..axis)
        .chain(between..listed + rank - batch - 1);
    Ok(taken.transposed(&inverse(&Vec::from_iter(order))))
}

fn stitch<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let count = c.values.len() / 2;
    require(count > 0, Reason::Malformed)?;
    let places = (0..count).map(|part| Ok(c.indices(part)?.reshape_to(&[UNKNOWN])));
    let rows = (0..count).map(|part| as_rows(c.input(count + part)?, c.rank(part)?));
    let places = Val::concat(&places.collect::<Result<Vec<_>>>()?, 0);
    let rows = Val::concat(&rows.collect::<Result<Vec<_>>>()?, 0);
    let blank =
        rows.zero().expand(c.net.vector(&[count_to_greatest(places), rows.shape().tail(0, 1)]));
    one(overwrite(blank, places, rows))
}

/// One more than the greatest of some indices, or zero if there are none.
pub(super) fn count_to_greatest(places: Val) -> Val {
    places.net.vector(&[places, places.net.int(-1)]).reduce("ReduceMax", &[0], false) + 1
}
