//! Ops that take or place elements at regular distances.

use graphdef_tensor::{Array, Dims, element_count};

use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, copy, require_same_type};
use crate::context::{Context, axis_in, index_in, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::walk::{View, broadcast_dims};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Slice" => |c| slice(c),
        "StridedSlice" => |c| {
            let input = c.input(0)?;
            let (view, dims) = strided_view(c, input.dims())?;
            one(reshaped(&copy(c, input, &view)?, &dims))
        },
        "StridedSliceGrad" => |c| {
            let (whole, gradient) = (c.sizes(0)?, c.input(4)?);
            let mut result = Assembly::filled(c, &Array::zeros(gradient.dtype(), &[])?, &whole)?;
            let (view, dims) = strided_view(c, &whole)?;
            require(*dims == *gradient.dims(), "the gradient does not fit the slice")?;
            result.overwrite_view(&view, gradient);
            one(result.finish())
        },
        "Transpose" => |c| {
            let (input, order) = (c.input(0)?, permutation(c, 1)?);
            require(order.len() == input.rank(), "the permutation does not fit the input")?;
            one(transpose(c, input, &order))
        },
        "InvertPermutation" => |c| {
            let order = permutation(c, 0)?;
            let mut inverse = order.clone();
            order.iter().enumerate().for_each(|(position, &axis)| inverse[axis] = position);
            one(super::shape::numbers(&inverse, c.unread(0)?.dtype()))
        },
        "ReverseV2" => |c| {
            let input = c.input(0)?;
            let (mut view, mut seen) = (View::whole(input.dims()), vec![false; input.rank()]);
            for axis in c.int_vector(1)? {
                let axis = axis_in(axis, input.rank())?;
                require(!std::mem::replace(&mut seen[axis], true), "an axis is listed twice")?;
                view.narrow(axis, view.dims[axis].saturating_sub(1), view.dims[axis], -1);
            }
            one(copy(c, input, &view))
        },
        "BroadcastTo" => |c| {
            let (input, dims) = (c.input(0)?, c.sizes(1)?);
            require(broadcast_dims(input.dims(), &dims)? == dims, "the shapes do not broadcast")?;
            one(copy(c, input, &View::broadcast(input.dims(), &dims)))
        },
        "Tile" => |c| tile(c),
        "Pad" => |c| pad(c, &Array::zeros(c.unread(0)?.dtype(), &[])?),
        "PadV2" => |c| pad(c, c.input(2)?),
        "TensorStridedSliceUpdate" => |c| {
            let (input, values) = (c.input(0)?, c.input(4)?);
            require_same_type(input, values)?;
            let (view, dims) = strided_view(c, input.dims())?;
            require(
                broadcast_dims(values.dims(), &dims)? == dims,
                "the values do not fit the slice",
            )?;
            let mut result = Assembly::copy_of(c, input)?;
            result.overwrite_view(&view, &copy(c, values, &View::broadcast(values.dims(), &dims))?);
            one(result.finish())
        },
        "Roll" => |c| roll(c),
        _ => return None,
    })
}

/// `order` must be a permutation of the input's axes.
pub(super) fn transpose<'a>(c: &Context, input: &Array<'a>, order: &[usize]) -> Result<Array<'a>> {
    if order.is_sorted() {
        return Ok(input.clone());
    }
    let whole = View::whole(input.dims());
    let dims = order.iter().map(|&axis| whole.dims[axis]).collect();
    let strides = order.iter().map(|&axis| whole.strides[axis]).collect();
    copy(c, input, &View { offset: 0, dims, strides })
}

fn permutation(c: &Context, input: usize) -> Result<Dims> {
    let order = c.sizes(input)?;
    let mut sorted = order.clone();
    sorted.sort_unstable();
    require(sorted.into_iter().eq(0..order.len()), "the axes are not a permutation")?;
    Ok(order)
}

fn slice(c: &Context) -> Outputs<'static> {
    let (input, starts, lengths) = (c.input(0)?, c.sizes(1)?, c.int_vector(2)?);
    require([starts.len(), lengths.len()] == [input.rank(); 2], "the slice has another rank")?;
    let mut view = View::whole(input.dims());
    for (axis, (start, length)) in starts.into_iter().zip(lengths).enumerate() {
        let rest = view.dims[axis].saturating_sub(start);
        let length = if length == -1 { rest } else { size(length)? };
        require(start <= view.dims[axis] && length <= rest, "the slice is out of range")?;
        view.narrow(axis, start, length, 1);
    }
    one(copy(c, input, &view))
}

/// The elements that inputs 1 to 3 and the masks select, and the dimensions that they are given.
fn strided_view(c: &Context, dims: &[usize]) -> Result<(View, Dims)> {
    let (begins, ends, steps) = (c.int_vector(1)?, c.int_vector(2)?, c.int_vector(3)?);
    let count = steps.len();
    require(begins.len() == count && ends.len() == count && count < 32, "the bounds differ")?;
    let mask = |name| c.attrs.int(name).map(|bits| move |entry: usize| bits >> entry & 1 == 1);
    let (open_begin, open_end) = (mask("begin_mask")?, mask("end_mask")?);
    let (is_ellipsis, is_new) = (mask("ellipsis_mask")?, mask("new_axis_mask")?);
    let is_index = mask("shrink_axis_mask")?;
    require(c.attrs.int("ellipsis_mask")?.count_ones() <= 1, "there are two ellipses")?;
    if c.attrs.int("ellipsis_mask")? >> count != 0 {
        return Err(KernelError::Attr("ellipsis_mask"));
    }
    let consumed = (0..count).filter(|&entry| !is_ellipsis(entry) && !is_new(entry)).count();
    require(consumed <= dims.len(), "the slice has more dimensions than the input")?;
    let (mut view, mut result, mut axis) = (View::whole(dims), Dims::new(), 0);
    for entry in 0..count {
        if is_ellipsis(entry) {
            let skipped = &dims[axis..][..dims.len() - consumed];
            result.extend_from_slice(skipped);
            axis += skipped.len();
            continue;
        }
        if is_new(entry) {
            result.push(1);
            continue;
        }
        let (length, step) = (dims[axis] as i64, steps[entry]);
        let from_start = |bound: i64| if bound < 0 { bound + length } else { bound };
        require(step > 0 || (step < 0 && !is_index(entry)), "a stride is not allowed")?;
        if is_index(entry) {
            view.narrow(axis, index_in(from_start(begins[entry]), dims[axis])?, 1, 1);
        } else {
            let (first, last) = if step > 0 { (0, length) } else { (length - 1, -1) };
            let clamped = |bound| from_start(bound).clamp(first.min(last), first.max(last));
            let begin = if open_begin(entry) { first } else { clamped(begins[entry]) };
            let end = if open_end(entry) { last } else { clamped(ends[entry]) };
            let span = ((end - begin) * step.signum()).max(0) as u64;
            let taken = span.div_ceil(step.unsigned_abs()) as usize;
            view.narrow(axis, begin as usize, taken, step as isize);
            result.push(taken);
        }
        axis += 1;
    }
    result.extend_from_slice(&dims[axis..]);
    Ok((view, result))
}

fn tile(c: &Context) -> Outputs<'static> {
    let (input, multiples) = (c.input(0)?, c.sizes(1)?);
    require(multiples.len() == input.rank(), "the multiples do not fit the input")?;
    let pairs = || multiples.iter().zip(input.dims());
    let strides = View::whole(input.dims()).strides.into_iter().flat_map(|stride| [0, stride]);
    let dims = pairs().flat_map(|(&times, &size)| [times, size]).collect();
    let tiled = copy(c, input, &View { offset: 0, dims, strides: strides.collect() })?;
    one(reshaped(&tiled, &pairs().map(|(times, size)| times * size).collect::<Dims>()))
}

fn pad(c: &Context, value: &Array) -> Outputs<'static> {
    let input = c.input(0)?;
    require_same_type(input, value)?;
    require(c.unread(1)?.dims() == [input.rank(), 2], "the paddings do not fit the input")?;
    let paddings = c.ints(1)?.into_iter().map(size).collect::<Result<Vec<_>>>()?;
    let padded = |(size, pair): (&usize, &[usize])| size.saturating_add(pair[0] + pair[1]);
    let dims: Dims = input.dims().iter().zip(paddings.chunks(2)).map(padded).collect();
    require(element_count(&dims).is_some(), "no tensor can have the shape")?;
    let (mut result, mut view) = (Assembly::filled(c, value, &dims)?, View::whole(&dims));
    for (axis, &length) in input.dims().iter().enumerate() {
        view.narrow(axis, paddings[2 * axis], length, 1);
    }
    result.overwrite_view(&view, input);
    one(result.finish())
}

fn roll<'a>(c: &Context<'_, 'a>) -> Outputs<'a> {
    let (mut result, shifts) = (c.input(0)?.clone(), c.unread(1)?);
    require(
        shifts.rank() < 2 && shifts.dims() == c.unread(2)?.dims(),
        "the shifts do not fit the axes",
    )?;
    require(result.rank() > 0, "it has no axis")?;
    for (shift, axis) in c.ints(1)?.into_iter().zip(c.ints(2)?) {
        let axis = axis_in(axis, result.rank())?;
        let length = result.dims()[axis];
        let moved = shift.rem_euclid(length.max(1) as i64) as usize;
        let part = |start, length| {
            let mut view = View::whole(result.dims());
            view.narrow(axis, start, length, 1);
            copy(c, &result, &view)
        };
        result = super::join::concat(
            c,
            &[part(length - moved, moved)?, part(0, length - moved)?],
            axis,
        )?;
    }
    Ok(vec![result])
}
