//! Convolutions. Patches of the input are laid out as rows, and multiplied by the filter.

use graphdef_tensor::{Array, Dims};
use ndarray::{ArrayView2, ArrayViewMut2, s};

use super::matmul::multiply_into;
use super::window::{Layout, Window};
use super::{Kernel, Outputs, one};
use crate::assembly::require_same_type;
use crate::context::Context;
use crate::error::{KernelError, Result, require};
use crate::lanes::{Real, by_float, load, store};
use crate::parallel::{PIECE, for_each_piece};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Conv2D" => |c| forward(c, 4),
        "Conv3D" => |c| forward(c, 5),
        "DepthwiseConv2dNative" => |c| depthwise(c),
        "Conv2DBackpropInput" => |c| transposed(c, 4),
        "Conv3DBackpropInputV2" => |c| transposed(c, 5),
        _ => return None,
    })
}

/// A filter, which is input 1, and its way over an input.
struct Convolution<'c> {
    window: Window,
    filter: &'c Array<'c>,
    /// Of the input.
    channels: usize,
    /// The filter's last two dimensions.
    depth: usize,
    outputs: usize,
}

impl<'c> Convolution<'c> {
    fn new(c: &Context<'c, 'c>, layout: Layout, dims: &[usize]) -> Result<Self> {
        let (filter, spatial) = (c.input(1)?, layout.rank - 2);
        require(filter.rank() == layout.rank, "the filter has the wrong rank")?;
        if filter.is_empty() || dims[1..].contains(&0) {
            return Err(KernelError::Unsupported("the filter or the image is empty"));
        }
        let strides = layout.spatial(c.attrs.ints("strides")?)?;
        let dilations = layout.spatial(c.attrs.ints("dilations")?)?;
        let window = Window::new(c, layout, dims, [filter.dims(), &strides, &dilations])?;
        let (depth, outputs) = (filter.dims()[spatial], filter.dims()[spatial + 1]);
        Ok(Convolution { window, filter, channels: dims[spatial + 1], depth, outputs })
    }

    /// The length of a patch, and how many of them are laid out at once.
    fn patches(&self) -> (usize, usize) {
        let length = self.filter.len() / self.outputs;
        (length, ((1 << 20) / length).clamp(1, 384))
    }
}

fn matrix<L>(values: &[L], columns: usize) -> ArrayView2<'_, L> {
    ArrayView2::from_shape([values.len() / columns, columns], values).expect("the rows fit")
}

fn matrix_mut<L>(values: &mut [L], columns: usize) -> ArrayViewMut2<'_, L> {
    ArrayViewMut2::from_shape([values.len() / columns, columns], values).expect("the rows fit")
}

fn forward(c: &Context, rank: usize) -> Outputs<'static> {
    let layout = Layout::of(c, rank)?;
    let input = layout.read(c, 0)?;
    let conv = Convolution::new(c, layout, input.dims())?;
    require_same_type(&input, conv.filter)?;
    require(
        conv.channels % conv.depth == 0 && conv.outputs % (conv.channels / conv.depth) == 0,
        "the filter does not fit the channels",
    )?;
    let dims = conv.window.output_dims(conv.outputs);
    c.reserve(input.dtype(), &dims)?;
    one(layout.restore(c, by_float!(input.dtype(), convolve(&conv, &input, &dims))?))
}

fn convolve<L: Real>(conv: &Convolution, input: &Array, dims: &Dims) -> Result<Array<'static>> {
    let &Convolution { ref window, channels, depth, outputs, .. } = conv;
    let (values, filter) = (load::<L>(input)?, load::<L>(conv.filter)?);
    let (filter, groups) = (matrix(&filter, outputs), channels / depth);
    let mut results = vec![L::zero(); dims.iter().product()];
    if window.is_pointwise() && groups == 1 {
        multiply_into(matrix(&values, depth), filter, matrix_mut(&mut results, outputs));
        return store(results, input.dtype(), dims);
    }
    let ((length, rows), width) = (conv.patches(), outputs / groups);
    for_each_piece(&mut results, rows * outputs, &|start, results| {
        // Every group leaves the same places unwritten, so the padding stays zero.
        let mut patches = vec![L::zero(); results.len() / outputs * length];
        let mut results = matrix_mut(results, outputs);
        for group in 0..groups {
            for (patch, pixel) in patches.chunks_mut(length).zip(start / outputs..) {
                window.for_each_tap(pixel, |tap, source| {
                    let source = &values[source * channels + group * depth..][..depth];
                    patch[tap * depth..][..depth].copy_from_slice(source);
                });
            }
            let columns = s![.., group * width..(group + 1) * width];
            let patches = matrix(&patches, length);
            multiply_into(patches, filter.slice(columns), results.slice_mut(columns));
        }
    });
    store(results, input.dtype(), dims)
}

fn depthwise(c: &Context) -> Outputs<'static> {
    let layout = Layout::of(c, 4)?;
    let input = layout.read(c, 0)?;
    let conv = Convolution::new(c, layout, input.dims())?;
    require_same_type(&input, conv.filter)?;
    require(conv.channels == conv.depth, "the filter does not fit the channels")?;
    // TensorFlow's own CPU kernel ignores the attr, and that of oneDNN does not.
    if c.attrs.ints("dilations")?.iter().any(|&dilation| dilation != 1) {
        return Err(KernelError::Attr("dilations"));
    }
    let strides = layout.spatial(c.attrs.ints("strides")?)?;
    require(strides[0] == strides[1], "the strides of rows and columns differ")?;
    let dims = conv.window.output_dims(conv.depth * conv.outputs);
    c.reserve(input.dtype(), &dims)?;
    one(layout.restore(c, by_float!(input.dtype(), by_channel(&conv, &input, &dims))?))
}

fn by_channel<L: Real>(conv: &Convolution, input: &Array, dims: &Dims) -> Result<Array<'static>> {
    let (values, filter) = (load::<L>(input)?, load::<L>(conv.filter)?);
    let (depth, width) = (conv.depth, conv.depth * conv.outputs);
    let mut results = vec![L::zero(); dims.iter().product()];
    for_each_piece(&mut results, PIECE.next_multiple_of(width), &|start, results| {
        for (sums, pixel) in results.chunks_mut(width).zip(start / width..) {
            conv.window.for_each_tap(pixel, |tap, source| {
                let terms = sums.iter_mut().zip(&filter[tap * width..][..width]);
                let source = &values[source * depth..][..depth];
                if conv.outputs == 1 {
                    terms.zip(source).for_each(|((sum, &weight), &x)| *sum += weight * x);
                } else {
                    let source = source.iter().flat_map(|x| std::iter::repeat_n(x, conv.outputs));
                    terms.zip(source).for_each(|((sum, &weight), &x)| *sum += weight * x);
                }
            });
        }
    });
    store(results, input.dtype(), dims)
}

fn transposed(c: &Context, rank: usize) -> Outputs<'static> {
    let layout = Layout::of(c, rank)?;
    let (sizes, input) = (c.sizes(0)?, layout.read(c, 2)?);
    if sizes.len() == 2 {
        return Err(KernelError::Unsupported("only the height and width of the result are given"));
    }
    let dims = layout.ordered(sizes.to_vec())?;
    c.reserve(input.dtype(), &dims)?;
    let conv = Convolution::new(c, layout, &dims)?;
    require_same_type(&input, conv.filter)?;
    if conv.channels != conv.depth {
        return Err(KernelError::Unsupported("the transposed convolution has groups"));
    }
    let fits = *conv.window.output_dims(conv.outputs) == *input.dims();
    require(fits, "the input does not fit the size of the result")?;
    one(layout.restore(c, by_float!(input.dtype(), spread(&conv, &input, &dims))?))
}

/// Turns each pixel into a patch, and adds up the patches where they overlap.
fn spread<L: Real>(conv: &Convolution, input: &Array, dims: &[usize]) -> Result<Array<'static>> {
    let (values, filter) = (load::<L>(input)?, load::<L>(conv.filter)?);
    let ((length, rows), depth, outputs) = (conv.patches(), conv.depth, conv.outputs);
    let mut results = vec![L::zero(); dims.iter().product()];
    for (piece, values) in values.chunks(rows * outputs).enumerate() {
        let mut patches = vec![L::zero(); values.len() / outputs * length];
        let filter = matrix(&filter, outputs).reversed_axes();
        multiply_into(matrix(values, outputs), filter, matrix_mut(&mut patches, length));
        for (patch, pixel) in patches.chunks(length).zip(piece * rows..) {
            conv.window.for_each_tap(pixel, |tap, target| {
                let sums = results[target * depth..][..depth].iter_mut();
                sums.zip(&patch[tap * depth..]).for_each(|(sum, &term)| *sum += term);
            });
        }
    }
    store(results, input.dtype(), dims)
}
