//! Folds that compute. Each result is rounded or wrapped to its type, as the kernel's would be.

use std::cmp::Ordering;

use graphdef_proto::DataType;

use super::movement::spliced;
use super::{Evaluate, coordinates};
use crate::algebra::{ShapeAlgebra, axis_in};
use crate::context::Context;
use crate::value::Number;

pub(super) fn fold(op: &str) -> Option<Evaluate> {
    Some(match op {
        "Cast" => |c| unary(c, |number| number),
        "ZerosLike" => |c| c.emit(0, std::iter::repeat(Number::Int(0).cast(c.output_type(0)))),
        "OnesLike" => |c| c.emit(0, std::iter::repeat(Number::Int(1).cast(c.output_type(0)))),
        "Neg" => |c| unary(c, |x| x.map(i64::checked_neg, |x| -x)),
        "Abs" => |c| unary(c, |x| x.map(i64::checked_abs, f64::abs)),
        "Square" => |c| unary(c, |x| multiply(x, x)),
        "Floor" => |c| unary(c, |x| x.map(Some, f64::floor)),
        "Ceil" => |c| unary(c, |x| x.map(Some, f64::ceil)),
        "Round" | "Rint" => |c| unary(c, |x| x.map(Some, f64::round_ties_even)),
        "Sqrt" => |c| unary(c, |x| x.map(|_| None, f64::sqrt)),
        "Log" => |c| unary(c, |x| x.map(|_| None, f64::ln)),
        "LogicalNot" => |c| unary(c, |x| x.int().map(|x| (x == 0).into()).into()),
        "Add" | "AddV2" => |c| binary(c, add),
        "Sub" => |c| binary(c, |x, y| x.combine(y, i64::checked_sub, |x, y| x - y)),
        "Mul" => |c| binary(c, multiply),
        "Div" | "RealDiv" => |c| binary(c, |x, y| x.combine(y, i64::checked_div, |x, y| x / y)),
        "TruncateDiv" => {
            |c| binary(c, |x, y| x.int().zip(y.int()).and_then(|(x, y)| x.checked_div(y)).into())
        }
        "FloorDiv" => |c| {
            let dtype = c.output_type(0);
            binary(c, move |x, y| {
                x.combine(y, floor_divide, |x, y| x / y).cast(dtype).map(Some, f64::floor)
            })
        },
        "Mod" | "TruncateMod" => |c| binary(c, |x, y| x.combine(y, i64::checked_rem, |x, y| x % y)),
        "FloorMod" => |c| {
            let remainder = |x: i64, y: i64| x.checked_sub(floor_divide(x, y)?.checked_mul(y)?);
            binary(c, |x, y| x.int().zip(y.int()).and_then(|(x, y)| remainder(x, y)).into())
        },
        "Pow" => {
            |c| binary(c, |x, y| x.combine(y, |x, y| x.checked_pow(y.try_into().ok()?), f64::powf))
        }
        "Maximum" | "LogicalOr" => |c| binary(c, maximum),
        "Minimum" | "LogicalAnd" => |c| binary(c, minimum),
        "Equal" => |c| compare(c, Ordering::is_eq),
        "NotEqual" => |c| compare(c, Ordering::is_ne),
        "Less" => |c| compare(c, Ordering::is_lt),
        "LessEqual" => |c| compare(c, Ordering::is_le),
        "Greater" => |c| compare(c, Ordering::is_gt),
        "GreaterEqual" => |c| compare(c, Ordering::is_ge),
        // With a vector, the first version picks whole rows, which is not broadcasting.
        "Select" => |c| {
            if c.shape(0).rank() == Some(1) && c.shape(1).rank() > Some(1) {
                None
            } else {
                select(c)
            }
        },
        "SelectV2" => select,
        "Sum" => |c| reduce(c, Some(0), add),
        "Prod" => |c| reduce(c, Some(1), multiply),
        "Max" => |c| reduce(c, None, maximum),
        "Min" => |c| reduce(c, None, minimum),
        "Any" => |c| reduce(c, Some(0), maximum),
        "All" => |c| reduce(c, Some(1), minimum),
        "Cumsum" => |c| scan(c, 0, add),
        "Cumprod" => |c| scan(c, 1, multiply),
        "Range" => |c| {
            let (start, step) = (c.int(0)?, c.int(2)?);
            c.fill(0, |at| Some(at.first()?.checked_mul(step)?.checked_add(start).into()))
        },
        _ => return None,
    })
}

impl Number {
    fn map(self, int: impl Fn(i64) -> Option<i64>, float: impl Fn(f64) -> f64) -> Number {
        self.combine(self, |x, _| int(x), |x, _| float(x))
    }

    fn combine(
        self,
        other: Number,
        int: impl Fn(i64, i64) -> Option<i64>,
        float: impl Fn(f64, f64) -> f64,
    ) -> Number {
        match (self, other, self.float().zip(other.float())) {
            (Number::Int(x), Number::Int(y), _) => int(x, y).into(),
            (_, _, Some((x, y))) => Number::from_float(float(x, y)),
            _ => Number::Unknown,
        }
    }

    /// Unknown for a type that is not folded, and where the result is up to the hardware.
    pub(super) fn cast(self, dtype: DataType) -> Number {
        let (int, float) = match (self.int(), self.float()) {
            (Some(int), _) => (Some(int), int as f64),
            (_, Some(float)) if !float.is_nan() => {
                (Some(float as i64).filter(|_| float.abs() < i32::MAX.into()), float)
            }
            _ => return Number::Unknown,
        };
        match dtype {
            DataType::INT64 => int.into(),
            DataType::INT32 => int.map(|int| (int as i32).into()).into(),
            DataType::BOOL => Number::Int((float != 0.0).into()),
            DataType::FLOAT => Number::from_float((float as f32).into()),
            DataType::DOUBLE => Number::from_float(float),
            _ => Number::Unknown,
        }
    }
}

fn add(x: Number, y: Number) -> Number {
    x.combine(y, i64::checked_add, |x, y| x + y)
}

fn multiply(x: Number, y: Number) -> Number {
    x.combine(y, i64::checked_mul, |x, y| x * y)
}

fn maximum(x: Number, y: Number) -> Number {
    x.combine(y, |x, y| Some(x.max(y)), f64::max)
}

fn minimum(x: Number, y: Number) -> Number {
    x.combine(y, |x, y| Some(x.min(y)), f64::min)
}

fn floor_divide(x: i64, y: i64) -> Option<i64> {
    let rounded_up = x.checked_rem(y)? != 0 && (x < 0) != (y < 0);
    Some(x / y - i64::from(rounded_up))
}

fn unary(c: &mut Context, operation: impl Fn(Number) -> Number) -> Option<()> {
    let (input, dtype) = (c.operand(0)?, c.output_type(0));
    c.emit(0, input.numbers.iter().map(|&number| operation(number).cast(dtype)))
}

fn binary(c: &mut Context, operation: impl Fn(Number, Number) -> Number) -> Option<()> {
    c.input(0).value.as_ref().and(c.input(1).value.as_ref())?;
    let (left, right, dtype) = (c.operand(0)?, c.operand(1)?, c.output_type(0));
    c.fill(0, |at| Some(operation(left.broadcast_at(at)?, right.broadcast_at(at)?).cast(dtype)))
}

fn compare(c: &mut Context, holds: fn(Ordering) -> bool) -> Option<()> {
    binary(c, |x, y| {
        let ints = x.int().zip(y.int()).map(|(x, y)| x.cmp(&y));
        let order = ints.or_else(|| x.float()?.partial_cmp(&y.float()?));
        order.map(|order| holds(order).into()).into()
    })
}

fn select(c: &mut Context) -> Option<()> {
    let (condition, chosen, other) = (c.operand(0)?, c.operand(1)?, c.operand(2)?);

    c.fill(0, |at| match condition.broadcast_at(at)?.int() {
        Some(0) => other.broadcast_at(at),
        Some(_) => chosen.broadcast_at(at),
        None => Some(Number::Unknown),
    })
}

type Operation = fn(Number, Number) -> Number;

/// Integers only: a sum of floats depends on its order.
fn reduce(c: &mut Context, of_nothing: Option<i64>, operation: Operation) -> Option<()> {
    let (input, dtype) = (c.value(0).filter(|_| !c.output_type(0).is_float())?, c.output_type(0));
    let rank = input.shape.rank()?;
    let axes: Vec<usize> =
        c.ints(1)?.iter().map(|&axis| axis_in(axis, rank).ok()).collect::<Option<_>>()?;
    let mut results = vec![None; super::small_size(&c.outputs.first()?.shape)?];
    for (at, &number) in coordinates(&input.shape)?.zip(input.numbers()?) {
        let kept = (0..rank).filter(|axis| !axes.contains(axis));
        let offset =
            kept.fold(0, |offset, axis| offset * input.shape.dim(axis as i64).raw() + at[axis]);
        let result: &mut Option<Number> = results.get_mut(offset as usize)?;
        *result = Some(result.map_or(number, |so_far| operation(so_far, number)));
    }
    c.emit(0, results.into_iter().map(|result| result.unwrap_or(of_nothing.into()).cast(dtype)))
}

fn scan(c: &mut Context, start: i64, operation: Operation) -> Option<()> {
    let (input, dtype) = (c.operand(0)?, c.output_type(0));
    let axis = axis_in(c.int(1)?, input.dims.len()).ok()?;
    let (is_reversed, own) = (c.flag("reverse"), i64::from(!c.flag("exclusive")));
    c.fill(0, |at| {
        let here = *at.get(axis)?;
        let mut span =
            if is_reversed { here + 1 - own..input.dims[axis].raw() } else { 0..here + own };
        span.try_fold(Number::Int(start), |total, step| {
            let element = input.at(spliced(at, axis..axis + 1, step)?)?;
            Some(operation(total, element).cast(dtype))
        })
        .filter(|_| !dtype.is_float())
    })
}
