//! Random numbers. They have TensorFlow's distribution, and are not TensorFlow's numbers.

use graphdef_proto::DataType as T;

use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "RandomUniform" => |c| one(draw(c.result_type(), "RandomUniformLike", c.indices(0)?)?),
        "RandomStandardNormal" => {
            |c| one(draw(c.result_type(), "RandomNormalLike", c.indices(0)?)?)
        }
        "RandomUniformInt" => |c| {
            let (least, end) = (c.indices(1)?, c.indices(2)?);
            let steps = chances(c.indices(0)?)? * (end - least).cast(T::DOUBLE);
            one(least + steps.cast(T::INT64))
        },
        "Multinomial" => |c| pick_classes(c),
        _ => return None,
    })
}

fn draw<'n>(dtype: T, op: &'static str, shape: Val<'n>) -> Result<Val<'n>> {
    require(matches!(dtype, T::FLOAT | T::DOUBLE), Reason::Type(dtype))?;
    let zeros = shape.like(0).cast(dtype).expand(shape);
    Ok(zeros.apply(op, &[], vec![]).with_dims(zeros.dims()))
}

fn chances(shape: Val) -> Result<Val> {
    draw(T::DOUBLE, "RandomUniformLike", shape)
}

/// A class whose logit is not finite is never picked.
fn pick_classes<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let logits = c.ranked(0, 2)?.cast(T::DOUBLE);
    let logits = logits.unless(!logits.map("Abs").less(f64::INFINITY), f64::NEG_INFINITY);
    let sums = (logits - logits.reduce("ReduceMax", &[1], true)).map("Exp").running_sum(1);
    let picks = chances(c.net.vector(&[logits.dim(0), c.indices(1)?.scalar()]))? * sums.tail(1, -1);
    one((!picks.unsqueeze([2]).less(sums.unsqueeze([1]))).cast(T::INT64).sum(&[2], false))
}
