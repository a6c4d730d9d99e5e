//! Resizing and cropping images. Coordinates are computed in `f32`, as TensorFlow rounds them.

use graphdef_proto::{Attr, DataType};

use super::{Kernel, Outputs, one};
use crate::assembly::Assembly;
use crate::context::{Context, index_in};
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};
use crate::parallel::{PIECE, for_each_piece};
use crate::walk::Run;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "ResizeBilinear" => |c| bilinear(c),
        "ResizeNearestNeighbor" => |c| nearest(c),
        "CropAndResize" => |c| crop(c),
        _ => return None,
    })
}

/// The dimensions of the images, and the height and width that input `size` asks for.
pub(super) fn sizes(c: &Context, size: usize) -> Result<([usize; 4], [usize; 2])> {
    match (c.unread(0)?.dims(), &*c.sizes(size)?) {
        (
            &[batch, height @ (1..), width @ (1..), channels @ (1..)],
            &[rows @ (1..), columns @ (1..)],
        ) => Ok(([batch, height, width, channels], [rows, columns])),
        _ => Err(KernelError::Invalid("the images or their new size are empty or misshapen")),
    }
}

/// The distance in the old image between two new rows or columns.
pub(super) fn scale(c: &Context, old: usize, new: usize) -> Result<f32> {
    let shortened = usize::from(c.attrs.flag("align_corners")? && new > 1);
    Ok((old - shortened) as f32 / (new - shortened) as f32)
}

/// For each new row or column, the coordinate of its centre or its corner in the old image.
pub(super) fn coordinates(
    c: &Context,
    old: usize,
    new: usize,
) -> Result<impl Iterator<Item = f32>> {
    let (aligns, centres) = (c.attrs.flag("align_corners")?, c.attrs.flag("half_pixel_centers")?);
    require(!(aligns && centres), "corners cannot be aligned with half-pixel centres")?;
    c.reserve(DataType::COMPLEX128, &[new])?;
    let scale = scale(c, old, new)?;
    Ok((0..new).map(move |index| (index as f32 + if centres { 0.5 } else { 0.0 }) * scale))
}

/// The two positions around a coordinate, and the weight of the second.
type Between = (usize, usize, f32);

fn between(coordinate: f32, length: usize) -> Between {
    let inside = |position: f32| (position as usize).min(length - 1);
    (inside(coordinate.floor()), inside(coordinate.ceil()), coordinate - coordinate.floor())
}

fn blend(pixel: &mut [f32], image: &[f32], width: usize, y: Between, x: Between) {
    let channels = pixel.len();
    let at = |row: usize, column: usize| &image[(row * width + column) * channels..][..channels];
    let corners = [at(y.0, x.0), at(y.0, x.1), at(y.1, x.0), at(y.1, x.1)];
    let mix = |from: f32, to: f32, weight: f32| from + (to - from) * weight;
    for (channel, result) in pixel.iter_mut().enumerate() {
        let [a, b, c, d] = corners.map(|corner| corner[channel]);
        *result = mix(mix(a, b, x.2), mix(c, d, x.2), y.2);
    }
}

fn bilinear(c: &Context) -> Outputs<'static> {
    let ([batch, height, width, channels], [rows, columns]) = sizes(c, 1)?;
    let dims = [batch, rows, columns, channels];
    let mut results = vec![0f32; c.reserve(DataType::FLOAT, &dims)?];
    let shift = if c.attrs.flag("half_pixel_centers")? { 0.5 } else { 0.0 };
    let places = |old, new| {
        coordinates(c, old, new).map(|all| Vec::from_iter(all.map(|at| between(at - shift, old))))
    };
    let (ys, xs, values) = (places(height, rows)?, places(width, columns)?, load(c.input(0)?)?);
    for_each_piece(&mut results, PIECE.next_multiple_of(channels), &|start, results| {
        for (pixel, at) in results.chunks_mut(channels).zip(start / channels..) {
            let image = &values[at / columns / rows * height * width * channels..];
            blend(pixel, image, width, ys[at / columns % rows], xs[at % columns]);
        }
    });
    one(store(results, DataType::FLOAT, &dims))
}

fn nearest(c: &Context) -> Outputs<'static> {
    let ([batch, height, width, channels], [rows, columns]) = sizes(c, 1)?;
    let input = c.input(0)?;
    let mut result = Assembly::new(c, input.dtype(), &[batch, rows, columns, channels])?;
    let round = if c.attrs.flag("align_corners")? { f32::round } else { f32::floor };
    let places = |old: usize, new| {
        let place = |at| (round(at) as usize).min(old - 1);
        coordinates(c, old, new).map(|all| Vec::from_iter(all.map(place)))
    };
    let (ys, xs) = (places(height, rows)?, places(width, columns)?);
    for row in (0..batch).flat_map(|image| ys.iter().map(move |y| image * height + y)) {
        xs.iter()
            .for_each(|x| result.push(input, Run::dense((row * width + x) * channels, channels)));
    }
    one(result.finish())
}

fn crop(c: &Context) -> Outputs<'static> {
    let ([batch, height, width, channels], [rows, columns]) = sizes(c, 3)?;
    let (boxes, images) = (load::<f32>(c.input(1)?)?, c.ints(2)?);
    let fits = c.unread(1)?.dims() == [images.len(), 4] || boxes.len() + images.len() == 0;
    require(fits && boxes.iter().all(|x| x.is_finite()), "the boxes are misshapen or not finite")?;
    let dims = [images.len(), rows, columns, channels];
    let outside = c.attrs.get("extrapolation_value", Attr::float)?;
    let mut results = vec![outside; c.reserve(DataType::FLOAT, &dims)?];
    let rounds = c.attrs.get("method", Attr::str)? == "nearest";
    let place = |from: f32, to: f32, index: usize, new: usize, old: usize| {
        let last = (old - 1) as f32;
        let at = match new {
            1 => (0.5 * f64::from(from + to) * f64::from(last)) as f32,
            _ => from * last + index as f32 * ((to - from) * last / (new - 1) as f32),
        };
        (0.0..=last).contains(&at).then(|| between(if rounds { at.round() } else { at }, old))
    };
    let (values, mut pixels) = (load::<f32>(c.input(0)?)?, results.chunks_mut(channels));
    for (&[top, left, bottom, right], image) in boxes.as_chunks().0.iter().zip(images) {
        let image = &values[index_in(image, batch)? * height * width * channels..];
        for (at, pixel) in (0..rows * columns).zip(&mut pixels) {
            let y = place(top, bottom, at / columns, rows, height);
            if let (Some(y), Some(x)) = (y, place(left, right, at % columns, columns, width)) {
                blend(pixel, image, width, y, x);
            }
        }
    }
    one(store(results, DataType::FLOAT, &dims))
}
