//! Convolutions.

use super::window::{Window, as_attribute};
use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, UNKNOWN, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Conv2D" => |c| convolve(c, c.ranked(1, 4)?),
        "Conv3D" => |c| convolve(c, c.ranked(1, 5)?),
        "DepthwiseConv2dNative" => |c| {
            let filter = c.ranked(1, 4)?;
            let dims = known_dims(filter)?;
            convolve(c, filter.reshape_to(&[dims[0], dims[1], 1, dims[2].saturating_mul(dims[3])]))
        },
        "Conv2DBackpropInput" => |c| spread(c, c.ranked(1, 4)?),
        "Conv3DBackpropInputV2" => |c| spread(c, c.ranked(1, 5)?),
        _ => return None,
    })
}

pub(super) fn known_dims(filter: Val) -> Result<Vec<i64>> {
    let dims = filter.dims().filter(|dims| !dims.contains(&UNKNOWN)).ok_or(Reason::UnknownShape)?;
    require(!dims.contains(&0), Reason::Unsupported("its filter is empty"))?;
    Ok(dims)
}

/// The window, and the filter with its channels first.
fn prepare<'n>(c: &Call, filter: Val<'n>) -> Result<(Window, Val<'n>)> {
    let mut sizes = known_dims(filter)?;
    let axes = sizes.len() - 2;
    sizes.truncate(axes);
    let order = Vec::from_iter([axes + 1, axes].into_iter().chain(0..axes));
    Ok((Window::new(c, sizes, &c.list("strides"))?, filter.transposed(&order)))
}

fn convolve<'n>(c: &Call<'_, 'n>, filter: Val<'n>) -> Outputs<'n> {
    let (window, filter) = prepare(c, filter)?;
    let image = window.image(c, 0)?;
    let groups = match c.op() {
        "DepthwiseConv2dNative" => c.input(1)?.size(2),
        _ => image.size(1).zip(filter.size(1)).map(|(channels, each)| channels / each),
    };
    let (mut attributes, margins) = window.over(image);
    attributes.push(("group", Attribute::Int(groups.unwrap_or(1))));
    one(window.result(image.pad(&margins, image.zero()).apply("Conv", &[filter], attributes)))
}

/// A transposed convolution covers all that its windows reach, which is then cut or padded to size.
fn spread<'n>(c: &Call<'_, 'n>, filter: Val<'n>) -> Outputs<'n> {
    let (window, filter) = prepare(c, filter)?;
    let (image, wanted, axes) = (window.image(c, 2)?, c.indices(0)?, window.sizes.len());
    let (dims, first) =
        (c.result_dims().unwrap_or_default(), 1 + usize::from(c.has_channels_first()?));
    let channels = dims.get(if first == 2 { 1 } else { axes + 1 }).filter(|&&it| it != UNKNOWN);
    require(
        channels.is_none_or(|&it| Some(it) == filter.size(1)),
        Reason::Unsupported("it has groups"),
    )?;
    let listed_from = if wanted.size(0) == Some(axes as i64) { 0 } else { first };
    let (mut cuts, mut extras) = (Vec::new(), Vec::new());
    for axis in 0..axes {
        let known = dims.get(first + axis).filter(|&&it| it != UNKNOWN);
        let length =
            known.map_or_else(|| wanted.at((listed_from + axis) as i64), |&it| c.net.int(it));
        let reached = (image.dim(axis + 2) - 1) * window.strides[axis] + window.extent(axis);
        let [before, _] = window.margin(axis, length);
        let surplus = reached - before - length;
        cuts.push([before, surplus.max(0)]);
        extras.push((-surplus).max(0));
    }
    let mut attributes = window.attributes();
    if let Some((pads, extras)) = as_attribute(&cuts).zip(c.net.vector(&extras).ints()) {
        attributes.extend([("pads", pads), ("output_padding", Attribute::Ints(extras))]);
        return one(window.result(image.apply("ConvTranspose", &[filter], attributes)));
    }
    let mut planes = image.apply("ConvTranspose", &[filter], attributes).with_rank(axes + 2);
    let margins = cuts.iter().zip(extras).map(|(&[before, after], extra)| [-before, extra - after]);
    planes = planes
        .pad(&Vec::from_iter([[c.net.int(0); 2]; 2].into_iter().chain(margins)), planes.zero());
    one(window.result(planes))
}
