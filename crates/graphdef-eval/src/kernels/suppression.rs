//! Non-max suppression: the best boxes that overlap little. Among equals the first wins.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use graphdef_proto::{Attr, DataType};
use graphdef_tensor::Array;

use super::ranking::rank_of;
use super::{Kernel, Outputs};
use crate::context::{Context, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::store;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "NonMaxSuppression" | "NonMaxSuppressionV2" => {
            |c| Ok(vec![suppress(c, f32::MIN, 0.0, false)?.indices])
        }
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
        "CombinedNonMaxSuppression" => |c| by_class(c),
        _ => return None,
    })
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

#[derive(Clone, Copy)]
struct Rule {
    most: usize,
    threshold: f32,
    least_score: f32,
    /// If it is positive, an overlap lowers a box's score and does not remove the box.
    sigma: f32,
}

fn select(boxes: &[[f32; 4]], scores: &mut [f32], rule: Rule) -> Result<Vec<usize>> {
    let Rule { most, threshold, least_score, sigma } = rule;
    require((0.0..=1.0).contains(&threshold) && sigma >= 0.0, "a threshold is out of range")?;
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
    Ok(kept)
}

fn floats(c: &Context, input: usize) -> Result<Vec<f32>> {
    let array = c.input(input)?;
    Ok(array.values().ok_or(KernelError::Type(array.dtype()))?.into_owned())
}

fn suppress(c: &Context, least_score: f32, sigma: f32, pads: bool) -> Result<Kept> {
    let (mut scores, most) = (floats(c, 1)?, size(c.int(2)?)?);
    let fits = c.unread(0)?.dims() == [scores.len(), 4] && c.unread(1)?.rank() == 1;
    require(fits, "the boxes are misshapen")?;
    let threshold = c.attrs.get("iou_threshold", Attr::float).or_else(|_| c.float(3))?;
    let kept = select(
        floats(c, 0)?.as_chunks().0,
        &mut scores,
        Rule { most, threshold, least_score, sigma },
    )?;
    let length = if pads { c.reserve(DataType::INT64, &[most])? } else { kept.len() };
    let padded = || (0..length).map(|position| kept.get(position));
    Ok(Kept {
        indices: Array::vector(padded().map(|index| index.map_or(0, |&i| i as i32)).collect()),
        scores: Array::vector(padded().map(|index| index.map_or(0.0, |&i| scores[i])).collect()),
        count: Array::scalar(kept.len() as i32),
    })
}

/// Suppresses within each class, and keeps the best of all classes.
fn by_class(c: &Context) -> Outputs<'static> {
    const MISSHAPEN: &str = "the boxes are misshapen";
    let (&[batch, count, variants, 4], &[.., classes]) = (c.unread(0)?.dims(), c.unread(1)?.dims())
    else {
        return Err(KernelError::Invalid(MISSHAPEN));
    };
    require(
        c.unread(1)?.dims() == [batch, count, classes] && [1, classes].contains(&variants),
        MISSHAPEN,
    )?;
    let rule = Rule {
        most: size(c.int(2)?)?,
        threshold: c.float(4)?,
        least_score: c.float(5)?,
        sigma: 0.0,
    };
    let (mut length, clips) = (size(c.int(3)?)?, c.attrs.flag("clip_boxes")?);
    require(rule.most > 0 && length > 0, "the number of boxes to keep must be positive")?;
    if c.attrs.flag("pad_per_class")? {
        length = length.min(rule.most.saturating_mul(classes));
    }
    c.reserve(DataType::FLOAT, &[batch, length.max(classes), 12])?;
    let (boxes, scores, mut found, mut counts) =
        (floats(c, 0)?, floats(c, 1)?, Vec::new(), Vec::new());
    for image in 0..batch {
        let (rows, mut best) = (image * count..(image + 1) * count, Vec::new());
        for class in 0..classes {
            let boxes = Vec::from_iter(
                rows.clone().map(|row| boxes.as_chunks().0[row * variants + class % variants]),
            );
            let mut scores = Vec::from_iter(rows.clone().map(|row| scores[row * classes + class]));
            best.extend(
                select(&boxes, &mut scores, rule)?
                    .into_iter()
                    .map(|at| (boxes[at], scores[at], class as f32)),
            );
        }
        best.sort_by(|a, b| b.1.total_cmp(&a.1));
        counts.push(best.len().min(length) as i32);
        best.resize(length, Default::default());
        found.extend(best);
    }
    let corners =
        found.iter().flat_map(|it| it.0).map(|x| if clips { x.clamp(0.0, 1.0) } else { x });
    Ok(vec![
        store(corners.collect(), DataType::FLOAT, &[batch, length, 4])?,
        store(found.iter().map(|it| it.1).collect(), DataType::FLOAT, &[batch, length])?,
        store(found.iter().map(|it| it.2).collect(), DataType::FLOAT, &[batch, length])?,
        Array::vector(counts),
    ])
}
