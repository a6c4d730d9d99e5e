//! The largest or the mean value of each window, or all its values.

use graphdef_proto::DataType;
use graphdef_tensor::Array;

use super::window::{Layout, Window};
use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, rows_of};
use crate::context::{Context, reshaped};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Real, by_float, load, store};
use crate::parallel::{PIECE, for_each_piece};
use crate::walk::Run;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pool {
    Max,
    Mean,
}

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "MaxPool" => |c| by_attrs(c, 4, Pool::Max),
        "MaxPool3D" => |c| by_attrs(c, 5, Pool::Max),
        "AvgPool" => |c| by_attrs(c, 4, Pool::Mean),
        "AvgPool3D" => |c| by_attrs(c, 5, Pool::Mean),
        "MaxPoolV2" => |c| slide(c, 4, Pool::Max, [c.int_vector(1)?, c.int_vector(2)?]),
        "MaxPoolWithArgmax" => |c| with_positions(c),
        "ExtractImagePatches" => |c| patches(c),
        "Dilation2D" => |c| dilate(c),
        _ => return None,
    })
}

fn by_attrs(c: &Context, rank: usize, pool: Pool) -> Outputs<'static> {
    slide(c, rank, pool, [c.attrs.ints("ksize")?, c.attrs.ints("strides")?])
}

fn slide(c: &Context, rank: usize, pool: Pool, lists: [Vec<i64>; 2]) -> Outputs<'static> {
    let layout = Layout::of(c, rank)?;
    let (input, [sizes, strides]) = (layout.read(c, 0)?, lists.map(|list| layout.spatial(list)));
    if input.dims()[1..].contains(&0) {
        return Err(KernelError::Unsupported("the image is empty"));
    }
    let window = Window::new(c, layout, input.dims(), [&sizes?, &strides?, &[1; 3]])?;
    let dims = window.output_dims(input.dims()[rank - 1]);
    c.reserve(input.dtype(), &dims)?;
    one(layout.restore(c, by_float!(input.dtype(), reduce(&window, &input, &dims, pool))?))
}

fn reduce<L: Real>(
    window: &Window,
    input: &Array,
    dims: &[usize],
    pool: Pool,
) -> Result<Array<'static>> {
    let (values, channels) = (load::<L>(input)?, dims[dims.len() - 1]);
    let start = if pool == Pool::Max { L::min_value() } else { L::zero() };
    let mut results = vec![start; dims.iter().product()];
    for_each_piece(&mut results, PIECE.next_multiple_of(channels), &|start, results| {
        for (results, pixel) in results.chunks_mut(channels).zip(start / channels..) {
            let mut count = L::zero();
            window.for_each_tap(pixel, |_, source| {
                let pairs = results.iter_mut().zip(&values[source * channels..][..channels]);
                match pool {
                    Pool::Mean => pairs.for_each(|(sum, &x)| *sum += x),
                    Pool::Max => pairs
                        .for_each(|(top, &x)| *top = if x > *top || x.is_nan() { x } else { *top }),
                }
                count += L::one();
            });
            if pool == Pool::Mean {
                results.iter_mut().for_each(|sum| *sum /= count);
            }
        }
    });
    store(results, input.dtype(), dims)
}

/// For the ops that have no `data_format`. `spacing` is the attr of the distances within the window.
fn window_over(c: &Context, sizes: &[usize], spacing: Option<&'static str>) -> Result<Window> {
    let (layout, dims) = (Layout::of(c, 4)?, c.unread(0)?.dims());
    require(dims.len() == 4, "the input must have four dimensions")?;
    if dims[1..].contains(&0) {
        return Err(KernelError::Unsupported("the image is empty"));
    }
    let spacing = layout.spatial(spacing.map_or(Ok(vec![1; 4]), |attr| c.attrs.ints(attr))?)?;
    Window::new(c, layout, dims, [sizes, &layout.spatial(c.attrs.ints("strides")?)?, &spacing])
}

/// Visits each element of a result with each place in its window and the position that this reads.
fn for_each_source(
    window: &Window,
    count: usize,
    channels: usize,
    mut visit: impl FnMut(usize, usize, usize),
) {
    for at in 0..count {
        window.for_each_tap(at / channels, |tap, source| {
            visit(at, tap, source * channels + at % channels)
        });
    }
}

fn with_positions(c: &Context) -> Outputs<'static> {
    let window = window_over(c, &Layout::of(c, 4)?.spatial(c.attrs.ints("ksize")?)?, None)?;
    let (input, values) = (c.input(0)?, load::<f64>(c.input(0)?)?);
    let dims = window.output_dims(input.dims()[3]);
    let mut best = vec![usize::MAX; c.reserve(DataType::INT64, &dims)?];
    for_each_source(&window, best.len(), dims[3], |at, _, source| {
        if values.get(best[at]).is_none_or(|&top| top < values[source]) {
            best[at] = source;
        }
    });
    let is_global = c.attrs.flag("include_batch_in_index")?;
    let span: usize = input.dims()[usize::from(!is_global)..].iter().product();
    let positions = best.iter().map(|at| (at % span) as i64).collect();
    Ok(vec![
        reshaped(&rows_of(c, input, 4, &best)?, &dims)?,
        store(positions, c.attrs.dtype("Targmax")?, &dims)?,
    ])
}

fn patches(c: &Context) -> Outputs<'static> {
    let sizes = Layout::of(c, 4)?.spatial(c.attrs.ints("ksizes")?)?;
    let (window, input) = (window_over(c, &sizes, Some("rates"))?, c.input(0)?);
    let (channels, taps) = (input.dims()[3], sizes[0] * sizes[1]);
    let dims = window.output_dims(taps.saturating_mul(channels));
    let mut result = Assembly::filled(c, &Array::zeros(input.dtype(), &[])?, &dims)?;
    for pixel in 0..dims[..3].iter().product() {
        window.for_each_tap(pixel, |tap, source| {
            result.overwrite(
                Run::dense((pixel * taps + tap) * channels, channels),
                input,
                source * channels,
            )
        });
    }
    one(result.finish())
}

/// The largest sum of a pixel and the filter's element for its place.
fn dilate(c: &Context) -> Outputs<'static> {
    let (input, filter) = (c.input(0)?, c.input(1)?);
    require(
        filter.rank() == 3 && input.dims().last() == filter.dims().last(),
        "the filter does not fit",
    )?;
    let (window, channels) = (window_over(c, filter.dims(), Some("rates"))?, filter.dims()[2]);
    let (values, terms) = input
        .values::<f32>()
        .zip(filter.values::<f32>())
        .ok_or(KernelError::Type(input.dtype()))?;
    let dims = window.output_dims(channels);
    let mut results = vec![f32::MIN; c.reserve(input.dtype(), &dims)?];
    for_each_source(&window, results.len(), channels, |at, tap, source| {
        results[at] = results[at].max(values[source] + terms[tap * channels + at % channels]);
    });
    one(store(results, input.dtype(), &dims))
}
