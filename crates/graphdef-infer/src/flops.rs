//! The floating-point operations of each op. A multiply-add is two, an elementwise op is one an
//! element, and moving data is free.

use graphdef_proto::{Dim, Shape};

use crate::algebra::ShapeAlgebra;
use crate::context::Context;
use crate::rules::{einsum_multiplications, math};

pub(crate) type Formula = fn(&Context) -> Option<u64>;

/// The formula for a registered op.
pub(crate) fn formula(op: &str) -> Formula {
    match op {
        _ if only_moves_data(op) => |_| Some(0),
        _ if math::is_unary(op) || math::is_binary(op) => |c| per_output(c, Some(1)),
        "BiasAdd" | "BiasAddV1" | "Equal" | "NotEqual" | "ReluGrad" | "Relu6Grad" | "AssignAdd"
        | "AssignSub" | "Cumsum" | "Cumprod" => |c| per_output(c, Some(1)),
        "AssignAddVariableOp" | "AssignSubVariableOp" => |c| per_input(c, 1, 1),
        "AddN" => |c| per_output(c, Some(c.last_input() as u64)),
        "Sum" | "Mean" | "Prod" | "Min" | "Max" | "ArgMax" | "ArgMin" | "BiasAddGrad" => {
            |c| per_input(c, 0, 1)
        }
        "L2Loss" | "EuclideanNorm" => |c| per_input(c, 0, 2),
        // A maximum, a subtraction, an exponential, a sum and a division.
        "Softmax" | "LogSoftmax" => |c| per_output(c, Some(5)),
        // A scale and a shift; in training, a mean and a variance too.
        "FusedBatchNorm"
        | "FusedBatchNormV2"
        | "FusedBatchNormV3"
        | "BatchNormWithGlobalNormalization" => {
            |c| per_output(c, Some(if c.flag("is_training") { 6 } else { 2 }))
        }
        "MatMul" | "SparseMatMul" | "_FusedMatMul" => |c| product(c, "transpose_a", "transpose_b"),
        "BatchMatMul" | "BatchMatMulV2" | "BatchMatMulV3" => |c| product(c, "adj_x", "adj_y"),
        "Einsum" => |c| einsum_multiplications(c)?.checked_mul(c.inputs.len() as u64),
        "Conv2D" | "Conv3D" | "Conv" => |c| multiply_adds(output(c)?, &c.shape(1).without_last(1)),
        "DepthwiseConv2dNative" => |c| multiply_adds(output(c)?, &c.shape(1).without_last(2)),
        "Conv2DBackpropInput" | "Conv3DBackpropInputV2" => {
            |c| multiply_adds(c.shape(2), &c.shape(1).without_last(1))
        }
        "Conv2DBackpropFilter" | "Conv3DBackpropFilterV2" => {
            |c| multiply_adds(c.shape(2), &output(c)?.without_last(1))
        }
        "DepthwiseConv2dNativeBackpropInput" => {
            |c| multiply_adds(c.shape(2), &c.shape(1).without_last(2))
        }
        "DepthwiseConv2dNativeBackpropFilter" => {
            |c| multiply_adds(c.shape(2), &output(c)?.without_last(2))
        }
        "AvgPool" | "MaxPool" | "AvgPool3D" | "MaxPool3D" | "MaxPoolWithArgmax" => |c| {
            per_output(
                c,
                c.attr_list("ksize").ints().map(Dim::new).collect::<Shape>().element_count(),
            )
        },
        // Three interpolations, each a subtraction and a multiply-add.
        "ResizeBilinear" => |c| per_output(c, Some(9)),
        _ => |_| None,
    }
}

fn only_moves_data(op: &str) -> bool {
    matches!(
        op,
        "Const"
            | "Placeholder"
            | "PlaceholderV2"
            | "PlaceholderWithDefault"
            | "Identity"
            | "IdentityN"
            | "NoOp"
            | "Snapshot"
            | "StopGradient"
            | "PreventGradient"
            | "EnsureShape"
            | "Shape"
            | "ShapeN"
            | "Size"
            | "Rank"
            | "Reshape"
            | "Squeeze"
            | "ExpandDims"
            | "Transpose"
            | "Pack"
            | "Unpack"
            | "Concat"
            | "ConcatV2"
            | "ConcatOffset"
            | "Split"
            | "SplitV"
            | "Slice"
            | "StridedSlice"
            | "StridedSliceGrad"
            | "Pad"
            | "PadV2"
            | "MirrorPad"
            | "Tile"
            | "Fill"
            | "ZerosLike"
            | "OnesLike"
            | "BroadcastTo"
            | "BroadcastArgs"
            | "BroadcastGradientArgs"
            | "Gather"
            | "GatherV2"
            | "GatherNd"
            | "ResourceGather"
            | "Reverse"
            | "ReverseV2"
            | "ReverseSequence"
            | "OneHot"
            | "Cast"
            | "Bitcast"
            | "Select"
            | "SelectV2"
            | "Where"
            | "All"
            | "Any"
            | "DynamicStitch"
            | "DynamicPartition"
            | "SpaceToBatchND"
            | "BatchToSpaceND"
            | "SpaceToDepth"
            | "DepthToSpace"
            | "ResizeNearestNeighbor"
            | "Switch"
            | "RefSwitch"
            | "Merge"
            | "RefMerge"
            | "Enter"
            | "RefEnter"
            | "Exit"
            | "RefExit"
            | "NextIteration"
            | "RefNextIteration"
            | "LoopCond"
            | "ControlTrigger"
            | "Assert"
            | "Variable"
            | "VariableV2"
            | "VarHandleOp"
            | "ReadVariableOp"
            | "Assign"
            | "AssignVariableOp"
            | "VarIsInitializedOp"
            | "IsVariableInitialized"
            | "DisableCopyOnRead"
            | "Save"
            | "SaveV2"
            | "SaveSlices"
            | "Restore"
            | "RestoreV2"
            | "RestoreSlice"
            | "MergeV2Checkpoints"
            | "ShardedFilename"
            | "StringJoin"
            | "StaticRegexFullMatch"
            | "EmptyTensorList"
            | "_Arg"
            | "_Retval"
    ) || ["TensorArray", "TensorList", "Stack"].iter().any(|family| op.starts_with(family))
}

fn output<'c>(c: &'c Context) -> Option<&'c Shape> {
    Some(&c.outputs.first()?.shape)
}

/// Arithmetic on integers, which is mostly on shapes, does not count.
fn per_input(c: &Context, input: usize, each: u64) -> Option<u64> {
    if is_exact(c) { Some(0) } else { c.shape(input).element_count()?.checked_mul(each) }
}

fn per_output(c: &Context, each: Option<u64>) -> Option<u64> {
    if is_exact(c) { Some(0) } else { output(c)?.element_count()?.checked_mul(each?) }
}

fn is_exact(c: &Context) -> bool {
    use graphdef_proto::DataType as Type;
    let dtype = c.input(0).dtype.base();
    matches!(dtype, Type::INT32 | Type::INT64 | Type::BOOL | Type::STRING)
}

/// One multiply-add for each pair of an element of `places` and one of `window`.
fn multiply_adds(places: &Shape, window: &Shape) -> Option<u64> {
    places.element_count()?.checked_mul(window.element_count()?)?.checked_mul(2)
}

fn product(c: &Context, transpose_left: &str, transpose_right: &str) -> Option<u64> {
    let left = c.shape(0).dim(if c.flag(transpose_left) { -2 } else { -1 });
    let inner = left
        .size()
        .or_else(|| c.shape(1).dim(if c.flag(transpose_right) { -1 } else { -2 }).size())?;
    output(c)?.element_count()?.checked_mul(inner as u64)?.checked_mul(2)
}
