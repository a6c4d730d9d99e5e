//! Ops that compute on quantized tensors, each of which comes with the range that it spans. The
//! precision of every step is TensorFlow's, since it decides how the integers are rounded.

use graphdef_proto::{Attr, DataType as T};
use graphdef_tensor::Array;

use super::quantized::{as_integers, integer_type, symmetric_scale};
use super::{Kernel, Outputs, as_op};
use crate::context::Context;
use crate::error::{KernelError, Result, require};
use crate::lanes::{cast, load, store};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "QuantizeV2" => |c| quantize(c),
        "QuantizedMatMul" => |c| product(c, "MatMul"),
        "QuantizedConv2D" => |c| product(c, "Conv2D"),
        "QuantizedMaxPool" => |c| pool(c, "MaxPool"),
        "QuantizedAvgPool" => |c| pool(c, "AvgPool"),
        "QuantizedRelu" => |c| rectify(c, f32::INFINITY),
        "QuantizedRelu6" => |c| rectify(c, 6.0),
        "QuantizedReshape" => |c| {
            let reshaped = as_op(c, "Reshape", c.inputs)?;
            Ok(vec![reshaped, c.input(2)?.clone(), c.input(3)?.clone()])
        },
        "QuantizedBiasAdd" => |c| add_bias(c),
        "RequantizationRange" => |c| {
            let (values, range) = (levels(c, 0, T::QINT32)?, Range::of(c, 1)?);
            let ends = values.iter().min().zip(values.iter().max());
            let (&least, &most) = ends.ok_or(KernelError::Unsupported("the input is empty"))?;
            Ok([range.wide_value(least).min(0.0), range.wide_value(most)].map(Array::scalar).into())
        },
        "Requantize" => |c| requantize(c),
        _ => return None,
    })
}

/// The real values of the lowest and the highest level.
#[derive(Clone, Copy)]
struct Range(f32, f32);

impl Range {
    fn of(c: &Context, first_input: usize) -> Result<Range> {
        let (least, most) = (c.float(first_input)?, c.float(first_input + 1)?);
        let is_usable = least < most && (most - least).is_finite();
        if is_usable {
            Ok(Range(least, most))
        } else {
            Err(KernelError::Unsupported("a range is empty or infinite"))
        }
    }

    fn width(self) -> f32 {
        self.1 - self.0
    }

    /// The level of a value in a type that has `steps` of them, counted from the lowest.
    fn level(self, value: f32, steps: f64) -> i64 {
        let scale = steps / (f64::from(self.width()) * (steps / (steps - 1.0)));
        ((f64::from(value) * scale).round() - (f64::from(self.0) * scale).round()) as i64
    }

    /// As [`Self::level`], for whole tensors, which TensorFlow converts in single precision.
    fn rough_level(self, value: f32, (lowest, highest): (i128, i128)) -> i64 {
        let scale = ((highest - lowest) as f64 / f64::from(self.width())) as f32;
        let level = (value * scale).round() - ((self.0 * scale).round() - lowest as f32);
        (level as i64).clamp(lowest as i64, highest as i64)
    }

    /// The value of a level of `qint32`.
    fn wide_value(self, level: i64) -> f32 {
        let step = f64::from(self.width()) / f64::from(u32::MAX);
        let start = (self.0 / step as f32).round() * step as f32;
        (f64::from(start) + (level - i64::from(i32::MIN)) as f64 * step) as f32
    }

    fn outputs(self, levels: Vec<i64>, dtype: T, dims: &[usize]) -> Outputs<'static> {
        let integers = store(levels, integer_type(dtype)?, dims)?;
        let quantized = Array::from_bytes(dtype, dims, integers.bytes().to_vec())?;
        Ok(vec![quantized, Array::scalar(self.0), Array::scalar(self.1)])
    }
}

fn levels(c: &Context, input: usize, dtype: T) -> Result<Vec<i64>> {
    match c.input(input)? {
        array if array.dtype() == dtype => Ok(load(&as_integers(array)?)?.into_owned()),
        array => Err(KernelError::Type(array.dtype())),
    }
}

fn quantize(c: &Context) -> Outputs<'static> {
    if c.attrs.int("axis")? != -1 {
        return Err(KernelError::Attr("axis"));
    }
    let (input, dtype, least, most) = (c.input(0)?, c.attrs.dtype("T")?, c.float(1)?, c.float(2)?);
    require(least <= most, "the range is reversed")?;
    let margin =
        least.abs().max(most.abs()).max(1.0) * c.attrs.get("ensure_minimum_range", Attr::float)?;
    let mut range = Range(least.min(0.0), most.max(least.min(0.0) + margin).max(0.0));
    let ends @ (lowest, highest) = integer_type(dtype)?.bounds();
    let values = load::<f32>(input)?;
    let each = |level: &dyn Fn(f32) -> f32| values.iter().map(|&x| level(x) as i64).collect();
    let scale = ((highest - lowest) as f64 / f64::from(range.width())) as f32;
    let scaled = move |x: f32| (x.min(range.1).max(range.0) - range.0) * scale;
    let levels = match c.attrs.get("mode", Attr::str)? {
        _ if dtype == T::QINT32 => return Err(KernelError::Type(dtype)),
        "MIN_FIRST" => values.iter().map(|&x| range.rough_level(x, ends)).collect(),
        "MIN_COMBINED" if lowest == 0 => each(&|x| scaled(x) + 0.5),
        "MIN_COMBINED" => each(&|x| (scaled(x) + lowest as f32).round()),
        _ => {
            let ends = [lowest as f32 + f32::from(c.attrs.flag("narrow_range")?), highest as f32];
            let (scale, _) = symmetric_scale(ends, [range.0, range.1]);
            range = Range(ends[0] / scale, ends[1] / scale);
            let to_even = c.attrs.get("round_mode", Attr::str)? == "HALF_TO_EVEN";
            let round = if to_even { f32::round_ties_even } else { f32::round };
            each(&|x| round(x.min(range.1).max(range.0) * scale))
        }
    };
    range.outputs(levels, dtype, input.dims())
}

/// Doubles hold these sums of products exactly.
fn product(c: &Context, op: &str) -> Outputs<'static> {
    let ranges = [Range::of(c, 2)?, Range::of(c, 4)?];
    let centred = |input: usize| {
        let zero = ranges[input].level(0.0, 256.0);
        if op == "Conv2D" && zero > 255 {
            return Err(KernelError::Unsupported("a range lies below zero"));
        }
        let values = levels(c, input, T::QUINT8)?.into_iter().map(|level| level.wrapping_sub(zero));
        store(values.collect(), T::DOUBLE, c.unread(input)?.dims())
    };
    let sums = cast(&as_op(c, op, &[centred(0)?, centred(1)?])?, T::INT32)?;
    let step = (ranges[0].width() / 255.0) * (ranges[1].width() / 255.0);
    Range(step * i32::MIN as f32, step * i32::MAX as f32).outputs(
        load(&sums)?.into_owned(),
        T::QINT32,
        sums.dims(),
    )
}

fn pool(c: &Context, op: &str) -> Outputs<'static> {
    let pooled = as_op(c, op, &[store(levels(c, 0, T::QUINT8)?, T::DOUBLE, c.unread(0)?.dims())?])?;
    Range(c.float(1)?, c.float(2)?).outputs(load(&pooled)?.into_owned(), T::QUINT8, pooled.dims())
}

fn rectify(c: &Context, most: f32) -> Outputs<'static> {
    let range = Range::of(c, 1)?;
    let [least, most] = [0.0, most].map(|value| range.level(value, 256.0).clamp(0, 255));
    let levels = levels(c, 0, T::QUINT8)?.into_iter().map(|level| level.max(least).min(most));
    range.outputs(levels.collect(), T::QUINT8, c.unread(0)?.dims())
}

fn add_bias(c: &Context) -> Outputs<'static> {
    /// Leaves room for the sum, and keeps the precision of both terms.
    const HEADROOM: f32 = (1 << 17) as f32;
    let (dims, ranges) = (c.unread(0)?.dims(), [Range::of(c, 2)?, Range::of(c, 4)?]);
    require(
        dims.len() >= 2 && *c.unread(1)?.dims() == dims[dims.len() - 1..],
        "the bias does not fit",
    )?;
    let largest = ranges.iter().fold(0f32, |largest, range| largest.max(range.1).max(-range.0));
    let total = Range(-largest * HEADROOM, largest * HEADROOM);
    let widened = |input: usize| {
        let step = (f64::from(ranges[input].width()) / 255.0) as f32;
        let start = (ranges[input].0 / step).round() * step;
        let widen = move |level| total.rough_level(start + level as f32 * step, T::INT32.bounds());
        levels(c, input, T::QUINT8).map(|all| all.into_iter().map(widen))
    };
    let zero = total.level(0.0, 2f64.powi(32)) + i64::from(i32::MIN);
    let sums = widened(0)?.zip(widened(1)?.cycle()).map(|(x, bias)| x + bias + zero);
    total.outputs(sums.collect(), T::QINT32, dims)
}

/// In fixed point, with 16 bits of fraction.
fn requantize(c: &Context) -> Outputs<'static> {
    const ONE: f32 = 65536.0;
    let (old, new) = (Range::of(c, 1)?, Range::of(c, 3)?);
    require(new.0 <= 0.0, "the new range must reach zero")?;
    let per_level = |value: f32| 255.0 * f64::from(value) / f64::from(new.width());
    let scale = per_level(old.width() * ONE) as i64;
    let middle = ((old.0 + old.1) / 2.0 * per_level(1.0) as f32 * ONE) as i64;
    let offset = middle.wrapping_sub(per_level(new.0 * ONE).round() as i64).wrapping_add(1 << 15);
    let narrow =
        |level: i64| ((level.wrapping_mul(scale) >> 32).wrapping_add(offset) >> 16).clamp(0, 255);
    new.outputs(
        levels(c, 0, T::QINT32)?.into_iter().map(narrow).collect(),
        T::QUINT8,
        c.unread(0)?.dims(),
    )
}
