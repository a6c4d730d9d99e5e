//! Arrays made from a few numbers.

use graphdef_tensor::Array;

use super::{Kernel, Outputs, one};
use crate::context::{Context, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, load, store};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Fill" => |c| {
            require(c.unread(1)?.rank() == 0, "the value to fill with must be a scalar")?;
            one(fill(c, c.input(1)?, &c.sizes(0)?))
        },
        "ZerosLike" => |c| {
            let model = c.unread(0)?;
            one(fill(c, &Array::zeros(model.dtype(), &[])?, model.dims()))
        },
        "OnesLike" => |c| {
            let model = c.unread(0)?;
            one(fill(c, &store(vec![1i64], model.dtype(), &[])?, model.dims()))
        },
        "Range" => |c| range(c),
        "Empty" => |c| one(fill(c, &Array::zeros(c.attrs.dtype("dtype")?, &[])?, &c.sizes(0)?)),
        "LinSpace" => |c| {
            let (dtype, count) = (c.unread(0)?.dtype(), size(c.int(2)?)?);
            require(
                count > 0 && c.inputs.iter().all(|input| input.rank() == 0),
                "the bounds are misshapen",
            )?;
            let (start, stop) = (load::<f64>(c.input(0)?)?[0], load::<f64>(c.input(1)?)?[0]);
            let step = (stop - start) / (count - 1).max(1) as f64;
            let values = (0..c.reserve(dtype, &[count])?).map(|index| start + index as f64 * step);
            one(store(values.collect(), dtype, &[count]))
        },
        _ => return None,
    })
}

fn fill(c: &Context, value: &Array, dims: &[usize]) -> Result<Array<'static>> {
    c.reserve(value.dtype(), dims)?;
    value.repeat(dims).ok_or(KernelError::Invalid("no tensor can have the shape"))
}

pub(super) fn range(c: &Context) -> Outputs<'static> {
    let dtype = c.unread(0)?.dtype();
    require(c.inputs.iter().all(|input| input.len() == 1), "an input is not a scalar")?;
    macro_rules! range_of {
        ($lane:ty, $count:expr, $element:expr) => {{
            let bound = |index| Ok::<_, KernelError>(load::<$lane>(c.input(index)?)?[0]);
            let (start, limit, delta, zero) = (bound(0)?, bound(1)?, bound(2)?, <$lane>::default());
            let leads_there = (delta > zero && start <= limit) || (delta < zero && start >= limit);
            require(leads_there, "the step does not lead from the start to the limit")?;
            let count = c.reserve(dtype, &[$count(start, limit, delta)])?;
            let values = (0..count).map(|index| $element(start, index as $lane, delta));
            one(store::<$lane>(values.collect(), dtype, &[count]))
        }};
    }
    match Lane::of(dtype)? {
        Lane::I64 => range_of!(
            i64,
            |start: i64, limit, delta: i64| {
                start.abs_diff(limit).div_ceil(delta.unsigned_abs()) as usize
            },
            |start: i64, index: i64, delta| start.wrapping_add(index.wrapping_mul(delta))
        ),
        Lane::F32 if dtype.width() == Some(4) => range_of!(
            f32,
            |start: f32, limit: f32, delta: f32| ((limit - start) / delta).abs().ceil() as usize,
            |start, index, delta| start + index * delta
        ),
        Lane::F64 => range_of!(
            f64,
            |start: f64, limit: f64, delta: f64| ((limit - start) / delta).abs().ceil() as usize,
            |start, index, delta| start + index * delta
        ),
        Lane::F32 => Err(KernelError::Type(dtype)),
    }
}
