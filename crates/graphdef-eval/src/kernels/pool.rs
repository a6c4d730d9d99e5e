//! The largest or the mean value of each window.

use graphdef_tensor::Array;

use super::window::{Layout, Window};
use super::{Kernel, Outputs, one};
use crate::context::Context;
use crate::error::{KernelError, Result};
use crate::lanes::{Real, by_float, load, store};
use crate::parallel::{PIECE, for_each_piece};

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
