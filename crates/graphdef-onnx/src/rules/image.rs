//! Resizing and cropping images. Coordinates are computed in `float32`, as TensorFlow rounds them.

use graphdef_proto::{Attr, DataType as T};

use super::{Call, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "ResizeBilinear" => |c| {
            let coordinates = match [c.flag("align_corners"), c.flag("half_pixel_centers")] {
                [false, false] => "asymmetric",
                [true, false] => "align_corners",
                [false, true] => "half_pixel",
                [true, true] => return Err(Reason::Malformed),
            };
            one(resize(c, c.ranked(0, 4)?.cast(T::FLOAT), "linear", coordinates)?)
        },
        "ResizeNearestNeighbor" => |c| one(nearest(c)?),
        "CropAndResize" => |c| one(crop(c)?),
        _ => return None,
    })
}

fn resize<'n>(c: &Call<'_, 'n>, image: Val<'n>, mode: &str, coordinates: &str) -> Result<Val<'n>> {
    let (planes, size) = (image.channels_first(), c.ranked(1, 1)?);
    // Whole factors leave the batch size out of it, and so need no arithmetic at run time.
    let factor = |axis: usize| {
        let (old, new) = (planes.size(axis + 2)?, *size.ints()?.get(axis)?);
        (old > 0 && new % old == 0).then(|| new / old)
    };
    let inputs = match factor(0).zip(factor(1)) {
        Some((rows, columns)) => {
            vec![Some(planes), None, Some(c.net.ints(&[1, 1, rows, columns]).cast(T::FLOAT))]
        }
        None => vec![
            Some(planes),
            None,
            None,
            Some(c.net.vector(&[planes.dim(0), planes.dim(1), size])),
        ],
    };
    let texts = [
        ("mode", mode),
        ("coordinate_transformation_mode", coordinates),
        ("nearest_mode", "floor"),
    ];
    let attributes = texts.map(|(name, text)| (name, Attribute::Text(text.into())));
    Ok(c.net.node("Resize", &inputs, attributes.into(), &[image.dtype()])[0]
        .with_rank(4)
        .channels_last())
}

/// The distance in the old image between two new rows or columns.
pub(super) fn scale<'n>(c: &Call<'_, 'n>, old: Val<'n>, new: Val<'n>) -> Val<'n> {
    let shortened =
        if c.flag("align_corners") { new.greater(1).cast(T::INT64) } else { c.net.int(0) };
    (old - shortened).cast(T::FLOAT) / (new - shortened).cast(T::FLOAT)
}

/// For each new row or column, the coordinate of its centre or its corner in the old image.
pub(super) fn coordinates<'n>(c: &Call<'_, 'n>, old: Val<'n>, new: Val<'n>) -> Val<'n> {
    let corners = new.iota().cast(T::FLOAT);
    (if c.flag("half_pixel_centers") { corners + 0.5 } else { corners }) * scale(c, old, new)
}

/// Rounding decides which pixel is nearest, so Resize serves only where it plainly repeats them.
fn nearest<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let (image, size, aligns) = (c.ranked(0, 4)?, c.indices(1)?, c.flag("align_corners"));
    let sources = [0, 1].map(|axis| {
        let (old, new) = (image.dim(axis + 1), size.at(axis as i64));
        let at = coordinates(c, old, new);
        (if aligns { rounded(at) } else { at }).cast(T::INT64).min(old - 1)
    });
    let repeats = |axis: usize| {
        sources[axis].ints().zip(image.size(axis + 1)).is_some_and(|(sources, old)| {
            let factor = sources.len() as i64 / old.max(1);
            factor > 0
                && factor * old == sources.len() as i64
                && (0..).zip(sources).all(|(at, source)| at / factor == source)
        })
    };
    if image.dtype() == T::FLOAT && repeats(0) && repeats(1) {
        return resize(c, image, "nearest", "asymmetric");
    }
    Ok(image.gather(2, sources[1]).gather(1, sources[0]))
}

/// Halves go up.
pub(super) fn rounded(x: Val) -> Val {
    let floor = x.map("Floor");
    floor + (!(x - floor).less(0.5)).cast(x.dtype())
}

fn crop<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let (image, boxes, size) = (c.ranked(0, 4)?.cast(T::FLOAT), c.ranked(1, 2)?, c.indices(3)?);
    let method = c.attr("method", Attr::str)?;
    require(matches!(method, "bilinear" | "nearest"), Reason::Attr("method"))?;
    // For the rows and then the columns: coordinates that broadcast to [boxes, rows, columns].
    let [(y, has_row), (x, has_column)] = [0, 1].map(|axis| {
        let [from, to] = [axis, axis + 2].map(|side| boxes.slice(1, side, side + 1, 1));
        let (last, new) = ((image.dim(axis as usize + 1) - 1).cast(T::FLOAT), size.at(axis));
        let spaced = from * last
            + new.iota().cast(T::FLOAT) * ((to - from) * last / (new - 1).max(1).cast(T::FLOAT));
        let at =
            spaced.unless(new.equal(1), (from + to) * 0.5 * last).unsqueeze([2 - axis as usize]);
        (at.max(0).min(last), !(at.less(0) | at.greater(last)))
    });
    let pixels = image.reshape(c.net.vector(&[c.net.product(&image.sizes(0..3)), image.dim(3)]));
    let first_rows = c.ranked(2, 1)?.cast(T::INT64).unsqueeze([1, 2]) * image.dim(1);
    let pixel = |y: Val<'n>, x: Val<'n>| {
        pixels.gather(0, (first_rows + y.cast(T::INT64)) * image.dim(2) + x.cast(T::INT64))
    };
    let between = |at: Val<'n>, value: &dyn Fn(Val<'n>) -> Val<'n>| {
        let (floor, from) = (at.map("Floor"), value(at.map("Floor")));
        from + (value(at.map("Ceil")) - from) * (at - floor).unsqueeze([3])
    };
    let inside = match method {
        "nearest" => pixel(rounded(y), rounded(x)),
        _ => between(y, &|row| between(x, &|column| pixel(row, column))),
    };
    Ok(inside.unless(!(has_row & has_column).unsqueeze([3]), c.float("extrapolation_value")?))
}
