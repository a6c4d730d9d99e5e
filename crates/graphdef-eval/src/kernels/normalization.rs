//! Batch and local response normalization, and the losses that go with a softmax.

use graphdef_proto::{Attr, DataType};
use graphdef_tensor::Array;

use super::window::Layout;
use super::{Kernel, Outputs, one};
use crate::context::{Context, index_in, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Real, by_float, load, store};
use crate::parallel::{PIECE, for_each_piece};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" => |c| fused(c),
        "BatchNormWithGlobalNormalization" => |c| {
            let input = c.input(0)?;
            require(input.rank() == 4, "the input must have four dimensions")?;
            let of = |index| per_channel(c, index, input);
            let scale = match c.attrs.flag("scale_after_normalization")? {
                true => of(4)?,
                false => vec![1.0; input.dims()[3]],
            };
            let epsilon = c.attrs.float("variance_epsilon")?;
            let terms = [&*of(1)?, &of(2)?, &scale, &of(3)?];
            one(by_float!(input.dtype(), normalize(input, terms, epsilon)))
        },
        "LRN" => |c| local_response(c),
        "L2Loss" => |c| {
            let sum: f64 = load::<f64>(c.input(0)?)?.iter().map(|x| x * x).sum();
            one(store(vec![sum / 2.0], c.unread(0)?.dtype(), &[]))
        },
        "SoftmaxCrossEntropyWithLogits" => |c| match c.unread(0)?.dims() == c.unread(1)?.dims() {
            true => cross_entropy(c, &load(c.input(1)?)?),
            false => Err(KernelError::Unsupported("the labels are broadcast")),
        },
        "SparseSoftmaxCrossEntropyWithLogits" => |c| {
            let (logits, classes) = (c.input(0)?, c.int_vector(1)?);
            require(logits.rank() == 2 && logits.dims()[0] == classes.len(), "labels do not fit")?;
            let (mut labels, width) = (vec![0.0; logits.len()], logits.dims()[1]);
            for (row, class) in classes.into_iter().enumerate() {
                labels[row * width + index_in(class, width)?] = 1.0;
            }
            cross_entropy(c, &labels)
        },
        _ => return None,
    })
}

fn per_channel(c: &Context, index: usize, image: &Array) -> Result<Vec<f64>> {
    let fits = c.unread(index)?.dims() == &image.dims()[image.rank() - 1..];
    require(fits, "a parameter does not fit the channels")?;
    Ok(load(c.input(index)?)?.into_owned())
}

/// The terms are the mean, variance, scale and offset of each channel.
fn normalize<L: Real>(input: &Array, terms: [&[f64]; 4], epsilon: f64) -> Result<Array<'static>> {
    let [mean, variance, scale, offset] = terms;
    let factors = variance.iter().zip(scale).map(|(v, scale)| L::of(scale / (v + epsilon).sqrt()));
    let [mean, offset] = [mean, offset].map(|list| Vec::from_iter(list.iter().map(|&x| L::of(x))));
    let (factors, channels): (Vec<L>, _) = (factors.collect(), mean.len().max(1));
    let mut values = load::<L>(input)?.into_owned();
    for_each_piece(&mut values, PIECE.next_multiple_of(channels), &|_, values| {
        for pixel in values.chunks_mut(channels) {
            let terms = pixel.iter_mut().zip(&mean).zip(&factors).zip(&offset);
            terms.for_each(|(((x, &mean), &factor), &offset)| *x = (*x - mean) * factor + offset);
        }
    });
    store(values, input.dtype(), input.dims())
}

fn fused(c: &Context) -> Outputs<'static> {
    let layout = Layout::of(c, c.unread(0)?.rank())?;
    let input = layout.read(c, 0)?;
    if input.is_empty() {
        return Err(KernelError::Unsupported("the batch is empty"));
    }
    let of = |index| per_channel(c, index, &input);
    let (scale, offset) = (of(1)?, of(2)?);
    let is_training = c.attrs.flag("is_training")?;
    let [mean, variance] = if is_training { moments(&input)? } else { [of(3)?, of(4)?] };
    let (terms, epsilon) = ([&*mean, &variance, &scale, &offset], c.attrs.float("epsilon")?);
    let result = by_float!(input.dtype(), normalize(&input, terms, epsilon))?;
    let mut running = [mean.clone(), variance.clone()];
    if is_training {
        let count = (input.len() / mean.len()) as f64;
        running[1].iter_mut().for_each(|variance| *variance *= count / (count - 1.0).max(1.0));
        let weight = c.attrs.float("exponential_avg_factor")?;
        for (new, index) in running.iter_mut().zip(3..).filter(|_| weight != 1.0) {
            let pairs = new.iter_mut().zip(of(index)?);
            pairs.for_each(|(new, old)| *new = weight * *new + (1.0 - weight) * old);
        }
    }
    let statistics = running.into_iter().chain([mean, variance]);
    let statistics = statistics.map(|values| store(values, DataType::FLOAT, &[scale.len()]));
    let unused = Ok(Array::scalar(0f32));
    let outputs = [layout.restore(c, result)].into_iter().chain(statistics).chain([unused]);
    outputs.take(c.attrs.definition.outputs().count()).collect()
}

/// The mean and the variance of each channel.
fn moments(input: &Array) -> Result<[Vec<f64>; 2]> {
    let (values, channels) = (load::<f32>(input)?, input.dims()[input.rank() - 1]);
    let average = |term: &dyn Fn(usize, f64) -> f64| {
        let mut sums = vec![0.0; channels];
        for (&x, channel) in values.iter().zip((0..channels).cycle()) {
            sums[channel] += term(channel, x.into());
        }
        Vec::from_iter(sums.into_iter().map(|sum| sum / (values.len() / channels) as f64))
    };
    let mean = average(&|_, x| x);
    let variance = average(&|channel, x| (x - mean[channel]).powi(2));
    Ok([mean, variance])
}

fn local_response(c: &Context) -> Outputs<'static> {
    let (input, radius) = (c.input(0)?, size(c.attrs.int("depth_radius")?)?);
    require(input.rank() == 4, "the input must have four dimensions")?;
    let [bias, alpha, beta] = ["bias", "alpha", "beta"].map(|name| c.attrs.get(name, Attr::float));
    let (bias, alpha, beta, channels) = (bias?, alpha?, beta?, input.dims()[3].max(1));
    let values = load::<f32>(input)?;
    let mut results = vec![0f32; values.len()];
    for_each_piece(&mut results, PIECE, &|start, results| {
        for (result, at) in results.iter_mut().zip(start..) {
            let channel = at % channels;
            let near = &values[at - radius.min(channel)..=at + radius.min(channels - 1 - channel)];
            let sum: f32 = near.iter().map(|x| x * x).sum();
            *result = values[at] * (bias + alpha * sum).powf(-beta);
        }
    });
    one(store(results, input.dtype(), input.dims()))
}

/// The loss of each row, and its gradient.
fn cross_entropy(c: &Context, labels: &[f64]) -> Outputs<'static> {
    let logits = c.input(0)?;
    let &[rows, width @ (1..)] = logits.dims() else {
        return Err(KernelError::Unsupported("the logits are not a matrix with columns"));
    };
    let (mut values, mut losses) = (load::<f64>(logits)?.into_owned(), vec![0.0; rows]);
    for ((row, labels), loss) in values.chunks_mut(width).zip(labels.chunks(width)).zip(&mut losses)
    {
        let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let total = largest + row.iter().map(|x| (x - largest).exp()).sum::<f64>().ln();
        for (x, label) in row.iter_mut().zip(labels) {
            *loss += label * (total - *x);
            *x = (*x - total).exp() - label;
        }
    }
    Ok(vec![store(losses, logits.dtype(), &[rows])?, store(values, logits.dtype(), logits.dims())?])
}
