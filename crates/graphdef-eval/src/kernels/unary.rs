//! Functions of one element.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Element};

use super::{Kernel, Outputs, complex, one};
use crate::context::Context;
use crate::error::KernelError;
use crate::lanes::{by_lane, cast, load, store};
use crate::parallel::{PIECE, for_each_piece};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Neg" => |c| by_lane!(map(c, |x| -x, i64::wrapping_neg)),
        "Abs" => |c| by_lane!(map(c, |x| x.abs(), i64::wrapping_abs)),
        "Sign" => |c| by_lane!(map(c, |x| if x == 0.0 { 0.0 } else { x.signum() }, i64::signum)),
        "Square" => |c| by_lane!(map(c, |x| x * x, |x| x.wrapping_mul(x))),
        "Round" | "Rint" => |c| by_lane!(map(c, |x| x.round_ties_even(), |x| x)),
        "Floor" => |c| by_lane!(map(c, |x| x.floor())),
        "Ceil" => |c| by_lane!(map(c, |x| x.ceil())),
        "Reciprocal" | "Inv" => |c| by_lane!(map(c, |x| 1.0 / x)),
        "Sqrt" => |c| by_lane!(map(c, |x| x.sqrt())),
        "Rsqrt" => |c| by_lane!(map(c, |x| 1.0 / x.sqrt())),
        "Exp" => |c| match complex::is_complex(c.unread(0)?) {
            true => complex::map(c, c.unread(0)?.dtype(), |z| z.exp()),
            false => by_lane!(map(c, |x| x.exp())),
        },
        "Lgamma" => |c| in_double(c, libm::lgamma),
        "Invert" => |c| map::<i64>(c, |x| !x),
        "Tanh" => |c| by_lane!(map(c, |x| x.tanh())),
        "Sigmoid" => |c| by_lane!(map(c, |x| 1.0 / (1.0 + (-x).exp()))),
        "Log" => |c| in_double(c, libm::log),
        "Expm1" => |c| in_double(c, libm::expm1),
        "Log1p" => |c| in_double(c, libm::log1p),
        "Sin" => |c| in_double(c, libm::sin),
        "Cos" => |c| in_double(c, libm::cos),
        "Tan" => |c| in_double(c, libm::tan),
        "Asin" => |c| in_double(c, libm::asin),
        "Acos" => |c| in_double(c, libm::acos),
        "Atan" => |c| in_double(c, libm::atan),
        "Sinh" => |c| in_double(c, libm::sinh),
        "Cosh" => |c| in_double(c, libm::cosh),
        "Asinh" => |c| in_double(c, libm::asinh),
        "Acosh" => |c| in_double(c, libm::acosh),
        "Atanh" => |c| in_double(c, libm::atanh),
        "Erf" => |c| in_double(c, libm::erf),
        "Erfc" => |c| in_double(c, libm::erfc),
        "IsNan" => |c| by_lane!(test(c, |x| x.is_nan())),
        "IsInf" => |c| by_lane!(test(c, |x| x.is_infinite())),
        "IsFinite" => |c| by_lane!(test(c, |x| x.is_finite())),
        "LogicalNot" => |c| test::<bool>(c, |x| !x),
        "ToBool" => |c| one(crate::truth(c.unread(0)?).map(Array::scalar)),
        "Cast" => |c| {
            let (input, dtype) = (c.input(0)?, c.attrs.dtype("DstT")?);
            if c.attrs.flag("Truncate")? && input.dtype().is_float() && dtype.is_float() {
                return Err(KernelError::Attr("Truncate"));
            }
            c.reserve(dtype, input.dims())?;
            one(cast(input, dtype))
        },
        "Digamma" => |c| in_double(c, digamma),
        _ => return None,
    })
}

pub(super) fn map<L: Element>(c: &Context, function: impl Fn(L) -> L + Sync) -> Outputs<'static> {
    let input = c.input(0)?;
    c.reserve(input.dtype(), input.dims())?;
    let mut values = load::<L>(input)?.into_owned();
    for_each_piece(&mut values, 2 * PIECE, &|_, values| {
        values.iter_mut().for_each(|x| *x = function(*x))
    });
    one(store(values, input.dtype(), input.dims()))
}

fn test<L: Element>(c: &Context, function: impl Fn(L) -> bool) -> Outputs<'static> {
    let (input, dtype) = (c.input(0)?, DataType::BOOL);
    c.reserve(dtype, input.dims())?;
    one(store(load(input)?.iter().map(|&x| function(x)).collect(), dtype, input.dims()))
}

/// For functions that are too slow or too rare to gain from a loop of their own.
pub(super) fn in_double(c: &Context, function: fn(f64) -> f64) -> Outputs<'static> {
    by_lane!(map(c, |x| function(x as _) as _))
}

/// By reflection, the recurrence ten times, and then the asymptotic series.
fn digamma(x: f64) -> f64 {
    use std::f64::consts::PI;
    const SERIES: [f64; 6] = [-32760.0 / 691.0, 132.0, -240.0, 252.0, -120.0, 12.0];
    if x < 0.0 {
        return if x == x.floor() {
            f64::NAN
        } else {
            digamma(1.0 - x) - PI / (PI * x.fract()).tan()
        };
    }
    let (far, steps) = (x + 10.0, (0..10).map(|step| 1.0 / (x + f64::from(step))));
    let series = SERIES.iter().fold(0.0, |sum, divisor| (sum + 1.0 / divisor) / (far * far));
    far.ln() - 0.5 / far - series - steps.sum::<f64>()
}
