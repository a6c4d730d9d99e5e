//! Turning quantized weights back into floats, and imitating quantization.

use graphdef_proto::{Attr, DataType as T};
use graphdef_tensor::Array;

use super::{Kernel, Outputs, one};
use crate::context::{Context, index_in};
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};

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
        "QuantizeAndDequantizeV2" | "QuantizeAndDequantizeV4" => {
            |c| round_trip(c, c.attrs.int("num_bits")?)
        }
        _ => return None,
    })
}

/// The plain type that holds the levels of a quantized one.
pub(super) fn integer_type(dtype: T) -> Result<T> {
    dtype.level_type().ok_or(KernelError::Type(dtype))
}

pub(super) fn as_integers<'x>(array: &'x Array) -> Result<Array<'x>> {
    Ok(Array::from_bytes(integer_type(array.dtype())?, array.dims(), array.bytes())?)
}

/// The number of ranges, and of the elements in a row that share one.
fn channels(c: &Context) -> Result<(usize, usize)> {
    let input = c.unread(0)?;
    Ok(match c.attrs.int("axis")? {
        -1 => (1, input.len()),
        axis => {
            let axis = index_in(axis, input.rank())?;
            (input.dims()[axis], input.dims()[axis + 1..].iter().product())
        }
    })
}

fn dequantize(c: &Context) -> Outputs<'static> {
    let input = c.input(0)?;
    let plain = integer_type(input.dtype())?;
    if c.attrs.dtype("dtype")? != T::FLOAT {
        return Err(KernelError::Attr("dtype"));
    }
    c.reserve(T::FLOAT, input.dims())?;
    let mut values = load::<f32>(&as_integers(input)?)?.into_owned();
    let (ranges, run) = channels(c)?;
    let (least, most) = (load::<f32>(c.input(1)?)?, load::<f32>(c.input(2)?)?);
    require([least.len(), most.len()] == [ranges; 2], "the ranges do not fit the axis")?;
    let (lowest, highest) = (plain.bounds().0 as f32, plain.bounds().1 as f32);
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

/// The largest scale that keeps a range within the levels, and its inverse.
pub(super) fn symmetric_scale(levels: [f32; 2], range: [f32; 2]) -> (f32, f32) {
    let scale = |end: usize| {
        if levels[end] * range[end] > 0.0 { levels[end] / range[end] } else { f32::MAX }
    };
    let end = usize::from(scale(0) >= scale(1));
    (scale(end), range[end] / levels[end])
}

fn round_trip(c: &Context, bits: i64) -> Outputs<'static> {
    let (input, (count, run)) = (c.input(0)?, channels(c)?);
    let mut values = input.values::<f32>().ok_or(KernelError::Type(input.dtype()))?.into_owned();
    require((1..62).contains(&bits), "the number of bits is out of range")?;
    let levels = match (c.attrs.flag("signed_input")?, 1i64 << (bits - 1)) {
        (true, half) => [i64::from(c.attrs.flag("narrow_range")?) - half, half - 1],
        (false, half) => [0, 2 * half - 1],
    };
    let (levels, is_given) = (levels.map(|level| level as f32), c.attrs.flag("range_given")?);
    let mut ranges = vec![[f32::MAX, f32::MIN]; count.min(values.len())];
    if is_given {
        if c.attrs.int("axis")? != -1 {
            return Err(KernelError::Unsupported("a range is given for each channel"));
        }
        ranges = vec![[c.float(1)?, c.float(2)?]];
        require(ranges[0].is_sorted(), "the range is reversed")?;
    }
    for (at, &x) in values.iter().enumerate().filter(|_| !is_given) {
        let [least, most] = &mut ranges[at / run % count];
        (*least, *most) = (least.min(x), most.max(x));
    }
    let to_even = c.attrs.get("round_mode", Attr::str)? == "HALF_TO_EVEN";
    for (values, &range) in values.chunks_mut(run.max(1)).zip(ranges.iter().cycle()) {
        let (scale, step) = symmetric_scale(levels, range);
        for x in values {
            let level =
                if is_given { x.min(levels[1] * step).max(levels[0] * step) } else { *x } * scale;
            *x = if to_even { level.round_ties_even() } else { (level + 0.5).floor() } * step;
        }
    }
    one(store(values, T::FLOAT, input.dims()))
}
