//! Folds a scale and a shift of each channel into the convolution or product before them.
//!
//! The result is that op with new weights, and at most one BiasAdd. A batch norm that is spelled out
//! is a Mul and an Add once its constants are folded, and so takes two steps.

use std::ops::Mul;

use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::DataType;
use graphdef_proto::build::attr;
use graphdef_tensor::{Array, Element};
use rayon::prelude::*;

use super::super::upstream::type_attr;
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

/// A convolution or a product with constant weights.
struct Linear<'a> {
    id: NodeId,
    /// The reshapes after it, which keep the channels last.
    reshapes: Vec<NodeId>,
    weights: Array<'a>,
    channels: usize,
    /// How many weights in a row belong to one channel.
    run: usize,
    is_channels_first: bool,
    /// The least rank of the result, after the reshapes.
    rank: usize,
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
    let fits = linear.fits(&step) && bias.as_ref().is_none_or(|bias| linear.fits(bias));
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
            let reads_statistics =
                r.body.uses(id).iter().any(|(_, edge)| edge.tensor().is_some_and(|it| it.port > 0));
            if r.attr(id, "is_training")?.bool()? || reads_statistics || r.keeps_all_ports(id) {
                return None;
            }
            let given = inputs[1..].iter().map(|&input| numbers(&r.value(input)?));
            let [gamma, beta, mean, variance] =
                <[_; 4]>::try_from(given.collect::<Option<Vec<_>>>()?).ok()?;
            let epsilon = f64::from(r.attr(id, "epsilon")?.float()?);
            if [&beta, &mean, &variance].iter().any(|it| it.len() != gamma.len()) {
                return None;
            }
            let scale = Vec::from_iter(
                gamma
                    .iter()
                    .zip(variance)
                    .map(|(gamma, variance)| gamma / (variance + epsilon).sqrt()),
            );
            let shift = (0..scale.len())
                .map(|channel| beta[channel] - mean[channel] * scale[channel])
                .collect();
            (Some(scale), Some(shift), first, Some(channel_axis(r, id)?))
        }
        _ => return None,
    };
    Some(Step { input, scale, shift, axis })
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
    is_fit.then(|| value.elements().map(|element| element.to_f64()).collect())?
}

fn finite_vector<'a>(numbers: impl Iterator<Item = f64>, dtype: DataType) -> Option<Array<'a>> {
    let vector = match dtype {
        DataType::FLOAT => Array::vector(numbers.map(|number| number as f32).collect()),
        DataType::DOUBLE => Array::vector(numbers.collect()),
        _ => return None,
    };
    let is_finite = vector.elements().all(|element| element.to_f64().is_some_and(f64::is_finite));
    is_finite.then_some(vector)
}

fn linear_before<'a>(
    r: &mut Rewriter<'_, 'a>,
    end: Tensor,
    mut user: NodeId,
) -> Option<Linear<'a>> {
    let (mut id, mut reshapes) = (end.node, Vec::new());
    while matches!(r.body.op(id), "Squeeze" | "Reshape") && r.serves_only(id, user) {
        reshapes.push(id);
        (user, id) = (id, r.input(id, 0)?.node);
    }
    let op = graphdef_ops::lookup(r.body.op(id))?.name();
    let is_product = matches!(op, "MatMul" | "BatchMatMul" | "BatchMatMulV2");
    let is_convolution = matches!(
        op,
        "Conv2D"
            | "Conv3D"
            | "DepthwiseConv2dNative"
            | "Conv2DBackpropInput"
            | "Conv3DBackpropInputV2"
    );
    if !(is_product || is_convolution) || !r.serves_only(id, user) {
        return None;
    }
    let weights = r.value(r.input(id, 1)?).filter(|weights| !weights.is_empty())?;
    let &[.., rows, columns] = weights.dims() else { return None };
    let flag = if op == "MatMul" { "transpose_b" } else { "adj_y" };
    let (channels, run) = match op {
        "DepthwiseConv2dNative" => (rows * columns, 1),
        _ if op.contains("Backprop") || (is_product && r.attr(id, flag)?.bool()?) => {
            (rows, columns)
        }
        _ => (columns, 1),
    };
    let is_channels_first = is_convolution && channel_axis(r, id)? == Axis::Second;
    let size_at = |id: NodeId| {
        let dims = r.dims(id.output(0))?;
        if is_channels_first { dims.get(1) } else { dims.last() }?.size()
    };
    // A transposed convolution in groups has more channels than its weights show.
    let has_all_channels = size_at(id).is_none_or(|size| size == channels as i64)
        && reshapes.iter().all(|&id| !is_channels_first && size_at(id) == Some(channels as i64));
    let rank = r.dims(end).map_or(weights.rank(), <[_]>::len);
    (has_all_channels && rank >= 2).then_some(Linear {
        id,
        reshapes,
        weights,
        channels,
        run,
        is_channels_first,
        rank,
    })
}

impl<'a> Linear<'a> {
    fn fits(&self, step: &Step) -> bool {
        let count = step.scale.iter().chain(&step.shift).map(Vec::len).max();
        let is_uniform = count == Some(1);
        let is_along_channels = match step.axis {
            None => true,
            Some(Axis::Second) => self.is_channels_first,
            Some(Axis::FromEnd { place, rank }) => {
                let wanted = if self.is_channels_first { self.rank - 2 } else { 0 };
                rank <= self.rank && (is_uniform || place == wanted)
            }
        };
        is_along_channels && (is_uniform || count == Some(self.channels))
    }

    /// `None` if a weight would not be finite.
    fn scaled(&self, scale: &Array) -> Option<Array<'a>> {
        let flat = match scale.dtype() {
            DataType::FLOAT => self.scaled_by(&scale.values::<f32>()?, f32::is_finite),
            _ => self.scaled_by(&scale.values::<f64>()?, f64::is_finite),
        };
        flat?.reshape(self.weights.dims())
    }

    fn scaled_by<T: Element + bytemuck::Pod + Mul<Output = T>>(
        &self,
        scale: &[T],
        is_finite: impl Fn(T) -> bool + Sync,
    ) -> Option<Array<'a>> {
        const CHUNK: usize = 1 << 16;
        let period =
            Vec::from_iter(scale.iter().flat_map(|&factor| std::iter::repeat_n(factor, self.run)));
        let mut scaled: Vec<T> = vec![T::zeroed(); self.weights.len()];
        let length = period.len() * CHUNK.div_ceil(period.len());
        let scale_chunk = |(new, old): (&mut [T], &[u8])| {
            let rows = new.chunks_mut(period.len()).zip(old.chunks(size_of_val(&period[..])));
            rows.fold(true, |all_finite, (new, old)| {
                let pairs = old.chunks_exact(size_of::<T>()).zip(&period);
                new.iter_mut().zip(pairs).fold(all_finite, |all_finite, (new, (old, &factor))| {
                    *new = bytemuck::pod_read_unaligned::<T>(old) * factor;
                    all_finite & is_finite(*new)
                })
            })
        };
        let all_finite = if scaled.len() <= length {
            scale_chunk((&mut scaled, self.weights.bytes()))
        } else {
            graphdef_proto::threads::start();
            let old = self.weights.bytes().par_chunks(length * size_of::<T>());
            scaled.par_chunks_mut(length).zip(old).all(scale_chunk)
        };
        all_finite.then(|| Array::vector(scaled))
    }
}
