//! Imitating quantization, in floats.

use graphdef_proto::Attr;

use super::image::rounded;
use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, require};
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "FakeQuantWithMinMaxArgs" => {
            |c| imitate(c, c.input(0)?.like(c.float("min")?), c.input(0)?.like(c.float("max")?))
        }
        "FakeQuantWithMinMaxVars" | "FakeQuantWithMinMaxVarsPerChannel" => {
            |c| imitate(c, c.input(1)?, c.input(2)?)
        }
        _ => return None,
    })
}

/// The range is first moved so that zero falls on a step.
fn imitate<'n>(c: &Call<'_, 'n>, least: Val<'n>, most: Val<'n>) -> Outputs<'n> {
    let (x, bits) = (c.input(0)?, c.attr("num_bits", Attr::int)?);
    require((2..=16).contains(&bits), Reason::Attr("num_bits"))?;
    let [first, last] = [c.flag("narrow_range").into(), (1i64 << bits) - 1].map(|it| x.like(it));
    let is_blank = least.equal(0) & most.equal(0);
    let width = (most - least).unless(is_blank, 1);
    let (step, inverse) = (width / (last - first), (last - first) / width);
    let zero = rounded((first - least / step).max(first).min(last));
    let [least, most] = [first, last].map(|end| (end - zero) * step);
    let steps = (x.min(most).max(least) - least) * inverse - (-least * inverse + 0.5).map("Floor");
    one((steps + 0.5).map("Floor") * step.unless(is_blank, 0))
}
