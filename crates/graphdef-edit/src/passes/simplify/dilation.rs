//! Turns SpaceToBatchND, a convolution and BatchToSpaceND into one dilated convolution.
//!
//! The three pad, convolve with a dilation of the block's size, and crop. Cropping takes back padding.

use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::Attr;
use graphdef_proto::build::attr;

use super::rewriter::Rewriter;

/// How many nodes may lie between a padding and the sum that it is.
const MOST_STEPS: usize = 16;

pub(super) fn dilate(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let &[end, block, crops] = &r.made_by(id.output(0), &["BatchToSpaceND"])?[..] else {
        return None;
    };
    let rates = r.ints(block)?;
    // A convolution along one axis is one along two, between an ExpandDims and a Squeeze.
    let is_flat = rates.len() == 1;
    let (mut chain, mut next) = (vec![id], end);
    let convolutions: &[&str] = if r.options.dilates_depthwise {
        &["Conv2D", "DepthwiseConv2dNative"]
    } else {
        &["Conv2D"]
    };
    let layers = [&["Squeeze"], convolutions, &["ExpandDims"]];
    for ops in if is_flat { &layers[..] } else { &layers[1..2] } {
        let inputs =
            r.made_by(next, ops).filter(|_| r.serves_only(next.node, chain[chain.len() - 1]))?;
        chain.push(next.node);
        next = inputs[0];
    }
    let &[source, inner_block, paddings] = &r.made_by(next, &["SpaceToBatchND"])?[..] else {
        return None;
    };
    let (convolution, first) = (chain[1 + usize::from(is_flat)], chain[chain.len() - 1]);
    let ints = |id, name| Some(Vec::from_iter(r.attr(id, name)?.list()?.ints()));
    let text = |name| r.attr(convolution, name).and_then(Attr::str);
    let is_plain = text("padding")? == "VALID"
        && text("data_format")? == "NHWC"
        && [ints(convolution, "strides")?, ints(convolution, "dilations")?] == [[1; 4]; 2];
    let squeezed = if is_flat { ints(end.node, "squeeze_dims")? } else { Vec::new() };
    if !is_plain || rates.len() > 2 || r.ints(inner_block)? != rates {
        return None;
    }
    if is_flat
        && !(matches!(squeezed[..], [1 | -3])
            && matches!(r.ints(r.input(first, 1)?)?[..], [1 | -3]))
    {
        return None;
    }
    let filter = r.dims(r.input(convolution, 1)?)?.get(..2)?.to_vec();
    if rates.is_empty() || (is_flat && filter[0].size() != Some(1)) {
        return None;
    }
    let (mut net, mut same) = (Vec::new(), Vec::new());
    for (axis, &rate) in rates.iter().enumerate() {
        let total = (filter[axis + usize::from(is_flat)].size()? - 1).checked_mul(rate)?;
        same.extend([total / 2, total - total / 2]);
        for place in [2 * axis, 2 * axis + 1] {
            let (padding, crop) = (element(r, paddings, place)?, element(r, crops, place)?);
            net.push(
                (padding.unknown == crop.unknown)
                    .then(|| padding.known.checked_sub(crop.known))??,
            );
        }
    }
    let padding = if net.iter().all(|&size| size == 0) {
        "VALID"
    } else {
        (net == same).then_some("SAME")?
    };
    let dilations = [1].repeat(3 - rates.len()).into_iter().chain(rates).chain([1]);
    r.body.change(convolution, |_, change| {
        change.set("dilations", attr::ints(dilations));
        change.set("padding", attr::string(padding));
    });
    let mut inputs = r.inputs(first);
    inputs[0] = source;
    r.rewire(first, &inputs);
    for &changed in &chain[1..] {
        r.repurpose(changed, "dilated");
        r.forget_shapes(changed);
    }
    r.seen.forget(id);
    r.forward(id, end)
}

/// An element of an integer tensor, as a number plus an element of another tensor.
struct Sum {
    known: i64,
    unknown: Option<(Tensor, usize)>,
}

/// Where the image's size is open, the graph computes one amount that it both pads and crops.
fn element(r: &mut Rewriter, mut tensor: Tensor, mut place: usize) -> Option<Sum> {
    let mut known = 0i64;
    let size = |r: &Rewriter, tensor| usize::try_from(r.facts(tensor).shape.element_count()?).ok();
    for _ in 0..MOST_STEPS {
        if let Some(ints) = r.ints(tensor) {
            return Some(Sum { known: known.checked_add(*ints.get(place)?)?, unknown: None });
        }
        let ops = ["Pack", "ConcatV2", "StridedSlice", "Add", "AddV2", "Identity"];
        let Some(inputs) = r.made_by(tensor, &ops) else { break };
        let id = tensor.node;
        let int = |r: &Rewriter, name| r.attr(id, name).and_then(Attr::int);
        let op = graphdef_ops::lookup(r.body.op(id))?.name();
        (tensor, place) = match op {
            "Identity" => (inputs[0], place),
            "Pack" | "ConcatV2" => {
                let parts = &inputs[..inputs.len() - usize::from(op == "ConcatV2")];
                let axis = if op == "Pack" {
                    int(r, "axis")?
                } else {
                    *r.ints(*inputs.last()?)?.first()?
                };
                let sizes: Vec<usize> =
                    parts.iter().map(|&part| size(r, part)).collect::<Option<_>>()?;
                let mut found = parts.iter().zip(sizes).filter(|_| axis == 0);
                let (&part, _) = found.find(|(_, size)| {
                    place.checked_sub(*size).map(|rest| place = rest).is_none()
                })?;
                (part, place)
            }
            // Only rows are taken, so that the elements stay in one run.
            "StridedSlice" => {
                let (&[start], &[1]) =
                    (&r.ints(*inputs.get(1)?)?[..], &r.ints(*inputs.get(3)?)?[..])
                else {
                    break;
                };
                let masks =
                    ["begin_mask", "ellipsis_mask", "new_axis_mask"].map(|mask| int(r, mask));
                let rows = r
                    .dims(inputs[0])?
                    .first()?
                    .size()
                    .filter(|&rows| (0..rows).contains(&start) && masks == [Some(0); 3])?;
                (inputs[0], place + start as usize * (size(r, inputs[0])? / rows as usize))
            }
            _ => {
                let &[left, right] = &inputs[..] else { break };
                let (constant, other) =
                    if r.ints(left).is_some() { (left, right) } else { (right, left) };
                let Some(ints) =
                    r.ints(constant).filter(|_| r.facts(other).shape == r.facts(tensor).shape)
                else {
                    break;
                };
                let is_aligned = ints.len() == 1 || Some(ints.len()) == size(r, tensor);
                known = known
                    .checked_add(*ints.get(place % ints.len().max(1)).filter(|_| is_aligned)?)?;
                (other, place)
            }
        };
    }
    Some(Sum { known, unknown: Some((tensor, place)) })
}
