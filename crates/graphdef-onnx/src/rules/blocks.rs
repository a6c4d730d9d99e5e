//! Ops that move blocks of an image into its batch or its channels, and back.

use graphdef_proto::Attr;

use super::slice::margins;
use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, inverse};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "SpaceToDepth" => |c| depth(c, "SpaceToDepth"),
        "DepthToSpace" => |c| depth(c, "DepthToSpace"),
        "SpaceToBatch" => |c| to_batch(c, &[block_size(c)?; 2], 1),
        "BatchToSpace" => |c| to_space(c, &[block_size(c)?; 2], 1),
        "SpaceToBatchND" => |c| to_batch(c, &c.ints(1)?, 2),
        "BatchToSpaceND" => |c| to_space(c, &c.ints(1)?, 2),
        _ => return None,
    })
}

fn block_size(c: &Call) -> Result<i64> {
    c.attr("block_size", Attr::int)
}

fn depth<'n>(c: &Call<'_, 'n>, op: &'static str) -> Outputs<'n> {
    let (image, is_first) = (c.ranked(0, 4)?.fit_for(op), c.has_channels_first()?);
    let planes = if is_first { image } else { image.channels_first() };
    let moved =
        planes.apply(op, &[], vec![("blocksize", Attribute::Int(block_size(c)?))]).with_rank(4);
    one(if is_first { moved } else { moved.channels_last() })
}

/// From [batch, rows, block, columns, block, rest] to [block, block, batch, rows, columns, rest].
fn blocks_first(c: &Call, block: &[i64]) -> Result<Vec<usize>> {
    let (axes, rank) = (block.len(), c.rank(0)?);
    require(axes < rank && block.iter().all(|&size| size > 0), Reason::Malformed)?;
    let (blocks, spatial) =
        ((0..axes).map(|axis| 2 + 2 * axis), (0..axes).map(|axis| 1 + 2 * axis));
    Ok(blocks.chain([0]).chain(spatial).chain(1 + 2 * axes..rank + axes).collect())
}

fn to_batch<'n>(c: &Call<'_, 'n>, block: &[i64], padding: usize) -> Outputs<'n> {
    let (net, order, axes, rank) = (c.net, blocks_first(c, block)?, block.len(), c.rank(0)?);
    let none = |count| vec![[net.int(0); 2]; count];
    let x = c.input(0)?.pad(
        &[none(1), margins(c, padding, axes)?, none(rank - axes - 1)].concat(),
        c.input(0)?.zero(),
    );
    let pairs = Vec::from_iter(
        block.iter().zip(1..).map(|(&size, axis)| [x.dim(axis) / size, net.int(size)]),
    );
    let rest = x.sizes(axes + 1..rank);
    let moved = x
        .reshape(net.vector(&[&[x.dim(0)], pairs.as_flattened(), &rest].concat()))
        .transposed(&order);
    let batch = block.iter().fold(x.dim(0), |batch, &size| batch * size);
    one(moved
        .reshape(net.vector(&[vec![batch], pairs.iter().map(|it| it[0]).collect(), rest].concat())))
}

fn to_space<'n>(c: &Call<'_, 'n>, block: &[i64], crops: usize) -> Outputs<'n> {
    let (net, x, order, rank) = (c.net, c.input(0)?, blocks_first(c, block)?, c.rank(0)?);
    let batch = block.iter().fold(x.dim(0), |batch, &size| batch / size);
    let moved = x
        .reshape(net.vector(&[vec![net.ints(block), batch], x.sizes(1..rank)].concat()))
        .transposed(&inverse(&order));
    let sizes =
        Vec::from_iter((1..rank).map(|axis| x.dim(axis) * *block.get(axis - 1).unwrap_or(&1)));
    let mut whole = moved.reshape(net.vector(&[&[batch], &sizes[..]].concat()));
    for (axis, [before, after]) in margins(c, crops, block.len())?.into_iter().enumerate() {
        whole = whole.slice(axis + 1, before, sizes[axis] - after, 1);
    }
    one(whole)
}
