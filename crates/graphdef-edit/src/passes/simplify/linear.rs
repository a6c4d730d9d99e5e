//! Convolutions and products with constant weights, and how to scale each channel of their result.

use std::ops::Mul;

use bytemuck::{Pod, pod_read_unaligned};
use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::{DataType, pages, threads};
use graphdef_tensor::{Array, Element};
use rayon::prelude::*;

use super::rewriter::Rewriter;

/// Fewer weights are scaled sooner than another thread wakes.
const PARALLEL_WEIGHTS: usize = 1 << 17;

/// A convolution or a product with constant weights.
pub(super) struct Linear<'a> {
    pub id: NodeId,
    /// The reshapes after it, which keep the channels last.
    pub reshapes: Vec<NodeId>,
    pub weights: Array<'a>,
    pub channels: usize,
    /// How many weights in a row belong to one channel.
    run: usize,
    pub is_channels_first: bool,
    /// The least rank of the result, after the reshapes.
    pub rank: usize,
}

/// The op that `end` comes from, if only `user` needs it.
pub(super) fn linear_before<'a>(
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
    let is_channels_first =
        is_convolution && matches!(r.attr(id, "data_format")?.str()?, "NCHW" | "NCDHW");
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
    /// `None` if a weight would not be finite.
    pub fn scaled(&self, scale: &Array) -> Option<Array<'a>> {
        let flat = match scale.dtype() {
            DataType::FLOAT => self.scaled_by(&scale.values::<f32>()?, f32::is_finite),
            _ => self.scaled_by(&scale.values::<f64>()?, f64::is_finite),
        };
        flat?.reshape(self.weights.dims())
    }

    fn scaled_by<T: Element + Pod + Mul<Output = T> + Send + Sync>(
        &self,
        scale: &[T],
        is_finite: impl Fn(T) -> bool + Sync,
    ) -> Option<Array<'a>> {
        let period =
            Vec::from_iter(scale.iter().flat_map(|&factor| std::iter::repeat_n(factor, self.run)));
        let scale_row = |(new, old): (&mut [T], &[u8])| {
            let old = old.chunks_exact(size_of::<T>()).map(pod_read_unaligned::<T>);
            // Without a branch for each weight, so that it is vectorized.
            new.iter_mut().zip(old.zip(&period)).fold(true, |all, (new, (old, &factor))| {
                *new = old * factor;
                all & is_finite(*new)
            })
        };
        let (count, old) = (self.weights.len(), self.weights.bytes());
        let (width, row_bytes) = (period.len(), size_of_val(&period[..]));
        let mut scaled = pages::with_capacity(count);
        let are_finite = if count < PARALLEL_WEIGHTS {
            scaled.resize(count, T::zeroed());
            scaled.chunks_mut(width).zip(old.chunks(row_bytes)).all(scale_row)
        } else {
            threads::start();
            // Fresh memory takes longer to get than to fill.
            scaled.par_extend(rayon::iter::repeat_n(T::zeroed(), count));
            scaled.par_chunks_mut(width).zip(old.par_chunks(row_bytes)).all(scale_row)
        };
        are_finite.then(|| Array::vector(scaled))
    }
}
