//! Ops that add rows up by index.

use graphdef_proto::DataType;

use super::gather::{as_rows, count_to_greatest, rows_and_places};
use super::matmul::swapped_if;
use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, UNKNOWN, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "UnsortedSegmentSum" => |c| {
            one(sum(
                as_rows(c.input(0)?, c.rank(1)?)?,
                c.indices(1)?.reshape_to(&[UNKNOWN]),
                c.indices(2)?.scalar(),
            )?)
        },
        "SegmentSum" | "SegmentMean" => |c| segments(c, c.input(0)?, 1),
        "SparseSegmentSum" | "SparseSegmentMean" | "SparseSegmentSqrtN" => {
            |c| segments(c, c.input(0)?.gather(0, c.ranked(1, 1)?), 2)
        }
        "Bincount" => |c| {
            let (bins, weights) =
                (c.indices(0)?.reshape_to(&[UNKNOWN]), c.input(2)?.reshape_to(&[UNKNOWN]));
            // No weights stand for ones.
            let weights =
                weights.pad(&[[c.net.int(0), bins.dim(0) - weights.dim(0)]], weights.like(1));
            one(sum(weights, bins, c.indices(1)?.scalar())?)
        },
        "ScatterNd" => {
            |c| scatter(c.input(1)?.zero().expand(c.indices(2)?), c.indices(0)?, c.input(1)?)
        }
        "TensorScatterAdd" => |c| scatter(c.input(0)?, c.indices(1)?, c.input(2)?),
        "TensorScatterSub" => |c| scatter(c.input(0)?, c.indices(1)?, -c.input(2)?),
        "SparseTensorDenseAdd" => |c| scatter(c.input(3)?, c.indices(0)?, c.input(1)?),
        "SparseTensorDenseMatMul" => |c| {
            let (row, places) =
                (i64::from(c.flag("adjoint_a")), c.ranked(0, 2)?.cast(DataType::INT64));
            let [rows, columns] = [row, 1 - row].map(|it| places.gather(1, c.net.int(it)));
            let terms = swapped_if(c.flag("adjoint_b"), c.ranked(3, 2)?)?.gather(0, columns)
                * c.ranked(1, 1)?.unsqueeze([1]);
            one(sum(terms, rows, c.ranked(2, 1)?.at(row))?)
        },
        _ => return None,
    })
}

/// The sum of the rows that have each id below `count`. Other ids go to a spare row.
fn sum<'n>(rows: Val<'n>, ids: Val<'n>, count: Val<'n>) -> Result<Val<'n>> {
    let (net, rank) = (rows.net, rows.rank().ok_or(Reason::UnknownShape)?);
    require(net.opset >= 16, Reason::Opset(16))?;
    let places = ids.unless(ids.less(0), count).min(count).unsqueeze(1..rank).expand(rows.shape());
    let zeros = rows.zero().expand(net.vector(&[vec![count + 1], rows.sizes(1..rank)].concat()));
    let sums = zeros.apply(
        "ScatterElements",
        &[places, rows],
        vec![("reduction", Attribute::Text("add".into()))],
    );
    Ok(sums.with_rank(rank).slice(0, 0, count, 1))
}

fn segments<'n>(c: &Call<'_, 'n>, rows: Val<'n>, ids: usize) -> Outputs<'n> {
    let ids = c.ranked(ids, 1)?.cast(DataType::INT64);
    let count = count_to_greatest(ids);
    let sums = sum(rows, ids, count)?;
    let sizes = sum(rows.like(1).expand(ids.shape()), ids, count)?
        .max(1)
        .unsqueeze(1..sums.rank().unwrap_or(1));
    one(match c.op() {
        op if op.ends_with("Mean") => sums / sizes,
        op if op.ends_with("SqrtN") => sums / sizes.map("Sqrt"),
        _ => sums,
    })
}

fn scatter<'n>(x: Val<'n>, coordinates: Val<'n>, updates: Val<'n>) -> Outputs<'n> {
    let (rows, places) = rows_and_places(x, coordinates)?;
    let sums = sum(
        as_rows(updates, places.rank().unwrap_or(1))?,
        places.reshape_to(&[UNKNOWN]),
        rows.dim(0),
    )?;
    one(x + sums.reshape(x.shape()))
}
