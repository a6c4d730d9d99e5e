//! Sums, extremes and the like, over axes.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Dims, Element};

use super::{Kernel, Outputs, one};
use crate::context::{Context, axis_in, reshaped};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, load, store};
use crate::walk::{Run, View, walk};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reducer {
    Sum,
    Mean,
    Product,
    Max,
    Min,
}

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Sum" => |c| over_axes(c, Reducer::Sum),
        "Mean" => |c| over_axes(c, Reducer::Mean),
        "Prod" | "All" => |c| over_axes(c, Reducer::Product),
        "Max" => |c| over_axes(c, Reducer::Max),
        "Min" => |c| over_axes(c, Reducer::Min),
        "Any" => |c| over_axes(c, Reducer::Sum),
        "ArgMax" => |c| position_of_extreme(c, std::cmp::Ordering::Greater),
        "ArgMin" => |c| position_of_extreme(c, std::cmp::Ordering::Less),
        "Cumsum" => |c| match Lane::of(c.unread(0)?.dtype())? {
            Lane::I64 => scan(c, 0, i64::wrapping_add),
            _ => scan(c, 0.0, |x: f64, y| x + y),
        },
        "Cumprod" => |c| match Lane::of(c.unread(0)?.dtype())? {
            Lane::I64 => scan(c, 1, i64::wrapping_mul),
            _ => scan(c, 1.0, |x: f64, y| x * y),
        },
        _ => return None,
    })
}

fn over_axes(c: &Context, reducer: Reducer) -> Outputs<'static> {
    let input = c.input(0)?;
    let mut reduced = vec![false; input.rank()];
    for axis in c.ints(1)? {
        let was_listed = std::mem::replace(&mut reduced[axis_in(axis, input.rank())?], true);
        require(!was_listed, "an axis is listed twice")?;
    }
    let result = reduce(c, input, &reduced, reducer)?;
    if c.attrs.flag("keep_dims")? {
        return Ok(vec![result]);
    }
    let kept = input.dims().iter().zip(reduced).filter(|(_, reduced)| !reduced);
    one(reshaped(&result, &kept.map(|(&size, _)| size).collect::<Dims>()))
}

/// The reduced axes stay, with size 1. Floats add up in double precision, since TensorFlow's order
/// of additions depends on the processor.
pub(super) fn reduce(
    c: &Context,
    input: &Array,
    reduced: &[bool],
    reducer: Reducer,
) -> Result<Array<'static>> {
    let (dtype, sizes) = (input.dtype(), input.dims().iter().zip(reduced));
    let dims: Dims = sizes.map(|(&size, &reduced)| if reduced { 1 } else { size }).collect();
    let terms = input.len() / c.reserve(dtype, &dims)?.max(1);
    if dtype == DataType::BOOL || Lane::of(dtype)? == Lane::I64 {
        let (least, most) = dtype.bounds();
        let mut results = match reducer {
            Reducer::Sum | Reducer::Mean => fold(input, &dims, 0, i64::wrapping_add),
            Reducer::Product => fold(input, &dims, 1, i64::wrapping_mul),
            Reducer::Max => fold(input, &dims, least as i64, i64::max),
            Reducer::Min => fold(input, &dims, most as i64, i64::min),
        }?;
        if reducer == Reducer::Mean {
            results.iter_mut().for_each(|sum| *sum /= terms.max(1) as i64);
        }
        return store(results, dtype, &dims);
    }
    let mut results = match reducer {
        Reducer::Sum | Reducer::Mean => fold(input, &dims, 0.0, |x: f64, y| x + y),
        Reducer::Product => fold(input, &dims, 1.0, |x, y| x * y),
        Reducer::Max => {
            fold(input, &dims, -f64::INFINITY, |x, y| if x < y || y.is_nan() { y } else { x })
        }
        Reducer::Min => {
            fold(input, &dims, f64::INFINITY, |x, y| if y < x || y.is_nan() { y } else { x })
        }
    }?;
    if reducer == Reducer::Mean {
        results.iter_mut().for_each(|sum| *sum /= terms as f64);
    }
    store(results, dtype, &dims)
}

fn fold<L: Element>(
    input: &Array,
    dims: &[usize],
    start: L,
    step: impl Fn(L, L) -> L,
) -> Result<Vec<L>> {
    let values = load::<L>(input)?;
    let mut results = vec![start; dims.iter().product()];
    let views = [View::whole(input.dims()), View::broadcast(dims, input.dims())];
    walk(views.each_ref(), &mut |[from, to]| {
        for (&value, at) in values[from.start..].iter().zip(to.positions()) {
            results[at] = step(results[at], value);
        }
    });
    Ok(results)
}

/// Visits each line of elements along an axis, in row order of the other axes.
fn for_each_line(dims: &[usize], axis: usize, mut visit: impl FnMut(Run)) {
    let mut starts = View::whole(dims);
    let (step, length) = (starts.strides[axis], dims[axis]);
    starts.dims[axis] = length.min(1);
    walk([&starts], &mut |[run]| {
        run.positions().for_each(|start| visit(Run { start, step, length }))
    });
}

/// Of equal elements the first wins.
fn position_of_extreme(c: &Context, better: std::cmp::Ordering) -> Outputs<'static> {
    fn search<L: Element + PartialOrd>(
        input: &Array,
        axis: usize,
        better: std::cmp::Ordering,
    ) -> Result<Vec<i64>> {
        let (values, mut positions) = (load::<L>(input)?, Vec::new());
        if values.iter().any(|value| value.partial_cmp(value).is_none()) {
            return Err(KernelError::Unsupported("an element is NaN"));
        }
        for_each_line(input.dims(), axis, |line| {
            let candidates = line.positions().map(|at| values[at]).zip(0..);
            let best = candidates.reduce(|best, next| {
                if next.0.partial_cmp(&best.0) == Some(better) { next } else { best }
            });
            positions.extend(best.map(|(_, position)| position));
        });
        Ok(positions)
    }
    let (input, dtype) = (c.input(0)?, c.attrs.dtype("output_type")?);
    let axis = axis_in(c.int(1)?, input.rank())?;
    let mut dims = Dims::from_slice(input.dims());
    require(dims.remove(axis) > 0, "the axis is empty")?;
    c.reserve(dtype, &dims)?;
    let positions = match Lane::of(input.dtype())? {
        Lane::I64 => search::<i64>(input, axis, better),
        _ => search::<f64>(input, axis, better),
    };
    one(store(positions?, dtype, &dims))
}

fn scan<L: Element>(c: &Context, start: L, step: fn(L, L) -> L) -> Outputs<'static> {
    let input = c.input(0)?;
    let axis = axis_in(c.int(1)?, input.rank())?;
    let (exclusive, reverse) = (c.attrs.flag("exclusive")?, c.attrs.flag("reverse")?);
    c.reserve(input.dtype(), input.dims())?;
    let mut values = load::<L>(input)?.into_owned();
    for_each_line(input.dims(), axis, |mut line| {
        if reverse {
            line.start += (line.length - 1) * line.step as usize;
            line.step = -line.step;
        }
        line.positions().fold(start, |before, at| {
            let after = step(before, values[at]);
            values[at] = if exclusive { before } else { after };
            after
        });
    });
    one(store(values, input.dtype(), input.dims()))
}
