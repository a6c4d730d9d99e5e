//! Folds a scale and a shift of each channel into the convolution or product before them.
//!
//! The result is that op with new weights, and at most one BiasAdd. A batch norm that is spelled out
//! is a Mul and an Add once its constants are folded, and so takes two steps.

use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::DataType;
use graphdef_proto::build::attr;
use graphdef_tensor::Array;

use super::super::declared::type_attr;
use super::linear::{Linear, linear_before};
use super::rewriter::{Rewriter, SMALL_BYTES};
use crate::NewNode;

/// Large weights that more nodes share stay, since each would get a copy.
const MOST_SHARERS: usize = 8;

/// `input * scale + shift`, where each has one number or one for each channel.
struct Step {
    input: Tensor,
    scale: Option<Vec<f64>>,
    shift: Option<Vec<f64>>,
    /// `None` if it is the same for all channels.
    axis: Option<Axis>,
}

#[derive(Clone, Copy, PartialEq)]
enum Axis {
    Second,
    /// Counted from 0, in constants of this rank.
    FromEnd {
        place: usize,
        rank: usize,
    },
}

pub(super) fn fold(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let step = step_at(r, id)?;
    let dtype = type_attr(r.body, id);
    let bias = step_at(r, step.input.node)
        .filter(|it| it.scale.is_none() && r.serves_only(step.input.node, id));
    let (user, end) = bias.as_ref().map_or((id, step.input), |bias| (step.input.node, bias.input));
    let linear = linear_before(r, end, user)?;
    let is_bias_already = bias.is_none()
        && step.scale.is_none()
        && (r.body.op(id) == "BiasAdd" || step.axis.is_none());
    let fits = fits(&linear, &step) && bias.as_ref().is_none_or(|bias| fits(&linear, bias));
    if is_bias_already || !fits || linear.weights.dtype() != dtype {
        return None;
    }
    let at = |numbers: &Option<Vec<f64>>, channel: usize, neutral| {
        numbers.as_ref().map_or(neutral, |it| it[channel % it.len()])
    };
    let channels = 0..linear.channels;
    let old_shift = bias.and_then(|bias| bias.shift);
    let shift = channels
        .clone()
        .map(|c| at(&old_shift, c, 0.0) * at(&step.scale, c, 1.0) + at(&step.shift, c, 0.0));
    let shift = finite_vector(shift, dtype)?;
    if step.scale.is_some() {
        let &[data, old] = &r.inputs(linear.id)[..2] else { return None };
        if linear.weights.byte_size() > SMALL_BYTES && r.body.uses(old.node).len() > MOST_SHARERS {
            return None;
        }
        let weights =
            linear.scaled(&finite_vector(channels.map(|c| at(&step.scale, c, 1.0)), dtype)?)?;
        let mut inputs = r.inputs(linear.id);
        inputs[1] = r.add_constant(linear.id, "weights", weights, loop_mate(r, old, data));
        r.rewire(linear.id, &inputs);
        linear.reshapes.iter().chain([&linear.id]).for_each(|&id| r.repurpose(id, "scaled"));
    }
    r.seen.forget(id);
    // The old bias goes, and what it waited for must not.
    if user != id {
        r.forward(user, end)?;
        r.repurpose(user, "scaled");
    }
    if old_shift.is_none() && step.shift.is_none() {
        return r.forward(id, step.input);
    }
    let shift = r.add_constant(id, "bias", shift, end);
    let format = attr::string(if linear.is_channels_first { "NCHW" } else { "NHWC" });
    r.rewrite(
        id,
        NewNode::new("BiasAdd").with("T", attr::dtype(dtype)).with("data_format", format),
        &[end, shift],
    );
    Some(())
}

/// What a new constant waits for. Waiting for an Enter would keep the old weights in the graph.
fn loop_mate(r: &Rewriter, old: Tensor, data: Tensor) -> Tensor {
    if graphdef_ops::is_constant(r.body.op(old.node)) { old } else { data }
}

fn step_at(r: &mut Rewriter, id: NodeId) -> Option<Step> {
    let op = graphdef_ops::lookup(r.body.op(id))?.name();
    let inputs = r.inputs(id);
    let (&first, &second) = (inputs.first()?, inputs.get(1)?);
    let (scale, shift, input, axis) = match op {
        "Mul" | "Add" | "AddV2" | "Sub" | "RealDiv" => {
            let commutes = !matches!(op, "Sub" | "RealDiv");
            let (input, constant) = if commutes && r.value(second).is_none() {
                (second, first)
            } else {
                (first, second)
            };
            let value = r.value(constant)?;
            let (all, rank) = (numbers(&value)?, value.rank());
            let place = value
                .dims()
                .iter()
                .rev()
                .position(|&size| size == all.len())
                .or((rank == 0).then_some(0))?;
            // One number of a higher rank than the input would change the shape.
            let axis = (all.len() > 1 || rank > 2).then_some(Axis::FromEnd { place, rank });
            match op {
                "Mul" => (Some(all), None, input, axis),
                "RealDiv" => (Some(all.iter().map(|it| it.recip()).collect()), None, input, axis),
                "Sub" => (None, Some(all.iter().map(|it| -it).collect()), input, axis),
                _ => (None, Some(all), input, axis),
            }
        }
        "BiasAdd" => (None, Some(numbers(&r.value(second)?)?), first, Some(channel_axis(r, id)?)),
        "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" => {
            let uses = r.body.uses(id);
            let mut read = uses.iter().filter_map(|(_, edge)| edge.tensor());
            if r.attr(id, "is_training")?.bool()?
                || read.any(|it| it.port > 0)
                || r.keeps_all_ports(id)
            {
                return None;
            }
            let &[_, gamma, beta, mean, variance] = &inputs[..] else { return None };
            let epsilon = r.attr(id, "epsilon")?.float()?;
            let (scale, shift) = normalization(r, Some(gamma), [beta, mean, variance], epsilon)?;
            (Some(scale), Some(shift), first, Some(channel_axis(r, id)?))
        }
        "BatchNormWithGlobalNormalization" => {
            let &[_, mean, variance, beta, gamma] = &inputs[..] else { return None };
            let gamma = r.attr(id, "scale_after_normalization")?.bool()?.then_some(gamma);
            let epsilon = r.attr(id, "variance_epsilon")?.float()?;
            let (scale, shift) = normalization(r, gamma, [beta, mean, variance], epsilon)?;
            (Some(scale), Some(shift), first, Some(Axis::FromEnd { place: 0, rank: 1 }))
        }
        _ => return None,
    };
    Some(Step { input, scale, shift, axis })
}

/// The scale and the shift of a batch norm.
fn normalization(
    r: &mut Rewriter,
    gamma: Option<Tensor>,
    others: [Tensor; 3],
    epsilon: f32,
) -> Option<(Vec<f64>, Vec<f64>)> {
    let mut read = |tensor| numbers(&r.value(tensor)?);
    let [Some(beta), Some(mean), Some(variance)] = others.map(&mut read) else { return None };
    let gamma = gamma.map_or_else(|| Some(vec![1.0; beta.len()]), read)?;
    if [&beta, &mean, &variance].iter().any(|it| it.len() != gamma.len()) {
        return None;
    }
    let factor = |(gamma, variance): (f64, f64)| gamma / (variance + f64::from(epsilon)).sqrt();
    let scale = Vec::from_iter(gamma.into_iter().zip(variance).map(factor));
    let shift = (0..scale.len()).map(|at| beta[at] - mean[at] * scale[at]).collect();
    Some((scale, shift))
}

fn channel_axis(r: &Rewriter, id: NodeId) -> Option<Axis> {
    match r.attr(id, "data_format")?.str()? {
        "NHWC" | "NDHWC" => Some(Axis::FromEnd { place: 0, rank: 1 }),
        "NCHW" | "NCDHW" => Some(Axis::Second),
        _ => None,
    }
}

fn numbers(value: &Array) -> Option<Vec<f64>> {
    let is_fit = matches!(value.dtype(), DataType::FLOAT | DataType::DOUBLE)
        && value.dims().contains(&value.len());
    let is_fit = (is_fit || (value.rank() == 0 && value.dtype().is_float())) && !value.is_empty();
    is_fit.then(|| match value.values::<f32>() {
        Some(singles) => Some(singles.iter().map(|&number| number.into()).collect()),
        None => value.elements().map(|element| element.to_f64()).collect(),
    })?
}

fn finite_vector<'a>(numbers: impl Iterator<Item = f64>, dtype: DataType) -> Option<Array<'a>> {
    let singles = |number: f64| Some(number as f32).filter(|it| it.is_finite());
    let doubles = |number: f64| Some(number).filter(|it| it.is_finite());
    match dtype {
        DataType::FLOAT => numbers.map(singles).collect::<Option<_>>().map(Array::vector),
        DataType::DOUBLE => numbers.map(doubles).collect::<Option<_>>().map(Array::vector),
        _ => None,
    }
}

fn fits(linear: &Linear, step: &Step) -> bool {
    let count = step.scale.iter().chain(&step.shift).map(Vec::len).max();
    let is_uniform = count == Some(1);
    let is_along_channels = match step.axis {
        None => true,
        Some(Axis::Second) => linear.is_channels_first,
        Some(Axis::FromEnd { place, rank }) => {
            let wanted = if linear.is_channels_first { linear.rank - 2 } else { 0 };
            rank <= linear.rank && (is_uniform || place == wanted)
        }
    };
    is_along_channels && (is_uniform || count == Some(linear.channels))
}
