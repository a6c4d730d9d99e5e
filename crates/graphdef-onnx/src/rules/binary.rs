//! Elementwise ops of several inputs.

use std::f64::consts::{FRAC_PI_2, PI};

use graphdef_proto::{Attr, DataType as T};

use super::call::axis_in;

use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, Val};

const SELU_SCALE: f64 = 1.050_700_987_355_480_5;
const SELU_ALPHA: f64 = 1.673_263_242_354_377_2;

fn each<'n>(c: &Call<'_, 'n>, formula: impl FnOnce(Val<'n>, Val<'n>) -> Val<'n>) -> Outputs<'n> {
    one(formula(c.input(0)?, c.input(1)?))
}

fn zip<'n>(c: &Call<'_, 'n>, op: &'static str) -> Outputs<'n> {
    each(c, |x, y| x.zip(op, y))
}

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Add" | "AddV2" => {
            |c| zip(c, if c.result_type() == T::STRING { "StringConcat" } else { "Add" })
        }
        "AddN" => |c| one(c.all_inputs()?[1..].iter().fold(c.input(0)?, |sum, &term| sum + term)),
        "BiasAdd" | "BiasAddV1" => |c| {
            let spatial = if c.has_channels_first()? { c.rank(0)?.saturating_sub(2) } else { 0 };
            each(c, |x, bias| x + bias.unsqueeze(1..=spatial))
        },
        "Sub" => |c| zip(c, "Sub"),
        "Mul" => |c| zip(c, "Mul"),
        "Div" | "RealDiv" => |c| zip(c, "Div"),
        "Maximum" => |c| zip(c, "Max"),
        "Minimum" => |c| zip(c, "Min"),
        "ClipByValue" => |c| c.inputs().and_then(|[x, least, most]| one(x.min(most).max(least))),
        "SquaredDifference" => |c| {
            each(c, |x, y| {
                let difference = x - y;
                difference * difference
            })
        },
        "DivNoNan" => |c| each(c, |x, y| (x / y).unless(y.equal(0), 0)),
        "MulNoNan" => |c| each(c, |x, y| (x * y).unless(y.equal(0), 0)),
        "Xdivy" => |c| each(c, |x, y| (x / y).unless(x.equal(0), 0)),
        "Xlogy" => |c| each(c, |x, y| (x * y.map("Log")).unless(x.equal(0), 0)),
        "TruncateDiv" => |c| {
            each(c, |x, y| match x / y {
                ratio if x.dtype().is_float() => {
                    ratio.map("Floor").unless(ratio.less(0), ratio.map("Ceil"))
                }
                ratio => ratio,
            })
        },
        "FloorDiv" => |c| each(c, floor_div),
        "LeftShift" => |c| each(c, |x, bits| shift(c, bits).into_iter().fold(x, |x, by| x * by)),
        "RightShift" => |c| each(c, |x, bits| shift(c, bits).into_iter().fold(x, floor_div)),
        "Mod" | "TruncateMod" => |c| each(c, remainder),
        "FloorMod" => |c| {
            each(c, |x, y| match remainder(x, y) {
                rest if x.dtype().is_float() => rest.unless(opposes(rest, y), rest + y),
                _ => x.zip("Mod", y),
            })
        },
        "Pow" => |c| power(c),
        "Atan2" => |c| each(c, atan2),
        "Less" => |c| zip(c, "Less"),
        "LessEqual" => |c| zip(c, "LessOrEqual"),
        "Greater" => |c| zip(c, "Greater"),
        "GreaterEqual" => |c| zip(c, "GreaterOrEqual"),
        "Equal" => |c| one(equal(c)?),
        "NotEqual" => |c| one(!equal(c)?),
        "LogicalAnd" => |c| zip(c, "And"),
        "LogicalOr" => |c| zip(c, "Or"),
        "BitwiseAnd" => |c| zip(c, "BitwiseAnd"),
        "BitwiseOr" => |c| zip(c, "BitwiseOr"),
        "BitwiseXor" => |c| zip(c, "BitwiseXor"),
        "TanhGrad" => |c| each(c, |y, dy| dy * (y.like(1) - y * y)),
        "SigmoidGrad" => |c| each(c, |y, dy| dy * y * (y.like(1) - y)),
        "SqrtGrad" => |c| each(c, |y, dy| (dy * 0.5 / y).unless(dy.equal(0), 0)),
        "RsqrtGrad" => |c| each(c, |y, dy| dy * -0.5 * y * y * y),
        "ReciprocalGrad" | "InvGrad" => |c| each(c, |y, dy| -dy * y * y),
        "ReluGrad" => |c| each(c, |dy, x| dy * x.greater(0).cast(x.dtype())),
        "Relu6Grad" => |c| each(c, |dy, x| dy * (x.greater(0) & x.less(6)).cast(x.dtype())),
        "LeakyReluGrad" => |c| {
            c.float("alpha")
                .and_then(|alpha| each(c, |dy, x| (dy * alpha).unless(x.greater(0), dy)))
        },
        "EluGrad" => |c| each(c, |dy, y| dy.unless(y.less(0), dy * (y + 1))),
        "SeluGrad" => |c| {
            each(c, |dy, y| (dy * SELU_SCALE).unless(y.less(0), dy * (y + SELU_SCALE * SELU_ALPHA)))
        },
        "SoftplusGrad" => |c| each(c, |dy, x| dy / ((-x).map("Exp") + 1)),
        "SoftsignGrad" => |c| each(c, |dy, x| dy / (x.map("Abs") + 1).zip("Pow", 2)),
        "Xlog1py" => |c| each(c, |x, y| (x * log1p(y)).unless(x.equal(0), 0)),
        "Cross" => |c| {
            let last = axis_in(-1, c.rank(0)?)?;
            let [next, previous] = [[1, 2, 0], [2, 0, 1]].map(|it| c.net.ints(&it));
            each(c, |x, y| {
                x.gather(last, next) * y.gather(last, previous)
                    - x.gather(last, previous) * y.gather(last, next)
            })
        },
        _ => return None,
    })
}

pub(super) fn floor_div<'n>(x: Val<'n>, y: Val<'n>) -> Val<'n> {
    if x.dtype().is_float() {
        (x / y).map("Floor")
    } else {
        x / y - opposes(remainder(x, y), y).cast(x.dtype())
    }
}

/// Two factors whose product is two to the power of `bits`, which may itself be too large for the
/// type. A shift is cut to the type's width.
fn shift<'n>(c: &Call<'_, 'n>, bits: Val<'n>) -> [Val<'n>; 2] {
    let most = 8 * c.result_type().width().unwrap_or(1) as i64 - 1;
    let count = bits.cast(T::DOUBLE).max(0).min(most).cast(T::INT64);
    let powers = c.net.ints(&Vec::from_iter((0..=32).map(|bit| 1 << bit)));
    [count / 2, count - count / 2].map(|half| powers.gather(0, half).cast(bits.dtype()))
}

/// It has the sign of `x`. ONNX Runtime's `fmod` would round large integers.
pub(super) fn remainder<'n>(x: Val<'n>, y: Val<'n>) -> Val<'n> {
    if x.dtype().is_float() {
        x.map_with("Mod", &[y], vec![("fmod", Attribute::Int(1))])
    } else {
        x - x / y * y
    }
}

/// Whether a remainder has the other sign than its divisor, so that the quotient was rounded up.
fn opposes<'n>(rest: Val<'n>, divisor: Val<'n>) -> Val<'n> {
    (rest.less(0) & divisor.greater(0)) | (rest.greater(0) & divisor.less(0))
}

/// Integers are multiplied out, since a runtime may take their powers in floating point.
fn power<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let [x, y] = c.inputs()?;
    if x.dtype().is_float() {
        return one(x.zip("Pow", y));
    }
    let (mut result, mut square) = (x.like(1).expand(x.shape()), x);
    let mut exponent = u64::try_from(c.ranked(1, 0).and(c.int(1)).or(Err(Reason::NotConstant(1)))?)
        .or(Err(Reason::Malformed))?;
    while exponent > 0 {
        result = if exponent % 2 == 1 { result * square } else { result };
        (square, exponent) = (square * square, exponent / 2);
    }
    one(result)
}

pub(super) fn atan2<'n>(y: Val<'n>, x: Val<'n>) -> Val<'n> {
    // A zero tells its sign by its reciprocal.
    let is_negative = |it: Val<'n>| (it + it.map("Reciprocal")).less(0);
    let [height, width] = [y, x].map(|it| it.map("Abs"));
    let acute = (height / width).map("Atan").unless(height.equal(width), FRAC_PI_2 / 2.0);
    let acute = acute.unless(height.equal(0) & width.equal(0), 0);
    acute.unless(is_negative(x), x.like(PI) - acute) * x.like(1).unless(is_negative(y), -1)
}

fn equal<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let [x, y] = c.inputs()?;
    // Without that error, shapes that do not broadcast give a scalar.
    let fits = |(left, right): (Vec<i64>, Vec<i64>)| {
        left.iter()
            .rev()
            .zip(right.iter().rev())
            .all(|(&a, &b)| a == 1 || b == 1 || (a == b && a >= 0))
    };
    let is_sure =
        x.rank() == Some(0) || y.rank() == Some(0) || x.dims().zip(y.dims()).is_some_and(fits);
    require(
        is_sure || c.attr("incompatible_shape_error", Attr::bool)?,
        Reason::Attr("incompatible_shape_error"),
    )?;
    let word = |it: Val<'n>| it.constant().filter(|it| it.rank() == 0 && it.dtype() == T::STRING);
    Ok(match [(x, y), (y, x)].into_iter().find_map(|(text, other)| Some((text, word(other)?))) {
        Some((text, word)) if c.net.opset < 19 => super::table::position(text, &word)?.equal(0),
        _ => x.equal(y),
    })
}

pub(super) fn log1p(x: Val) -> Val {
    let sum = x + 1;
    (sum.map("Log") * (x / (sum - 1))).unless(sum.equal(1) | x.equal(f64::INFINITY), x)
}
