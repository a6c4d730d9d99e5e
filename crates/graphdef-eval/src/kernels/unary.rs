//! Functions of one element.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Element};

use super::{Kernel, Outputs, one};
use crate::context::Context;
use crate::error::KernelError;
use crate::lanes::{by_lane, cast, load, store};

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
        "Exp" => |c| by_lane!(map(c, |x| x.exp())),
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
        _ => return None,
    })
}

pub(super) fn map<L: Element>(c: &Context, function: impl Fn(L) -> L) -> Outputs<'static> {
    apply(c, c.unread(0)?.dtype(), function)
}

fn test<L: Element>(c: &Context, function: impl Fn(L) -> bool) -> Outputs<'static> {
    apply(c, DataType::BOOL, function)
}

fn apply<L: Element, R: Element>(
    c: &Context,
    dtype: DataType,
    function: impl Fn(L) -> R,
) -> Outputs<'static> {
    let input = c.input(0)?;
    c.reserve(dtype, input.dims())?;
    one(store(load(input)?.iter().map(|&x| function(x)).collect(), dtype, input.dims()))
}

/// For functions that are too slow or too rare to gain from a loop of their own.
pub(super) fn in_double(c: &Context, function: fn(f64) -> f64) -> Outputs<'static> {
    by_lane!(map(c, |x| function(x as _) as _))
}
