//! Sources of tensors, and ops that stack, join, split, pad and repeat them.

use std::ops::Range;
use std::sync::Arc;

use graphdef_proto::Attr;

use super::control_flow::{identity, opaque_identity};
use super::prelude::*;
use crate::context::valid_shape;
use crate::failure::Failure;
use crate::value::Value;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Const" => constant,
        "HostConst" => |c| if c.sharp { constant(c) } else { Ok(()) },
        "Placeholder" => placeholder,
        "PlaceholderV2"
        | "ImmutableConst"
        | "FakeParam"
        | "InfeedDequeue"
        | "OutfeedDequeue"
        | "OutfeedDequeueV2"
        | "_ParallelConcatStart" => declared,
        "InfeedDequeueTuple" | "OutfeedDequeueTuple" | "OutfeedDequeueTupleV2" => {
            |c| declared_each(c, "shapes")
        }
        "PlaceholderWithDefault" => |c| {
            c.attr_shape("shape")?.merge(c.shape(0))?;
            declared(c)
        },
        "Identity"
        | "Snapshot"
        | "StopGradient"
        | "PreventGradient"
        | "RefIdentity"
        | "CheckNumerics"
        | "CheckNumericsV2"
        | "DebugGradientIdentity"
        | "DebugGradientRefIdentity"
        | "Copy"
        | "CopyHost"
        | "DebugIdentity"
        | "_EagerConst"
        | "DebugIdentityV2"
        | "DebugIdentityV3" => identity,
        "Print" | "GuaranteeConst" | "DeepCopy" | "CheckPinned" => opaque_identity,
        "IdentityN" => |c| {
            (0..c.inputs.len()).for_each(|input| c.set_facts(input, c.input(input)));
            Ok(())
        },
        "EnsureShape" => |c| {
            let merged = c.shape(0).merge(&c.attr_shape("shape")?)?;
            identity(c)?;
            c.output(merged)
        },
        "ZerosLike"
        | "OnesLike"
        | "InplaceAdd"
        | "InplaceSub"
        | "InplaceUpdate"
        | "DataFormatDimMap"
        | "DataFormatVecPermute"
        | "_ParallelConcatUpdate" => unchanged,
        "Shape" | "ShapeN" => |c| {
            let vector = |input: &&crate::Facts| shape([rank_of(&input.shape)]);
            c.output_each(c.inputs.iter().map(vector))
        },
        "Rank" | "Size" | "DebugNanCount" => scalar,
        "Empty" => |c| c.signature("-> [@0]"),
        "Fill" => fill,
        "Pack" => pack,
        "Unpack" => unpack,
        "ParallelConcat" => parallel_concat,
        "Concat" => |c| concat(c, 0, 1..c.inputs.len()),
        "ConcatV2" => |c| concat(c, c.last_input(), 0..c.last_input()),
        "ConcatOffset" => |c| c.output_each(c.inputs.iter().skip(1).map(|one| one.shape.clone())),
        "Split" => split,
        "SplitV" => split_sizes,
        "Pad" | "PadV2" | "MirrorPad" => {
            |c| c.output(padded(c, c.shape(0), 1, |dim, by| Ok(dim.plus(by)))?)
        }

        "MirrorPadGrad" => |c| match c.dims::<2>(1)?[0].is_known() {
            true => c.output(padded(c, c.shape(0), 1, Dim::minus)?),
            false => Ok(()),
        },
        "Tile" => tile,
        "BroadcastTo" => broadcast_to,
        "BroadcastArgs" => |c| {
            let ([left], [right]) = (c.dims(0)?, c.dims(1)?);
            let known = left.is_known() && right.is_known();
            c.output(shape([if known { count_max(left, right) } else { Dim::UNKNOWN }]))
        },
        "BroadcastGradientArgs" => |c| c.signature("[?] [?] -> [?]"),
        "Reverse" => |c| {
            let [axes] = c.dims(1)?;
            let input = c.shape(0).merge(&of_rank(axes.to_usize()))?;
            c.output(input.at_most(8)?.clone())
        },
        "ReverseV2" => reverse,
        "ReverseSequence" => reverse_sequence,
        "Roll" => |c| {
            c.shape(0).at_least(1)?;
            c.merged(1..3)?.at_most(1)?;
            unchanged(c)
        },
        "OneHot" => one_hot,
        "Diag" => |c| c.output(c.shape(0).at_least(1)?.concat(c.shape(0))),
        "DiagPart" => |c| {
            let Some(rank) = c.shape(0).rank() else { return Ok(()) };
            require!(rank > 0 && rank % 2 == 0, "the input's rank must be even, not {rank}");
            c.output(c.shape(0).part(..rank / 2).merge(&c.shape(0).part(rank / 2..))?)
        },
        "InvertPermutation" => |c| c.signature("[n] -> [n]"),
        "ListDiff" => |c| c.signature("[?] [?] -> [?]"),
        "Unique" => |c| c.signature("[?] -> [?] &0"),
        "UniqueWithCounts" => |c| c.signature("-> [?] &0 [?]"),
        "UniqueV2" | "UniqueWithCountsV2" => unique_along_axis,
        "Where" => |c| c.output(shape([Dim::UNKNOWN, rank_of(c.shape(0))])),
        "UnravelIndex" => |c| match c.shape(0).rank() {
            Some(0) => c.signature("_ [n] -> [n]"),
            Some(_) => c.output(shape([c.dims::<1>(1)?[0], c.shape(0).size()])),
            None => c.signature("_ [?] -> _"),
        },
        "LowerBound" | "UpperBound" => |c| c.signature("[?,?] [?,?] -> &1"),
        "Fingerprint" => |c| {
            let batch = c.matches("[n,*] []")?.dim('n');
            let width = c.value(1).map_or(Dim::UNKNOWN, |_| Dim::new(8));
            c.output(shape([batch, width]))
        },
        _ => return None,
    })
}

pub(super) fn rank_of(shape: &Shape) -> Dim {
    shape.rank().map_or(Dim::UNKNOWN, count)
}

fn count_max(left: Dim, right: Dim) -> Dim {
    Dim::new(left.raw().max(right.raw()))
}

fn constant(c: &mut Context) -> Result {
    let tensor = c.node.attr("value").and_then(Attr::tensor).ok_or(Failure::Malformed)?;
    let shape = valid_shape(tensor.shape())?;
    require!(shape.is_complete(), "a constant's shape must be fully known, not {shape}");
    let fits = shape.size().is_known();
    require!(fits, "a constant's shape, {shape}, has too many elements");
    if let Some(output) = c.outputs.first_mut().filter(|output| output.dtype == tensor.dtype()) {
        output.value = Value::decode(tensor, &shape).map(Arc::new);
    }
    c.output(shape)
}

fn placeholder(c: &mut Context) -> Result {
    let shape = c.attr_shape("shape")?;
    let is_ambiguous =
        shape.rank() == Some(0) && graphdef_ops::hides_scalars(c.op.name(), c.producer);
    c.output(if is_ambiguous { Shape::UNKNOWN } else { shape })
}

fn fill(c: &mut Context) -> Result {
    c.dims::<0>(1)?;
    let has_negative = c.ints(0).is_some_and(|sizes| sizes.iter().any(|&size| size < 0));
    require!(!has_negative, "the dimensions to fill must not be negative");
    c.pass_handle(1, 0);
    c.output(c.shape_from(0)?)
}

fn pack(c: &mut Context) -> Result {
    let element = c.merged(0..c.inputs.len())?;
    c.output(inserted(&element, c.attr_int("axis")?, count(c.inputs.len()))?)
}

/// The shape with one more dimension, which ends up at `axis`.
pub(super) fn inserted(shape: &Shape, axis: i64, dim: Dim) -> Result<Shape> {
    let Some(dims) = shape.dims() else { return Ok(Shape::UNKNOWN) };
    let (before, after) = dims.split_at(axis_in(axis, dims.len() + 1)?);
    Ok(before.iter().chain([&dim]).chain(after).copied().collect())
}

fn unpack(c: &mut Context) -> Result {
    let axis = c.attr_int("axis")?;
    let element = c.shape(0).splice(axis, &Shape::scalar())?;
    c.shape(0).dim(axis).merge(c.attr_dim("num")?)?;
    c.output_all(element)
}

fn parallel_concat(c: &mut Context) -> Result {
    let whole = c.attr_shape("shape")?;
    require!(whole.is_complete(), "the shape attr must be fully known, not {whole}");
    let row = whole.with_dim(0, ONE)?;
    for input in c.inputs {
        require!(input.shape == row, "each input must have shape {row}, not {}", input.shape);
    }
    c.output(whole)
}

pub(super) fn concat(c: &mut Context, axis_input: usize, values: Range<usize>) -> Result {
    c.dims::<0>(axis_input)?;
    let mut shapes = values.map(|input| c.shape(input));
    let Some(axis) = c.int(axis_input) else {
        let ranks = shapes.try_fold(Shape::UNKNOWN, |all, one| all.merge(&of_rank(one.rank())))?;
        return c.output(ranks.at_least(1)?.clone());
    };
    let (mut others, mut total) = (Shape::UNKNOWN, Dim::new(0));
    for shape in shapes {
        others = others.merge(&shape.with_dim(axis, Dim::UNKNOWN)?)?;
        total = total.plus(shape.dim(axis));
    }
    c.output(others.with_dim(axis, total)?)
}

fn split(c: &mut Context) -> Result {
    let input = c.shape(1);
    if c.value(0).is_some() {
        c.dims::<0>(0)?;
    }
    let Some(axis) = c.int(0) else { return c.output_all(of_rank(input.rank())) };
    let piece = input.dim(axis).over_exactly(c.attr_int("num_split")?)?;
    c.output_all(input.with_dim(axis, piece)?)
}

fn split_sizes(c: &mut Context) -> Result {
    if c.value(2).is_some() {
        c.dims::<0>(2)?;
    }
    let input = c.shape(0).at_least(1)?;
    let Some(axis) = c.int(2).filter(|_| input.rank().is_some()) else {
        return c.output_all(of_rank(input.rank()));
    };
    let Some(sizes) = c.ints(1) else { return c.output_all(input.with_dim(axis, Dim::UNKNOWN)?) };
    let outputs = c.attr_count("num_split")?;
    require!(sizes.len() == outputs, "there are {} sizes for {outputs} outputs", sizes.len());
    require!(sizes.iter().all(|&size| size >= -1), "a size is below -1");
    let open = sizes.iter().filter(|&&size| size == -1).count();
    require!(open <= 1, "only one size may be -1");
    let given = sizes.iter().fold(Dim::new(0), |sum, &size| sum.plus(Dim::new(size.max(0))));
    let rest = input.dim(axis).minus(given)?;
    require!(open == 1 || rest.raw() <= 0, "the sizes sum to {given}, not {}", input.dim(axis));
    for (port, &size) in sizes.iter().enumerate() {
        c.set(port, input.with_dim(axis, if size == -1 { rest } else { Dim::new(size) })?);
    }
    Ok(())
}

/// The shape with each dimension changed by the sum of its row in a matrix of paddings.
pub(super) fn padded(
    c: &Context,
    input: &Shape,
    paddings_input: usize,
    change: fn(Dim, Dim) -> Result<Dim>,
) -> Result<Shape> {
    let [rows, columns] = c.dims(paddings_input)?;
    columns.merge(Dim::new(2))?;
    let input = input.merge(&of_rank(rows.to_usize()))?;
    let Some(paddings) = c.numbers(paddings_input) else { return Ok(of_rank(input.rank())) };
    let dims = paddings.as_chunks().0.iter().enumerate().map(|(axis, [before, after])| {
        let (Some(before), Some(after)) = (before.int(), after.int()) else {
            return Ok(Dim::UNKNOWN);
        };
        require!(before >= 0 && after >= 0, "paddings must not be negative");
        change(input.dim(axis as i64), Dim::new(before).plus(Dim::new(after)))
    });
    dims.collect()
}

fn tile(c: &mut Context) -> Result {
    let multiples = c.shape_from(1)?.merge(&of_rank(c.shape(0).rank()))?;
    let Some(multiples) = multiples.dims() else { return Ok(()) };
    let input = c.shape(0);
    c.output((0..).zip(multiples).map(|(axis, &times)| input.dim(axis).times(times)).collect())
}

fn broadcast_to(c: &mut Context) -> Result {
    let target = c.shape_from(1)?;
    let (Some(dims), Some(own)) = (target.dims(), c.shape(0).dims()) else {
        return c.output(target);
    };
    c.shape(0).at_most(dims.len())?;
    let dims = dims.iter().enumerate().map(|(axis, &dim)| {
        match (axis + own.len()).checked_sub(dims.len()).map(|at| own[at]) {
            Some(own) if own.raw() > 1 => dim.merge(own),
            _ => Ok(dim),
        }
    });
    c.output(dims.collect::<Result<_>>()?)
}

fn reverse(c: &mut Context) -> Result {
    c.dims::<1>(1)?;
    if let (Some(rank), Some(axes)) = (c.shape(0).at_most(8)?.rank(), c.ints(1)) {
        let mut seen = [false; 8];
        for axis in axes {
            let repeated = std::mem::replace(&mut seen[axis_in(axis, rank)?], true);
            require!(!repeated, "axis {axis} is given twice");
        }
    }
    c.output(c.shape(0).clone())
}

fn reverse_sequence(c: &mut Context) -> Result {
    let [batch] = c.dims(1)?;
    let (input, batch_axis) = (c.shape(0), c.attr_int("batch_dim")?);
    let Some(rank) = input.rank() else { return Ok(()) };
    axis_in(c.attr_int("seq_dim")?, rank)?;
    c.attr_count("batch_dim")?;
    c.output(input.with_dim(batch_axis, input.dim(batch_axis).merge(batch)?)?)
}

fn one_hot(c: &mut Context) -> Result {
    let axis = c.attr_int("axis")?;
    require!(axis >= -1, "axis must be -1 or more, not {axis}");
    let depth = c.dim_from(1)?;
    // Import wraps an axis past the end around, and only the kernel refuses it.
    let axis = c.shape(0).rank().map_or(axis, |rank| axis.rem_euclid(rank as i64 + 1));
    c.output(inserted(c.shape(0), axis, depth)?)
}

fn unique_along_axis(c: &mut Context) -> Result {
    let input = c.shape(0);
    let (values, indices) = match c.ints(1).filter(|_| input.rank().is_some()).as_deref() {
        Some([]) => (shape([Dim::UNKNOWN]), input.with_rank(1)?),
        Some(&[axis]) => (input.with_dim(axis, Dim::UNKNOWN)?, shape([input.dim(axis)])),
        Some(_) => return Err(conflict!("there may be only one axis")),
        None => (of_rank(input.rank()), shape([Dim::UNKNOWN])),
    };
    c.output_each([values, indices, shape([Dim::UNKNOWN])])
}
