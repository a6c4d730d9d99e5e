//! What convolutions and pools share: data layouts, and windows that slide with padding.

use graphdef_proto::Attr;
use smallvec::SmallVec;

use super::prelude::*;
use crate::context::Ints;

/// Where the batch, the axes of space and the channels are.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    channels_first: bool,
    /// How many axes of space there are.
    pub axes: usize,
}

/// A batch of feature maps, whatever its layout.
pub(super) struct Maps {
    pub batch: Dim,
    pub space: SmallVec<[Dim; 3]>,
    pub channels: Dim,
}

impl Layout {
    pub fn channels_last(axes: usize) -> Layout {
        Layout { channels_first: false, axes }
    }

    /// The layout in the attr `data_format`; `None` for a vectorised one.
    pub fn of(c: &Context, axes: usize) -> Option<Layout> {
        match c.attr("data_format").and_then(Attr::bytes) {
            None | Some(b"NHWC" | b"NDHWC" | b"CHANNELS_LAST") => Some(Self::channels_last(axes)),
            Some(b"NCHW" | b"NCDHW" | b"CHANNELS_FIRST") => {
                Some(Layout { channels_first: true, axes })
            }
            _ => None,
        }
    }

    pub fn rank(self) -> usize {
        self.axes + 2
    }

    pub fn channel_axis(self) -> usize {
        if self.channels_first { 1 } else { self.axes + 1 }
    }

    /// The items for the axes of space, out of one for every axis.
    pub fn space<T>(self, items: &[T]) -> &[T] {
        &items[1 + usize::from(self.channels_first)..][..self.axes]
    }

    pub fn read(self, c: &Context, input: usize) -> Result<Maps> {
        self.split(c.shape(input))
    }

    pub fn split(self, shape: &Shape) -> Result<Maps> {
        let shape = shape.with_rank(self.rank())?;
        let dims = shape.dims().unwrap_or_default();
        Ok(Maps {
            batch: dims[0],
            space: self.space(dims).into(),
            channels: dims[self.channel_axis()],
        })
    }

    pub fn shape(self, batch: Dim, space: &Shape, channels: Dim) -> Shape {
        let (first, last) =
            if self.channels_first { (Some(channels), None) } else { (None, Some(channels)) };
        let space = space.dims().unwrap_or_default().iter().copied();
        [batch].into_iter().chain(first).chain(space).chain(last).collect()
    }
}

/// How a window moves. Each list has an item for every axis of the layout.
pub(super) struct Slide {
    pub layout: Layout,
    pub strides: Ints,
    dilations: Option<Ints>,
    padding: Padding,
    /// Whether a window that overhangs by less than two strides gives no places, not a conflict.
    pub may_be_empty: bool,
}

enum Padding {
    Same,
    Valid,
    /// Before and after, for each axis.
    Explicit(Ints),
}

impl Slide {
    /// Reads the attrs `strides` and `padding`, and the dilations from the attr of this name.
    pub fn of(c: &Context, layout: Layout, dilations: Option<&str>) -> Result<Slide> {
        let mut slide = Slide::with_strides(c, layout, c.attr_ints_of("strides", layout.rank())?)?;
        slide.dilations = dilations.map(|name| c.attr_ints_of(name, layout.rank())).transpose()?;
        Ok(slide)
    }

    pub fn with_strides(c: &Context, layout: Layout, strides: Ints) -> Result<Slide> {
        let (mut kind, mut amounts) = (c.attr_str("padding")?, c.attr_ints("explicit_paddings"));
        if c.node.attr("padding_list").is_some()
            && !c.attr_ints("padding_list").is_empty()
            && c.op.name().starts_with("QuantizedConv2D")
        {
            (kind, amounts) = ("EXPLICIT", c.attr_ints("padding_list"));
        }
        let padding = match kind {
            "EXPLICIT" => {
                let (given, needed) = (amounts.len(), 2 * layout.rank());
                require!(
                    given == needed,
                    "explicit_paddings must have {needed} items, not {given}"
                );
                require!(amounts.iter().all(|&amount| amount >= 0), "a padding is negative");
                let pairs = amounts.as_chunks().0;
                let only_space = pairs[0] == [0, 0] && pairs[layout.channel_axis()] == [0, 0];
                require!(only_space, "the batch and the channels cannot be padded");
                Padding::Explicit(amounts)
            }
            _ if !amounts.is_empty() => {
                return Err(conflict!("explicit_paddings needs padding EXPLICIT"));
            }
            "SAME" => Padding::Same,
            _ => Padding::Valid,
        };
        Ok(Slide { layout, strides, dilations: None, padding, may_be_empty: false })
    }

    /// How many places a window has along one axis of the layout.
    pub fn places(&self, axis: usize, size: Dim, window: Dim) -> Result<Dim> {
        let stride = self.strides[axis];
        let dilation = self.dilations.as_ref().map_or(1, |dilations| dilations[axis]);
        require!(stride > 0 && dilation > 0, "strides and dilations must be positive");
        let padded = match &self.padding {
            Padding::Same => return size.plus(Dim::new(stride - 1)).over(stride),
            Padding::Valid => size,
            Padding::Explicit(amounts) => {
                size.plus(Dim::new(amounts[2 * axis])).plus(Dim::new(amounts[2 * axis + 1]))
            }
        };
        let reach = if dilation > 1 {
            window.minus(ONE)?.times(Dim::new(dilation)).plus(ONE)
        } else {
            window
        };
        let overhang = reach.minus(padded).map_or(0, Dim::raw);
        if self.may_be_empty && overhang > 0 && overhang / 2 < stride {
            return Ok(Dim::new(0));
        }
        let slack = padded.minus(reach).map_err(|_| {
            conflict!("a window of {reach} does not fit in a dimension of {padded}")
        })?;
        slack.plus(Dim::new(stride)).over(stride)
    }

    /// The size of the output in space, for a window with these leading dimensions.
    pub fn over(&self, space: &[Dim], window: &[Dim]) -> Result<Shape> {
        let first_axis = 1 + usize::from(self.layout.channels_first);
        let axes = (first_axis..).zip(space.iter().zip(window));
        axes.map(|(axis, (&size, &window))| self.places(axis, size, window)).collect()
    }
}
