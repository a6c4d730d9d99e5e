//! Ops that read or change dimensions, and touch no element.

use graphdef_proto::{Attr, DataType};
use graphdef_tensor::{Array, Dims, element_count};

use super::{Kernel, Outputs, one};
use crate::context::{Context, axis_in, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::store;
use crate::walk::broadcast_dims;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Identity" | "IdentityN" | "Snapshot" | "StopGradient" | "PreventGradient" | "DeepCopy"
        | "GuaranteeConst" => |c| Ok(c.inputs.to_vec()),
        "EnsureShape" => |c| {
            let holds = c.attrs.shape("shape")?.admits(c.unread(0)?.dims());
            require(holds, "the input does not have the stated shape").map(|()| c.inputs.to_vec())
        },
        "Shape" | "ShapeN" => |c| {
            let dtype = c.attrs.dtype("out_type")?;
            c.inputs.iter().map(|input| numbers(input.dims(), dtype)).collect()
        },
        "Size" => {
            |c| one(reshaped(&numbers(&[c.unread(0)?.len()], c.attrs.dtype("out_type")?)?, &[]))
        }
        "Rank" => |c| Ok(vec![Array::scalar(c.unread(0)?.rank() as i32)]),
        "Bitcast" => |c| {
            let (input, dtype) = (c.input(0)?, c.attrs.dtype("type")?);
            let width = |of: DataType| of.width().ok_or(KernelError::Type(of));
            let (old, new) = (width(input.dtype())?, width(dtype)?);
            let mut dims = Dims::from_slice(input.dims());
            dims.extend((old > new).then(|| old / new));
            require(old >= new || dims.pop() == Some(new / old), "the last axis does not fit")?;
            Ok(vec![Array::from_bytes(dtype, &dims, input.bytes().to_vec())?])
        },
        "Reshape" => reshape,
        "ExpandDims" => |c| {
            let input = c.unread(0)?;
            let mut dims = Dims::from_slice(input.dims());
            dims.insert(axis_in(c.int(1)?, input.rank() + 1)?, 1);
            one(reshaped(input, &dims))
        },
        "Squeeze" => squeeze,
        "BroadcastArgs" => {
            |c| one(numbers(&broadcast_dims(&c.sizes(0)?, &c.sizes(1)?)?, c.unread(0)?.dtype()))
        }
        "BroadcastGradientArgs" => |c| {
            let shapes = [c.sizes(0)?, c.sizes(1)?];
            let rank = broadcast_dims(&shapes[0], &shapes[1])?.len();
            let summed_axes = |dims: &Dims| {
                let added = rank - dims.len();
                let axes = (0..rank).filter(|&axis| axis < added || dims[axis - added] == 1);
                let axes: Dims = axes.filter(|_| shapes[0] != shapes[1]).collect();
                numbers(&axes, c.unread(0)?.dtype())
            };
            shapes.iter().map(summed_axes).collect()
        },
        "ConcatOffset" => |c| {
            let mut start = 0usize;
            let offsets = (1..c.inputs.len()).map(|index| {
                let dims = c.sizes(index)?;
                let axis = axis_in(c.int(0)?, dims.len())?;
                let mut offset = Dims::from_elem(0, dims.len());
                (offset[axis], start) = (start, start.saturating_add(dims[axis]));
                numbers(&offset, c.unread(index)?.dtype())
            });
            offsets.collect()
        },
        _ => return None,
    })
}

/// A vector of sizes or positions.
pub(super) fn numbers(values: &[usize], dtype: DataType) -> Result<Array<'static>> {
    let fit = values.iter().all(|&value| value as i128 <= dtype.bounds().1);
    require(fit, "a size is too large for its type")?;
    store(values.iter().map(|&value| value as i64).collect(), dtype, &[values.len()])
}

fn reshape<'a>(c: &Context<'_, 'a>) -> Outputs<'a> {
    require(c.unread(1)?.rank() <= 1, "the shape must be a vector")?;
    let (input, sizes) = (c.unread(0)?, c.ints(1)?);
    let open = sizes.iter().position(|&size| size == -1);
    let known = |(axis, &value)| if Some(axis) == open { Ok(1) } else { size(value) };
    let mut dims = sizes.iter().enumerate().map(known).collect::<Result<Dims>>()?;
    if let Some(open) = open {
        // Where the new shape has a zero, TensorFlow leaves the zeros out on both sides.
        let has_zero = dims.contains(&0);
        let product = |dims: &[usize]| {
            element_count(&dims.iter().map(|&size| size.max(has_zero.into())).collect::<Dims>())
        };
        let quotient = product(input.dims()).zip(product(&dims));
        let (all, known) = quotient.ok_or(KernelError::Invalid("the shape is too large"))?;
        require(all % known == 0, "the shape does not divide the elements")?;
        dims[open] = all / known;
    }
    one(reshaped(input, &dims))
}

fn squeeze<'a>(c: &Context<'_, 'a>) -> Outputs<'a> {
    let input = c.unread(0)?;
    let listed = c.attrs.get("squeeze_dims", Attr::list)?.ints();
    let axes = listed.map(|axis| axis_in(axis, input.rank())).collect::<Result<Dims>>()?;
    require(axes.iter().all(|&axis| input.dims()[axis] == 1), "a listed dimension is not 1")?;
    let is_kept =
        |&(axis, size): &(usize, usize)| size != 1 || !(axes.is_empty() || axes.contains(&axis));
    let kept = input.dims().iter().copied().enumerate().filter(is_kept);
    one(reshaped(input, &kept.map(|(_, size)| size).collect::<Dims>()))
}
