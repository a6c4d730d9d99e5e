//! Ops that go by the order of values: top-k and searching. Among equals the first wins.

use std::cmp::Reverse;

use graphdef_proto::{Attr, DataType};
use graphdef_tensor::Array;

use super::{Kernel, Outputs, one};
use crate::assembly::Assembly;
use crate::context::{Context, index_in, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, cast, load, store};
use crate::walk::Run;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "TopK" => |c| top(c, c.attrs.int("k")?, DataType::INT32),
        "TopKV2" => |c| top(c, c.int(1)?, c.attrs.dtype("index_type")?),
        "InTopK" => |c| is_in_top(c, c.attrs.int("k")?),
        "InTopKV2" => |c| is_in_top(c, c.int(2)?),
        "LowerBound" => |c| search(c, |item, value| item < value),
        "UpperBound" => |c| search(c, |item, value| item <= value),
        "Bucketize" => |c| {
            let (input, bounds) = (c.input(0)?, c.attrs.list("boundaries", Attr::float)?);
            require(bounds.is_sorted(), "the boundaries are out of order")?;
            // Integers are compared as `float32`.
            let rounded = if input.dtype().is_float() {
                input.clone()
            } else {
                cast(input, DataType::FLOAT)?
            };
            let bucket = |&x: &f64| {
                bounds.partition_point(|&bound| x.is_nan() || f64::from(bound) <= x) as i32
            };
            one(store(
                load::<f64>(&rounded)?.iter().map(bucket).collect(),
                DataType::INT32,
                input.dims(),
            ))
        },
        _ => return None,
    })
}

/// An integer that sorts as the float does.
pub(super) fn rank_of(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    if value < 0.0 { -magnitude } else { magnitude }
}

/// Integers that sort as the elements do.
fn ranks(input: &Array) -> Result<Vec<i64>> {
    Ok(match Lane::of(input.dtype())? {
        Lane::I64 => load(input)?.into_owned(),
        _ => {
            let values = load::<f64>(input)?;
            if values.iter().any(|value| value.is_nan()) {
                return Err(KernelError::Unsupported("NaN is among the values to sort"));
            }
            values.iter().copied().map(rank_of).collect()
        }
    })
}

fn top(c: &Context, count: i64, index_type: DataType) -> Outputs<'static> {
    let (input, count) = (c.input(0)?, size(count)?);
    let (&width, outer) =
        input.dims().split_last().ok_or(KernelError::Invalid("it has no axis"))?;
    require(count <= width, "there are fewer elements than are asked for")?;
    let ranks = ranks(input)?;
    let dims = [outer, &[count]].concat();
    let (mut values, mut indices) = (Assembly::new(c, input.dtype(), &dims)?, Vec::new());
    for (row, ranks) in ranks.chunks(width.max(1)).enumerate() {
        let mut order: Vec<_> = ranks.iter().map(Reverse).zip(0..width).collect();
        if count < width {
            order.select_nth_unstable(count);
        }
        order[..count].sort_unstable();
        for &(_, index) in &order[..count] {
            values.push(input, Run::dense(row * width + index, 1));
            indices.push(index as i64);
        }
    }
    Ok(vec![values.finish()?, store(indices, index_type, &dims)?])
}

/// No target is among the best of a row that has a NaN or an infinity.
fn is_in_top(c: &Context, count: i64) -> Outputs<'static> {
    let (scores, targets) = (c.input(0)?, c.int_vector(1)?);
    require(scores.rank() == 2 && scores.dims()[0] == targets.len(), "the targets do not fit")?;
    let (values, width) = (load::<f32>(scores)?, scores.dims()[1]);
    let verdicts = targets.into_iter().enumerate().map(|(row, target)| {
        let row = &values[row * width..][..width];
        let better = |own: usize| row.iter().filter(|&&score| score > row[own]).count() as i64;
        row.iter().all(|score| score.is_finite())
            && index_in(target, width).is_ok_and(|own| better(own) < count)
    });
    Ok(vec![Array::vector(verdicts.collect())])
}

/// For each value, how many items of its sorted row come before it.
fn search(c: &Context, is_before: fn(i64, i64) -> bool) -> Outputs<'static> {
    let (sorted, values) = (c.input(0)?, c.input(1)?);
    let (&[rows, length], &[other_rows, width]) = (sorted.dims(), values.dims()) else {
        return Err(KernelError::Invalid("an input is not a matrix"));
    };
    require(rows == other_rows, "the inputs differ in their rows")?;
    let items = ranks(sorted)?;
    if !items.chunks(length.max(1)).all(<[_]>::is_sorted) {
        return Err(KernelError::Unsupported("a row is not sorted"));
    }
    let places = ranks(values)?.into_iter().enumerate().map(|(at, value)| {
        items[at / width * length..][..length].partition_point(|&item| is_before(item, value))
            as i64
    });
    one(store(places.collect(), c.attrs.dtype("out_type")?, values.dims()))
}
