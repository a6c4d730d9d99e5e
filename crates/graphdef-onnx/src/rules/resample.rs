//! Resizing with filters that are wider than two pixels. Rows and columns are filtered in turn.

use std::f64::consts::PI;

use graphdef_proto::{Attr, DataType as T};

use super::image::{coordinates, scale};
use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result};
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "ResizeBicubic" => |c| resample(c, bicubic),
        "ResizeArea" => |c| resample(c, area),
        "ScaleAndTranslate" => |c| resample(c, filtered),
        _ => return None,
    })
}

/// The rows or the columns of the images.
#[derive(Clone, Copy)]
struct Axis<'n> {
    position: i64,
    old: Val<'n>,
    new: Val<'n>,
}

/// Two `float32` matrices with a row for each new position: the old ones that it reads, and their
/// weights.
struct Taps<'n> {
    sources: Val<'n>,
    weights: Val<'n>,
}

fn resample<'n>(
    c: &Call<'_, 'n>,
    taps: fn(&Call<'_, 'n>, Axis<'n>) -> Result<Taps<'n>>,
) -> Outputs<'n> {
    let mut image = c.ranked(0, 4)?.cast(T::FLOAT);
    for position in [0, 1] {
        let along = position as usize + 1;
        let axis = Axis { position, old: image.dim(along), new: c.indices(1)?.at(position) };
        let Taps { sources, weights } = taps(c, axis)?;
        let pixels = image.gather(along, sources.cast(T::INT64).max(0).min(axis.old - 1));
        let weights = weights.unsqueeze(2..5 - along);
        // A pixel out of reach has no say, even if it is infinite.
        image = (pixels * weights).unless(weights.equal(0), 0).sum(&[along + 1], false);
    }
    one(image)
}

/// For each of `firsts`, a row of `count` positions that starts there.
fn spans<'n>(firsts: Val<'n>, count: Val<'n>) -> Val<'n> {
    firsts + count.iota().cast(T::FLOAT)
}

fn normalized(weights: Val) -> Val {
    let total = weights.sum(&[1], true);
    (weights / total).unless(total.map("Abs").less(1000.0 * f64::from(f32::MIN_POSITIVE)), 0)
}

impl<'n> Axis<'n> {
    fn lacks(self, sources: Val<'n>) -> Val<'n> {
        sources.less(0) | !sources.less(self.old.cast(T::FLOAT))
    }
}

/// The cubic filters of Mitchell and Netravali, at a distance of up to 2.
fn cubic(b: f64, c: f64, x: Val) -> Val {
    let near = [12.0 - 9.0 * b - 6.0 * c, 12.0 * b + 6.0 * c - 18.0, 0.0, 6.0 - 2.0 * b];
    let far = [-b - 6.0 * c, 6.0 * b + 30.0 * c, -12.0 * b - 48.0 * c, 8.0 * b + 24.0 * c];
    let [near, far] = [near, far].map(|all| all.iter().fold(x.zero(), |sum, &it| sum * x + it));
    far.unless(x.less(1), near) / 6
}

fn bicubic<'n>(c: &Call<'_, 'n>, axis: Axis<'n>) -> Result<Taps<'n>> {
    /// TensorFlow looks the weights up in a table with this many steps between two pixels.
    const STEPS: i64 = 1024;
    let centres = c.flag("half_pixel_centers");
    let at = coordinates(c, axis.old, axis.new).unsqueeze([1]);
    let (at, sharpness) = if centres { (at - 0.5, 0.5) } else { (at, 0.75) };
    let floor = at.map("Floor");
    let fraction = ((at - floor) * STEPS).map("Round") / STEPS;
    let sources = spans(floor - 1, c.net.int(4));
    let weights = cubic(0.0, sharpness, (sources - floor - fraction).map("Abs"));
    let weights = if centres { weights.unless(axis.lacks(sources), 0) } else { weights };
    Ok(Taps { sources, weights: normalized(weights) })
}

fn area<'n>(c: &Call<'_, 'n>, axis: Axis<'n>) -> Result<Taps<'n>> {
    let (scale, indices) = (scale(c, axis.old, axis.new), axis.new.iota().unsqueeze([1]));
    let [from, to] = [indices, indices + 1].map(|it| it.cast(T::FLOAT) * scale);
    let sources = spans(from.map("Floor"), scale.map("Ceil") + 1);
    Ok(Taps { sources, weights: (to.min(sources + 1) - from.max(sources)).max(0) / scale })
}

fn lanczos(radius: f64, x: Val) -> Val {
    let angle = x * PI;
    let wave = angle.map("Sin") * radius * (angle / radius).map("Sin") / (angle * angle);
    wave.unless(!x.greater(1e-3), 1)
}

fn filtered<'n>(c: &Call<'_, 'n>, axis: Axis<'n>) -> Result<Taps<'n>> {
    let (radius, filter): (f64, fn(Val) -> Val) = match c.attr("kernel_type", Attr::str)? {
        "lanczos1" => (1.0, |x| lanczos(1.0, x)),
        "lanczos3" => (3.0, |x| lanczos(3.0, x)),
        "lanczos5" => (5.0, |x| lanczos(5.0, x)),
        "gaussian" => (1.5, |x| (x * x * -2).map("Exp")),
        "box" => (1.0, |x| x.less(0.5).cast(T::FLOAT).unless(x.equal(0.5), 0.5)),
        "triangle" => (1.0, |x| -x + 1),
        "keyscubic" => (2.0, |x| cubic(0.0, 0.5, x)),
        "mitchellcubic" => (2.0, |x| cubic(1.0 / 3.0, 1.0 / 3.0, x)),
        _ => return Err(Reason::Attr("kernel_type")),
    };
    let [factor, shift] = [c.ranked(2, 1)?, c.ranked(3, 1)?].map(|it| it.at(axis.position));
    let step = factor.like(1) / factor;
    let stretch = if c.flag("antialias") { step.max(1) } else { step.like(1) };
    let at = (axis.new.iota().cast(T::FLOAT).unsqueeze([1]) + 0.5) * step - step * shift;
    let (reach, length) = (stretch * radius, axis.old.cast(T::FLOAT));
    let count = ((reach * 2).map("Ceil") + 2).min(length);
    let sources = spans((at - reach - 1).map("Floor").max(0), count);
    let distance = ((sources + 0.5 - at) * stretch.map("Reciprocal")).map("Abs");
    let is_out = !distance.less(radius) | axis.lacks(sources) | at.less(0) | at.greater(length);
    Ok(Taps { sources, weights: normalized(filter(distance).unless(is_out, 0)) })
}
