//! Pools and their gradients.

use graphdef_proto::ListView;

use super::convolution::sized_by;
use super::prelude::*;
use super::window::{Layout, Slide};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "AvgPool" => |c| pool(c, 2, false),
        "MaxPool" | "MaxPoolWithArgmax" => |c| pool(c, 2, true),
        "AvgPool3D" | "MaxPool3D" => |c| pool(c, 3, false),
        "MaxPoolV2" => pool_with_inputs,
        "AvgPoolGrad" => |c| sized_by(c, 0, 4),
        "AvgPool3DGrad" => |c| c.dims::<5>(1).and_then(|_| sized_by(c, 0, 5)),
        "MaxPoolGrad" | "MaxPoolGradV2" | "MaxPoolGradWithArgmax" | "FractionalMaxPoolGrad" => {
            |c| c.output(c.shape(0).with_rank(4)?)
        }
        "MaxPool3DGrad" => |c| c.output(c.shape(0).with_rank(5)?),
        "MaxPoolGradGrad" => |c| second_gradient(c, |c| pool(c, 2, true), 2, 1),
        "MaxPool3DGradGrad" => |c| second_gradient(c, |c| pool(c, 3, false), 2, 1),
        "MaxPoolGradGradV2" => |c| second_gradient(c, pool_with_inputs, 2, 1),
        "MaxPoolGradGradWithArgmax" => |c| second_gradient(c, |c| pool(c, 2, true), 1, 2),
        "FractionalAvgPool" | "FractionalMaxPool" => {
            |c| fractional(c, c.attr_list("pooling_ratio"))
        }
        "FractionalAvgPoolGrad" => |c| match c.value(0) {
            Some(_) => c.signature("-> [@0]"),
            None => c.signature("-> [?,?,?,?]"),
        },
        _ => return None,
    })
}

fn pooled(c: &Context, slide: &Slide, sizes: &[i64], pools_channels: bool) -> Result<Shape> {
    let layout = slide.layout;
    let input = layout.read(c, 0)?;
    let window: Shape = layout.space(sizes).iter().map(|&size| Dim::new(size)).collect();
    let space = slide.over(&input.space, window.dims().unwrap_or_default())?;
    let axis = layout.channel_axis();
    let channels = match pools_channels {
        true => slide.places(axis, input.channels, Dim::new(sizes[axis]))?,
        false => input.channels,
    };
    Ok(layout.shape(input.batch, &space, channels))
}

pub(super) fn pool(c: &mut Context, axes: usize, pools_channels: bool) -> Result {
    let Some(layout) = Layout::of(c, axes) else { return Ok(()) };
    let sizes = c.attr_ints_of("ksize", layout.rank())?;
    c.output_all(pooled(c, &Slide::of(c, layout, None)?, &sizes, pools_channels)?)
}

/// The window and the strides are the last two inputs.
fn pool_with_inputs(c: &mut Context) -> Result {
    let Some(layout) = Layout::of(c, 2) else { return Ok(()) };
    let (sizes, strides) = (c.last_input().saturating_sub(1), c.last_input());
    c.dims::<4>(0)?;
    c.shape(sizes).merge(c.shape(strides))?.merge(&shape([Dim::new(4)]))?;
    match (c.ints(sizes), c.ints(strides)) {
        (Some(sizes), Some(strides)) if sizes.len() == 4 && strides.len() == 4 => {
            c.output(pooled(c, &Slide::with_strides(c, layout, strides)?, &sizes, true)?)
        }
        _ => Ok(()),
    }
}

/// One more input has the shape of the pool's input, and one that of its output.
fn second_gradient(c: &mut Context, pool: Rule, like_input: usize, like_output: usize) -> Result {
    pool(c)?;
    c.shape(0).merge(c.shape(like_input))?;
    c.outputs.iter().try_for_each(|output| output.shape.merge(c.shape(like_output)).map(drop))
}

fn fractional(c: &mut Context, ratios: ListView) -> Result {
    require!(ratios.floats().count() == 4, "pooling_ratio must have 4 items");
    let shrink = |(dim, ratio): (Dim, f32)| {
        dim.size().map_or(Dim::UNKNOWN, |size| Dim::new((size as f32 / ratio).floor() as i64))
    };
    let output: Shape = c.dims::<4>(0)?.into_iter().zip(ratios.floats()).map(shrink).collect();
    let (rows, columns) = (shape([output.dim(1)]), shape([output.dim(2)]));
    c.output_each([output, rows, columns])
}
