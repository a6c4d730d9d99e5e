//! Ragged tensors, which are row splits and flat values.

use super::prelude::*;
use super::sparse::sparse_lists;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "RaggedRange" => |c| {
            let mut rows = Dim::UNKNOWN;
            for input in 0..3 {
                rows = rows.merge(c.shape(input).at_most(1)?.dim(0))?;
            }
            let all_scalars = c.inputs.iter().all(|input| input.shape.rank() == Some(0));
            let splits = if all_scalars { Dim::new(2) } else { rows.plus(ONE) };
            c.output_each([shape([splits]), shape([Dim::UNKNOWN])])
        },
        "RaggedGather" => |c| {
            let values = c.last_input().saturating_sub(1);
            splits_are_vectors(c, values)?;
            let indices_rank = (c.attr_count("OUTPUT_RAGGED_RANK")? + 1).checked_sub(values);
            c.shape(values + 1).merge(&of_rank(indices_rank))?;
            output_ragged(c, c.shape(values).at_least(1)?.with_dim(0, Dim::UNKNOWN)?)
        },
        "RaggedTensorToSparse" => |c| {
            splits_are_vectors(c, c.last_input())?;
            let values = c.shape(c.last_input()).at_least(1)?;
            let rank = values.rank().map_or(Dim::UNKNOWN, |rank| count(rank + c.last_input()));
            c.output_each([shape([values.size(), rank]), shape([values.size()]), shape([rank])])
        },
        "RaggedTensorToVariant" => |c| {
            splits_are_vectors(c, c.last_input())?;
            c.shape(c.last_input()).at_least(usize::from(c.last_input() > 0))?;
            let rows = match c.last_input() {
                _ if !c.flag("batched_input") => return scalar(c),
                0 => c.shape(0).dim(0),
                _ => c.shape(0).dim(0).minus(ONE)?,
            };
            c.output(shape([rows]))
        },
        "RaggedTensorFromVariant" => |c| {
            if let Ok(inner) = usize::try_from(c.attr_int("input_ragged_rank")?) {
                c.shape(0)
                    .merge(&of_rank(c.attr_count("output_ragged_rank")?.checked_sub(inner)))?;
            }
            output_ragged(c, Shape::UNKNOWN)
        },
        "RaggedTensorToVariantGradient" => |c| c.output(c.partial_shape_from(2)?),
        "RaggedTensorToTensor" => to_dense,
        "RaggedCross" => cross,
        "RaggedFillEmptyRows" => |c| c.signature("[n] [n] [] [] -> [?] [?] [?] [n]"),
        "RaggedCountSparseOutput" => |c| {
            let rank = c.shape(1).rank().map_or(Dim::UNKNOWN, |rank| count(rank + 1));
            c.output_each(sparse_lists(1, rank))
        },
        _ => return None,
    })
}

fn splits_are_vectors(c: &Context, levels: usize) -> Result {
    (0..levels).try_for_each(|input| c.dims::<1>(input).map(drop))
}

/// The values are the last output, and the others are splits.
fn output_ragged(c: &mut Context, values: Shape) -> Result {
    c.output_all(shape([Dim::UNKNOWN]))?;
    c.set(c.outputs.len().saturating_sub(1), values);
    Ok(())
}

fn to_dense(c: &mut Context) -> Result {
    let (asked, values) = (c.partial_shape_from(0)?, c.shape(1).at_least(1)?);
    let partitions = c.attr_list("row_partition_types").strings();
    let levels = partitions.clone().filter(|&kind| kind != b"FIRST_DIM_SIZE").count();
    let tensors = c.inputs.len().saturating_sub(3);
    require!(
        partitions.clone().count() == tensors,
        "row_partition_types must have {tensors} items"
    );
    for (input, kind) in (3..).zip(partitions) {
        c.shape(input).with_rank(usize::from(kind != b"FIRST_DIM_SIZE"))?;
    }
    let row = values.part(1..);
    if let Some(rank) = row.rank() {
        // The default is broadcast to a row, which must not grow.
        c.shape(2).at_most(rank)?.broadcast(&row)?.merge(&row)?;
    }
    c.output(asked.merge(&of_rank(Some(levels + 1)).concat(&row))?)
}

/// The inputs are ragged values and their splits, sparse tensors, and then dense ones.
fn cross(c: &mut Context) -> Result {
    let ragged = c.attr_list("ragged_values_types").types().count();
    let first_dense = (2 * ragged).saturating_add(c.attr_count("Nsparse")?.saturating_mul(3));
    let from_ragged = (ragged..2 * ragged).map(|input| c.shape(input).size());
    let from_dense = (first_dense..c.inputs.len()).map(|input| c.shape(input).dim(0).plus(ONE));
    let splits = from_ragged.chain(from_dense).try_fold(Dim::UNKNOWN, Dim::merge)?;
    c.output_each([shape([Dim::UNKNOWN]), shape([splits])])
}
