//! Arithmetic on two arrays, with broadcasting.

use std::sync::atomic::{AtomicBool, Ordering};

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Element};

use super::complex::{self, is_complex};
use super::pairs::combine;
use super::{Kernel, Outputs, one};

use crate::context::Context;
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, by_lane};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Add" | "AddV2" => |c| match c.unread(0)?.dtype() {
            DataType::STRING => super::text::join(c, b""),
            _ => one(add(c, c.input(0)?, c.input(1)?)),
        },
        "Sub" => |c| one(subtract(c, c.input(0)?, c.input(1)?)),
        "Mul" => |c| match is_complex(c.unread(0)?) {
            true => one(complex::zip(c, [c.input(0)?, c.input(1)?], |x, y| x * y)),
            false => by_lane!(zip(c, |x, y| x * y, i64::wrapping_mul)),
        },
        "Xlogy" => |c| by_lane!(zip(c, |x, y| if x == 0.0 { 0.0 } else { x * y.ln() })),
        "Xlog1py" => |c| by_lane!(zip(c, |x, y| if x == 0.0 { 0.0 } else { x * y.ln_1p() })),
        "LeftShift" => |c| shift(c, |x, bits| x << bits),
        "RightShift" => |c| shift(c, |x, bits| x >> bits),
        "ClipByValue" => |c| {
            let [x, least, most] = [c.input(0)?, c.input(1)?, c.input(2)?].map(Array::clone);
            require(
                [&least, &most].iter().all(|it| it.rank() == 0 || it.dims() == x.dims()),
                "the bounds do not fit",
            )?;
            one(super::as_op(c, "Maximum", &[super::as_op(c, "Minimum", &[x, most])?, least]))
        },
        "Xdivy" => |c| by_lane!(zip(c, |x, y| if x == 0.0 { 0.0 } else { x / y })),
        "BitwiseAnd" => |c| on_bits(c, |x, y| x & y),
        "BitwiseOr" => |c| on_bits(c, |x, y| x | y),
        "BitwiseXor" => |c| on_bits(c, |x, y| x ^ y),
        "RealDiv" => |c| by_lane!(zip(c, |x, y| x / y)),
        "DivNoNan" => |c| by_lane!(zip(c, |x, y| if y == 0.0 { 0.0 } else { x / y })),
        "MulNoNan" => |c| by_lane!(zip(c, |x, y| if y == 0.0 { 0.0 } else { x * y })),
        "Div" => |c| division(c, i64::wrapping_div, |c| by_lane!(zip(c, |x, y| x / y))),
        "TruncateDiv" => {
            |c| division(c, i64::wrapping_div, |c| by_lane!(zip(c, |x, y| (x / y).trunc())))
        }
        "FloorDiv" => |c| division(c, floor_div, |c| by_lane!(zip(c, |x, y| (x / y).floor()))),
        "Mod" | "TruncateMod" => {
            |c| division(c, i64::wrapping_rem, |c| by_lane!(zip(c, |x, y| x % y)))
        }
        "FloorMod" => |c| {
            let of_ints = |x: i64, y| x.wrapping_sub(floor_div(x, y).wrapping_mul(y));
            division(c, of_ints, |c| {
                by_lane!(zip(c, |x, y| match x % y {
                    rest if rest != 0.0 && (rest < 0.0) != (y < 0.0) => rest + y,
                    rest => rest,
                }))
            })
        },
        "Pow" => |c| match Lane::of(c.unread(0)?.dtype())? {
            Lane::I64 => partial(c, power, KernelError::Invalid("an integer has a negative power")),
            _ => by_lane!(zip(c, |x, y| x.powf(y))),
        },
        "Maximum" => |c| by_lane!(zip(c, |x, y| if x < y || y.is_nan() { y } else { x }, i64::max)),
        "Minimum" => |c| by_lane!(zip(c, |x, y| if y < x || y.is_nan() { y } else { x }, i64::min)),
        "SquaredDifference" => {
            |c| by_lane!(zip(c, |x, y| (x - y) * (x - y), |x, y| x.wrapping_sub(y).wrapping_pow(2)))
        }
        "Atan2" => |c| by_lane!(zip(c, |y, x| y.atan2(x))),
        "AddN" => |c| {
            one((1..c.inputs.len()).try_fold(c.input(0)?.clone(), |sum, index| {
                require(c.unread(index)?.dims() == sum.dims(), "the inputs differ in shape")?;
                add(c, &sum, c.input(index)?)
            }))
        },
        "TanhGrad" => |c| by_lane!(zip_alike(c, |y, dy| dy * (1.0 - y * y))),
        "SigmoidGrad" => |c| by_lane!(zip_alike(c, |y, dy| dy * y * (1.0 - y))),
        "SqrtGrad" => {
            |c| by_lane!(zip_alike(c, |y, dy| if dy == 0.0 { 0.0 } else { 0.5 * dy / y }))
        }
        "RsqrtGrad" => |c| {
            by_lane!(zip_alike(c, |y, dy| if dy == 0.0 { 0.0 } else { -0.5 * (dy * y) * (y * y) }))
        },
        "ReciprocalGrad" | "InvGrad" => {
            |c| by_lane!(zip_alike(c, |y, dy| if dy == 0.0 { 0.0 } else { -dy * y * y }))
        }
        _ => return None,
    })
}

pub(crate) fn add(c: &Context, left: &Array, right: &Array) -> Result<Array<'static>> {
    if is_complex(left) {
        return complex::zip(c, [left, right], |x, y| x + y);
    }
    match Lane::of(left.dtype())? {
        Lane::F32 => combine(c, [left, right], left.dtype(), |x: f32, y| x + y),
        Lane::F64 => combine(c, [left, right], left.dtype(), |x: f64, y| x + y),
        Lane::I64 => combine(c, [left, right], left.dtype(), i64::wrapping_add),
    }
}

pub(crate) fn subtract(c: &Context, left: &Array, right: &Array) -> Result<Array<'static>> {
    if is_complex(left) {
        return complex::zip(c, [left, right], |x, y| x - y);
    }
    match Lane::of(left.dtype())? {
        Lane::F32 => combine(c, [left, right], left.dtype(), |x: f32, y| x - y),
        Lane::F64 => combine(c, [left, right], left.dtype(), |x: f64, y| x - y),
        Lane::I64 => combine(c, [left, right], left.dtype(), i64::wrapping_sub),
    }
}

fn on_bits(c: &Context, function: fn(i64, i64) -> i64) -> Outputs<'static> {
    zip(c, function)
}

/// A shift is cut to what the type allows.
fn shift(c: &Context, function: fn(i64, i64) -> i64) -> Outputs<'static> {
    let dtype = c.unread(0)?.dtype();
    let most = Lane::of(dtype).map(|_| 8 * dtype.width().unwrap_or(1) as i64 - 1)?;
    zip(c, |x, bits: i64| function(x, bits.clamp(0, most)))
}

fn floor_div(x: i64, y: i64) -> i64 {
    x.wrapping_div(y) - i64::from(x.wrapping_rem(y) != 0 && (x < 0) != (y < 0))
}

fn power(base: i64, exponent: i64) -> Option<i64> {
    let bits = (0..63).rev().map(|bit| if exponent >> bit & 1 == 1 { base } else { 1 });
    let step = |result: i64, factor| result.wrapping_mul(result).wrapping_mul(factor);
    (exponent >= 0).then(|| bits.fold(1, step))
}

fn division<'a>(
    c: &Context<'_, 'a>,
    of_ints: fn(i64, i64) -> i64,
    of_floats: Kernel,
) -> Outputs<'a> {
    match Lane::of(c.unread(0)?.dtype())? {
        Lane::I64 => {
            partial(c, |x, y| (y != 0).then(|| of_ints(x, y)), KernelError::DivisionByZero)
        }
        _ => of_floats(c),
    }
}

/// A function of integers that some pairs have no result for.
fn partial(
    c: &Context,
    function: impl Fn(i64, i64) -> Option<i64> + Sync,
    error: KernelError,
) -> Outputs<'static> {
    let failed = AtomicBool::new(false);
    let outputs = zip(c, |x, y| {
        function(x, y).unwrap_or_else(|| failed.swap(true, Ordering::Relaxed).into())
    });
    if failed.into_inner() { Err(error) } else { outputs }
}

fn zip<L: Element + Default>(c: &Context, function: impl Fn(L, L) -> L + Sync) -> Outputs<'static> {
    one(combine(c, [c.input(0)?, c.input(1)?], c.unread(0)?.dtype(), function))
}

/// For ops that do not broadcast.
pub(super) fn zip_alike<L: Element + Default>(
    c: &Context,
    function: impl Fn(L, L) -> L + Sync,
) -> Outputs<'static> {
    require(c.unread(0)?.dims() == c.unread(1)?.dims(), "the inputs differ in shape")?;
    zip(c, function)
}
