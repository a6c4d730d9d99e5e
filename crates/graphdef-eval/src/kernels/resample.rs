//! Resizing with filters that are wider than two pixels. Rows and columns are filtered in turn.

use std::f32::consts::PI;

use graphdef_proto::{Attr, DataType};

use super::resize::{coordinates, scale, sizes};
use super::{Kernel, Outputs, one};
use crate::context::Context;
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};
use crate::parallel::{PIECE, for_each_piece};

/// For each new position along an axis, the old ones that it reads and their weights.
type Taps = Vec<Vec<(usize, f32)>>;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "ResizeBicubic" => |c| resample(c, |c, _, old, new| bicubic(c, old, new)),
        "ResizeArea" => |c| resample(c, |c, _, old, new| area(c, old, new)),
        "ScaleAndTranslate" => |c| resample(c, filtered),
        _ => return None,
    })
}

fn resample(
    c: &Context,
    taps: fn(&Context, usize, usize, usize) -> Result<Taps>,
) -> Outputs<'static> {
    let ([batch, height, width, channels], [rows, columns]) = sizes(c, 1)?;
    c.reserve(DataType::FLOAT, &[batch, rows, width.max(columns), channels])?;
    c.reserve(DataType::COMPLEX128, &[rows + columns, 8])?;
    let values = load::<f32>(c.input(0)?)?;
    let values = along(&values, height, width * channels, &taps(c, 0, height, rows)?);
    let values = along(&values, width, channels, &taps(c, 1, width, columns)?);
    one(store(values, DataType::FLOAT, &[batch, rows, columns, channels]))
}

/// Filters an axis of `old` positions, each of which holds `width` elements.
fn along(values: &[f32], old: usize, width: usize, taps: &Taps) -> Vec<f32> {
    let mut results = vec![0.0; values.len() / old * taps.len()];
    for_each_piece(&mut results, PIECE.next_multiple_of(width), &|start, results| {
        for (sums, at) in results.chunks_mut(width).zip(start / width..) {
            for &(source, weight) in &taps[at % taps.len()] {
                let terms = &values[(at / taps.len() * old + source) * width..];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * term);
            }
        }
    });
    results
}

fn normalized(mut taps: Vec<(usize, f32)>) -> Vec<(usize, f32)> {
    let total: f32 = taps.iter().map(|(_, weight)| weight).sum();
    taps.retain(|_| total.abs() >= 1000.0 * f32::MIN_POSITIVE);
    taps.into_iter().map(|(source, weight)| (source, weight / total)).collect()
}

/// The cubic filters of Mitchell and Netravali, at a distance of up to 2.
fn cubic(b: f32, c: f32, x: f32) -> f32 {
    let factors = match x < 1.0 {
        true => [12.0 - 9.0 * b - 6.0 * c, 12.0 * b + 6.0 * c - 18.0, 0.0, 6.0 - 2.0 * b],
        false => [-b - 6.0 * c, 6.0 * b + 30.0 * c, -12.0 * b - 48.0 * c, 8.0 * b + 24.0 * c],
    };
    factors.into_iter().fold(0.0, |sum, factor| sum * x + factor) / 6.0
}

fn bicubic(c: &Context, old: usize, new: usize) -> Result<Taps> {
    /// TensorFlow looks the weights up in a table with this many steps between two pixels.
    const STEPS: f32 = 1024.0;
    let centres = c.attrs.flag("half_pixel_centers")?;
    let (shift, sharpness) = if centres { (0.5, 0.5) } else { (0.0, 0.75) };
    let taps = coordinates(c, old, new)?.map(|at| at - shift).map(|at| {
        let fraction = ((at - at.floor()) * STEPS).round_ties_even() / STEPS;
        let near =
            [-1.0, 0.0, 1.0, 2.0].map(|step: f32| (at.floor() + step, (step - fraction).abs()));
        let near =
            near.into_iter().filter(|(source, _)| !centres || (0.0..old as f32).contains(source));
        normalized(
            near.map(|(source, x)| ((source as usize).min(old - 1), cubic(0.0, sharpness, x)))
                .collect(),
        )
    });
    Ok(taps.collect())
}

fn area(c: &Context, old: usize, new: usize) -> Result<Taps> {
    let scale = scale(c, old, new)?;
    let taps = (0..new).map(|index| {
        let (from, to) = (index as f32 * scale, (index + 1) as f32 * scale);
        let share = |source: f32| (to.min(source + 1.0) - from.max(source)) / scale;
        let sources = from as usize..to.ceil() as usize;
        sources.map(|source| (source.min(old - 1), share(source as f32))).collect()
    });
    if scale > 0.0 {
        Ok(taps.collect())
    } else {
        Err(KernelError::Unsupported("the image has one row or column"))
    }
}

fn lanczos(radius: f32, x: f32) -> f32 {
    if x <= 1e-3 {
        1.0
    } else {
        radius * (PI * x).sin() * (PI * x / radius).sin() / (PI * x).powi(2)
    }
}

fn filtered(c: &Context, axis: usize, old: usize, new: usize) -> Result<Taps> {
    let (radius, filter): (f32, fn(f32) -> f32) = match c.attrs.get("kernel_type", Attr::str)? {
        "lanczos1" => (1.0, |x| lanczos(1.0, x)),
        "lanczos3" => (3.0, |x| lanczos(3.0, x)),
        "lanczos5" => (5.0, |x| lanczos(5.0, x)),
        "gaussian" => (1.5, |x| (-2.0 * x * x).exp()),
        "box" => (1.0, |x| if x == 0.5 { 0.5 } else { f32::from(x < 0.5) }),
        "triangle" => (1.0, |x| 1.0 - x),
        "keyscubic" => (2.0, |x| cubic(0.0, 0.5, x)),
        "mitchellcubic" => (2.0, |x| cubic(1.0 / 3.0, 1.0 / 3.0, x)),
        _ => return Err(KernelError::Attr("kernel_type")),
    };
    require(
        [c.unread(2)?.dims(), c.unread(3)?.dims()] == [[2]; 2],
        "it takes two scales and shifts",
    )?;
    let (step, shift) = (1.0 / load::<f32>(c.input(2)?)?[axis], load::<f32>(c.input(3)?)?[axis]);
    require(step > 0.0, "a scale is not positive")?;
    let stretch = if c.attrs.flag("antialias")? { step.max(1.0) } else { 1.0 };
    let reach = radius * stretch;
    c.reserve(DataType::COMPLEX128, &[new, old.min((2.0 * reach) as usize)])?;
    let taps = (0..new).map(|index| {
        let at = (index as f32 + 0.5) * step - step * shift;
        let sources = (at - reach - 1.0) as usize..old.min((at + reach + 1.0) as usize);
        let near =
            sources.map(|source| (source, ((source as f32 + 0.5 - at) * (1.0 / stretch)).abs()));
        let near = near.filter(|&(_, x)| x < radius && (0.0..=old as f32).contains(&at));
        normalized(near.map(|(source, x)| (source, filter(x))).collect())
    });
    Ok(taps.collect())
}
