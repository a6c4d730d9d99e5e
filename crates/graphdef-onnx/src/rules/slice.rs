//! Slices and padding.

use graphdef_proto::{Attr, DataType as T};

use super::call::axis_in;
use super::{Call, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, Val, inverse};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Slice" => |c| {
            let (mut x, starts, lengths) = (c.input(0)?, c.indices(1)?, c.indices(2)?);
            for axis in 0..c.rank(0)? {
                let [start, length] = [starts, lengths].map(|it| it.at(axis as i64));
                x = x.slice(axis, start, (start + length).unless(length.less(0), i64::MAX), 1);
            }
            one(x)
        },
        "StridedSlice" => |c| one(strided(c, c.input(0)?)?),
        "StridedSliceGrad" => |c| {
            let (shape, gradient) = (c.indices(0)?, c.input(4)?.reshape_to(&[-1]));
            let count = shape.reduce("ReduceProd", &[0], false);
            let places = strided(c, count.iota().reshape(shape))?.reshape_to(&[-1]);
            let zeros = gradient.zero().expand(c.net.vector(&[count]));
            one(zeros
                .apply("ScatterElements", &[places, gradient], vec![])
                .with_rank(1)
                .reshape(shape))
        },
        "ReverseV2" => |c| one(c.axes(1)?.into_iter().fold(c.input(0)?, Val::reversed)),
        "ReverseSequence" => |c| one(reverse_sequence(c)?),
        "Pad" => |c| one(c.input(0)?.pad(&margins(c, 1, c.rank(0)?)?, c.input(0)?.zero())),
        "PadV2" => |c| one(c.input(0)?.pad(&margins(c, 1, c.rank(0)?)?, c.input(2)?)),
        "MirrorPad" => |c| one(mirror(c)?),
        "TensorStridedSliceUpdate" => |c| {
            let (x, shape) = (c.input(0)?, c.input(0)?.shape());
            let places = strided(c, x.count().iota().reshape(shape).with_dims(x.dims()))?;
            let [flat, updates, places] =
                [x, c.input(4)?.expand(places.shape()), places].map(|it| it.reshape_to(&[-1]));
            one(flat
                .apply("ScatterElements", &[places, updates], vec![])
                .with_rank(1)
                .reshape(shape))
        },
        "Roll" => |c| {
            let (mut x, shifts) = (c.input(0)?, c.indices(1)?.reshape_to(&[-1]));
            for (axis, entry) in c.ints(2)?.into_iter().zip(0..) {
                let axis = axis_in(axis, c.rank(0)?)?;
                x = x.gather(
                    axis,
                    (x.dim(axis).iota() - shifts.at(entry)).zip("Mod", x.dim(axis).max(1)),
                );
            }
            one(x)
        },
        _ => return None,
    })
}

/// The rows of an input that has the padding before and after each axis.
pub(super) fn margins<'n>(
    c: &Call<'_, 'n>,
    index: usize,
    rows: usize,
) -> Result<Vec<[Val<'n>; 2]>> {
    let listed = c.ranked(index, 2)?.cast(T::INT64);
    Ok((0..rows as i64).map(|row| listed.at(row)).map(|row| [row.at(0), row.at(1)]).collect())
}

/// What inputs 1 to 3 and the masks select of `x`.
fn strided<'n>(c: &Call<'_, 'n>, mut x: Val<'n>) -> Result<Val<'n>> {
    let (begins, ends, steps) = (c.indices(1)?, c.indices(2)?, c.ints(3)?);
    require(steps.len() < 32 && !steps.contains(&0), Reason::Malformed)?;
    let mask =
        |name| c.attr(name, Attr::int).map(|bits| move |entry: usize| bits >> entry & 1 == 1);
    let (open_begin, open_end, is_index) =
        (mask("begin_mask")?, mask("end_mask")?, mask("shrink_axis_mask")?);
    let (is_ellipsis, is_new) = (mask("ellipsis_mask")?, mask("new_axis_mask")?);
    let named = (0..steps.len()).filter(|&entry| !is_ellipsis(entry) && !is_new(entry)).count();
    let (rank, mut axis) = (x.rank(), 0);
    for (entry, &step) in steps.iter().enumerate() {
        let [begin, end] = [begins, ends].map(|it| it.at(entry as i64));
        if is_ellipsis(entry) {
            axis +=
                rank.ok_or(Reason::UnknownShape)?.checked_sub(named).ok_or(Reason::Malformed)?;
            continue;
        } else if is_new(entry) {
            x = x.unsqueeze([axis]);
        } else if is_index(entry) {
            // One size of a tensor may be known when others are not.
            let of = x.uncast().operands("Shape").zip(begin.number().filter(|&it| it >= 0.0));
            x = of.map_or_else(
                || x.gather(axis, begin),
                |(of, index)| of[0].dim(index as usize).cast(x.dtype()),
            );
            continue;
        } else if step > 0 {
            let begin = if open_begin(entry) { begin.like(0) } else { begin };
            x = x.slice(axis, begin, if open_end(entry) { end.like(i64::MAX) } else { end }, step);
        } else {
            // ONNX Runtime takes the greatest integers for the far end, and ONNX moves a begin that
            // lies before the first element onto it.
            let end =
                if open_end(entry) { end.like(i64::MIN) } else { end.min(i64::from(i32::MAX - 1)) };
            x = match open_begin(entry) {
                true => x.slice(axis, -1, end, step),
                false => x.slice(axis, begin, end.unless(begin.less(-x.dim(axis)), 0), step),
            };
        }
        axis += 1;
    }
    Ok(x)
}

fn reverse_sequence<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let (x, rank) = (c.input(0)?, c.rank(0)?);
    let axis = |name| axis_in(c.attr(name, Attr::int)?, rank);
    let (time, batch) = (axis("seq_dim")?, axis("batch_dim")?);
    require(time != batch, Reason::Malformed)?;
    let order = Vec::from_iter(
        [time, batch].into_iter().chain((0..rank).filter(|&it| it != time && it != batch)),
    );
    let attributes = vec![("time_axis", Attribute::Int(0)), ("batch_axis", Attribute::Int(1))];
    Ok(x.transposed(&order)
        .apply("ReverseSequence", &[c.indices(1)?], attributes)
        .transposed(&inverse(&order)))
}

fn mirror<'n>(c: &Call<'_, 'n>) -> Result<Val<'n>> {
    let (mut x, edge) = (c.input(0)?, i64::from(c.attr("mode", Attr::str)? == "REFLECT"));
    for (axis, [before, after]) in margins(c, 1, c.rank(0)?)?.into_iter().enumerate() {
        if [before, after].iter().any(|it| it.number() != Some(0.0)) {
            let length = x.dim(axis);
            let at = (before + length + after).iota() - before;
            x = x.gather(
                axis,
                at.unless(at.less(0), -at + (edge - 1))
                    .unless(!at.less(length), length * 2 - at - (edge + 1)),
            );
        }
    }
    Ok(x)
}
