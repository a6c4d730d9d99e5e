//! Convolutions, their gradients, and other ops that slide a filter.

use super::array::padded;
use super::prelude::*;
use super::window::{Layout, Slide};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Conv2D" => |c| convolution(c, 2),
        "_FusedConv2D" => {
            |c| if c.attr_str("filter_format")? == "HWIO" { convolution(c, 2) } else { Ok(()) }
        }
        "Conv3D" | "_FusedConv3D" => |c| convolution(c, 3),
        "Conv" => any_convolution,
        "DepthwiseConv2dNative" | "_FusedDepthwiseConv2dNative" => depthwise,
        "Conv2DBackpropInput" => input_gradient,
        "Conv2DBackpropFilter" | "DepthwiseConv2dNativeBackpropFilter" => |c| sized_by(c, 1, 4),
        "DepthwiseConv2dNativeBackpropInput" => |c| sized_by(c, 0, 4),
        "Conv3DBackpropInputV2" => |c| sized_by(c, 0, 5),
        "Conv3DBackpropFilterV2" => |c| sized_by(c, 1, 5),
        "Conv2DBackpropInputV2" => |c| c.output(c.shape(0).with_rank(4)?),
        "Conv2DBackpropFilterV2" => |c| c.output(c.shape(1).with_rank(4)?),
        "Conv3DBackpropInput" => |c| c.output(c.shape(0).with_rank(5)?),
        "Conv3DBackpropFilter" => |c| c.output(c.shape(1).with_rank(5)?),
        "FusedPadConv2D" => |c| pad_and_convolve(c, c.shape(0).with_rank(4)?, 1),
        "FusedResizeAndPadConv2D" => |c| {
            let input = c.matches("[n,?,?,c] [2]")?;
            let size = if c.value(1).is_some() { c.shape_from(1)? } else { of_rank(Some(2)) };
            pad_and_convolve(
                c,
                shape([input.dim('n'), size.dim(0), size.dim(1), input.dim('c')]),
                2,
            )
        },
        "Dilation2D" => dilation,
        "Dilation2DBackpropInput" => unchanged,
        "Dilation2DBackpropFilter" => |c| c.signature("-> &1"),
        "ExtractImagePatches" => |c| patches(c, 2, Some("rates")),
        "ExtractVolumePatches" => |c| patches(c, 3, None),
        _ => return None,
    })
}

/// The output has the shape that an input holds.
pub(super) fn sized_by(c: &mut Context, input: usize, rank: usize) -> Result {
    c.output(c.shape_from(input)?.with_rank(rank)?)
}

fn check_groups(channels: Dim, filter_inputs: Dim, filter_outputs: Dim) -> Result {
    let (Some(channels), Some(per_group)) = (channels.size(), filter_inputs.size()) else {
        return Ok(());
    };
    let divides = per_group > 0 && channels % per_group == 0;
    require!(divides, "the input has {channels} channels, and the filter takes {per_group}");
    if channels != per_group {
        filter_outputs.over_exactly(channels / per_group)?;
    }
    Ok(())
}

/// The output of a convolution with a filter of shape `[space.., inputs, outputs]`.
fn convolve(slide: &Slide, input: &Shape, filter: &Shape) -> Result<Shape> {
    let (input, filter) = (slide.layout.split(input)?, filter.with_rank(slide.layout.rank())?);
    check_groups(input.channels, filter.dim(-2), filter.dim(-1))?;
    let space = slide.over(&input.space, filter.dims().unwrap_or_default())?;
    Ok(slide.layout.shape(input.batch, &space, filter.dim(-1)))
}

pub(super) fn convolution(c: &mut Context, axes: usize) -> Result {
    let Some(layout) = Layout::of(c, axes) else { return Ok(()) };
    c.output(convolve(&Slide::of(c, layout, Some("dilations"))?, c.shape(0), c.shape(1))?)
}

/// A convolution over two or three axes, with any number of batch dimensions.
fn any_convolution(c: &mut Context) -> Result {
    let (input, filter) = (c.shape(0), c.shape(1));
    let (Some(rank), Some(filter_rank)) = (input.rank(), filter.rank()) else { return Ok(()) };
    require!(matches!(filter_rank, 4 | 5), "the filter must have rank 4 or 5, not {filter_rank}");
    require!(c.attr_int("groups")? > 0, "groups must be positive");
    let (axes, batch) = (filter_rank - 2, c.attr_count("batch_dims")?);
    require!(
        rank.checked_sub(axes + 1) == Some(batch),
        "shape {input} does not fit filter {filter}"
    );
    let Some(layout) = Layout::of(c, axes) else { return Ok(()) };
    let dilations = Some("dilations").filter(|name| !c.attr_ints(name).is_empty());
    let one_batch = shape([ONE]).concat(&input.part(batch..));
    let output = convolve(&Slide::of(c, layout, dilations)?, &one_batch, filter)?;
    c.output(input.part(..batch).concat(&output.part(1..)))
}

pub(super) fn depthwise(c: &mut Context) -> Result {
    let Some(layout) = Layout::of(c, 2) else { return Ok(()) };
    let (input, filter) = (layout.read(c, 0)?, c.dims::<4>(1)?);
    let channels = input.channels.merge(filter[2])?.times(filter[3]);
    let space = Slide::of(c, layout, Some("dilations"))?.over(&input.space, &filter)?;
    c.output(layout.shape(input.batch, &space, channels))
}

/// The sizes are of the whole input, or of its space alone.
fn input_gradient(c: &mut Context) -> Result {
    let Some(layout) = Layout::of(c, 2) else { return Ok(()) };
    let (sizes, filter, gradient) = (c.shape_from(0)?, c.dims::<4>(1)?, layout.read(c, 2)?);
    gradient.channels.merge(filter[3])?;
    if sizes.rank() == Some(2) {
        return c.output(layout.shape(gradient.batch, &sizes, filter[2]));
    }
    let input = layout.split(&sizes)?;
    let batch = if c.sharp { input.batch.merge(gradient.batch)? } else { gradient.batch };
    c.output(layout.shape(batch, &shape(input.space), input.channels))
}

/// The filter follows the paddings among the inputs.
fn pad_and_convolve(c: &mut Context, input: Shape, paddings: usize) -> Result {
    let input = padded(c, &input, paddings, |dim, by| Ok(dim.plus(by)))?;
    let filter = c.shape(paddings + 1);
    input.dim(3).merge(filter.dim(2))?;
    c.output(convolve(&Slide::of(c, Layout::channels_last(2), None)?, &input, filter)?)
}

fn patches(c: &mut Context, axes: usize, dilations: Option<&str>) -> Result {
    let layout = Layout::channels_last(axes);
    let (input, sizes) = (layout.read(c, 0)?, c.attr_ints_of("ksizes", layout.rank())?);
    let window: Vec<Dim> = layout.space(&sizes).iter().map(|&size| Dim::new(size)).collect();
    let slide = lenient_slide(c, layout, dilations)?;
    let channels = input.channels.times(product(&window));
    if !c.sharp && !input.space.iter().all(|dim| dim.is_known()) {
        // Import says rank 4 of a volume's patches too.
        return c.output(shape([input.batch, Dim::UNKNOWN, Dim::UNKNOWN, channels]));
    }
    c.output(layout.shape(input.batch, &slide.over(&input.space, &window)?, channels))
}

fn lenient_slide(c: &Context, layout: Layout, dilations: Option<&str>) -> Result<Slide> {
    let mut slide = Slide::of(c, layout, dilations)?;
    slide.may_be_empty = true;
    Ok(slide)
}

fn dilation(c: &mut Context) -> Result {
    let layout = Layout::channels_last(2);
    let (input, filter) = (layout.read(c, 0)?, c.dims::<3>(1)?);
    let slide = lenient_slide(c, layout, Some("rates"))?;
    let channels = input.channels.merge(filter[2])?;
    if !c.sharp && !input.space.iter().chain(&filter[..2]).all(|dim| dim.is_known()) {
        return c.output(shape([input.batch, Dim::UNKNOWN, Dim::UNKNOWN, filter[2]]));
    }
    c.output(layout.shape(input.batch, &slide.over(&input.space, &filter)?, channels))
}
