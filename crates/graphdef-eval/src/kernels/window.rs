//! The geometry that convolutions and pools share. Images are handled as volumes of depth 1.

use graphdef_proto::Attr;
use graphdef_tensor::{Array, Dims};

use super::slice::transpose;
use crate::context::{Context, size};
use crate::error::{KernelError, Result, require};

/// Where the channels of a node's images lie. Kernels compute with the channels last.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub rank: usize,
    channels_first: bool,
}

impl Layout {
    pub fn of(c: &Context, rank: usize) -> Result<Layout> {
        let channels_first = match (c.attrs.data_format()?, rank) {
            ("NHWC", 4) | ("NDHWC", 5) => false,
            ("NCHW", 4) | ("NCDHW", 5) => true,
            _ => return Err(KernelError::Attr("data_format")),
        };
        Ok(Layout { rank, channels_first })
    }

    /// One entry for each axis, reordered so that that of the channels is last.
    pub fn ordered<T>(self, mut entries: Vec<T>) -> Result<Vec<T>> {
        require(entries.len() == self.rank, "an input or attr has the wrong rank")?;
        entries[1..].rotate_left(self.channels_first.into());
        Ok(entries)
    }

    pub fn read<'a>(self, c: &Context<'_, 'a>, input: usize) -> Result<Array<'a>> {
        let input = c.input(input)?;
        let order = self.ordered((0..input.rank()).collect())?;
        if self.channels_first { transpose(c, input, &order) } else { Ok(input.clone()) }
    }

    pub fn restore(self, c: &Context, result: Array<'static>) -> Result<Array<'static>> {
        let mut order: Dims = (0..self.rank).collect();
        order[1..].rotate_right(1);
        if self.channels_first { transpose(c, &result, &order) } else { Ok(result) }
    }

    /// The spatial entries of a list such as `strides`.
    pub fn spatial(self, entries: Vec<i64>) -> Result<Dims> {
        let entries = self.ordered(entries)?;
        require(entries.iter().all(|&entry| entry > 0), "a stride or size is not positive")?;
        if entries[0] != 1 || entries[self.rank - 1] != 1 {
            return Err(KernelError::Unsupported("the window spans examples or channels"));
        }
        entries[1..self.rank - 1].iter().map(|&entry| size(entry)).collect()
    }
}

#[derive(Clone, Copy)]
struct Axis {
    input: usize,
    output: usize,
    size: usize,
    stride: usize,
    dilation: usize,
    padding: usize,
}

impl Axis {
    const FLAT: Axis = Axis { input: 1, output: 1, size: 1, stride: 1, dilation: 1, padding: 0 };

    /// Each place in the window at `output` that is not padding, and the position that it reads.
    #[inline]
    fn taps(self, output: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
        let start = output * self.stride;
        let reach = |position: usize| position.saturating_sub(start).div_ceil(self.dilation);
        (reach(self.padding)..reach(self.padding + self.input).min(self.size))
            .map(move |tap| (tap, start + tap * self.dilation - self.padding))
    }
}

/// A window that slides over a batch. A pixel is a position in the batch, without the channel.
pub(super) struct Window {
    batch: usize,
    rank: usize,
    axes: [Axis; 3],
}

impl Window {
    /// `dims` have their channels last; the other lists have only spatial entries.
    pub fn new(
        c: &Context,
        layout: Layout,
        dims: &[usize],
        [sizes, strides, dilations]: [&[usize]; 3],
    ) -> Result<Window> {
        let mut axes = [Axis::FLAT; 3];
        for (index, axis) in axes[5 - layout.rank..].iter_mut().enumerate() {
            let (input, size) = (dims[index + 1], sizes[index]);
            let (stride, dilation) = (strides[index], dilations[index]);
            let in_range = |value| (1..=i32::MAX as usize).contains(&value);
            require([size, stride, dilation].into_iter().all(in_range), "the window is empty")?;
            let span = (size - 1) * dilation + 1;
            let [before, after] = match c.attrs.get("padding", Attr::str)? {
                "VALID" => [0, 0],
                "SAME" => {
                    let covered = input.div_ceil(stride) * stride + span;
                    // There TensorFlow's own 3D kernels shift the window, and those of oneDNN do not.
                    if layout.rank == 5 && covered + 1 < input + stride {
                        return Err(KernelError::Unsupported(
                            "the stride skips the end of a volume",
                        ));
                    }
                    let needed = covered.saturating_sub(input + stride);
                    [needed / 2, needed - needed / 2]
                }
                "EXPLICIT" => explicit_padding(c, layout)?[index + 1],
                _ => return Err(KernelError::Attr("padding")),
            };
            let room = (input + before + after + stride).checked_sub(span);
            let room = room.ok_or(KernelError::Invalid("the window is larger than the input"))?;
            *axis = Axis { input, output: room / stride, size, stride, dilation, padding: before };
        }
        Ok(Window { batch: dims[0], rank: layout.rank, axes })
    }

    pub fn output_dims(&self, channels: usize) -> Dims {
        let spatial = self.axes[5 - self.rank..].iter().map(|axis| axis.output);
        [self.batch].into_iter().chain(spatial).chain([channels]).collect()
    }

    /// Whether each output pixel reads just the input pixel of the same number.
    pub fn is_pointwise(&self) -> bool {
        self.axes.iter().all(|axis| axis.size == 1 && axis.stride == 1 && axis.input == axis.output)
    }

    /// Calls `visit` with each place in the window of an output pixel, and the pixel that it reads.
    #[inline]
    pub fn for_each_tap(&self, pixel: usize, mut visit: impl FnMut(usize, usize)) {
        let [depth, height, width] = self.axes;
        let (row, columns) = (pixel / width.output, width.taps(pixel % width.output));
        let (plane, rows) = (row / height.output, height.taps(row % height.output));
        for (tap, z) in depth.taps(plane % depth.output) {
            let z = plane / depth.output * depth.input + z;
            for (tap, y) in rows.clone().map(|(i, y)| (tap * height.size + i, z * height.input + y))
            {
                columns.clone().for_each(|(i, x)| visit(tap * width.size + i, y * width.input + x));
            }
        }
    }
}

fn explicit_padding(c: &Context, layout: Layout) -> Result<Vec<[usize; 2]>> {
    let amounts = c.attrs.ints("explicit_paddings")?.into_iter();
    let amounts = amounts.map(|amount| size(i32::try_from(amount).unwrap_or(-1).into()));
    let amounts = amounts.collect::<Result<Vec<_>>>()?;
    let pairs = layout.ordered(amounts.as_chunks().0.to_vec())?;
    let is_spatial = pairs[0] == [0, 0] && pairs[layout.rank - 1] == [0, 0];
    require(is_spatial, "examples and channels cannot be padded").map(|()| pairs)
}
