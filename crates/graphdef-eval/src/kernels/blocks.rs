//! Ops that move blocks of an image between its axes, mirror it, or reverse parts of it.

use graphdef_proto::Attr;
use graphdef_tensor::{Array, Dims, element_count};

use super::slice::transpose;
use super::window::Layout;
use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, copy};
use crate::context::{Context, index_in, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::walk::{Run, View};

const MISFIT: &str = "the blocks do not fit the input";

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "SpaceToBatchND" => |c| space_to_batch(c, &c.sizes(1)?, 2),
        "BatchToSpaceND" => |c| batch_to_space(c, &c.sizes(1)?, 2),
        "SpaceToBatch" => |c| space_to_batch(c, &[size(c.attrs.int("block_size")?)?; 2], 1),
        "BatchToSpace" => |c| batch_to_space(c, &[size(c.attrs.int("block_size")?)?; 2], 1),
        "SpaceToDepth" => |c| {
            exchange(c, |[n, h, w, d], b| {
                let (rows, columns) = (h / b, w / b);
                Some(([n, rows, b, columns, b, d], [n, rows, columns, d.checked_mul(b * b)?]))
            })
        },
        "DepthToSpace" => |c| {
            exchange(c, |[n, h, w, d], b| {
                let depth = d / (b * b);
                Some(([n, h, w, b, b, depth], [n, h.checked_mul(b)?, w.checked_mul(b)?, depth]))
            })
        },
        "MirrorPad" => |c| mirror(c),
        "ReverseSequence" => |c| reverse_sequences(c),
        _ => return None,
    })
}

/// An input with two amounts for each of `count` axes.
fn margins(c: &Context, input: usize, count: usize) -> Result<Vec<[usize; 2]>> {
    require(c.unread(input)?.dims() == [count, 2], "there must be two amounts for each axis")?;
    let amounts = c.ints(input)?.into_iter().map(size).collect::<Result<Vec<_>>>()?;
    Ok(amounts.as_chunks().0.to_vec())
}

fn block_size(input: &Array, block: &[usize]) -> Result<usize> {
    let count = element_count(block).filter(|&count| count > 0 && input.rank() > block.len());
    count.ok_or(KernelError::Invalid(MISFIT))
}

fn space_to_batch(c: &Context, block: &[usize], paddings: usize) -> Outputs<'static> {
    let (input, axes) = (c.input(0)?, block.len());
    let (count, paddings) = (block_size(input, block)?, margins(c, paddings, axes)?);
    let mut dims = Dims::from_slice(input.dims());
    for (size, [before, after]) in dims[1..].iter_mut().zip(&paddings) {
        *size = size.saturating_add(before + after);
    }
    c.reserve(input.dtype(), &dims)?;
    let mut padded = Assembly::filled(c, &Array::zeros(input.dtype(), &[])?, &dims)?;
    let (mut inside, mut split) = (View::whole(&dims), vec![dims[0]]);
    for (axis, (&block, [before, _])) in (1..).zip(block.iter().zip(paddings)) {
        require(dims[axis].is_multiple_of(block), MISFIT)?;
        inside.narrow(axis, before, input.dims()[axis], 1);
        dims[axis] /= block;
        split.extend([dims[axis], block]);
    }
    padded.overwrite_view(&inside, input);
    split.push(dims[axes + 1..].iter().product());
    let offsets = (1..=axes).map(|axis| 2 * axis);
    let order: Dims = offsets.chain([0]).chain((0..=axes).map(|axis| 2 * axis + 1)).collect();
    dims[0] = dims[0].saturating_mul(count);
    one(reshaped(&transpose(c, &reshaped(&padded.finish()?, &split)?, &order)?, &dims))
}

fn batch_to_space(c: &Context, block: &[usize], crops: usize) -> Outputs<'static> {
    let (input, axes) = (c.input(0)?, block.len());
    let (count, crops) = (block_size(input, block)?, margins(c, crops, axes)?);
    let mut dims = Dims::from_slice(input.dims());
    require(dims[0].is_multiple_of(count), MISFIT)?;
    dims[0] /= count;
    let split = [block, &dims[..=axes], &[dims[axes + 1..].iter().product()]].concat();
    let pairs = (0..axes).flat_map(|axis| [axes + 1 + axis, axis]);
    let order: Dims = [axes].into_iter().chain(pairs).chain([2 * axes + 1]).collect();
    let whole = transpose(c, &reshaped(input, &split)?, &order)?;
    dims[1..].iter_mut().zip(block).for_each(|(size, block)| *size *= block);
    let mut view = View::whole(&dims);
    for (axis, [before, after]) in (1..).zip(crops) {
        let kept = dims[axis].checked_sub(before + after).ok_or(KernelError::Invalid(MISFIT))?;
        view.narrow(axis, before, kept, 1);
    }
    one(copy(c, &whole, &view))
}

type Regrouping = fn([usize; 4], usize) -> Option<([usize; 6], [usize; 4])>;

/// Splits images into six axes, swaps the middle two, and joins them again.
fn exchange(c: &Context, regroup: Regrouping) -> Outputs<'static> {
    let (layout, block) = (Layout::of(c, 4)?, size(c.attrs.int("block_size")?)?);
    require((2..1 << 31).contains(&block), MISFIT)?;
    let input = layout.read(c, 0)?;
    let regrouped = input.dims().try_into().ok().and_then(|dims| regroup(dims, block));
    let (split, dims) = regrouped.ok_or(KernelError::Invalid(MISFIT))?;
    let swapped = transpose(c, &reshaped(&input, &split)?, &[0, 1, 3, 2, 4, 5])?;
    one(layout.restore(c, reshaped(&swapped, &dims)?.into_owned()))
}

fn mirror<'a>(c: &Context<'_, 'a>) -> Outputs<'a> {
    let mut array = c.input(0)?.clone();
    let skipped = usize::from(c.attrs.get("mode", Attr::str)? == "REFLECT");
    for (axis, [before, after]) in margins(c, 1, array.rank())?.into_iter().enumerate() {
        let (mut dims, length) = (Dims::from_slice(array.dims()), array.dims()[axis]);
        require(before.max(after) + skipped <= length, "the padding is wider than the input")?;
        dims[axis] += before + after;
        let mut result = Assembly::new(c, array.dtype(), &dims)?;
        let width: usize = dims[axis + 1..].iter().product();
        for start in (0..array.len()).step_by((length * width).max(1)) {
            let head = (skipped..before + skipped).rev();
            let tail = (length - skipped - after..length - skipped).rev();
            for row in head.chain(0..length).chain(tail) {
                result.push(&array, Run::dense(start + row * width, width));
            }
        }
        array = result.finish()?;
    }
    one(Ok(array))
}

fn reverse_sequences(c: &Context) -> Outputs<'static> {
    let (input, lengths) = (c.input(0)?, c.sizes(1)?);
    let axis = |name| index_in(c.attrs.int(name)?, input.rank());
    let (time, batch, dims) = (axis("seq_dim")?, axis("batch_dim")?, input.dims());
    let fits = lengths.len() == dims[batch] && lengths.iter().all(|&length| length <= dims[time]);
    require(time != batch && fits, "the lengths do not fit the sequences")?;
    let mut result = Assembly::new(c, input.dtype(), dims)?;
    result.push(input, Run::dense(0, input.len()));
    for (example, length) in lengths.into_iter().enumerate() {
        let mut part = View::whole(dims);
        part.narrow(batch, example, 1, 1);
        part.narrow(time, 0, length, 1);
        let values = copy(c, input, &part)?;
        part.narrow(time, length.saturating_sub(1), length, -1);
        result.overwrite_view(&part, &values);
    }
    one(result.finish())
}
