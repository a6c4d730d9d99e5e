//! Joining arrays and taking them apart.

use graphdef_tensor::{Array, Dims};

use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, copy, require_same_type};
use crate::context::{Context, axis_in, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::walk::{Run, View};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Pack" => {
            |c| one(stack(c, c.inputs, axis_in(c.attrs.int("axis")?, c.unread(0)?.rank() + 1)?))
        }
        "Concat" => |c| {
            let axis = axis_in(c.int(0)?, c.unread(1)?.rank())?;
            one(concat(c, &c.inputs[1..], axis))
        },
        "ConcatV2" => |c| {
            let last = c.inputs.len().saturating_sub(1);
            one(concat(c, &c.inputs[..last], axis_in(c.int(last)?, c.unread(0)?.rank())?))
        },
        "Unpack" => |c| {
            let input = c.input(0)?;
            let axis = axis_in(c.attrs.int("axis")?, input.rank())?;
            require(c.attrs.int("num")? == input.dims()[axis] as i64, "the axis has another size")?;
            unstack(c, input, axis)
        },
        "Split" => |c| {
            let (input, count) = (c.input(1)?, size(c.attrs.int("num_split")?)?);
            let axis = axis_in(c.int(0)?, input.rank())?;
            let length = input.dims()[axis];
            require(length.checked_rem(count) == Some(0), "the parts do not divide the axis")?;
            split(c, input, axis, std::iter::repeat_n(length / count, count))
        },
        "SplitV" => |c| {
            let (input, mut sizes) = (c.input(0)?, c.int_vector(1)?);
            let axis = axis_in(c.int(2)?, input.rank())?;
            require(c.attrs.int("num_split")? == sizes.len() as i64, "a size is missing")?;
            let others = sizes.iter().filter(|&&size| size != -1);
            let rest =
                others.fold(input.dims()[axis] as i64, |rest, &size| rest.saturating_sub(size));
            match sizes.iter_mut().find(|size| **size == -1) {
                Some(open) => *open = rest,
                None => require(rest == 0, "the sizes do not add up to the axis")?,
            }
            split(
                c,
                input,
                axis,
                sizes.into_iter().map(size).collect::<Result<Dims>>()?.into_iter(),
            )
        },
        "ParallelConcat" => |c| one(concat(c, c.inputs, 0)),
        _ => return None,
    })
}

pub(crate) fn concat(c: &Context, parts: &[Array], axis: usize) -> Result<Array<'static>> {
    let first = parts.first().ok_or(KernelError::Invalid("there is nothing to join"))?;
    require(axis < first.rank(), "scalars cannot be joined")?;
    let (before, after) = (&first.dims()[..axis], &first.dims()[axis + 1..]);
    let mut dims = Dims::from_slice(first.dims());
    dims[axis] = 0;
    for part in parts {
        require_same_type(first, part)?;
        let own = part.dims();
        let agrees = own.len() == dims.len() && own.starts_with(before) && own.ends_with(after);
        require(agrees, "the parts differ in shape")?;
        dims[axis] = dims[axis].saturating_add(own[axis]);
    }
    let mut result = Assembly::new(c, first.dtype(), &dims)?;
    let rows = if dims.contains(&0) { 0 } else { before.iter().product() };
    for row in 0..rows {
        for part in parts {
            let length = part.len() / rows;
            result.push(part, Run::dense(row * length, length));
        }
    }
    result.finish()
}

pub(crate) fn stack(c: &Context, parts: &[Array], axis: usize) -> Result<Array<'static>> {
    let widened = parts.iter().map(|part| {
        require(part.dims() == parts[0].dims(), "the parts differ in shape")?;
        let mut dims = Dims::from_slice(part.dims());
        dims.insert(axis, 1);
        reshaped(part, &dims)
    });
    concat(c, &widened.collect::<Result<Vec<_>>>()?, axis)
}

pub(crate) fn unstack(c: &Context, input: &Array, axis: usize) -> Outputs<'static> {
    require(axis < input.rank(), "a scalar cannot be taken apart")?;
    let mut dims = Dims::from_slice(input.dims());
    let parts = split(c, input, axis, std::iter::repeat_n(1, dims.remove(axis)))?;
    parts.iter().map(|part| reshaped(part, &dims)).collect()
}

/// The sizes must add up to that of the axis.
pub(crate) fn split(
    c: &Context,
    input: &Array,
    axis: usize,
    sizes: impl ExactSizeIterator<Item = usize>,
) -> Outputs<'static> {
    c.reserve(input.dtype(), input.dims())?;
    c.reserve_outputs(sizes.len())?;
    let mut start = 0;
    let parts = sizes.map(|length| {
        let mut view = View::whole(input.dims());
        view.narrow(axis, start, length, 1);
        start += length;
        copy(c, input, &view)
    });
    parts.collect()
}
