//! Quantized ops. Most are a float op with scalar ranges among its inputs and outputs.

use super::prelude::*;
use super::{array, convolution, image, math, nn, pooling, reshape};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "QuantizeV2" => |c| {
            let range = per_axis_range(c, 1)?;
            c.output_each([c.shape(0).clone(), range.clone(), range])
        },
        "Dequantize" => |c| per_axis_range(c, 1).and_then(|_| unchanged(c)),
        "QuantizeAndDequantizeV2" | "QuantizeAndDequantizeV4" => |c| {
            per_axis_range(c, 1)?.merge(c.shape(1))?;
            unchanged(c)
        },
        "QuantizeAndDequantizeV3" => |c| {
            per_axis_range(c, 1)?.merge(c.shape(1))?;
            c.signature("_ _ _ [] -> &0")
        },
        "QuantizeAndDequantizeV4Grad" => |c| {
            let range = per_axis_range(c, 2)?.merge(c.shape(2))?;
            c.output_each([c.merged(0..2)?, range.clone(), range])
        },
        "QuantizeAndDequantize"
        | "FakeQuantWithMinMaxArgs"
        | "FakeQuantWithMinMaxArgsGradient"
        | "UniformQuantize"
        | "UniformDequantize"
        | "UniformRequantize"
        | "UniformQuantizedClipByValue" => unchanged,
        "UniformQuantizedAdd" => broadcasting,
        "UniformQuantizedDot" | "UniformQuantizedDotHybrid" => {
            |c| c.signature("[m,k] [k,n] -> [m,n]")
        }
        "FakeQuantWithMinMaxVars" => |c| c.signature("_ [] [] -> &0"),
        "FakeQuantWithMinMaxVarsGradient" => |c| c.signature("S S [] [] -> S []"),
        "FakeQuantWithMinMaxVarsPerChannel" => |c| c.signature("[*,d] [d] [d] -> &0"),
        "FakeQuantWithMinMaxVarsPerChannelGradient" => |c| {
            c.shape(0).at_most(4)?;
            c.signature("[B,d] [B,d] [d] [d] -> [B,d] [d]")
        },
        "QuantizeDownAndShrinkRange"
        | "Requantize"
        | "QuantizedRelu"
        | "QuantizedRelu6"
        | "QuantizedReluX" => |c| with_ranges(c, 1, unchanged),
        "RequantizationRange" => |c| c.signature("_ [] [] -> []"),
        "RequantizationRangePerChannel" => |c| c.signature("_ [?] [?] -> []"),
        "RequantizePerChannel" => |c| c.signature("_ [?] [?] [] [] -> &0 []"),
        "QuantizedAdd" => |c| with_ranges(c, 2, broadcasting),
        "QuantizedMul" => |c| fused(c, broadcasting),
        "QuantizedBiasAdd" => |c| with_ranges(c, 2, nn::bias_add),
        "QuantizedReshape" => |c| with_ranges(c, 2, reshape::reshape),
        "QuantizedResizeBilinear" => |c| with_ranges(c, 2, image::resize),
        "QuantizedAvgPool" => |c| with_ranges(c, 1, |c| pooling::pool(c, 2, false)),
        "QuantizedMaxPool" => |c| with_ranges(c, 1, |c| pooling::pool(c, 2, true)),
        "QuantizedInstanceNorm" => |c| c.signature("[?,?,?,?] [] [] -> &0 []"),
        "QuantizedBatchNormWithGlobalNormalization" => {
            |c| c.signature("[n,h,w,c] _ _ [c] _ _ [c] _ _ [c] _ _ [c] -> [n,h,w,c] []")
        }
        "QuantizedConcat" => |c| {
            let parts = c.inputs.len() / 3;
            array::concat(c, 0, 1..1 + parts)?;
            with_ranges(c, 1 + parts, |_| Ok(()))
        },
        "QuantizedConcatV2" => |c| {
            let parts = c.inputs.len() / 3;
            array::concat(c, parts, 0..parts)?;
            with_ranges(c, 1 + parts, |_| Ok(()))
        },
        "QuantizedMatMul" => |c| with_ranges(c, 2, math::matmul),
        "QuantizedConv2D" => |c| with_ranges(c, 2, |c| convolution::convolution(c, 2)),
        "QuantizedDepthwiseConv2D" => convolution::depthwise,
        _ if op.starts_with("QuantizedMatMulWithBias") => |c| {
            check_extras(c)?;
            fused(c, math::matmul)
        },
        _ if op.starts_with("QuantizedConv2D") && op.ends_with("Requantize") => |c| {
            check_extras(c)?;
            fused(c, |c| convolution::convolution(c, 2))
        },
        // The ranges that come out are scalars or vectors, as the filter's are.
        _ if op.starts_with("QuantizedConv2D") => |c| {
            check_extras(c)?;
            let filter_range = c.op.inputs().position(|input| input.name() == "max_filter");
            c.output_all(c.shape(filter_range.unwrap_or(usize::MAX)).at_most(1)?.clone())?;
            convolution::convolution(c, 2)
        },
        _ if op.starts_with("QuantizedDepthwiseConv2D") => convolution::depthwise,
        _ => return None,
    })
}

/// Applies a float op's rule. The inputs from `first_range` on and the other outputs are scalars.
fn with_ranges(c: &mut Context, first_range: usize, rule: Rule) -> Result {
    c.scalars(first_range..c.inputs.len())?;
    fused(c, rule)
}

fn fused(c: &mut Context, rule: Rule) -> Result {
    rule(c)?;
    (1..c.outputs.len()).for_each(|port| c.set(port, Shape::scalar()));
    Ok(())
}

/// The shape of a minimum and the maximum after it: scalars, or an item for each slice on `axis`.
fn per_axis_range(c: &Context, minimum: usize) -> Result<Shape> {
    let axis = c.attr_int("axis")?;
    require!(axis >= -1, "axis must be -1 or more, not {axis}");
    let rank = usize::from(axis >= 0);
    c.shape(minimum).with_rank(rank)?;
    let range = c.shape(minimum + 1).with_rank(rank)?;
    if axis >= 0 {
        c.shape(0).at_least(axis as usize + 1)?.dim(axis).merge(range.dim(0))?;
    }
    Ok(range)
}

/// Checks the biases and ranges of a fused op, which are told apart by their names.
fn check_extras(c: &Context) -> Result {
    c.op.inputs().enumerate().try_for_each(|(input, argument)| match argument.name() {
        "bias" => c.dims::<1>(input).map(drop),
        "min_input" | "max_input" | "min_a" | "max_a" | "min_b" | "max_b"
        | "min_freezed_output" | "max_freezed_output" => c.scalars(input..input + 1),
        "min_filter" | "max_filter" => c.shape(input).at_most(1).map(drop),
        _ => Ok(()),
    })
}
