//! Sparse tensors, which are indices, values and a dense shape; and sets.

use std::iter::repeat_n;

use super::array::rank_of;
use super::math::matrix_product;
use super::prelude::*;
use super::reduction::reduced;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "SparseToDense" => |c| c.signature("-> [@1]"),
        "SparseAdd" => |c| c.signature("_ _ [r] -> [?,r] [?] [r]"),
        "SparseAddGrad" => |c| c.signature("_ [a,?] [b,?] -> [a] [b]"),
        "SparseTensorDenseAdd" => |c| c.signature("-> &3"),
        "SparseTensorDenseMatMul" => |c| {
            c.matches("[?,?] [?]")?;
            let left = c.shape_from(2)?.with_rank(2)?;
            let adjoints = (c.flag("adjoint_a"), c.flag("adjoint_b"));
            c.output(matrix_product([left.dim(0), left.dim(1)], c.dims(3)?, adjoints)?)
        },
        "SparseDenseCwiseAdd" | "SparseDenseCwiseMul" | "SparseDenseCwiseDiv" => {
            |c| c.signature("[n,?] -> [n]")
        }
        "SparseSoftmax" => |c| c.signature("[?,?] [n] [?] -> [n]"),
        "SparseSparseMaximum" | "SparseSparseMinimum" => {
            |c| c.signature("[?,?] [?] [?] [?,?] [?] [?] -> [?,?] [?]")
        }
        "SparseReorder" => |c| c.signature("[n,r] [v] [?] -> [n,r] [v]"),
        "SparseReshape" => |c| c.signature("[n,?] [?] [r] -> [n,r] [r]"),
        "SparseSlice" => |c| {
            let rank = c.shape(2).size();
            c.output_each([shape([Dim::UNKNOWN, rank]), shape([Dim::UNKNOWN]), c.shape(2).clone()])
        },
        "SparseSliceGrad" => |c| c.signature("_ [n,?] -> [n]"),
        "SparseSplit" => |c| {
            let pieces = c.outputs.len() / 3;
            let indices_and_values = sparse_lists(pieces, c.shape(3).size()).take(2 * pieces);
            c.output_each(indices_and_values.chain(repeat_n(c.shape(3).clone(), pieces)))
        },
        "SparseConcat" => concat,
        "SparseCross" | "SparseCrossV2" | "SparseCrossHashed" => {
            |c| c.signature("-> [?,2] [?] [2]")
        }
        "SparseFillEmptyRows" => |c| {
            let entries = shape([c.matches("[n,r] [n] [r] []")?.dim('n')]);
            let rows = shape([c.shape_from(2)?.at_least(1)?.dim(0)]);
            c.output_each([
                shape([Dim::UNKNOWN, c.shape(2).dim(0)]),
                shape([Dim::UNKNOWN]),
                rows,
                entries,
            ])
        },
        "SparseReduceSum" | "SparseReduceMax" => |c| match (c.ints(2), c.ints(3)) {
            (Some(sizes), Some(axes)) => {
                let dense: Shape = sizes.into_iter().map(Dim::new).collect();
                c.output(reduced(&dense, &axes, c.flag("keep_dims")).unwrap_or_default())
            }
            _ => Ok(()),
        },
        "SparseFillEmptyRowsGrad" | "RaggedFillEmptyRowsGrad" => {
            |c| c.signature("[n] [?] -> [n] []")
        }
        "SerializeSparse" => |c| c.signature("[?,?] [?] [?] -> [3]"),
        "SerializeManySparse" => |c| c.signature("[?,?] [?] [?] -> [?,3]"),
        "DeserializeSparse" => |c| c.signature("[*,3] -> [?,?] [?]"),
        "DeserializeManySparse" => |c| c.signature("[?,3] -> [?,?] [?]"),
        "AddSparseToTensorsMap" => |c| c.signature("[?,?] [?] [?] -> []"),
        "AddManySparseToTensorsMap" => |c| c.signature("[?,?] [?] [?] -> [?]"),
        "TakeManySparseFromTensorsMap" => |c| c.signature("[?] -> [?,?] [?]"),
        "SparseBincount" => |c| match (c.value(3), c.ints(2).as_deref()) {
            (Some(_), Some([_])) => c.signature("-> [#3]"),
            (Some(_), Some(&[rows, _])) => c.output(shape([Dim::new(rows), c.dim_from(3)?])),
            (Some(_), Some(_)) => Err(conflict!("the sparse tensor must have rank 1 or 2")),
            _ => c.dim_from(3).map(drop),
        },
        "DenseCountSparseOutput" => |c| {
            // Empty weights stand for none.
            let weights = Some(c.shape(1)).filter(|weights| weights.size().raw() != 0);
            let values = c.shape(0).merge(weights.unwrap_or(c.shape(0)))?;
            c.output_each(sparse_lists(1, rank_of(&values)))
        },
        "SparseCountSparseOutput" => |c| c.signature("[?,r] -> [?,r] [?] [r]"),
        "EditDistance" => edit_distance,
        "DenseToDenseSetOperation" => |c| {
            c.matches("[B,?,?] [B,?,?]")?;
            c.shape(0).without_last(1).merge(&c.shape(1).without_last(1))?;
            set_result(c, rank_of(c.shape(0)), rank_of(c.shape(1)))
        },
        "DenseToSparseSetOperation" => |c| {
            c.matches("[*,?,?] [n,r] [n] [r]")?;
            set_result(c, rank_of(c.shape(0)), c.shape(3).dim(0))
        },
        "SparseToSparseSetOperation" => |c| {
            c.matches("[m,q] [m] [q] [n,r] [n] [r]")?;
            set_result(c, c.shape(2).dim(0), c.shape(5).dim(0))
        },
        _ => return None,
    })
}

/// All the indices, then all the values, then all the dense shapes of sparse tensors of one rank.
pub(super) fn sparse_lists(tensors: usize, rank: Dim) -> impl Iterator<Item = Shape> {
    let parts = [shape([Dim::UNKNOWN, rank]), shape([Dim::UNKNOWN]), shape([rank])];
    parts.into_iter().flat_map(move |part| repeat_n(part, tensors))
}

fn concat(c: &mut Context) -> Result {
    let parts = c.inputs.len() / 3;
    let (mut entries, mut rank) = (Dim::new(0), Dim::UNKNOWN);
    for part in 0..parts {
        let ([rows, columns], [values]) = (c.dims(part)?, c.dims(parts + part)?);
        entries = entries.plus(rows.merge(values)?);
        rank = rank.merge(columns)?;
    }
    let dense = c.merged(2 * parts..3 * parts)?.with_rank(1)?;
    c.output_each([shape([entries, rank]), shape([entries]), dense])
}

fn set_result(c: &mut Context, left_rank: Dim, right_rank: Dim) -> Result {
    let rank = left_rank.merge(right_rank)?;
    require!(!rank.is_known() || rank.raw() >= 2, "sets must have rank 2 or more, not {rank}");
    c.output_each(sparse_lists(1, rank))
}

fn edit_distance(c: &mut Context) -> Result {
    c.matches("[m,q] [m] [q] [n,r] [n] [r]")?;
    let (Some(hypothesis), Some(truth)) = (c.ints(2), c.ints(5)) else { return Ok(()) };
    require!(hypothesis.len() == truth.len(), "the hypothesis and the truth differ in rank");
    let larger: Shape = hypothesis.iter().zip(&truth).map(|(&a, &b)| Dim::new(a.max(b))).collect();
    c.output(larger.without_last(1))
}
