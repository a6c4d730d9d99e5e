//! Conversions between red, green and blue, and hue, saturation and value.

use super::{Kernel, Outputs, one};
use crate::context::Context;
use crate::error::require;
use crate::lanes::{load, store};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "RGBToHSV" => |c| each_pixel(c, to_hsv),
        "HSVToRGB" => |c| each_pixel(c, to_rgb),
        _ => return None,
    })
}

fn each_pixel(c: &Context, convert: fn([f64; 3]) -> [f64; 3]) -> Outputs<'static> {
    let image = c.input(0)?;
    require(image.dims().ends_with(&[3]), "the image must have three channels")?;
    let values = load::<f64>(image)?;
    let pixels = values.as_chunks().0.iter().flat_map(|&pixel| convert(pixel));
    one(store(pixels.collect(), image.dtype(), image.dims()))
}

fn to_hsv([red, green, blue]: [f64; 3]) -> [f64; 3] {
    let value = red.max(green).max(blue);
    let range = value - red.min(green).min(blue);
    let sixths = match value {
        _ if range == 0.0 => 0.0,
        _ if value == red => (green - blue) / range,
        _ if value == green => (blue - red) / range + 2.0,
        _ => (red - green) / range + 4.0,
    };
    [(sixths / 6.0).rem_euclid(1.0), if value > 0.0 { range / value } else { 0.0 }, value]
}

fn to_rgb([hue, saturation, value]: [f64; 3]) -> [f64; 3] {
    let from = |sixths: f64| (6.0 * hue - sixths).abs();
    let pure = [from(3.0) - 1.0, 2.0 - from(2.0), 2.0 - from(4.0)];
    pure.map(|part| (1.0 - saturation + saturation * part.clamp(0.0, 1.0)) * value)
}
