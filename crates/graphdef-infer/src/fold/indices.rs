//! Folds that make shapes, axes and indices.

use graphdef_proto::{Dim, Shape};

use super::{Evaluate, coordinates};
use crate::algebra::{ONE, ShapeAlgebra, count, shape};
use crate::context::Context;
use crate::value::{MAX_FOLDED, Number, Numbers};

pub(super) fn fold(op: &str) -> Option<Evaluate> {
    Some(match op {
        "Shape" | "ShapeN" => |c| {
            for input in 0..c.inputs.len() {
                emit_shape(c, input, c.shape(input));
            }
            Some(())
        },
        "VariableShape" => |c| emit_shape(c, 0, c.handle(0)?.first_shape()),
        "Size" => |c| c.emit(0, [fitting(c, 0, c.shape(0).size())]),
        "Rank" => |c| c.emit(0, [Number::Int(c.shape(0).rank()? as i64)]),
        "BroadcastArgs" => |c| {
            let known = |input| c.numbers(input).and(c.shape_from(input).ok());
            emit_shape(c, 0, &known(0)?.broadcast(&known(1)?).ok()?)
        },
        "BroadcastGradientArgs" => broadcast_axes,
        "ConcatOffset" => concat_offsets,
        "InvertPermutation" => |c| {
            let order = c.ints(0)?;
            c.fill(0, |at| {
                Some(Number::Int(order.iter().position(|to| Some(to) == at.first())? as i64))
            })
        },
        "ListDiff" => |c| {
            let (all, removed) = (c.small_vector(0)?, c.small_vector(1)?);
            let kept = || (0..).zip(&all).filter(|(_, item)| !removed.contains(item));
            c.emit_vector(0, kept().map(|(_, &item)| item))?;
            c.emit_vector(1, kept().map(|(position, _)| position))
        },
        "DynamicPartition" => |c| {
            let (data, parts) = (c.small_vector(0)?, c.small_vector(1)?);
            (0..c.outputs.len().min(MAX_FOLDED)).try_for_each(|port| {
                let chosen = data.iter().zip(&parts).filter(|(_, part)| **part == port as i64);
                c.emit_vector(port, chosen.map(|(&item, _)| item))
            })
        },
        "Unique" => |c| {
            let items = c.small_vector(0)?;
            let first_places = (0..items.len()).filter(|&at| !items[..at].contains(&items[at]));
            let distinct: Vec<i64> = first_places.map(|at| items[at]).collect();
            let places =
                items.iter().filter_map(|item| distinct.iter().position(|other| other == item));
            c.emit_vector(1, places.map(|place| place as i64))?;
            c.emit_vector(0, distinct)
        },
        "Where" => |c| {
            let (mask, flags) = (&c.value(0)?.shape, c.ints(0)?);
            let hits: Vec<_> =
                coordinates(mask)?.zip(flags).filter(|(_, flag)| *flag != 0).collect();
            let numbers: Numbers =
                hits.iter().flat_map(|(at, _)| at).copied().map(Number::Int).collect();
            c.set_value(0, shape([count(hits.len()), count(mask.rank()?)]), numbers)
        },
        _ => return None,
    })
}

/// The size, unless it is too large for the output's type.
fn fitting(c: &Context, port: usize, dim: Dim) -> Number {
    let is_wide = c.output_type(port) == graphdef_proto::DataType::INT64;
    dim.size().filter(|&size| is_wide || i32::try_from(size).is_ok()).into()
}

fn emit_shape(c: &mut Context, port: usize, of: &Shape) -> Option<()> {
    let numbers: Numbers = of.dims()?.iter().map(|&dim| fitting(c, port, dim)).collect();
    c.set_value(port, shape([count(numbers.len())]), numbers)
}

/// For each of two shapes, the axes along which a gradient is summed to undo their broadcast.
fn broadcast_axes(c: &mut Context) -> Option<()> {
    let shapes = [c.ints(0)?, c.ints(1)?].map(|sizes| shape(sizes.into_iter().map(Dim::new)));
    let rank = shapes[0].broadcast(&shapes[1]).ok()?.rank()? as i64;
    for (port, own) in shapes.iter().enumerate() {
        let missing = rank - own.rank()? as i64;
        let is_summed = |&axis: &i64| axis < missing || own.dim(axis - missing) == ONE;
        c.emit_vector(port, (0..rank).filter(|_| shapes[0] != shapes[1]).filter(is_summed))?;
    }
    Some(())
}

fn concat_offsets(c: &mut Context) -> Option<()> {
    let mut offset = Some(0i64);
    for port in 0..c.outputs.len() {
        let sizes = c.operand(port + 1)?.numbers;
        let axis = crate::algebra::axis_in(c.int(0)?, sizes.len()).ok()?;
        c.emit(
            port,
            (0..sizes.len()).map(|at| if at == axis { offset.into() } else { Number::Int(0) }),
        );
        offset = offset.zip(sizes[axis].int()).and_then(|(offset, size)| offset.checked_add(size));
    }
    Some(())
}
