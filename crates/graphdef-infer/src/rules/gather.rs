//! Ops that read or write at indices.

use super::prelude::*;
use super::variable::variable_shape;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Gather" => |c| c.signature("[?,S] I -> [I,S]"),
        "GatherV2" => gather,
        "ResourceGather" => |c| {
            let (params, batch) = (variable_shape(c)?, c.attr_count("batch_dims")?);
            params.at_least(batch.saturating_add(1))?;
            c.output(params.splice(batch as i64, &c.shape(1).at_least(batch)?.part(batch..))?)
        },
        "GatherNd" => |c| gather_nd(c, c.shape(0)),
        "ResourceGatherNd" => |c| gather_nd(c, &variable_shape(c)?),
        "ScatterAdd" | "ScatterSub" | "ScatterMul" | "ScatterDiv" | "ScatterMin" | "ScatterMax"
        | "ScatterUpdate" => |c| scatter(c, c.shape(0)),
        "ResourceScatterAdd"
        | "ResourceScatterSub"
        | "ResourceScatterMul"
        | "ResourceScatterDiv"
        | "ResourceScatterMin"
        | "ResourceScatterMax"
        | "ResourceScatterUpdate" => |c| scatter(c, &variable_shape(c)?),
        "ScatterNd" => |c| {
            c.matches("[?,*] [?,*]")?;
            scatter_nd(c, &c.shape_from(2)?, 0)
        },
        "TensorScatterAdd"
        | "TensorScatterSub"
        | "TensorScatterMin"
        | "TensorScatterMax"
        | "TensorScatterUpdate"
        | "ScatterNdNonAliasingAdd" => |c| {
            c.matches("[?,*] [?,*]")?;
            scatter_nd(c, c.shape(0), 1)
        },
        "ScatterNdAdd" | "ScatterNdSub" | "ScatterNdMin" | "ScatterNdMax" | "ScatterNdUpdate" => {
            |c| {
                c.matches("_ [?,*] [?,*]")?;
                scatter_nd(c, c.shape(0), 1)
            }
        }
        "ResourceScatterNdAdd"
        | "ResourceScatterNdSub"
        | "ResourceScatterNdMin"
        | "ResourceScatterNdMax"
        | "ResourceScatterNdUpdate" => |c| {
            c.matches("_ [?,*] [?,*]")?;
            let held = c.handle(0).and_then(|handle| handle.components.first());
            scatter_nd(c, held.map_or(c.shape(0), |(_, shape)| shape), 1)
        },
        "DynamicPartition" => |c| {
            let rows =
                c.shape(1).rank().map_or(Ok(Shape::UNKNOWN), |_| beyond(c.shape(0), c.shape(1)))?;
            c.output_all(shape([Dim::UNKNOWN]).concat(&rows))
        },
        "DynamicStitch" | "ParallelDynamicStitch" => stitch,
        _ => return None,
    })
}

/// What follows `prefix` in a shape that must begin with it.
pub(super) fn beyond(whole: &Shape, prefix: &Shape) -> Result<Shape> {
    let Some(rank) = prefix.rank() else { return Ok(Shape::UNKNOWN) };
    whole.at_least(rank)?.part(..rank).merge(prefix)?;
    Ok(whole.part(rank..))
}

fn gather(c: &mut Context) -> Result {
    let (params, indices) = (c.shape(0).at_least(1)?, c.shape(1));
    c.dims::<0>(2)?;
    let batch = c.attr_int("batch_dims")?;
    let Some(axis) = c.int(2) else {
        let ranks = params.rank().zip(indices.rank());
        let rank = ranks.and_then(|(a, b)| (a + b - 1).checked_sub(usize::try_from(batch).ok()?));
        return c.output(of_rank(rank));
    };
    let batch_rank = batch.unsigned_abs().min(MAX_RANK as u64) as usize;
    indices.at_least(batch_rank)?;
    let batch =
        if batch < 0 { indices.rank().map_or(0, |rank| rank - batch_rank) } else { batch_rank };
    c.output(params.at_least(batch + 1)?.splice(axis, &indices.part(batch..))?)
}

fn gather_nd(c: &mut Context, params: &Shape) -> Result {
    let indices = c.shape(1).at_least(1)?;
    let Some(depth) = indices.dim(-1).to_usize() else { return Ok(()) };
    c.output(indices.without_last(1).concat(&params.at_least(depth)?.part(depth..)))
}

fn scatter(c: &mut Context, target: &Shape) -> Result {
    if c.shape(2).rank() != Some(0) {
        c.shape(2).merge(&c.shape(1).concat(&target.part(1..)))?;
    }
    c.output(target.clone())
}

/// The updates follow the indices among the inputs.
fn scatter_nd(c: &mut Context, target: &Shape, indices_input: usize) -> Result {
    let (indices, updates) = (c.shape(indices_input), c.shape(indices_input + 1));
    let has_elements = |shape: &Shape| shape.size().raw() > 0;
    require!(
        target.size().raw() != 0 || !(has_elements(indices) || has_elements(updates)),
        "an empty tensor cannot be updated"
    );
    if let (Some(depth), Some(1..)) = (indices.dim(-1).to_usize(), updates.rank()) {
        let outer = indices.without_last(1);
        beyond(updates, &outer)?.merge(&target.part(depth..))?;
    }
    c.output(target.clone())
}

fn stitch(c: &mut Context) -> Result {
    let parts = c.inputs.len() / 2;
    let (mut row, mut rows) = (Shape::UNKNOWN, Some(0));
    for part in 0..parts {
        row = row.merge(&beyond(c.shape(parts + part), c.shape(part))?)?;
        let highest = c.ints(part).map(|indices| indices.into_iter().max().unwrap_or(-1));
        rows = rows.zip(highest).map(|(rows, highest)| highest.saturating_add(1).max(rows));
    }
    c.output(shape([rows.map_or(Dim::UNKNOWN, Dim::new)]).concat(&row))
}
