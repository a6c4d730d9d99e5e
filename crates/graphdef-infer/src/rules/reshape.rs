//! Ops that rearrange a tensor's dimensions.

use smallvec::SmallVec;

use super::array::inserted;
use super::prelude::*;
use super::window::Layout;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Reshape" => reshape,
        "ExpandDims" => |c| {
            let Some(axes) = c.ints(1) else {
                let rank = c.shape(0).rank().filter(|_| c.sharp);
                return c.output(of_rank(rank.map(|rank| rank + 1)));
            };
            require!(axes.len() == 1, "the axis must be one number, not {}", axes.len());
            c.output(inserted(c.shape(0), axes[0], ONE)?)
        },
        "Squeeze" => squeeze,
        "Transpose" | "ConjugateTranspose" => transpose,
        "Bitcast" => bitcast,
        "SpaceToDepth" => |c| move_blocks(c, Dim::over_exactly, |dim, by| Ok(scaled(dim, by))),
        "DepthToSpace" => |c| move_blocks(c, |dim, by| Ok(scaled(dim, by)), Dim::over_exactly),
        "SpaceToBatch" => |c| space_to_batch(c, &c.shape(0).with_rank(4)?, &square_block(c)?, 1),
        "BatchToSpace" => |c| batch_to_space(c, &c.shape(0).with_rank(4)?, &square_block(c)?, 1),
        "SpaceToBatchND" => |c| space_to_batch(c, c.shape(0), &block(c)?, 2),
        "BatchToSpaceND" => |c| batch_to_space(c, c.shape(0), &block(c)?, 2),
        _ => return None,
    })
}

fn scaled(dim: Dim, factor: i64) -> Dim {
    dim.times(Dim::new(factor))
}

/// The product of the known dimensions, and the positions of the others.
fn known_part(dims: &[Dim]) -> (Dim, SmallVec<[usize; 4]>) {
    let known = dims.iter().filter(|dim| dim.is_known()).fold(ONE, |all, &dim| all.times(dim));
    (known, (0..dims.len()).filter(|&axis| !dims[axis].is_known()).collect())
}

pub(super) fn reshape(c: &mut Context) -> Result {
    let (input, target) = (c.shape(0), c.shape_from(1)?);
    let (Some(from), Some(to)) = (input.dims(), target.dims()) else { return c.output(target) };
    let ((have, mut open_in), (want, mut open_out)) = (known_part(from), known_part(to));
    // A zero settles the number of elements, whatever the other dimensions are.
    if have.raw() == 0 {
        open_in.clear();
    }
    if want.raw() == 0 {
        open_out.clear();
    }
    let misfit = |_| conflict!("a tensor of shape {input} cannot be reshaped to {target}");
    match (open_in.as_slice(), open_out.as_slice()) {
        _ if !have.is_known() || !want.is_known() => {}
        ([], []) => drop(have.merge(want).map_err(misfit)?),
        ([], &[axis]) => {
            let missing = have.over_exactly(want.raw()).map_err(misfit)?;
            return c.output(target.with_dim(axis as i64, missing)?);
        }
        ([_], []) => drop(want.over_exactly(have.raw()).map_err(misfit)?),
        _ => {}
    }
    c.output(target)
}

fn squeeze(c: &mut Context) -> Result {
    let Some(dims) = c.shape(0).dims() else { return Ok(()) };
    let axes = c.attr_ints("squeeze_dims");
    if axes.is_empty() {
        let kept = dims.iter().copied().filter(|&dim| dim != ONE);
        return if c.shape(0).is_complete() { c.output(shape(kept)) } else { Ok(()) };
    }
    let mut kept: SmallVec<[_; 8]> = dims.iter().copied().map(Some).collect();
    for axis in axes {
        let axis = axis_in(axis, dims.len())?;
        let size = dims[axis];
        require!(size == ONE || !size.is_known(), "cannot squeeze axis {axis}, of size {size}");
        kept[axis] = None;
    }
    c.output(kept.into_iter().flatten().collect())
}

fn transpose(c: &mut Context) -> Result {
    let order = c.ints(1);
    let length = order.as_ref().map(|order| order.len()).or(c.shape(1).size().to_usize());
    let Some(rank) = c.shape(0).rank().or(length) else { return Ok(()) };
    if c.shape(0).rank().is_none() && rank < 2 {
        // The kernel passes scalars and vectors through whatever the permutation is.
        return Ok(());
    }
    let input = c.shape(0).with_rank(rank)?;
    c.dims::<1>(1)?[0].merge(count(rank))?;
    let Some(order) = order else { return c.output(of_rank(Some(rank))) };
    // The order's value may be known where its shape is not. Import then reads past its end.
    require!(order.len() >= rank, "the permutation has {} axes, not {rank}", order.len());
    let dims = order.iter().map(|&axis| axis_in(axis, rank).map(|_| input.dim(axis)));
    c.output(dims.collect::<Result<_>>()?)
}

fn bitcast(c: &mut Context) -> Result {
    let input = c.shape(0);
    if input.rank().is_none() {
        return Ok(());
    }
    let (Some(from), Some(to)) = (c.attr_type("T")?.width(), c.attr_type("type")?.width()) else {
        return Err(conflict!("only types of a fixed width can be bitcast"));
    };
    if from < to {
        input.at_least(1)?.dim(-1).merge(count(to / from))?;
        return c.output(input.without_last(1));
    }
    c.output(if from == to { input.clone() } else { input.concat(&shape([count(from / to)])) })
}

type Rescale = fn(Dim, i64) -> Result<Dim>;

fn move_blocks(c: &mut Context, space: Rescale, depth: Rescale) -> Result {
    let Some(layout) = Layout::of(c, 2) else { return Ok(()) };
    let (input, block) = (layout.read(c, 0)?, c.attr_int("block_size")?);
    let sizes = input.space.iter().map(|&size| space(size, block)).collect::<Result<Shape>>()?;
    let channels = depth(input.channels, block.saturating_mul(block))?;
    c.output(layout.shape(input.batch, &sizes, channels))
}

fn square_block(c: &Context) -> Result<Shape> {
    Ok(shape([c.attr_dim("block_size")?; 2]))
}

/// The block's size along each axis of space.
fn block(c: &Context) -> Result<Shape> {
    let [axes] = c.dims(1)?;
    require!(axes.is_known(), "the block's length must be known");
    let Some(sizes) = c.ints(1) else { return Ok(of_rank(axes.to_usize())) };
    require!(sizes.iter().all(|&size| size > 0), "the block's sizes must be positive");
    Ok(sizes.into_iter().map(Dim::new).collect())
}

/// For each axis of a block, the sum of the two paddings or crops.
fn margins(c: &Context, input: usize, axes: usize) -> Result<Shape> {
    super::array::padded(c, &shape(vec![Dim::new(0); axes]), input, |_, margin| Ok(margin))
}

fn space_to_batch(c: &mut Context, input: &Shape, block: &Shape, paddings: usize) -> Result {
    let Some(block) = block.dims() else { return Ok(()) };
    let paddings = margins(c, paddings, block.len())?;
    let space = (0..).zip(block).map(|(axis, size)| match size.size() {
        Some(size) => input.dim(axis + 1).plus(paddings.dim(axis)).over_exactly(size),
        None => Ok(Dim::UNKNOWN),
    });
    let batch = shape([input.dim(0).times(product(block))]);
    let rest = input.at_least(block.len() + 1)?.part(block.len() + 1..);
    c.output(batch.concat(&space.collect::<Result<_>>()?).concat(&rest))
}

fn batch_to_space(c: &mut Context, input: &Shape, block: &Shape, crops: usize) -> Result {
    let Some(block) = block.dims() else { return Ok(()) };
    let crops = margins(c, crops, block.len())?;
    let space = (0..)
        .zip(block)
        .map(|(axis, &size)| input.dim(axis + 1).times(size).minus(crops.dim(axis)));
    let batch = match product(block).size() {
        Some(blocks) => input.dim(0).over_exactly(blocks)?,
        None => Dim::UNKNOWN,
    };
    let rest = input.at_least(block.len() + 1)?.part(block.len() + 1..);
    c.output(shape([batch]).concat(&space.collect::<Result<_>>()?).concat(&rest))
}
