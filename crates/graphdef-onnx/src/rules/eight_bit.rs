//! Ops that compute on quantized tensors, which are plain integers here. Each comes with the range
//! that it spans. The precision of every step is TensorFlow's, since it decides the rounding.

use graphdef_proto::{Attr, DataType as T};

use super::binary::floor_div;
use super::convolution::known_dims;
use super::matmul::{matmul, swapped_if};
use super::pool::taps;
use super::quantized::{levels_of, rounded_outwards, symmetric_scale};
use super::window::spatial;
use super::{Call, Outputs, Rule, many};
use crate::error::{Reason, Result, require};
use crate::net::{UNKNOWN, Val};

const WIDE_LEVELS: [f64; 2] = [i32::MIN as f64, i32::MAX as f64];

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "QuantizeV2" => |c| quantize(c),
        "QuantizedMatMul" => |c| {
            product(c, |left, right| {
                let left = swapped_if(c.flag("transpose_a"), left.copy().with_rank(2))?;
                Ok(matmul(left, swapped_if(c.flag("transpose_b"), right.copy().with_rank(2))?))
            })
        },
        "QuantizedConv2D" => |c| {
            product(c, |image, filter| {
                let dims = known_dims(filter)?;
                let [rows, columns, _, channels] = dims[..] else { return Err(Reason::Malformed) };
                let patches =
                    taps(c, image.copy().with_rank(4), vec![rows, columns], image.zero())?;
                Ok(matmul(Val::concat(&patches, 3), filter.reshape_to(&[UNKNOWN, channels])))
            })
        },
        "QuantizedMaxPool" | "QuantizedAvgPool" => |c| pool(c),
        "QuantizedRelu" => |c| rectify(c, None),
        "QuantizedRelu6" => |c| rectify(c, Some(6.0)),
        "QuantizedReshape" => |c| {
            let shape = c.indices(1)?.reshape_to(&[UNKNOWN]);
            Range::of(c, 2)?.outputs(c.input(0)?.reshape_knowing(shape, c.result_dims()))
        },
        "QuantizedBiasAdd" => |c| add_bias(c),
        "RequantizationRange" => |c| {
            require_types(c, &[("Tinput", T::QINT32)])?;
            let (levels, range) = (c.input(0)?.reshape_to(&[UNKNOWN]), Range::of(c, 1)?);
            let [least, most] = ["ReduceMin", "ReduceMax"]
                .map(|op| range.wide_value(levels.reduce(op, &[0], false)));
            many([least.min(0), most])
        },
        "Requantize" => |c| requantize(c),
        _ => return None,
    })
}

fn require_types(c: &Call, types: &[(&'static str, T)]) -> Result<()> {
    types.iter().try_for_each(|&(attr, wanted)| {
        c.attr(attr, Attr::data_type).and_then(|own| require(own == wanted, Reason::Type(own)))
    })
}

fn double(x: Val) -> Val {
    x.cast(T::DOUBLE)
}

/// The real values of the lowest and the highest level, as `float32` scalars.
#[derive(Clone, Copy)]
struct Range<'n>(Val<'n>, Val<'n>);

impl<'n> Range<'n> {
    fn of(c: &Call<'_, 'n>, first_input: usize) -> Result<Self> {
        Ok(Range(c.input(first_input)?.scalar(), c.input(first_input + 1)?.scalar()))
    }

    fn width(self) -> Val<'n> {
        self.1 - self.0
    }

    /// The level of a value in a type that has `steps` of them, counted from the lowest.
    fn level(self, value: f64, steps: f64) -> Val<'n> {
        let width = double(self.width());
        // Doubled, since ONNX Runtime drops a factor that is 1 in single precision.
        let scale = width.like(2.0 * steps) / (width * (2.0 * steps / (steps - 1.0)));
        let level = rounded_outwards(scale * value) - rounded_outwards(double(self.0) * scale);
        level.unless(width.equal(0), 0)
    }

    fn levels_per_unit(self, [lowest, highest]: [f64; 2]) -> Val<'n> {
        let width = double(self.width());
        (width.like(highest - lowest) / width).cast(T::FLOAT)
    }

    /// As [`Self::level`], for whole tensors, which TensorFlow converts in single precision.
    fn rough_levels(self, values: Val<'n>, ends: [f64; 2]) -> Val<'n> {
        let scale = self.levels_per_unit(ends);
        let levels =
            rounded_outwards(values * scale) - (rounded_outwards(self.0 * scale) - ends[0]);
        double(levels).max(ends[0]).min(ends[1])
    }

    /// The value of a level of `qint32`.
    fn wide_value(self, level: Val<'n>) -> Val<'n> {
        let step = double(self.width()) / f64::from(u32::MAX);
        let start = rounded_outwards(self.0 / step.cast(T::FLOAT)) * step.cast(T::FLOAT);
        let value = double(start) + (double(level) - WIDE_LEVELS[0]) * step;
        value.cast(T::FLOAT).unless(self.0.equal(self.1), self.0)
    }

    fn outputs(self, levels: Val<'n>) -> Outputs<'n> {
        many([levels, self.0, self.1])
    }
}

fn quantize<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    require(c.attr("axis", Attr::int)? == -1, Reason::Attr("axis"))?;
    require(c.result_type() != T::QINT32, Reason::Type(T::QINT32))?;
    let (x, Range(least, most)) = (c.input(0)?, Range::of(c, 1)?);
    let margin = least.map("Abs").max(most.map("Abs")).max(1) * c.float("ensure_minimum_range")?;
    let range = Range(least.min(0), most.max(least.min(0) + margin).max(0));
    let ends @ [lowest, highest] = levels_of(c, "T")?;
    let scaled = (x.min(range.1).max(range.0) - range.0) * range.levels_per_unit(ends);
    match c.attr("mode", Attr::str)? {
        "MIN_FIRST" => range.outputs(range.rough_levels(x, ends)),
        "MIN_COMBINED" if lowest == 0.0 => range.outputs(scaled + 0.5),
        "MIN_COMBINED" => range.outputs(rounded_outwards(scaled + lowest)),
        _ => {
            let ends = [lowest + f64::from(c.flag("narrow_range")), highest];
            let [scale, _] = symmetric_scale(ends, [range.0, range.1]);
            let range = Range(scale.like(ends[0]) / scale, scale.like(ends[1]) / scale);
            let scaled = x.min(range.1).max(range.0) * scale;
            let to_even = c.attr("round_mode", Attr::str)? == "HALF_TO_EVEN";
            range.outputs(if to_even { scaled.map("Round") } else { rounded_outwards(scaled) })
        }
    }
}

/// Doubles hold these sums of products exactly.
fn product<'n>(
    c: &Call<'_, 'n>,
    multiply: impl FnOnce(Val<'n>, Val<'n>) -> Result<Val<'n>>,
) -> Outputs<'n> {
    let [left, right] =
        if c.op() == "QuantizedMatMul" { ["T1", "T2"] } else { ["Tinput", "Tfilter"] };
    require_types(c, &[(left, T::QUINT8), (right, T::QUINT8)])?;
    let ranges = [Range::of(c, 2)?, Range::of(c, 4)?];
    let centred = |input: usize| Ok(double(c.input(input)?) - ranges[input].level(0.0, 256.0));
    let step = (ranges[0].width() / 255) * (ranges[1].width() / 255);
    Range(step * WIDE_LEVELS[0], step * WIDE_LEVELS[1]).outputs(multiply(centred(0)?, centred(1)?)?)
}

/// The padding counts neither for the greatest level nor for the mean.
fn pool<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    require_types(c, &[("T", T::QUINT8)])?;
    let (image, sizes) =
        (c.ranked(0, 4)?, spatial(c, &c.list("ksize"), 1).ok_or(Reason::Attr("ksize"))?);
    let pooled = |image: Val<'n>, op| {
        let taps = taps(c, image, sizes.clone(), image.zero())?;
        taps.into_iter().reduce(|left, right| left.zip(op, right)).ok_or(Reason::Malformed)
    };
    let ones = image.like(1).expand(image.shape()).with_dims(image.dims());
    Range::of(c, 1)?.outputs(match c.op() {
        "QuantizedMaxPool" => pooled(image, "Max")?,
        _ => pooled(image, "Add")? / pooled(ones, "Add")?,
    })
}

fn rectify<'n>(c: &Call<'_, 'n>, most: Option<f64>) -> Outputs<'n> {
    require_types(c, &[("Tinput", T::QUINT8)])?;
    let range = Range::of(c, 1)?;
    let level = |value| range.level(value, 256.0).max(0).min(255).cast(T::INT32);
    let levels = c.input(0)?.max(level(0.0));
    range.outputs(most.map_or(levels, |most| levels.min(level(most))))
}

fn add_bias<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    /// Leaves room for the sum, and keeps the precision of both terms.
    const HEADROOM: i64 = 1 << 17;
    require_types(c, &[("T1", T::QUINT8), ("T2", T::QUINT8)])?;
    let ranges @ [first, second] = [Range::of(c, 2)?, Range::of(c, 4)?];
    let largest = first.1.max(-first.0).max(second.1).max(-second.0).max(0) * HEADROOM;
    let total = Range(-largest, largest);
    let widened = |input: usize| {
        let range = ranges[input];
        let step = (double(range.width()) / 255).cast(T::FLOAT);
        let start = (rounded_outwards(range.0 / step) * step).unless(step.equal(0), range.0);
        Ok(total.rough_levels(start + c.input(input)?.cast(T::FLOAT) * step, WIDE_LEVELS))
    };
    let zero = total.level(0.0, 2f64.powi(32)) + WIDE_LEVELS[0];
    total.outputs(widened(0)? + widened(1)? + zero)
}

/// In fixed point, with 16 bits of fraction.
fn requantize<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    const ONE: i64 = 1 << 16;
    require_types(c, &[("Tinput", T::QINT32), ("out_type", T::QUINT8)])?;
    let (old, new) = (Range::of(c, 1)?, Range::of(c, 3)?);
    let per_level =
        |value| (double(value) * 255 / double(new.width())).unless(new.width().equal(0), 0);
    let scale = per_level(old.width() * ONE).cast(T::INT64);
    let middle = (old.0 + old.1) / 2 * per_level(old.0.like(1)).cast(T::FLOAT) * ONE;
    let offset = middle.cast(T::INT64) - rounded_outwards(per_level(new.0 * ONE)).cast(T::INT64);
    let scaled = floor_div(c.indices(0)? * scale, c.net.int(ONE * ONE));
    new.outputs(double(floor_div(scaled + offset + ONE / 2, c.net.int(ONE))).max(0).min(255))
}
