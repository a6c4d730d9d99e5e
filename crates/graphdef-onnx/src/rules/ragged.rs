//! Ragged tensors: flat values, and for each ragged axis the places where its rows begin.

use graphdef_proto::{Attr, DataType as T};

use super::gather::{count_to_greatest, update};
use super::scatter::occurrences;
use super::{Call, Outputs, Rule, many, one};
use crate::error::{Reason, Result, require};
use crate::net::{UNKNOWN, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "RaggedRange" => |c| ranges(c),
        "RaggedGather" => |c| gather(c),
        "RaggedTensorToSparse" => |c| {
            let last = c.values.len().saturating_sub(1);
            let levels = (0..last).map(|input| splits(c, input)).collect::<Result<Vec<_>>>()?;
            let (coordinates, sizes) = to_sparse(&levels, c.input(last)?)?;
            many([coordinates, c.input(last)?.reshape_to(&[UNKNOWN]), c.net.vector(&sizes)])
        },
        "RaggedTensorToTensor" => |c| to_dense(c),
        _ => return None,
    })
}

fn splits<'n>(c: &Call<'_, 'n>, input: usize) -> Result<Val<'n>> {
    Ok(c.ranked(input, 1)?.cast(T::INT64))
}

/// The splits of rows that have these lengths.
fn splits_of(lengths: Val) -> Val {
    lengths.net.vector(&[lengths.like(0), lengths]).with_rank(1).running_sum(0)
}

/// For each item that the splits cover, its row and its position in that row.
fn items(splits: Val) -> Result<[Val; 2]> {
    let count = splits.at(-1);
    let rows = occurrences(splits.tail(0, 1), count)?.running_sum(0);
    Ok([rows, count.iota() - splits.gather(0, rows)])
}

/// A step that leads away from the limit gives an empty row.
fn ranges<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    // TensorFlow adds the step up, and for floats its rounding with it.
    require(!c.input(0)?.dtype().is_float(), Reason::Type(c.input(0)?.dtype()))?;
    let bounds = c.inputs::<3>()?.map(|it| it.cast(T::INT64).reshape_to(&[UNKNOWN]));
    let shape = (bounds[0] + bounds[1] + bounds[2]).shape();
    let [start, limit, step] = bounds.map(|it| it.expand(shape));
    let (distance, stride) = ((limit - start) * step.map("Sign"), step.map("Abs"));
    let splits = splits_of(((distance + stride - 1) / stride).unless(distance.less(0), 0));
    let [rows, positions] = items(splits)?;
    many([splits, start.gather(0, rows) + positions * step.gather(0, rows)])
}

fn gather<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let last = c.values.len().saturating_sub(2);
    let (indices, rank) = (c.indices(last + 1)?, c.rank(last + 1)?);
    require(rank > 0, Reason::Unsupported("its index is a scalar"))?;
    let uniform = |axis| (c.net.product(&indices.sizes(0..axis)) + 1).iota() * indices.dim(axis);
    let mut outputs = Vec::from_iter((1..rank).map(uniform));
    let mut taken = indices.reshape_to(&[UNKNOWN]);
    for level in 0..last {
        let old = splits(c, level)?;
        let starts = old.gather(0, taken);
        let new = splits_of(old.gather(0, taken + 1) - starts);
        let [rows, positions] = items(new)?;
        taken = starts.gather(0, rows) + positions;
        outputs.push(new);
    }
    many(outputs.into_iter().chain([c.input(last)?.gather(0, taken)]))
}

/// The coordinates of each element, and the least sizes that hold them all.
fn to_sparse<'n>(levels: &[Val<'n>], values: Val<'n>) -> Result<(Val<'n>, Vec<Val<'n>>)> {
    let rank = values.rank().ok_or(Reason::UnknownShape)?;
    let mut sizes = vec![levels.first().ok_or(Reason::Malformed)?.dim(0) - 1];
    let mut coordinates = sizes[0].iota().unsqueeze([1]);
    let ragged = levels.iter().map(|&splits| (splits, None));
    let uniform = (1..rank).map(|axis| {
        let (rows, length) = (values.net.product(&values.sizes(0..axis)), values.dim(axis));
        ((rows + 1).iota() * length, Some(length))
    });
    for (splits, length) in ragged.chain(uniform) {
        let [rows, positions] = items(splits)?;
        coordinates = Val::concat(&[coordinates.gather(0, rows), positions.unsqueeze([1])], 1);
        sizes.push(length.unwrap_or_else(|| count_to_greatest(positions)));
    }
    Ok((coordinates, sizes))
}

/// The splits of each ragged axis, however the node is given its rows.
fn partitions<'n>(c: &Call<'_, 'n>) -> Result<Vec<Val<'n>>> {
    const ODD: Reason = Reason::Attr("row_partition_types");
    let (mut rows, mut levels) = (None, Vec::new());
    for (input, kind) in (3..).zip(c.attr("row_partition_types", Attr::list)?.strings()) {
        match kind {
            b"FIRST_DIM_SIZE" if input == 3 => rows = Some(c.indices(input)?.scalar()),
            b"VALUE_ROWIDS" => {
                levels.push(splits_of(occurrences(splits(c, input)?, rows.ok_or(ODD)?)?));
            }
            b"ROW_SPLITS" => levels.push(splits(c, input)?),
            _ => return Err(ODD),
        }
        rows = levels.last().map(|splits| splits.at(-1)).or(rows);
    }
    Ok(levels)
}

fn to_dense<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (values, default) = (c.input(1)?, c.input(2)?);
    require(
        default.count().number() == Some(1.0),
        Reason::Unsupported("its default is no scalar"),
    )?;
    let (coordinates, needed) = to_sparse(&partitions(c)?, values)?;
    let stated =
        if c.rank(0)? == 0 { c.net.ints(&vec![UNKNOWN; needed.len()]) } else { c.indices(0)? };
    let needed = c.net.vector(&needed);
    let room = default.scalar().expand(needed.max(stated));
    let mut dense = update(room, coordinates, values.reshape_to(&[UNKNOWN]))?;
    let wanted = stated.unless(stated.less(0), needed);
    for axis in 0..dense.rank().ok_or(Reason::UnknownShape)? {
        dense = dense.slice(axis, 0, wanted.at(axis as i64), 1);
    }
    one(dense)
}
