//! Optimiser updates, whose inputs are told apart by their names.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    let update = op.strip_prefix("Resource").unwrap_or(op);
    if update.starts_with("Apply") || update.starts_with("SparseApply") {
        return Some(apply);
    }
    Some(match op {
        "ConditionalAccumulator"
        | "SparseConditionalAccumulator"
        | "ResourceConditionalAccumulator" => |c| c.signature("-> [2]"),
        "AccumulatorNumAccumulated" | "ResourceAccumulatorNumAccumulated" => scalar,
        "AccumulatorSetGlobalStep"
        | "ResourceAccumulatorSetGlobalStep"
        | "AccumulatorTakeGradient"
        | "ResourceAccumulatorTakeGradient"
        | "AccumulatorApplyGradient"
        | "ResourceAccumulatorApplyGradient"
        | "SparseAccumulatorApplyGradient"
        | "SparseAccumulatorTakeGradient" => |c| c.signature("_ [] -> _"),
        "CrossReplicaSum"
        | "CollectivePermute"
        | "CollectiveReduce"
        | "CollectiveReduceV2"
        | "CollectiveReduceV3"
        | "CollectiveBcastSendV2"
        | "CollectiveAllToAllV2"
        | "CollectiveAllToAllV3"
        | "NcclAllReduce"
        | "NcclReduce"
        | "NcclBroadcast"
        | "XlaSharding"
        | "Relayout"
        | "RelayoutLike"
        | "CopyToMesh"
        | "CopyToMeshGrad" => unchanged,
        "CollectiveBcastSend" | "CollectiveBcastRecv" => declared,
        "TPUReplicatedInput" => |c| {
            c.pass_handle(0, 0);
            c.output(c.merged(0..c.inputs.len())?)
        },
        "TPUReplicatedOutput" => |c| c.signature("-> &0"),
        _ => return None,
    })
}

fn apply(c: &mut Context) -> Result {
    let mut variable = Shape::UNKNOWN;
    let (mut gradient, mut indices) = (None, None);
    for (input, argument) in c.op.inputs().enumerate() {
        let is_slot = argument.is_ref() || argument.fixed_type() == Some(DataType::RESOURCE);
        match argument.name() {
            _ if argument.is_ref() => variable = variable.merge(c.shape(input))?,
            _ if is_slot => {
                let held =
                    c.handle(input).map_or(Shape::UNKNOWN, |slot| slot.first_shape().clone());
                variable = variable.merge(&held)?;
            }
            "grad" | "delta" => gradient = Some(c.shape(input)),
            "indices" => indices = Some(c.dims::<1>(input)?[0]),
            _ => c.scalars(input..input + 1)?,
        }
    }
    let gradient = gradient.cloned().unwrap_or_default();
    let Some(rows) = indices else { return c.output(variable.merge(&gradient)?) };
    rows.merge(gradient.dim(0))?;
    c.output(variable.merge(&gradient.with_dim(0, Dim::UNKNOWN)?)?)
}
