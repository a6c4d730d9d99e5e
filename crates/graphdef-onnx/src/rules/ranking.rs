//! The best few of many. Among equals the first wins, in ONNX as in TensorFlow.

use graphdef_proto::{Attr, DataType as T};

use super::call::axis_in;
use super::{Call, Outputs, Rule, many, one};
use crate::error::{Reason, Result, require};
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "TopK" => |c| top(c.input(0)?, c.net.int(c.attr("k", Attr::int)?)),
        "TopKV2" => |c| top(c.input(0)?, c.input(1)?),
        "NonMaxSuppression" => |c| one(suppress(c, c.input(0)?.like(c.float("iou_threshold")?))?),
        "NonMaxSuppressionV2" | "NonMaxSuppressionV3" => |c| one(suppress(c, c.input(3)?)?),
        "NonMaxSuppressionV4" => |c| {
            let kept = suppress(c, c.input(3)?)?;
            many([padded(c, kept)?, kept.dim(0)])
        },
        "NonMaxSuppressionV5" => |c| {
            require(
                c.input(5)?.number() == Some(0.0),
                Reason::Unsupported("ONNX has no soft suppression"),
            )?;
            let kept = suppress(c, c.input(3)?)?;
            many([padded(c, kept)?, padded(c, c.ranked(1, 1)?.gather(0, kept))?, kept.dim(0)])
        },
        "CombinedNonMaxSuppression" => |c| suppress_by_class(c),
        "InTopK" => |c| is_in_top(c, c.net.int(c.attr("k", Attr::int)?)),
        "InTopKV2" => |c| is_in_top(c, c.indices(2)?),
        "LowerBound" | "UpperBound" => |c| {
            let (sorted, sought) = (c.ranked(0, 2)?.unsqueeze([1]), c.ranked(1, 2)?.unsqueeze([2]));
            let is_before =
                if c.op() == "LowerBound" { sorted.less(sought) } else { !sought.less(sorted) };
            one(is_before.cast(T::INT64).sum(&[2], false))
        },
        _ => return None,
    })
}

fn top<'n>(x: Val<'n>, count: Val<'n>) -> Outputs<'n> {
    if count.number() == Some(0.0) {
        let none = x.slice(axis_in(-1, x.rank().ok_or(Reason::UnknownShape)?)?, 0, 0, 1);
        return many([none, none]);
    }
    many(x.net.node(
        "TopK",
        &[Some(x), Some(x.net.vector(&[count]))],
        vec![],
        &[x.dtype(), T::INT64],
    ))
}

/// The indices of the boxes that stay.
fn suppress<'n>(c: &Call<'_, 'n>, most_overlap: Val<'n>) -> Result<Val<'n>> {
    let (boxes, scores) = (c.ranked(0, 2)?.unsqueeze([0]), c.ranked(1, 1)?.unsqueeze([0, 1]));
    let least_score = c.input(4).unwrap_or_else(|_| scores.like(f64::from(f32::MIN)));
    let limits = [c.indices(2)?, most_overlap, least_score].map(|it| it.reshape_to(&[1]));
    let kept =
        boxes.apply_as("NonMaxSuppression", &[&[scores], &limits[..]].concat(), vec![], T::INT64);
    Ok(kept.with_rank(2).gather(1, c.net.int(2)))
}

fn padded<'n>(c: &Call<'_, 'n>, kept: Val<'n>) -> Result<Val<'n>> {
    let margins = [c.net.int(0), c.indices(2)?.scalar() - kept.dim(0)];
    Ok(if c.flag("pad_to_max_output_size") { kept.pad(&[margins], kept.zero()) } else { kept })
}

/// A row that is not all finite, or whose target is no class, has it in no top.
fn is_in_top<'n>(c: &Call<'_, 'n>, count: Val<'n>) -> Outputs<'n> {
    let scores = c.ranked(0, 2)?;
    let is_target = c.ranked(1, 1)?.cast(T::INT64).unsqueeze([1]).equal(scores.dim(1).iota());
    let own = scores.zero().unless(is_target, scores).sum(&[1], true);
    let how_many = |holds: Val<'n>| holds.cast(T::INT64).sum(&[1], false);
    let is_sound =
        how_many(!scores.map("Abs").less(f64::INFINITY)).equal(0) & how_many(is_target).equal(1);
    one(is_sound & how_many(scores.greater(own)).less(count))
}

/// Each class of each image is suppressed as an image of its own. Then the best of an image stay.
fn suppress_by_class<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (net, scores) = (c.net, c.ranked(1, 3)?.transposed(&[0, 2, 1]));
    let ([images, classes, count], per_class) =
        ([0, 1, 2].map(|axis| scores.dim(axis)), c.indices(2)?.scalar());
    let boxes = c.ranked(0, 4)?.transposed(&[0, 2, 1, 3]).expand(net.vector(&[
        images,
        classes,
        count,
        net.int(4),
    ]));
    let limits = [per_class, c.input(4)?, c.input(5)?].map(|it| it.reshape_to(&[1]));
    let others =
        [&[scores.reshape(net.vector(&[images * classes, net.int(1), count]))], &limits[..]]
            .concat();
    let by_class = boxes.reshape(net.vector(&[images * classes, count, net.int(4)]));
    let kept = by_class.apply_as("NonMaxSuppression", &others, vec![], T::INT64).with_rank(2);
    let places = kept.gather(1, net.int(0)) * count + kept.gather(1, net.int(2));
    let (flat, nothing) = (scores.reshape_to(&[-1]), scores.like(f64::NEG_INFINITY));
    let left = nothing
        .expand(flat.shape())
        .apply("ScatterElements", &[places, flat.gather(0, places)], vec![])
        .with_rank(1);

    let most = c.indices(3)?.scalar();
    let most = if c.flag("pad_per_class") { most.min(per_class * classes) } else { most };
    let rows = left.reshape(net.vector(&[images, classes * count])).pad_axis(
        1,
        [net.int(0), most],
        nothing,
    );
    let best =
        net.node("TopK", &[rows, net.vector(&[most])].map(Some), vec![], &[rows.dtype(), T::INT64]);
    let is_blank = best[0].with_rank(2).equal(nothing);
    let found = best[1].with_rank(2).unless(is_blank, 0);
    let corners = boxes
        .reshape_to(&[-1, 4])
        .gather(0, found + (images.iota() * classes * count).unsqueeze([1]));
    let corners = if c.flag("clip_boxes") { corners.min(1).max(0) } else { corners };
    let valid = (!is_blank).cast(T::INT32).sum(&[1], false);
    many([
        corners.unless(is_blank.unsqueeze([2]), 0),
        best[0].unless(is_blank, 0),
        found / count,
        valid,
    ])
}
