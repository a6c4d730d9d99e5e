//! Folds that move elements without changing them.

use std::ops::Range;

use super::{Evaluate, Operand};
use crate::algebra::{ShapeAlgebra, axis_in};
use crate::context::{Context, Ints};
use crate::rules::slice::strided_plan;
use crate::value::{Number, Numbers};

pub(super) fn fold(op: &str) -> Option<Evaluate> {
    Some(match op {
        "Reshape" | "Squeeze" | "ExpandDims" => |c| c.emit(0, c.numbers(0)?.iter().copied()),
        "Fill" => |c| c.emit(0, std::iter::repeat(*c.numbers(1)?.first()?)),
        "BroadcastTo" => |c| {
            let input = c.operand(0)?;
            c.fill(0, |at| input.broadcast_at(at))
        },
        "Pack" => pack,
        "Unpack" => |c| {
            let input = c.operand(0)?;
            let axis = axis_in(c.attr_int("axis").ok()?, input.dims.len()).ok()?;
            (0..c.outputs.len()).try_for_each(|port| {
                c.fill(port, |at| input.at(spliced(at, axis..axis, port as i64)?))
            })
        },
        "Concat" => |c| concat(c, 0, 1..c.inputs.len()),
        "ConcatV2" => |c| concat(c, c.last_input(), 0..c.last_input()),
        "Split" => |c| split(c, 0, 1),
        "SplitV" => |c| split(c, 2, 0),
        "Slice" => |c| {
            let begin = c.ints(1)?;
            remap(c, |axis, at, _| at.checked_add(*begin.get(axis)?))
        },
        "StridedSlice" => strided_slice,
        "Tile" => |c| remap(c, |_, at, size| at.checked_rem(size)),
        "ReverseV2" => |c| {
            let (axes, rank) = (c.ints(1)?, c.shape(0).rank()?);
            let is_reversed = |axis| axes.iter().any(|&given| axis_in(given, rank) == Ok(axis));
            remap(c, |axis, at, size| Some(if is_reversed(axis) { size - 1 - at } else { at }))
        },
        "Transpose" => |c| {
            let (input, order) = (c.operand(0)?, c.ints(1)?);
            let sources =
                (0..order.len() as i64).map(|axis| order.iter().position(|&from| from == axis));
            let sources: Vec<usize> = sources.collect::<Option<_>>()?;
            c.fill(0, |at| input.at(sources.iter().filter_map(|&axis| at.get(axis).copied())))
        },
        "Pad" => |c| {
            let (input, paddings) = (c.operand(0)?, c.ints(1)?);
            let zero = Number::Int(0).cast(c.output_type(0));
            let before = || paddings.iter().step_by(2);
            c.fill(0, |at| {
                Some(
                    input
                        .at(at.iter().zip(before()).map(|(at, before)| at - before))
                        .unwrap_or(zero),
                )
            })
        },
        "Gather" => |c| gather(c, 0),
        "GatherV2" => |c| gather(c, c.int(2).filter(|_| c.attr_int("batch_dims") == Ok(0))?),
        "DynamicStitch" => |c| {
            let parts = c.inputs.len() / 2;
            let mut merged = Numbers::from_elem(Number::Unknown, vector_length(c)?);
            for part in 0..parts {
                write_at(&mut merged, &c.ints(part)?, c.operand(parts + part)?.numbers)?;
            }
            c.emit(0, merged)
        },
        "TensorScatterUpdate" => |c| {
            vector_length(c)?;
            let mut updated = c.operand(0)?.numbers.to_vec();
            write_at(&mut updated, &c.ints(1)?, c.operand(2)?.numbers)?;
            c.emit(0, updated)
        },
        _ => return None,
    })
}

pub(super) fn spliced(
    at: &[i64],
    replaced: Range<usize>,
    coordinate: i64,
) -> Option<impl Iterator<Item = i64>> {
    let (before, after) = (at.get(..replaced.start)?, at.get(replaced.end..)?);
    Some(before.iter().copied().chain([coordinate]).chain(after.iter().copied()))
}

/// Takes each element from the first input. `source` maps an axis, a coordinate and the input's
/// size along that axis to the coordinate in the input.
fn remap(c: &mut Context, source: impl Fn(usize, i64, i64) -> Option<i64>) -> Option<()> {
    let input = c.operand(0)?;
    c.fill(0, |at| {
        let axes = at.iter().zip(input.dims).enumerate();
        input.at(axes
            .map(|(axis, (&at, dim))| source(axis, at, dim.raw()))
            .collect::<Option<Ints>>()?)
    })
}

fn pack(c: &mut Context) -> Option<()> {
    let axis = axis_in(c.attr_int("axis").ok()?, c.outputs.first()?.shape.rank()?).ok()?;
    let inputs = c.inputs;
    c.fill(0, |at| {
        let (before, [part, after @ ..]) = at.split_at_checked(axis)? else { return None };
        match inputs.get(*part as usize)?.value.as_deref() {
            Some(value) => Operand::of(value)?.at(before.iter().chain(after).copied()),
            None => Some(Number::Unknown),
        }
    })
}

fn concat(c: &mut Context, axis_input: usize, inputs: Range<usize>) -> Option<()> {
    super::small_size(&c.outputs.first()?.shape)?;
    let parts: Vec<Operand> = inputs.map(|input| c.operand(input)).collect::<Option<_>>()?;
    let axis = axis_in(c.int(axis_input)?, parts.first()?.dims.len()).ok()?;
    c.fill(0, |at| {
        let mut offset = *at.get(axis)?;
        for part in &parts {
            let size = part.dims.get(axis)?.raw();
            if offset < size {
                return part.at(spliced(at, axis..axis + 1, offset)?);
            }
            offset -= size;
        }
        None
    })
}

fn split(c: &mut Context, axis_input: usize, value_input: usize) -> Option<()> {
    let input = c.operand(value_input)?;
    let axis = axis_in(c.int(axis_input)?, input.dims.len()).ok()?;
    let mut offset = 0;
    for port in 0..c.outputs.len() {
        c.fill(port, |at| input.at(spliced(at, axis..axis + 1, at.get(axis)? + offset)?))?;
        offset += c.outputs[port].shape.dim(axis as i64).raw();
    }
    Some(())
}

fn strided_slice(c: &mut Context) -> Option<()> {
    c.input(0).value.as_ref()?;
    let (input, plan) = (c.operand(0)?, strided_plan(c).ok()??);
    let taken = plan.spans.iter().map(|span| span.length).collect();
    let numbers = super::coordinates(&taken)?.map(|at| {
        let spans = at.iter().zip(&plan.spans);
        input.at(spans
            .map(|(at, span)| Some(span.start? + at * span.stride))
            .collect::<Option<Ints>>()?)
    });
    c.emit(0, numbers.collect::<Option<Numbers>>()?)
}

fn gather(c: &mut Context, axis: i64) -> Option<()> {
    c.input(0).value.as_ref()?;
    let (input, indices) = (c.operand(0)?, c.operand(1)?);
    let axis = axis_in(axis, input.dims.len()).ok()?;
    let index_axes = axis..axis + indices.dims.len();
    c.fill(0, |at| {
        let index = indices.at(at.get(index_axes.clone())?.iter().copied())?.int()?;
        input.at(spliced(at, index_axes.clone(), index)?)
    })
}

fn vector_length(c: &Context) -> Option<usize> {
    let shape = &c.outputs.first()?.shape;
    super::small_size(shape).filter(|_| shape.rank() == Some(1))
}

fn write_at(vector: &mut [Number], indices: &[i64], updates: &[Number]) -> Option<()> {
    if indices.len() != updates.len() {
        return None;
    }
    for (&index, &update) in indices.iter().zip(updates) {
        *vector.get_mut(usize::try_from(index).ok()?)? = update;
    }
    Some(())
}
