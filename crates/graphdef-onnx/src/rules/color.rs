//! Conversions between red, green and blue, and hue, saturation and value.

use super::call::axis_in;
use super::{Call, Outputs, Rule, one};
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "RGBToHSV" => |c| each_pixel(c, to_hsv),
        "HSVToRGB" => |c| each_pixel(c, to_rgb),
        _ => return None,
    })
}

fn each_pixel<'n>(c: &Call<'_, 'n>, convert: fn([Val<'n>; 3]) -> [Val<'n>; 3]) -> Outputs<'n> {
    let (image, last) = (c.input(0)?, axis_in(-1, c.rank(0)?)?);
    one(Val::concat(&convert([0, 1, 2].map(|at| image.slice(last, at, at + 1, 1))), last))
}

fn to_hsv([red, green, blue]: [Val; 3]) -> [Val; 3] {
    let value = red.max(green).max(blue);
    let range = value - red.min(green).min(blue);
    let sixths = ((red - green) / range + 4)
        .unless(value.equal(green), (blue - red) / range + 2)
        .unless(value.equal(red), (green - blue) / range);
    let hue = (sixths / 6).unless(range.equal(0), 0);
    [hue.unless(hue.less(0), hue + 1), value.like(0).unless(value.greater(0), range / value), value]
}

fn to_rgb([hue, saturation, value]: [Val; 3]) -> [Val; 3] {
    let from = |sixths: i64| (hue * 6 - sixths).map("Abs");
    let pure = [from(3) - 1, -from(2) + 2, -from(4) + 2];
    pure.map(|part| (-saturation + 1 + saturation * part.max(0).min(1)) * value)
}
