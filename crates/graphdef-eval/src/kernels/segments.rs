//! Sums and extremes over groups of rows, which embedding look-ups end in, and counts by bin.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Element};

use super::reduction::Reducer;
use super::{Kernel, Outputs, one};
use crate::assembly::rows_of;
use crate::context::{Context, index_in, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, load, store};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "UnsortedSegmentSum" => |c| unsorted(c, Reducer::Sum),
        "UnsortedSegmentProd" => |c| unsorted(c, Reducer::Product),
        "UnsortedSegmentMax" => |c| unsorted(c, Reducer::Max),
        "UnsortedSegmentMin" => |c| unsorted(c, Reducer::Min),
        "SegmentSum" => |c| sorted(c, c.input(0)?, 1, |terms| terms.iter().sum()),
        "SegmentMean" => |c| sorted(c, c.input(0)?, 1, mean),
        "SegmentMax" => {
            |c| sorted(c, c.input(0)?, 1, |terms| terms.iter().copied().fold(terms[0], f64::max))
        }
        "SegmentMin" => {
            |c| sorted(c, c.input(0)?, 1, |terms| terms.iter().copied().fold(terms[0], f64::min))
        }
        "SparseSegmentSum" => |c| sorted(c, &picked_rows(c)?, 2, |terms| terms.iter().sum()),
        "SparseSegmentMean" => |c| sorted(c, &picked_rows(c)?, 2, mean),
        "SparseSegmentSqrtN" => {
            |c| sorted(c, &picked_rows(c)?, 2, |terms| mean(terms) * (terms.len() as f64).sqrt())
        }
        "Bincount" => |c| count(c, &[], false),
        "DenseBincount" => |c| match c.unread(0)?.dims() {
            [] | [_] => count(c, &[], c.attrs.flag("binary_output")?),
            &[rows, _] => count(c, &[rows], c.attrs.flag("binary_output")?),
            _ => Err(KernelError::Invalid("the input has too many dimensions")),
        },
        _ => return None,
    })
}

fn mean(terms: &[f64]) -> f64 {
    terms.iter().sum::<f64>() / terms.len() as f64
}

/// An extreme of no rows is the type's most distant finite value.
fn unsorted(c: &Context, reducer: Reducer) -> Outputs<'static> {
    let dtype = c.unread(0)?.dtype();
    if Lane::of(dtype)? == Lane::I64 {
        let (least, most) = dtype.bounds();
        return match reducer {
            Reducer::Max => fold_rows(c, least as i64, i64::max),
            Reducer::Min => fold_rows(c, most as i64, i64::min),
            Reducer::Product => fold_rows(c, 1, i64::wrapping_mul),
            _ => fold_rows(c, 0, i64::wrapping_add),
        };
    }
    let most = dtype.greatest_float().ok_or(KernelError::Type(dtype))?;
    match reducer {
        Reducer::Max => fold_rows(c, -most, f64::max),
        Reducer::Min => fold_rows(c, most, f64::min),
        Reducer::Product => fold_rows(c, 1.0, |x, y| x * y),
        _ => fold_rows(c, 0.0, |x, y| x + y),
    }
}

fn fold_rows<L: Element>(c: &Context, start: L, step: fn(L, L) -> L) -> Outputs<'static> {
    let (data, count) = (c.input(0)?, size(c.int(2)?)?);
    let row_dims = (data.dims().strip_prefix(c.unread(1)?.dims()))
        .ok_or(KernelError::Invalid("the segment ids do not fit the data"))?;
    let dims = [&[count], row_dims].concat();
    let mut sums = vec![start; c.reserve(data.dtype(), &dims)?];
    let (values, width) = (load::<L>(data)?, row_dims.iter().product::<usize>());
    for (row, id) in c.ints(1)?.into_iter().enumerate().filter(|&(_, id)| id >= 0) {
        let targets = sums[index_in(id, count)? * width..][..width].iter_mut();
        targets.zip(&values[row * width..]).for_each(|(sum, &value)| *sum = step(*sum, value));
    }
    one(store(sums, data.dtype(), &dims))
}

fn picked_rows(c: &Context) -> Result<Array<'static>> {
    let table = c.input(0)?;
    require(table.rank() > 0, "it has no axis")?;
    let rows = c.int_vector(1)?.into_iter().map(|row| index_in(row, table.dims()[0]));
    rows_of(c, table, 1, &rows.collect::<Result<Vec<_>>>()?)
}

/// `combine` gets a column of each segment that has rows. The other segments are zero.
fn sorted(
    c: &Context,
    rows: &Array,
    ids_input: usize,
    combine: fn(&[f64]) -> f64,
) -> Outputs<'static> {
    /// Doubles hold sums of these exactly.
    const SMALL_INTEGERS: std::ops::Range<f64> = -1e9..1e9;
    let (ids, values) = (c.sizes(ids_input)?, load::<f64>(rows)?);
    if !rows.dtype().is_float()
        && (Lane::of(rows.dtype()).is_err() || !values.iter().all(|x| SMALL_INTEGERS.contains(x)))
    {
        return Err(KernelError::Type(rows.dtype()));
    }
    require(rows.dims().first() == Some(&ids.len()), "there must be a segment for each row")?;
    require(ids.is_sorted(), "the segments are out of order")?;
    let dims = [&[ids.last().map_or(0, |last| last + 1)], &rows.dims()[1..]].concat();
    let mut results = vec![0.0; c.reserve(DataType::DOUBLE, &dims)?];
    let (width, mut first, mut terms) = (dims[1..].iter().product::<usize>(), 0, Vec::new());
    for segment in ids.chunk_by(|a, b| a == b) {
        for (column, result) in results[segment[0] * width..][..width].iter_mut().enumerate() {
            terms.clear();
            terms
                .extend(values[first * width + column..].iter().step_by(width).take(segment.len()));
            *result = combine(&terms);
        }
        first += segment.len();
    }
    one(store(results, rows.dtype(), &dims))
}

/// With a `batch`, each row of the input has bins of its own.
fn count(c: &Context, batch: &[usize], is_binary: bool) -> Outputs<'static> {
    let (found, bins, weights) = (c.ints(0)?, size(c.int(1)?)?, c.input(2)?);
    require(weights.is_empty() || weights.dims() == c.unread(0)?.dims(), "the weights do not fit")?;
    let (dims, terms) = ([batch, &[bins]].concat(), load::<f64>(weights)?);
    let mut sums = vec![0.0; c.reserve(DataType::DOUBLE, &dims)?];
    let width = found.len() / batch.iter().product::<usize>().max(1);
    for (at, bin) in found.into_iter().enumerate() {
        if size(bin)? < bins {
            let sum = &mut sums[at / width * bins + bin as usize];
            *sum = if is_binary { 1.0 } else { *sum + terms.get(at).unwrap_or(&1.0) };
        }
    }
    one(store(sums, weights.dtype(), &dims))
}
