//! The best few of many: top-k and non-max suppression. Among equals the first wins.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use graphdef_proto::DataType;
use graphdef_tensor::Array;

use super::{Kernel, Outputs};
use crate::assembly::Assembly;
use crate::context::{Context, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, load, store};
use crate::walk::Run;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "TopK" => |c| top(c, c.attrs.int("k")?, DataType::INT32),
        "TopKV2" => |c| top(c, c.int(1)?, c.attrs.dtype("index_type")?),
        "NonMaxSuppressionV2" => |c| Ok(vec![suppress(c, f32::MIN, 0.0, false)?.indices]),
        "NonMaxSuppressionV3" => |c| Ok(vec![suppress(c, c.float(4)?, 0.0, false)?.indices]),
        "NonMaxSuppressionV4" => |c| {
            let kept = suppress(c, c.float(4)?, 0.0, c.attrs.flag("pad_to_max_output_size")?)?;
            Ok(vec![kept.indices, kept.count])
        },
        "NonMaxSuppressionV5" => |c| {
            let pads = c.attrs.flag("pad_to_max_output_size")?;
            let kept = suppress(c, c.float(4)?, c.float(5)?, pads)?;
            Ok(vec![kept.indices, kept.scores, kept.count])
        },
        _ => return None,
    })
}

/// An integer that sorts as the float does.
fn rank_of(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    if value < 0.0 { -magnitude } else { magnitude }
}

fn top(c: &Context, count: i64, index_type: DataType) -> Outputs<'static> {
    let (input, count) = (c.input(0)?, size(count)?);
    let (&width, outer) =
        input.dims().split_last().ok_or(KernelError::Invalid("it has no axis"))?;
    require(count <= width, "there are fewer elements than are asked for")?;
    let ranks: Vec<i64> = match Lane::of(input.dtype())? {
        Lane::I64 => load(input)?.into_owned(),
        _ => {
            let values = load::<f64>(input)?;
            if values.iter().any(|value| value.is_nan()) {
                return Err(KernelError::Unsupported("NaN is among the values to sort"));
            }
            values.iter().copied().map(rank_of).collect()
        }
    };
    let dims = [outer, &[count]].concat();
    let (mut values, mut indices) = (Assembly::new(c, input.dtype(), &dims)?, Vec::new());
    for (row, ranks) in ranks.chunks(width.max(1)).enumerate() {
        let mut order: Vec<_> = ranks.iter().map(Reverse).zip(0..width).collect();
        if count < width {
            order.select_nth_unstable(count);
        }
        order[..count].sort_unstable();
        for &(_, index) in &order[..count] {
            values.push(input, Run::dense(row * width + index, 1));
            indices.push(index as i64);
        }
    }
    Ok(vec![values.finish()?, store(indices, index_type, &dims)?])
}

struct Kept {
    indices: Array<'static>,
    scores: Array<'static>,
    count: Array<'static>,
}

/// The area that two boxes share, as a part of the area that they cover.
fn overlap(first: [f32; 4], second: [f32; 4]) -> f32 {
    let [a, b] = [first, second].map(|[y, x, v, u]| [y.min(v), x.min(u), y.max(v), x.max(u)]);
    let [area_a, area_b] =
        [a, b].map(|corners| (corners[2] - corners[0]) * (corners[3] - corners[1]));
    let side = |axis: usize| (a[axis + 2].min(b[axis + 2]) - a[axis].max(b[axis])).max(0.0);
    let shared = side(0) * side(1);
    if area_a <= 0.0 || area_b <= 0.0 { 0.0 } else { shared / (area_a + area_b - shared) }
}

/// With a positive `sigma`, an overlap lowers a box's score and does not remove the box.
fn suppress(c: &Context, least_score: f32, sigma: f32, pads: bool) -> Result<Kept> {
    let (boxes, scores) = (c.input(0)?, c.input(1)?);
    let (most, threshold) = (size(c.int(2)?)?, c.float(3)?);
    require(boxes.dims() == [scores.len(), 4] && scores.rank() == 1, "the boxes are misshapen")?;
    require((0.0..=1.0).contains(&threshold) && sigma >= 0.0, "a threshold is out of range")?;
    let (Some(boxes), Some(scores)) = (boxes.values::<f32>(), scores.values::<f32>()) else {
        return Err(KernelError::Type(boxes.dtype()));
    };
    let (boxes, mut scores) = (boxes.as_chunks::<4>().0, scores.into_owned());
    // Each entry also has the number of kept boxes that its score already allows for.
    let entry =
        |score: f32, index: usize, seen: usize| (rank_of(score.into()), Reverse(index), seen);
    let eligible = scores.iter().enumerate().filter(|&(_, &score)| score > least_score);
    let mut queue: BinaryHeap<_> = eligible.map(|(index, &score)| entry(score, index, 0)).collect();
    let mut kept: Vec<usize> = Vec::new();
    'boxes: while kept.len() < most
        && let Some((_, Reverse(index), seen)) = queue.pop()
    {
        let before = scores[index];
        for &other in kept[seen..].iter().rev() {
            let shared = overlap(boxes[index], boxes[other]);
            if sigma > 0.0 {
                scores[index] *= (-0.5 / sigma * shared * shared).exp();
            }
            if (sigma == 0.0 && shared > threshold) || scores[index] <= least_score {
                continue 'boxes;
            }
        }
        match scores[index].partial_cmp(&before) {
            Some(Ordering::Equal) => kept.push(index),
            Some(_) => queue.push(entry(scores[index], index, kept.len())),
            None => {}
        }
    }
    let length = if pads { c.reserve(DataType::INT64, &[most])? } else { kept.len() };
    let padded = || (0..length).map(|position| kept.get(position));
    Ok(Kept {
        indices: Array::vector(padded().map(|index| index.map_or(0, |&i| i as i32)).collect()),
        scores: Array::vector(padded().map(|index| index.map_or(0.0, |&i| scores[i])).collect()),
        count: Array::scalar(kept.len() as i32),
    })
}
