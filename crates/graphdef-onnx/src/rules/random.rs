//! Random numbers. They have TensorFlow's distribution, and are not TensorFlow's numbers.

use graphdef_proto::DataType as T;

use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, require};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "RandomUniform" => |c| draw(c, "RandomUniformLike"),
        "RandomStandardNormal" => |c| draw(c, "RandomNormalLike"),
        _ => return None,
    })
}

fn draw<'n>(c: &Call<'_, 'n>, op: &'static str) -> Outputs<'n> {
    require(matches!(c.result_type(), T::FLOAT | T::DOUBLE), Reason::Type(c.result_type()))?;
    one(c.net.int(0).cast(c.result_type()).expand(c.indices(0)?).apply(op, &[], vec![]))
}
