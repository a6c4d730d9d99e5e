//! Ops that combine rows by index.

use graphdef_proto::DataType;

use super::gather::{as_rows, count_to_greatest, overwrite, rows_and_places};
use super::matmul::swapped_if;
use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, UNKNOWN, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "UnsortedSegmentSum" => |c| unsorted(c, "add", c.input(0)?.zero()),
        "UnsortedSegmentProd" => |c| unsorted(c, "mul", c.input(0)?.like(1)),
        "UnsortedSegmentMax" => |c| unsorted(c, "max", finite_bounds(c)?[0]),
        "UnsortedSegmentMin" => |c| unsorted(c, "min", finite_bounds(c)?[1]),
        "SegmentMax" => |c| sorted_extreme(c, "max"),
        "SegmentMin" => |c| sorted_extreme(c, "min"),
        "SegmentSum" | "SegmentMean" => |c| segments(c, c.input(0)?, 1),
        "SparseSegmentSum" | "SparseSegmentMean" | "SparseSegmentSqrtN" => {
            |c| segments(c, c.input(0)?.gather(0, c.ranked(1, 1)?), 2)
        }
        "Bincount" => |c| one(count_bins(c, c.indices(0)?, c.indices(1)?.scalar())?),
        "DenseBincount" => |c| {
            let (found, bins) = (c.indices(0)?, c.indices(1)?.scalar());
            if c.rank(0)? < 2 {
                return one(count_bins(c, found, bins)?);
            }
            let rows = found.dim(0);
            let places = (found + rows.iota().unsqueeze([1]) * bins).unless(!found.less(bins), -1);
            one(count_bins(c, places, rows * bins)?.reshape(c.net.vector(&[rows, bins])))
        },
        "TensorScatterMax" => |c| scatter_extreme(c, "max"),
        "TensorScatterMin" => |c| scatter_extreme(c, "min"),
        "ScatterNd" => {
            |c| scatter(c.input(1)?.zero().expand(c.indices(2)?), c.indices(0)?, c.input(1)?)
        }
        "TensorScatterAdd" => |c| scatter(c.input(0)?, c.indices(1)?, c.input(2)?),
        "TensorScatterSub" => |c| scatter(c.input(0)?, c.indices(1)?, -c.input(2)?),
        "SparseTensorDenseAdd" => |c| scatter(c.input(3)?, c.indices(0)?, c.input(1)?),
        "SparseTensorDenseMatMul" => |c| {
            let (row, places) =
                (i64::from(c.flag("adjoint_a")), c.ranked(0, 2)?.cast(DataType::INT64));
            let [rows, columns] = [row, 1 - row].map(|it| places.gather(1, c.net.int(it)));
            let terms = swapped_if(c.flag("adjoint_b"), c.ranked(3, 2)?)?.gather(0, columns)
                * c.ranked(1, 1)?.unsqueeze([1]);
            one(sum(terms, rows, c.ranked(2, 1)?.at(row))?)
        },
        _ => return None,
    })
}

/// Combines each of `rows` with the row of `base` at its place, by a reduction of ScatterElements.
fn combine<'n>(base: Val<'n>, places: Val<'n>, rows: Val<'n>, reduction: &str) -> Result<Val<'n>> {
    let rank = rows.rank().ok_or(Reason::UnknownShape)?;
    let first_opset = if matches!(reduction, "max" | "min") { 18 } else { 16 };
    require(rows.net.opset >= first_opset, Reason::Opset(first_opset))?;
    let places = places.unsqueeze(1..rank).expand(rows.shape());
    let attributes = vec![("reduction", Attribute::Text(reduction.into()))];
    Ok(base.apply("ScatterElements", &[places, rows], attributes).with_rank(rank))
}

/// Combines `start` with the rows that have each id below `count`. Other ids go to a spare row.
fn by_id<'n>([rows, ids, count]: [Val<'n>; 3], reduction: &str, start: Val<'n>) -> Result<Val<'n>> {
    let base = start.expand(rows.net.vector(&[count + 1, rows.shape().tail(0, 1)]));
    let places = ids.unless(ids.less(0), count).min(count);
    Ok(combine(base, places, rows, reduction)?.slice(0, 0, count, 1))
}

fn sum<'n>(rows: Val<'n>, ids: Val<'n>, count: Val<'n>) -> Result<Val<'n>> {
    by_id([rows, ids, count], "add", rows.zero())
}

/// How often each number below `count` stands in the vector `ids`.
pub(super) fn occurrences<'n>(ids: Val<'n>, count: Val<'n>) -> Result<Val<'n>> {
    sum(ids.like(1).expand(ids.shape()), ids, count)
}

fn finite_bounds<'n>(c: &Call<'_, 'n>) -> Result<[Val<'n>; 2]> {
    let (x, dtype) = (c.input(0)?, c.result_type());
    require(dtype != DataType::UINT64, Reason::Type(dtype))?;
    Ok(match dtype.greatest_float() {
        Some(most) => [-most, most].map(|it| x.like(it)),
        None => <[i128; 2]>::from(dtype.bounds()).map(|it| x.like(it as i64)),
    })
}

fn unsorted<'n>(c: &Call<'_, 'n>, reduction: &str, start: Val<'n>) -> Outputs<'n> {
    let (rows, ids) = (as_rows(c.input(0)?, c.rank(1)?)?, c.indices(1)?.reshape_to(&[UNKNOWN]));
    one(by_id([rows, ids, c.indices(2)?.scalar()], reduction, start)?)
}

/// Each segment starts from one of its own rows, and is zero if it has none.
fn sorted_extreme<'n>(c: &Call<'_, 'n>, reduction: &str) -> Outputs<'n> {
    let (rows, ids) = (c.input(0)?, c.ranked(1, 1)?.cast(DataType::INT64));
    let shape = c.net.vector(&[count_to_greatest(ids), rows.shape().tail(0, 1)]);
    one(combine(overwrite(rows.zero().expand(shape), ids, rows), ids, rows, reduction)?)
}

fn scatter_extreme<'n>(c: &Call<'_, 'n>, reduction: &str) -> Outputs<'n> {
    let (rows, places) = rows_and_places(c.input(0)?, c.indices(1)?)?;
    let updates = as_rows(c.input(2)?, places.rank().unwrap_or(1))?;
    let combined = combine(rows, places.reshape_to(&[UNKNOWN]), updates, reduction)?;
    one(combined.reshape(c.input(0)?.shape()))
}

/// Input 2 has the weights. If it is empty, they are ones.
fn count_bins<'n>(c: &Call<'_, 'n>, found: Val<'n>, bins: Val<'n>) -> Result<Val<'n>> {
    let [found, weights] = [found, c.input(2)?].map(|it| it.reshape_to(&[UNKNOWN]));
    if c.flag("binary_output") {
        return Ok(occurrences(found, bins)?.min(1));
    }
    let missing = [c.net.int(0), found.dim(0) - weights.dim(0)];
    sum(weights.pad(&[missing], weights.like(1)), found, bins)
}

fn segments<'n>(c: &Call<'_, 'n>, rows: Val<'n>, ids: usize) -> Outputs<'n> {
    let ids = c.ranked(ids, 1)?.cast(DataType::INT64);
    let count = count_to_greatest(ids);
    let sums = sum(rows, ids, count)?;
    let sizes =
        occurrences(ids, count)?.max(1).cast(rows.dtype()).unsqueeze(1..sums.rank().unwrap_or(1));
    one(match c.op() {
        op if op.ends_with("Mean") => sums / sizes,
        op if op.ends_with("SqrtN") => sums / sizes.map("Sqrt"),
        _ => sums,
    })
}

fn scatter<'n>(x: Val<'n>, coordinates: Val<'n>, updates: Val<'n>) -> Outputs<'n> {
    let (rows, places) = rows_and_places(x, coordinates)?;
    let sums = sum(
        as_rows(updates, places.rank().unwrap_or(1))?,
        places.reshape_to(&[UNKNOWN]),
        rows.dim(0),
    )?;
    one(x + sums.reshape(x.shape()))
}
