//! Biases, normalisation, losses and top-k.

use graphdef_proto::Attr;

use super::prelude::*;
use super::window::Layout;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "BiasAdd" | "BiasAddV1" => bias_add,
        "BiasAddGrad" => |c| {
            let (axis, least_rank) = bias_axis(c);
            c.output(shape([c.shape(0).at_least(least_rank)?.dim(axis)]))
        },
        "ReluGrad" | "Relu6Grad" | "LeakyReluGrad" | "EluGrad" | "SeluGrad" | "SoftplusGrad"
        | "SoftsignGrad" => |c| c.output(c.merged(0..2)?),
        "Softmax" | "LogSoftmax" => |c| c.output(c.shape(0).at_least(1)?.clone()),
        "L2Loss" => scalar,
        "LRN" => |c| c.output(c.shape(0).with_rank(4)?),
        "LRNGrad" => |c| c.output(c.merged(0..3)?.with_rank(4)?),
        "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" | "_FusedBatchNormEx" => {
            batch_norm
        }
        "FusedBatchNormGrad" | "FusedBatchNormGradV2" | "FusedBatchNormGradV3" => {
            batch_norm_gradient
        }
        "BatchNormWithGlobalNormalization" => {
            |c| c.signature("[n,h,w,c] [c] [c] [c] [c] -> [n,h,w,c]")
        }
        "BatchNormWithGlobalNormalizationGrad" => {
            |c| c.signature("[n,h,w,c] [c] [c] [c] [n,h,w,c] -> [n,h,w,c] [c]")
        }
        "SoftmaxCrossEntropyWithLogits" => cross_entropy,
        "SparseSoftmaxCrossEntropyWithLogits" => |c| c.signature("[n,k] [n] -> [n] [n,k]"),
        "InTopK" | "InTopKV2" => |c| c.signature("[n,?] [n] -> [n]"),
        "TopK" => |c| top_k(c, c.attr_dim("k")?, -1),
        "TopKV2" => |c| top_k(c, c.dim_from(1)?, -1),
        "ApproxTopK" => |c| match c.flag("aggregate_to_topk") {
            true => top_k(c, c.attr_dim("k")?, c.attr_int("reduction_dimension")?),
            false => top_k(c, Dim::UNKNOWN, c.attr_int("reduction_dimension")?),
        },
        "NthElement" => |c| {
            let (input, position) = (c.shape(0).at_least(1)?, c.dim_from(1)?);
            input.dim(-1).minus(position.plus(ONE))?;
            c.output(input.without_last(1))
        },
        "CTCLoss" | "CTCLossV2" => |c| c.signature("[t,n,k] [v,?] [v] [n] -> [n] [t,n,k]"),
        "CTCGreedyDecoder" => |c| c.signature("[?,n,?] [n] -> [?,2] [?] [2] [n,1]"),
        "CTCBeamSearchDecoder" => |c| {
            let batch = c.matches("[?,n,?] [n]")?.dim('n');
            let paths = c.outputs.len() / 3;
            let decoded = super::sparse::sparse_lists(paths, Dim::new(2));
            c.output_each(decoded.chain([shape([batch, count(paths)])]))
        },
        "GatherTree" => |c| c.signature("[t,n,b] [t,n,b] [n] [] -> [t,n,b]"),
        _ => return None,
    })
}

/// The axis of the channels, and the least rank that the input may have.
fn bias_axis(c: &Context) -> (i64, usize) {
    if c.attr("data_format").and_then(Attr::bytes) == Some(b"NCHW") { (1, 3) } else { (-1, 2) }
}

pub(super) fn bias_add(c: &mut Context) -> Result {
    let (axis, least_rank) = bias_axis(c);
    let (input, [bias]) = (c.shape(0).at_least(least_rank)?, c.dims(1)?);
    let channels = input.dim(axis).merge(bias)?;
    c.output(if channels == input.dim(axis) {
        input.clone()
    } else {
        input.with_dim(axis, channels)?
    })
}

/// The shape of a batch norm's input, refined by the vectors that have an item for each channel.
fn normalised(
    c: &Context,
    input: &Shape,
    vectors: std::ops::Range<usize>,
) -> Result<(Shape, Shape)> {
    let axes = if c.attr_str("data_format")?.len() == 5 { 3 } else { 2 };
    let Some(layout) = Layout::of(c, axes) else { return Ok((Shape::UNKNOWN, Shape::UNKNOWN)) };
    let (input, axis) = (input.with_rank(layout.rank())?, layout.channel_axis() as i64);
    let channels = c.merged(vectors)?.merge(&shape([input.dim(axis)]))?;
    Ok((input.with_dim(axis, channels.dim(0))?, channels))
}

fn batch_norm(c: &mut Context) -> Result {
    let replaces_moments =
        c.attr("exponential_avg_factor").and_then(Attr::float).is_none_or(|factor| factor == 1.0);
    let vectors = if c.flag("is_training") && replaces_moments { 1..3 } else { 1..5 };
    let (output, channels) = normalised(c, c.shape(0), vectors)?;
    c.output_each([output].into_iter().chain(std::iter::repeat_n(channels, 4)))
}

fn batch_norm_gradient(c: &mut Context) -> Result {
    let (_, channels) = normalised(c, c.shape(1), 2..5)?;
    let (output, own_channels) = normalised(c, c.shape(0), 2..5)?;
    let channels = channels.merge(&own_channels)?;
    let axis = if c.attr_str("data_format")?.starts_with("NC") { 1 } else { -1 };
    let (output, empty) = (output.with_dim(axis, channels.dim(0))?, shape([Dim::new(0)]));
    c.output_each([output, channels.clone(), channels, empty.clone(), empty])
}

fn cross_entropy(c: &mut Context) -> Result {
    let equal = c.merged(0..2).and_then(|merged| merged.with_rank(2));
    let gradient = equal.or_else(|_| c.shape(0).broadcast(c.shape(1)))?;
    require!(gradient.rank() == Some(2), "logits and labels must broadcast to rank 2");
    c.output_each([shape([gradient.dim(0)]), gradient])
}

fn top_k(c: &mut Context, k: Dim, axis: i64) -> Result {
    let input = c.shape(0).at_least(1)?;
    let size = input.dim(axis);
    require!(size.minus(k).is_ok(), "cannot take the top {k} of {size} elements");
    c.output_all(input.with_dim(axis, k)?)
}
