//! Reductions along axes and over segments.

use smallvec::SmallVec;

use super::gather::beyond;
use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Sum" | "Mean" | "Prod" | "Min" | "Max" | "All" | "Any" | "EuclideanNorm"
        | "ReduceJoin" => reduce,
        "ArgMax" | "ArgMin" => arg_extreme,
        "SegmentSum" | "SegmentMean" | "SegmentProd" | "SegmentMin" | "SegmentMax" => {
            |c| c.signature("[?,S] [?] -> [?,S]")
        }
        "SegmentSumV2"
        | "SegmentProdV2"
        | "SegmentMinV2"
        | "SegmentMaxV2"
        | "UnsortedSegmentSum"
        | "UnsortedSegmentProd"
        | "UnsortedSegmentMin"
        | "UnsortedSegmentMax"
        | "UnsortedSegmentJoin" => |c| {
            c.dims::<0>(2)?;
            let row = beyond(c.shape(0), c.shape(1))?;
            if row.rank().is_none() {
                return Ok(());
            }
            c.output(shape([c.dim_from(2)?]).concat(&row))
        },
        "SparseSegmentSum" | "SparseSegmentMean" | "SparseSegmentSqrtN" => {
            |c| c.signature("[?,S] [n] [n] -> [?,S]")
        }
        "SparseSegmentSumWithNumSegments"
        | "SparseSegmentMeanWithNumSegments"
        | "SparseSegmentSqrtNWithNumSegments"
        | "SparseSegmentSumGrad"
        | "SparseSegmentMeanGrad"
        | "SparseSegmentSqrtNGrad" => |c| c.signature("[?,S] [n] [n] [] -> [#3,S]"),
        "SparseSegmentSumGradV2" | "SparseSegmentMeanGradV2" | "SparseSegmentSqrtNGradV2" => {
            |c| c.signature("[?,S] [n] [n] [] -> [?,S] [?]")
        }
        _ => return None,
    })
}

fn reduce(c: &mut Context) -> Result {
    /// Up to this producer version, the axes could have any rank.
    const LAST_LENIENT_PRODUCER: i32 = 20;
    if c.producer > LAST_LENIENT_PRODUCER {
        c.shape(1).at_most(1)?;
    }
    let keeps_rank = c.flag("keep_dims");
    match c.ints(1) {
        Some(axes) => c.output(reduced(c.shape(0), &axes, keeps_rank)?),
        None => c.output(of_rank(c.shape(0).rank().filter(|_| keeps_rank))),
    }
}

pub(super) fn reduced(input: &Shape, axes: &[i64], keeps_rank: bool) -> Result<Shape> {
    let Some(dims) = input.dims() else { return Ok(Shape::UNKNOWN) };
    let mut kept: SmallVec<[_; 8]> = dims.iter().copied().map(Some).collect();
    for &axis in axes {
        kept[axis_in(axis, dims.len())?] = keeps_rank.then_some(ONE);
    }
    Ok(kept.into_iter().flatten().collect())
}

fn arg_extreme(c: &mut Context) -> Result {
    c.dims::<0>(1)?;
    match (c.shape(0).rank(), c.int(1)) {
        (Some(0 | 1), _) => scalar(c),
        (_, Some(axis)) => c.output(c.shape(0).splice(axis, &Shape::scalar())?),
        (rank, None) => c.output(of_rank(rank.map(|rank| rank - 1))),
    }
}
