//! Turning quantized weights back into floats, and imitating quantization.

use graphdef_proto::{Attr, DataType as T};
use graphdef_tensor::Array;

use super::{Kernel, Outputs, one};
use crate::context::{Context, index_in};
use crate::error::{KernelError, Result, require};
use crate::lanes::{bounds, load, store};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Dequantize" => |c| dequantize(c),
        "FakeQuantWithMinMaxArgs" => |c| {
            let (least, most) =
                (c.attrs.get("min", Attr::float)?, c.attrs.get("max", Attr::float)?);
            require(least < most, "the range is empty")?;
            imitate(c, &[least], &[most])
        },
        "FakeQuantWithMinMaxVars" => |c| imitate(c, &[c.float(1)?], &[c.float(2)?]),
        "FakeQuantWithMinMaxVarsPerChannel" => |c| {
            let (dims, least, most) = (c.unread(0)?.dims(), c.input(1)?, c.input(2)?);
            let fits =
                least.rank() == 1 && least.dims() == most.dims() && dims.ends_with(most.dims());
            require(fits, "the ranges do not fit the channels")?;
            imitate(c, &load(least)?, &load(most)?)
        },
        _ => return None,
    })
}

fn dequantize(c: &Context) -> Outputs<'static> {
    let input = c.input(0)?;
    let plain = match input.dtype() {
        T::QINT8 => T::INT8,
        T::QUINT8 => T::UINT8,
        T::QINT16 => T::INT16,
        T::QUINT16 => T::UINT16,
        T::QINT32 => T::INT32,
        other => return Err(KernelError::Type(other)),
    };
    if c.attrs.dtype("dtype")? != T::FLOAT {
        return Err(KernelError::Attr("dtype"));
    }
    c.reserve(T::FLOAT, input.dims())?;
    let mut values =
        load::<f32>(&Array::from_bytes(plain, input.dims(), input.bytes())?)?.into_owned();
    let (ranges, run) = match c.attrs.int("axis")? {
        -1 => (1, input.len()),
        axis => {
            let axis = index_in(axis, input.rank())?;
            (input.dims()[axis], input.dims()[axis + 1..].iter().product())
        }
    };
    let (least, most) = (load::<f32>(c.input(1)?)?, load::<f32>(c.input(2)?)?);
    require([least.len(), most.len()] == [ranges; 2], "the ranges do not fit the axis")?;
    let (lowest, highest) = (bounds(plain).0 as f32, bounds(plain).1 as f32);
    let narrowed = lowest + f32::from(c.attrs.flag("narrow_range")?);
    for (values, (&least, &most)) in
        values.chunks_mut(run.max(1)).zip(least.iter().zip(&*most).cycle())
    {
        let step = (most - least) / (highest - lowest);
        let (shift, step, start) = match c.attrs.get("mode", Attr::str)? {
            "MIN_COMBINED" => (-lowest, step, least),
            "MIN_FIRST" if least == most => (0.0, 0.0, least),
            "MIN_FIRST" => (0.0, step, (least / step).round() * step - lowest * step),
            "SCALED" if lowest == 0.0 => (0.0, most / highest, 0.0),
            "SCALED" => (0.0, (least / narrowed).max(most / highest), 0.0),
            _ => return Err(KernelError::Attr("mode")),
        };
        values.iter_mut().for_each(|x| *x = (*x + shift) * step + start);
    }
    one(store(values, T::FLOAT, input.dims()))
}

/// The range is moved so that zero falls on a step. Returns its ends, the step and its inverse.
fn nudged(c: &Context, least: f32, most: f32) -> Result<[f32; 4]> {
    let bits = c.attrs.int("num_bits")?;
    require((2..=16).contains(&bits), "the number of bits is out of range")?;
    let (first, last) = (f32::from(c.attrs.flag("narrow_range")?), ((1 << bits) - 1) as f32);
    if (least, most) == (0.0, 0.0) {
        return Ok([0.0; 4]);
    }
    let step = (most - least) / (last - first);
    let zero = (first - least / step).clamp(first, last).round();
    Ok([(first - zero) * step, (last - zero) * step, step, (last - first) / (most - least)])
}

fn imitate(c: &Context, least: &[f32], most: &[f32]) -> Outputs<'static> {
    let input = c.input(0)?;
    let ranges = least.iter().zip(most).map(|(&least, &most)| nudged(c, least, most));
    let ranges = ranges.collect::<Result<Vec<_>>>()?;
    let mut values = load::<f32>(input)?.into_owned();
    for (x, &[least, most, step, inverse]) in values.iter_mut().zip(ranges.iter().cycle()) {
        let zero = (-least * inverse + 0.5).floor();
        *x = ((x.min(most).max(least) - least) * inverse - zero + 0.5).floor() * step;
    }
    one(store(values, T::FLOAT, input.dims()))
}
