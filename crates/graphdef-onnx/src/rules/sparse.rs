//! Sparse tensors: the coordinates of some elements, their values, and the whole shape.

use graphdef_proto::{Attr, DataType as T};

use super::gather::{count_to_greatest, non_zero, overwrite, unique, update};
use super::reduction::position_along;
use super::{Call, Outputs, Rule, many, one};
use crate::error::{Reason, Result};
use crate::net::{UNKNOWN, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "SparseToDense" => |c| {
            let places = c.indices(0)?;
            let places = if c.rank(0)? < 2 { places.reshape_to(&[UNKNOWN, 1]) } else { places };
            let values = c.input(2)?.expand(c.net.vector(&[places.dim(0)]));
            one(update(c.input(3)?.expand(c.indices(1)?), places, values)?)
        },
        "SparseReshape" => |c| reshape(c),
        "SparseFillEmptyRows" => |c| fill_empty_rows(c),
        "SparseReorder" => |c| {
            let coordinates = c.ranked(0, 2)?;
            let places = flat_places(coordinates, &elements(c.ranked(2, 1)?)?);
            let [order, _] = stable_order(places.squeeze(&[1]));
            many([coordinates, c.input(1)?].map(|it| it.gather(0, order)))
        },
        "SparseSlice" => |c| {
            let [coordinates, values, shape, starts, lengths] = c.inputs()?;
            let moved = coordinates.copy().with_rank(2) - starts;
            let is_outside = moved.less(0) | !moved.less(lengths);
            let kept = non_zero(is_outside.cast(T::INT32).sum(&[1], false).equal(0)).at(0);
            many([
                moved.gather(0, kept),
                values.gather(0, kept),
                (shape - starts).max(0).min(lengths),
            ])
        },
        "CTCGreedyDecoder" => |c| decode_greedily(c),
        _ => return None,
    })
}

fn elements(shape: Val) -> Result<Vec<Val>> {
    let rank = shape.size(0).filter(|rank| (1..255).contains(rank)).ok_or(Reason::UnknownShape)?;
    Ok(Vec::from_iter((0..rank).map(|axis| shape.at(axis))))
}

/// A column with the position of each entry in the flattened tensor.
fn flat_places<'n>(coordinates: Val<'n>, sizes: &[Val<'n>]) -> Val<'n> {
    let column = |axis: usize| coordinates.slice(1, axis as i64, axis as i64 + 1, 1);
    (1..sizes.len()).fold(column(0), |place, axis| place * sizes[axis] + column(axis))
}

/// The order that sorts a vector and keeps equal keys as they are, and its inverse.
fn stable_order(keys: Val) -> [Val; 2] {
    let [_, order, places, _] = unique(keys * keys.dim(0) + keys.dim(0).iota(), true);
    [order, places]
}

fn reshape<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (coordinates, old, new) = (c.ranked(0, 2)?, c.ranked(1, 1)?, c.ranked(2, 1)?);
    let (old, new) = (elements(old)?, elements(new)?);
    let rest = c.net.product(&old) / c.net.product(&new).map("Abs").max(1);
    let new = Vec::from_iter(new.iter().map(|size| size.unless(size.less(0), rest)));
    let mut place = flat_places(coordinates, &old);
    let mut columns = Vec::new();
    for size in new.iter().rev().map(|size| size.max(1)) {
        columns.insert(0, place.zip("Mod", size));
        place = place / size;
    }
    many([Val::concat(&columns, 1), c.net.vector(&new)])
}

/// The entries are sorted by row, and keep their order within one.
fn fill_empty_rows<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (net, coordinates, values) = (c.net, c.ranked(0, 2)?, c.ranked(1, 1)?);
    let (rows, count) = (coordinates.gather(1, net.int(0)), values.dim(0));
    let truth = net.int(1).cast(T::BOOL);
    let is_empty = overwrite(
        truth.expand(c.ranked(2, 1)?.slice(0, 0, 1, 1)),
        rows,
        (!truth).expand(rows.shape()),
    );
    let added = non_zero(is_empty).at(0);
    let fillers =
        added.unsqueeze([1]).pad_axis(1, [net.int(0), coordinates.dim(1) - 1], net.int(0));
    let all_values = Val::concat(&[values, c.input(3)?.expand(added.shape())], 0);
    let [order, places] = stable_order(Val::concat(&[rows, added], 0));
    many([
        Val::concat(&[coordinates, fillers], 0).gather(0, order),
        all_values.gather(0, order),
        is_empty,
        places.slice(0, 0, count, 1),
    ])
}

/// The labels are a sparse matrix with a row for each example.
fn decode_greedily<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (net, logits) = (c.net, c.ranked(0, 3)?.transposed(&[1, 0, 2]).fit_for("ArgMax"));
    let (steps, blank) = (logits.dim(1), c.attr("blank_index", Attr::int)?);
    let blank = if blank < 0 { logits.dim(2) + blank } else { net.int(blank) };
    let best = position_along(logits, "ArgMax", 2).squeeze(&[2]);
    let is_live = steps.iota().less(c.ranked(1, 1)?.cast(T::INT64).unsqueeze([1]));
    let previous = best.pad_axis(1, [1, 0].map(|it| net.int(it)), blank).slice(1, 0, steps, 1);
    let is_label = is_live & !best.equal(blank);
    let is_label =
        if c.flag("merge_repeated") { is_label & !best.equal(previous) } else { is_label };
    let kept = non_zero(is_label.reshape_to(&[UNKNOWN])).at(0);
    let picked = |matrix: Val<'n>| matrix.reshape_to(&[UNKNOWN]).gather(0, kept);
    let columns = picked(is_label.cast(T::INT64).running_sum(1)) - 1;
    let losses = logits.zero().unless(is_live, -logits.reduce("ReduceMax", &[2], false));
    many([
        Val::concat(&[kept / steps, columns].map(|it| it.unsqueeze([1])), 1),
        picked(best),
        net.vector(&[logits.dim(0), count_to_greatest(columns)]),
        losses.sum(&[1], true),
    ])
}
