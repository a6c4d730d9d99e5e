//! Turning quantized tensors back into floats, and imitating quantization.

use graphdef_proto::{Attr, DataType as T};

use super::call::axis_in;
use super::image::rounded;
use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "FakeQuantWithMinMaxArgs" => {
            |c| imitate(c, c.input(0)?.like(c.float("min")?), c.input(0)?.like(c.float("max")?))
        }
        "FakeQuantWithMinMaxVars" | "FakeQuantWithMinMaxVarsPerChannel" => {
            |c| imitate(c, c.input(1)?, c.input(2)?)
        }
        "QuantizeAndDequantizeV2" | "QuantizeAndDequantizeV4" => |c| round_trip(c),
        "Dequantize" => |c| dequantize(c),
        _ => return None,
    })
}

/// The range is first moved so that zero falls on a step.
fn imitate<'n>(c: &Call<'_, 'n>, least: Val<'n>, most: Val<'n>) -> Outputs<'n> {
    let (x, bits) = (c.input(0)?, c.attr("num_bits", Attr::int)?);
    require((2..=16).contains(&bits), Reason::Attr("num_bits"))?;
    let [first, last] = [c.flag("narrow_range").into(), (1i64 << bits) - 1].map(|it| x.like(it));
    let is_blank = least.equal(0) & most.equal(0);
    let width = (most - least).unless(is_blank, 1);
    let (step, inverse) = (width / (last - first), (last - first) / width);
    let zero = rounded((first - least / step).max(first).min(last));
    let [least, most] = [first, last].map(|end| (end - zero) * step);
    let steps = (x.min(most).max(least) - least) * inverse - (-least * inverse + 0.5).map("Floor");
    one((steps + 0.5).map("Floor") * step.unless(is_blank, 0))
}

/// Halves go away from zero.
pub(super) fn rounded_outwards(x: Val) -> Val {
    rounded(x.map("Abs")) * x.map("Sign")
}

/// The lowest and the highest level of the quantized type that an attr names.
pub(super) fn levels_of(c: &Call, attr: &'static str) -> Result<[f64; 2]> {
    let dtype = c.attr(attr, Attr::data_type)?;
    let bounds = dtype.level_type().ok_or(Reason::Type(dtype))?.bounds();
    Ok(<[i128; 2]>::from(bounds).map(|level| level as f64))
}

/// The largest scale that keeps a range within the levels, and its inverse.
pub(super) fn symmetric_scale(levels: [f64; 2], range: [Val; 2]) -> [Val; 2] {
    let [low, high] = [0, 1].map(|end| {
        let (level, value) = (range[end].like(levels[end]), range[end]);
        (level / value).unless(!(level * value).greater(0), f64::from(f32::MAX))
    });
    let is_low = low.less(high);
    [high.unless(is_low, low), (range[1] / levels[1]).unless(is_low, range[0] / levels[0])]
}

/// The axis along which each channel has a range of its own.
fn channel_axis(c: &Call) -> Result<Option<usize>> {
    match c.attr("axis", Attr::int)? {
        -1 => Ok(None),
        axis => axis_in(axis, c.rank(0)?).map(Some),
    }
}

fn dequantize<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    require(c.result_type() == T::FLOAT, Reason::Attr("dtype"))?;
    let (levels, [lowest, highest]) = (c.input(0)?.cast(T::FLOAT), levels_of(c, "T")?);
    let [least, most] = match channel_axis(c)? {
        Some(axis) => {
            let later = 1..c.rank(0)? - axis;
            [c.ranked(1, 1)?, c.ranked(2, 1)?].map(|it| it.unsqueeze(later.clone()))
        }
        None => [c.input(1)?, c.input(2)?].map(Val::scalar),
    };
    let (step, narrowed) =
        ((most - least) / (highest - lowest), lowest + f64::from(c.flag("narrow_range")));
    one(match c.attr("mode", Attr::str)? {
        "MIN_COMBINED" => (levels - lowest) * step + least,
        "MIN_FIRST" => {
            let start = rounded_outwards(least / step) * step - step * lowest;
            levels * step + start.unless(least.equal(most), least)
        }
        "SCALED" if lowest == 0.0 => levels * (most / highest),
        "SCALED" => levels * (least / narrowed).max(most / highest),
        _ => return Err(Reason::Attr("mode")),
    })
}

fn round_trip<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (mut x, bits, axis) = (c.input(0)?, c.attr("num_bits", Attr::int)?, channel_axis(c)?);
    require(c.result_type() == T::FLOAT, Reason::Type(c.result_type()))?;
    require((1..62).contains(&bits), Reason::Attr("num_bits"))?;
    let levels = match (c.flag("signed_input"), 1i64 << (bits - 1)) {
        (true, half) => [i64::from(c.flag("narrow_range")) - half, half - 1],
        (false, half) => [0, 2 * half - 1],
    };
    let (levels, is_given) = (levels.map(|level| level as f64), c.flag("range_given"));
    require(!is_given || axis.is_none(), Reason::Unsupported("a range is given for each channel"))?;
    let range = if is_given {
        [c.input(1)?, c.input(2)?].map(Val::scalar)
    } else {
        let others = Vec::from_iter((0..c.rank(0)?).filter(|&it| Some(it) != axis));
        ["ReduceMin", "ReduceMax"].map(|op| x.reduce(op, &others, true))
    };
    let [scale, step] = symmetric_scale(levels, range);
    if is_given {
        x = x.min(step * levels[1]).max(step * levels[0]);
    }
    one(match c.attr("round_mode", Attr::str)? {
        "HALF_TO_EVEN" => (x * scale).map("Round") * step,
        _ => (x * scale + 0.5).map("Floor") * step,
    })
}
