//! Elementwise ops of one input.

use std::cmp::Ordering;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI, SQRT_2, TAU};

use graphdef_proto::{Attr, DataType as T};
use graphdef_tensor::Array;

use super::binary::{floor_div, log1p};
use super::call::axis_in;
use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, Val};

/// ONNX has these under the same names.
const SAME: &[&str] = &[
    "Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Ceil", "Cos", "Cosh", "Elu", "Erf",
    "Exp", "Floor", "IsInf", "Log", "Neg", "Selu", "Sigmoid", "Sin", "Sinh", "Softplus",
    "Softsign", "Sqrt", "Tan", "Tanh",
];

fn each<'n>(c: &Call<'_, 'n>, formula: impl FnOnce(Val<'n>) -> Val<'n>) -> Outputs<'n> {
    one(formula(c.input(0)?))
}

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        _ if SAME.contains(&op) => {
            |c| one(c.input(0)?.map(SAME.iter().find(|op| **op == c.op()).ok_or(Reason::NoRule)?))
        }
        "Sign" => |c| {
            each(c, |x| {
                if x.dtype().is_float() {
                    x.map("Sign").unless(x.map("IsNaN"), x)
                } else {
                    x.map("Sign")
                }
            })
        },
        "Square" => |c| each(c, |x| x * x),
        "Round" | "Rint" => |c| each(c, |x| if x.dtype().is_float() { x.map("Round") } else { x }),
        "Reciprocal" | "Inv" => |c| each(c, |x| x.map("Reciprocal")),
        "Rsqrt" => |c| each(c, |x| x.map("Sqrt").map("Reciprocal")),
        // These two keep their precision near zero.
        "Expm1" => |c| each(c, |x| (x * 0.5).map("Tanh") * (x.map("Exp") + 1)),
        "Log1p" => |c| each(c, log1p),
        "Erfc" => |c| each(c, erfc),
        "Lgamma" => |c| each(c, |x| log_gamma(x.cast(T::DOUBLE))),
        "Digamma" => |c| each(c, |x| digamma(x.cast(T::DOUBLE))),
        "IsNan" => |c| each(c, |x| x.map("IsNaN")),
        "IsFinite" => |c| each(c, |x| x.map("Abs").less(f64::INFINITY)),
        "LogicalNot" => |c| each(c, |x| !x),
        "Invert" => |c| each(c, |x| x.like(-1) - x),
        "Relu" => |c| each(c, |x| if x.dtype().is_float() { x.map("Relu") } else { x.max(0) }),
        "Relu6" => |c| each(c, |x| x.map_with("Clip", &[x.like(0), x.like(6)], vec![])),
        "LeakyRelu" => |c| {
            one(c.input(0)?.map_with(
                "LeakyRelu",
                &[],
                vec![("alpha", Attribute::Float(c.float("alpha")? as f32))],
            ))
        },
        "AsString" => |c| {
            let dtype = c.input(0)?.dtype();
            require(matches!(dtype, T::INT32 | T::INT64), Reason::Type(dtype))?;
            require(c.attr("width", Attr::int)? < 0, Reason::Attr("width"))?;
            one(c.input(0)?)
        },
        "Cast" => |c| {
            let (from, to) = (c.input(0)?.dtype(), c.result_type());
            require(!c.flag("Truncate"), Reason::Attr("Truncate"))?;
            require(from != T::STRING && to != T::STRING, Reason::Type(T::STRING))?;
            one(c.input(0)?)
        },
        "Bitcast" => |c| one(bitcast(c)?),
        "Bucketize" => |c| {
            let (x, bounds) =
                (c.input(0)?, Array::vector(c.attr("boundaries", Attr::list)?.floats().collect()));
            // TensorFlow compares integers with the bounds as `float32`.
            let x = if x.dtype().is_float() { x } else { x.cast(T::FLOAT) };
            let is_past = !x.unsqueeze([c.rank(0)?]).less(c.net.constant(bounds).cast(x.dtype()));
            one(is_past.cast(T::INT32).sum(&[c.rank(0)?], false))
        },
        _ => return None,
    })
}

/// Integers are cut into digits, or joined from them, with the least significant first.
fn bitcast<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let width = |attr| {
        let dtype = c.attr(attr, Attr::data_type)?;
        let is_integer = dtype.name().is_some_and(|name| name.contains("int"));
        dtype.width().filter(|_| is_integer).ok_or(Reason::Type(dtype))
    };
    let (x, old, new) = (c.input(0)?.cast(T::INT64), width("T")?, width("type")?);
    let digits = (0..old.max(new)).step_by(old.min(new));
    let units = c.net.ints(&Vec::from_iter(digits.map(|byte| 1 << (8 * byte))));
    Ok(match old.cmp(&new) {
        Ordering::Equal => x,
        Ordering::Greater => floor_div(x.unsqueeze([c.rank(0)?]), units),
        Ordering::Less => {
            let (last, terms) = (axis_in(-1, c.rank(0)?)?, x.zip("Mod", 1i64 << (8 * old)) * units);
            let term = |digit: usize| terms.gather(last, c.net.int(digit as i64));
            (1..new / old).fold(term(0), |sum, digit| sum + term(digit))
        }
    })
}

/// `1 - erf(x)` loses all digits for large `x`, where a continued fraction takes over. A GELU, which
/// scales its input by the root of two, has no use for those digits.
fn erfc(x: Val) -> Val {
    const TERMS: i64 = 12;
    let near = x.like(1) - x.map("Erf");
    let plain = x.planar().map_or(x, |(base, _)| base);
    let is_scaled = |op, by: f64| {
        plain
            .operands(op)
            .into_iter()
            .flatten()
            .filter_map(Val::number)
            .any(|it| (it.abs() - by).abs() < 1e-6)
    };
    if is_scaled("Mul", FRAC_1_SQRT_2) || is_scaled("Div", SQRT_2) {
        return near;
    }
    let fraction = (1..=TERMS).rev().fold(x, |below, term| x + x.like(term as f64 / 2.0) / below);
    near.unless(x.greater(2), (-(x * x)).map("Exp") * (FRAC_2_SQRT_PI / 2.0) / fraction)
}

/// Stirling's series, a few steps further out, and the reflection formula for negative numbers.
fn log_gamma(x: Val) -> Val {
    const STEPS: i64 = 12;
    const SERIES: [f64; 5] = [1.0 / 1188.0, -1.0 / 1680.0, 1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0];
    let near = x.unless(x.less(0), x.like(1) - x);
    let far = near + STEPS;
    let series = SERIES.iter().fold(x.like(0), |sum, &term| sum / (far * far) + term) / far;
    let stirling = (far - 0.5) * far.map("Log") - far + TAU.ln() / 2.0 + series;
    let positive = (0..STEPS).fold(stirling, |rest, step| rest - (near + step).map("Log"));
    let reflected =
        x.like(PI.ln()) - ((x - x.map("Round")) * PI).map("Sin").map("Abs").map("Log") - positive;
    positive.unless(x.less(0), reflected).unless(x.map("IsInf"), f64::INFINITY)
}

/// The derivative of [`log_gamma`], term by term.
fn digamma(x: Val) -> Val {
    const STEPS: i64 = 10;
    const SERIES: [f64; 6] = [-32760.0 / 691.0, 132.0, -240.0, 252.0, -120.0, 12.0];
    let near = x.unless(x.less(0), x.like(1) - x);
    let far = near + STEPS;
    let series = SERIES.iter().fold(x.like(0), |sum, divisor| (sum + 1.0 / divisor) / (far * far));
    let distant = far.map("Log") - x.like(0.5) / far - series;
    let positive = (0..STEPS).fold(distant, |rest, step| rest - (near + step).map("Reciprocal"));
    let angle = (x - x.map("Round")) * PI;
    let reflected = positive - angle.map("Cos") / angle.map("Sin") * PI;
    positive.unless(x.less(0), reflected.unless(x.equal(x.map("Round")), f64::NAN))
}
