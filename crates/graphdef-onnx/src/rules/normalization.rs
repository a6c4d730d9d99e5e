//! Batch norms, softmax and its losses.

use graphdef_proto::Attr;

use super::reduction::mean;
use super::{Call, Outputs, Rule, many, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Softmax" => |c| one(softmax("Softmax", c.input(0)?)),
        "LogSoftmax" => |c| one(softmax("LogSoftmax", c.input(0)?)),
        "SoftmaxCrossEntropyWithLogits" => |c| cross_entropy(c.ranked(0, 2)?, c.ranked(1, 2)?),
        "SparseSoftmaxCrossEntropyWithLogits" => |c| {
            let logits = c.ranked(0, 2)?;
            let is_label = c.indices(1)?.unsqueeze([1]).equal(logits.dim(1).iota());
            let losses = logits.zero().unless(is_label, -softmax("LogSoftmax", logits));
            many([
                losses.sum(&[1], false),
                softmax("Softmax", logits) - is_label.cast(logits.dtype()),
            ])
        },
        "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" => |c| batch_norm(c),
        "BatchNormWithGlobalNormalization" => |c| {
            let [x, mean, variance, offset, scale] = c.inputs()?;
            let plain = (x - mean) / (variance + c.float("variance_epsilon")?).map("Sqrt");
            one(if c.flag("scale_after_normalization") {
                plain * scale + offset
            } else {
                plain + offset
            })
        },
        "LRN" => |c| one(local_response(c)?),
        _ => return None,
    })
}

fn softmax<'n>(op: &'static str, x: Val<'n>) -> Val<'n> {
    let along = |x: Val<'n>, axis| {
        x.apply(op, &[], vec![("axis", Attribute::Int(axis))]).with_dims(x.dims())
    };
    x.planar().map_or_else(|| along(x, -1), |(planes, _)| along(planes, 1).channels_last())
}

fn cross_entropy<'n>(logits: Val<'n>, labels: Val<'n>) -> Outputs<'n> {
    let logits = logits + labels.zero().expand(labels.shape());
    many([
        -(labels * softmax("LogSoftmax", logits)).sum(&[1], false),
        softmax("Softmax", logits) - labels,
    ])
}

/// The outputs past the third are scratch space.
fn batch_norm<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let [_, scale, offset, old_mean, old_variance] = c.inputs()?;
    let (rank, is_first) = (c.attr("data_format", Attr::str)?.len(), c.has_channels_first()?);
    let planes = if is_first { c.ranked(0, rank)? } else { c.ranked(0, rank)?.channels_first() };
    let restored = |planes: Val<'n>| if is_first { planes } else { planes.channels_last() };
    let epsilon = c.float("epsilon")?;
    if !c.flag("is_training") {
        let attributes = vec![("epsilon", Attribute::Float(epsilon as f32))];
        let result = planes.apply(
            "BatchNormalization",
            &[scale, offset, old_mean, old_variance],
            attributes,
        );
        return many([restored(result.with_dims(planes.dims())), old_mean, old_variance]);
    }
    let axes = Vec::from_iter((0..rank).filter(|&axis| axis != 1));
    let spread = |each: Val<'n>| each.unsqueeze(1..rank - 1);
    let centre = mean(planes, &axes, false);
    let centred = planes - spread(centre);
    let variance = mean(centred * centred, &axes, false);
    let result = centred * spread(scale / (variance + epsilon).map("Sqrt")) + spread(offset);
    let count = c.net.product(&planes.sizes(axes)).cast(planes.dtype());
    let factor = c.float("exponential_avg_factor")?;
    let running = |old: Val<'n>, new: Val<'n>| {
        if factor == 1.0 { new } else { old * (1.0 - factor) + new * factor }
    };
    many([
        restored(result),
        running(old_mean, centre),
        running(old_variance, variance * count / (count - 1).max(1)),
    ])
}

fn local_response<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let radius = c.attr("depth_radius", Attr::int)?;
    require((0..1 << 24).contains(&radius), Reason::Attr("depth_radius"))?;
    let (size, planes) = (radius * 2 + 1, c.ranked(0, 4)?.channels_first());
    let mut attributes = vec![("size", Attribute::Int(size))];
    // ONNX divides alpha by the size.
    for (name, factor) in [("alpha", size as f64), ("beta", 1.0), ("bias", 1.0)] {
        require(c.float(name)? > 0.0 || name == "bias", Reason::Attr(name))?;
        attributes.push((name, Attribute::Float((c.float(name)? * factor) as f32)));
    }
    Ok(planes.apply("LRN", &[], attributes).with_dims(planes.dims()).channels_last())
}
