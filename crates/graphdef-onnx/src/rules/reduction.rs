//! Ops that combine the elements along axes.

use graphdef_proto::DataType as T;

use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result};
use crate::net::{Attribute, Val, types};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Sum" => |c| reduce(c, sum),
        "Mean" => |c| reduce(c, mean),
        "Prod" => |c| reduce(c, |x, axes, keeps| x.reduce("ReduceProd", axes, keeps)),
        "Max" => |c| extreme(c, "ReduceMax"),
        "Min" => |c| extreme(c, "ReduceMin"),
        "Any" => |c| reduce(c, |x, axes, keeps| x.cast(T::INT32).sum(axes, keeps).greater(0)),
        "All" => |c| reduce(c, |x, axes, keeps| (!x).cast(T::INT32).sum(axes, keeps).equal(0)),
        "L2Loss" => {
            |c| one((c.input(0)? * c.input(0)?).sum(&Vec::from_iter(0..c.rank(0)?), false) * 0.5)
        }
        "BiasAddGrad" => |c| {
            let channels = if c.has_channels_first()? { 1 } else { c.rank(0)?.saturating_sub(1) };
            one(c
                .input(0)?
                .sum(&Vec::from_iter((0..c.rank(0)?).filter(|&axis| axis != channels)), false))
        },
        "ArgMax" => |c| position(c, "ArgMax"),
        "ArgMin" => |c| position(c, "ArgMin"),
        "Cumsum" => |c| {
            let flags =
                ["exclusive", "reverse"].map(|name| (name, Attribute::Int(c.flag(name).into())));
            one(c.input(0)?.apply("CumSum", &[c.indices(1)?.scalar()], flags.into()))
        },
        "Cumprod" => |c| one(running_product(c)?),
        _ => return None,
    })
}

fn reduce<'n>(
    c: &Call<'_, 'n>,
    formula: impl FnOnce(Val<'n>, &[usize], bool) -> Val<'n>,
) -> Outputs<'n> {
    one(formula(c.input(0)?, &c.axes(1)?, c.flag("keep_dims")))
}

fn sum<'n>(x: Val<'n>, axes: &[usize], keeps_dims: bool) -> Val<'n> {
    x.sum(axes, keeps_dims)
}

/// The mean of nothing is NaN, which ReduceMean does not promise.
pub(super) fn mean<'n>(x: Val<'n>, axes: &[usize], keeps_dims: bool) -> Val<'n> {
    let count = x.net.product(&x.sizes(axes.iter().copied())).cast(x.dtype());
    match x.dtype().is_float() {
        true if count.number().is_some_and(|count| count > 0.0) => {
            x.reduce("ReduceMean", axes, keeps_dims)
        }
        true => x.sum(axes, keeps_dims) / count,
        false => x.sum(axes, keeps_dims) / count.max(1),
    }
}

/// The extreme of nothing is the other end of the type's range, which widening has moved.
fn extreme<'n>(c: &Call<'_, 'n>, op: &'static str) -> Outputs<'n> {
    let dtype = c.result_type();
    if dtype.is_float() || types::widened(dtype) == dtype {
        return reduce(c, |x, axes, keeps| x.reduce(op, axes, keeps));
    }
    let (least, most) = dtype.bounds();
    reduce(c, |x, axes, keeps| x.reduce(op, axes, keeps).max(least as i64).min(most as i64))
}

/// Among equals, both TensorFlow and ONNX take the first.
fn position<'n>(c: &Call<'_, 'n>, op: &'static str) -> Outputs<'n> {
    let (x, axis) = (c.input(0)?.fit_for(op), c.axis(1, 0)?);
    one(position_along(x, op, axis).squeeze(&[axis]))
}

/// `op` is ArgMax or ArgMin. The axis stays, with a size of one.
pub(super) fn position_along<'n>(x: Val<'n>, op: &'static str, axis: usize) -> Val<'n> {
    x.along(axis, |x, axis| {
        x.apply_as(op, &[], vec![("axis", Attribute::Int(axis as i64))], T::INT64)
            .with_dims(x.dims_but(axis, Some(1)))
    })
}

/// Each step doubles the number of factors that an element holds.
fn running_product<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let (x, axis) = (c.input(0)?, c.axis(1, 0)?);
    let length = x.size(axis).ok_or(Reason::UnknownShape)?;
    let shifted = |x: Val<'n>, by: i64| {
        x.pad_axis(axis, [by, 0].map(|it| c.net.int(it)), x.like(1)).slice(axis, 0, length, 1)
    };
    let oriented = |x: Val<'n>| if c.flag("reverse") { x.reversed(axis) } else { x };
    let steps = (0..63).map(|bit| 1 << bit).take_while(|&by| by < length);
    Ok(oriented(
        steps.fold(shifted(oriented(x), c.flag("exclusive").into()), |x, by| x * shifted(x, by)),
    ))
}
