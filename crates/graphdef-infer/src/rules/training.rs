//! Optimiser updates, whose inputs are told apart by their names.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    if graphdef_ops::is_optimizer_step(op) {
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
        "TPUCompilationResult" | "WorkerHeartbeat" | "GlobalIterId" => scalar,
        "CollectiveGather" | "CollectiveGatherV2" | "CollectiveReduceScatterV2" => |c| {
            let rows = c
                .attr_dim("group_size")
                .map_or(Dim::UNKNOWN, |group| c.shape(0).dim(0).times(group));
            c.output(c.shape(0).with_dim(0, rows)?)
        },
        "CollectiveBcastRecvV2" => |c| c.signature("-> [@3]"),
        "CollectiveInitializeCommunicator" | "CollectiveAssignGroupV2" => scalar,
        "SdcaFprint" => |c| c.signature("[n] -> [n,2]"),
        "TPUReplicatedOutput" => |c| c.signature("-> &0"),
        _ => return None,
    })
}

fn apply(c: &mut Context) -> Result {
    let mut variable = Shape::UNKNOWN;
    let (mut gradient, mut indices) = (None, None);
    for (input, argument) in c.op.inputs().enumerate() {
        let is_slot = argument.fixed_type() == Some(DataType::RESOURCE);
        match argument.name() {
            _ if argument.is_ref() => variable = variable.merge(c.shape(input))?,
            _ if is_slot => {
                let held =
                    c.handle(input).map_or(Shape::UNKNOWN, |slot| slot.first_shape().clone());
                variable = variable.merge(&held)?;
            }
            "grad" | "delta" => gradient = Some(c.shape(input)),
            "indices" => indices = Some(c.dims::<1>(input)?[0]),
            // Import checks one scalar too few for this optimiser.
            "lr_power" if c.op.name().ends_with("FtrlV2") => {}
            _ => c.scalars(input..input + 1)?,
        }
    }
    // Import does not look at the gradient of a resource variable, but for plain descent.
    let gradient = gradient
        .filter(|_| {
            c.sharp || !c.outputs.is_empty() || c.op.name() == "ResourceApplyGradientDescent"
        })
        .cloned()
        .unwrap_or_default();
    let Some(rows) = indices else { return c.output(variable.merge(&gradient)?) };
    rows.merge(gradient.dim(0))?;
    c.output(variable.merge(&gradient.with_dim(0, Dim::UNKNOWN)?)?)
}
