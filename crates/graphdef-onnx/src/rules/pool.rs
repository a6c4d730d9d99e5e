//! Pools.

use graphdef_proto::Attr;

use super::window::{Window, spatial};
use super::{Call, Outputs, Rule, many, one};
use crate::error::{Reason, Result, require};
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "MaxPool" | "MaxPool3D" | "AvgPool" | "AvgPool3D" => {
            |c| pool(c, &c.list("ksize"), &c.list("strides"))
        }
        "MaxPoolV2" => |c| pool(c, &c.ints(1)?, &c.ints(2)?),
        "MaxPoolWithArgmax" => |c| with_positions(c),
        "ExtractImagePatches" => |c| {
            let sizes = spatial(c, &c.list("ksizes"), 1).ok_or(Reason::Attr("ksizes"))?;
            one(Val::concat(&taps(c, c.ranked(0, 4)?, sizes, c.input(0)?.zero())?, 3))
        },
        "Dilation2D" => |c| {
            let filter = c.ranked(1, 3)?;
            let (rows, columns) = filter.size(0).zip(filter.size(1)).ok_or(Reason::UnknownShape)?;
            let taps =
                taps(c, c.ranked(0, 4)?, vec![rows, columns], filter.like(f64::NEG_INFINITY))?;
            let sums = taps
                .into_iter()
                .zip(0..)
                .map(|(tap, at)| tap + filter.at(at / columns).at(at % columns));
            one(sums.reduce(Val::max).ok_or(Reason::Malformed)?)
        },
        _ => return None,
    })
}

/// The padding counts neither for the greatest element nor for the mean.
fn pool<'n>(c: &Call<'_, 'n>, sizes: &[i64], strides: &[i64]) -> Outputs<'n> {
    let window = Window::new(c, spatial(c, sizes, 1).ok_or(Reason::Attr("ksize"))?, strides)?;
    let image = window.image(c, 0)?;
    let (attributes, margins) = window.over(image);
    if c.op().starts_with("Max") {
        let padded = image.pad(&margins, image.like(f64::NEG_INFINITY));
        return one(window.result(padded.apply("MaxPool", &[], attributes)));
    }
    let mean = |x: Val<'n>| x.pad(&margins, x.zero()).apply("AveragePool", &[], attributes.clone());
    one(window.result(if margins.is_empty() {
        mean(image)
    } else {
        mean(image) / mean(image.like(1).expand(image.shape()))
    }))
}

/// Among equals the first wins.
fn with_positions<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let image = c.ranked(0, 4)?;
    let sizes = spatial(c, &c.list("ksize"), 1).ok_or(Reason::Attr("ksize"))?;
    let counted = image.sizes(usize::from(!c.flag("include_batch_in_index"))..4);
    let places = c.net.product(&counted).iota().reshape(c.net.vector(&counted));
    let places = places.expand(image.shape()).with_dims(image.dims());
    let values = taps(c, image, sizes.clone(), image.zero())?;
    let candidates = values.into_iter().zip(taps(c, places, sizes, places.like(-1))?);
    let best = candidates.reduce(|(top, found), (value, place)| {
        let wins = !place.less(0) & (found.less(0) | value.greater(top));
        (top.unless(wins, value), found.unless(wins, place))
    });
    many(<[_; 2]>::from(best.ok_or(Reason::Malformed)?))
}

/// For each place in a window, the pixels that it passes over.
pub(super) fn taps<'n>(
    c: &Call<'_, 'n>,
    image: Val<'n>,
    sizes: Vec<i64>,
    fill: Val<'n>,
) -> Result<Vec<Val<'n>>> {
    const MOST_TAPS: i64 = 4096;
    let mut window = Window::new(c, sizes, &c.list("strides"))?;
    let fits =
        |rates: &Vec<i64>| rates.len() == 2 && rates.iter().all(|it| (1..1 << 24).contains(it));
    if c.attr("rates", Attr::list).is_ok() {
        window.dilations =
            spatial(c, &c.list("rates"), 1).filter(fits).ok_or(Reason::Attr("rates"))?;
    }
    let [rows, columns] = window.sizes[..] else { return Err(Reason::Malformed) };
    require(rows * columns <= MOST_TAPS, Reason::Unsupported("its window has over 4,096 places"))?;
    let mut taps = vec![image];
    for axis in 0..2 {
        let cut = |image: Val<'n>| {
            let padded = image.pad_axis(axis + 1, window.margin(axis, image.dim(axis + 1)), fill);
            let (starts, window) =
                ((padded.dim(axis + 1) - (window.extent(axis) - 1)).max(0), &window);
            let offsets = (0..window.sizes[axis]).map(move |tap| tap * window.dilations[axis]);
            offsets.map(move |offset| {
                padded.slice(axis + 1, offset, starts + offset, window.strides[axis])
            })
        };
        taps = taps.into_iter().flat_map(cut).collect();
    }
    Ok(taps)
}
