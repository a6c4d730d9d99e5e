//! Inverses, determinants and factors of batches of matrices, by elimination in double precision.

use graphdef_proto::DataType as T;

use super::call::axis_in;
use super::matmul::swapped_if;
use super::reduction::position_along;
use super::{Call, Rule, one};
use crate::error::Result;
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "MatrixDeterminant" => |c| one(Square::of(c)?.eliminate(None)?.determinant),
        "MatrixInverse" => |c| {
            let square = Square::of(c)?;
            let identity = square.rows.equal(square.columns).cast(T::DOUBLE);
            one(square.solve(c, identity.expand(square.values.shape()))?)
        },
        "MatrixSolve" => |c| one(Square::of(c)?.solve(c, c.input(1)?)?),
        "MatrixTriangularSolve" => |c| {
            let square @ Square { values, rows, columns, .. } = Square::of(c)?;
            let is_ignored = if c.flag("lower") { rows.less(columns) } else { columns.less(rows) };
            let right = c.input(1)?;
            let rank = c.rank(0)?.max(c.rank(1)?);
            let values = with_batch_of(values.unless(is_ignored, 0), right, rank);
            one(Square { values, row_axis: rank - 2, ..square }
                .solve(c, with_batch_of(right, values, rank))?)
        },
        "Cholesky" => |c| one(Square::of(c)?.cholesky()?),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
struct Square<'n> {
    values: Val<'n>,
    row_axis: usize,
    /// The number of each row, as a column, and that of each column, as a row.
    rows: Val<'n>,
    columns: Val<'n>,
}

struct Eliminated<'n> {
    /// The identity matrix, and beside it the solution.
    matrix: Val<'n>,
    determinant: Val<'n>,
}

/// Broadcasts the batch of some matrices against that of others.
fn with_batch_of<'n>(own: Val<'n>, others: Val<'n>, rank: usize) -> Val<'n> {
    let shape = own.net.vector(&[others.shape().slice(0, 0, -2, 1), own.net.ints(&[1, 1])]);
    own.apply("Expand", &[shape], vec![]).with_rank(rank)
}

/// One row or column, with its axis kept.
fn line<'n>(matrix: Val<'n>, axis: usize, index: Val<'n>) -> Val<'n> {
    matrix.gather(axis, index.unsqueeze([0]))
}

impl<'n> Square<'n> {
    fn of(c: &Call<'_, 'n>) -> Result<Self> {
        let (values, row_axis) = (c.input(0)?.cast(T::DOUBLE), axis_in(-2, c.rank(0)?)?);
        let columns = values.dim(row_axis).iota();
        Ok(Square { values, row_axis, rows: columns.unsqueeze([1]), columns })
    }

    fn solve(self, c: &Call<'_, 'n>, right: Val<'n>) -> Result<Val<'n>> {
        let square = Square { values: swapped_if(c.flag("adjoint"), self.values)?, ..self };
        let matrix = square.eliminate(Some(right.cast(T::DOUBLE)))?.matrix;
        Ok(matrix.tail(self.row_axis + 1, self.columns.dim(0)))
    }

    /// Gauss and Jordan's method, with the largest remaining element of each column as its pivot.
    fn eliminate(self, right: Option<Val<'n>>) -> Result<Eliminated<'n>> {
        let (net, down, across) = (self.values.net, self.row_axis, self.row_axis + 1);
        let joined = Val::concat(&Vec::from_iter([self.values].into_iter().chain(right)), across);
        let first = [joined, with_batch_of(joined.like(1), joined, down + 2)];
        let step = |index: Val<'n>, [matrix, determinant]: [Val<'n>; 2]| {
            let sizes = line(matrix, across, index).map("Abs").unless(self.rows.less(index), -1);
            let best = position_along(sizes, "ArgMax", down);
            let is_best = self.rows.equal(best);
            let row = matrix.zero().unless(is_best, matrix).sum(&[down], true);
            let pivot = line(row, across, index);
            let scaled = row / pivot.unless(pivot.equal(0), 1);
            let swapped = matrix.unless(is_best, line(matrix, down, index));
            let cleared = swapped - line(swapped, across, index) * scaled;
            let factor = (-pivot).unless(best.equal(index), pivot);
            Ok(([cleared.unless(self.rows.equal(index), scaled), determinant * factor], Vec::new()))
        };
        let ([matrix, determinant], _) = net.counted_loop(self.columns.dim(0), first, step)?;
        Ok(Eliminated { matrix, determinant: determinant.squeeze(&[down, across]) })
    }

    /// Each step turns one column into that of the factor. A matrix that has no factor gives NaN.
    fn cholesky(self) -> Result<Val<'n>> {
        let (down, across) = (self.row_axis, self.row_axis + 1);
        let step = |index: Val<'n>, [matrix]: [Val<'n>; 1]| {
            let column = line(matrix, across, index);
            let column =
                (column / line(column, down, index).map("Sqrt")).unless(self.rows.less(index), 0);
            let rest = matrix - column * swapped_if(true, column)?;
            let next = matrix.unless(self.columns.greater(index), rest);
            Ok(([next.unless(self.columns.equal(index), column)], Vec::new()))
        };
        let ([factor], _) =
            self.values.net.counted_loop(self.columns.dim(0), [self.values], step)?;
        let has_failed = factor.sum(&[down, across], true).map("IsNaN");
        Ok(factor.unless(has_failed, f64::NAN).unless(self.rows.less(self.columns), 0))
    }
}
