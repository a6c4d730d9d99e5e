//! Diagonals and bands of matrices.

use super::call::axis_in;
use super::{Call, Rule, one};
use crate::error::{Reason, Result};
use crate::net::{UNKNOWN, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "MatrixBandPart" => |c| {
            let (x, [rows, columns]) = (c.input(0)?, matrix_sizes(c)?);
            let above = columns.iota() - rows.iota().unsqueeze([1]);
            let [lower, upper] =
                [c.indices(1)?, c.indices(2)?].map(|it| it.unless(it.less(0), rows + columns));
            one(x.unless(above.less(-lower) | above.greater(upper), x.zero()))
        },
        "Diag" => |c| {
            let x = c.input(0)?;
            let square = with_diagonal(x.zero(), [x.count(); 2], x.reshape_to(&[UNKNOWN]), 0)?;
            one(square.reshape(c.net.vector(&[x.shape(); 2])))
        },
        "DiagPart" => |c| {
            let (x, half) = (c.input(0)?, c.input(0)?.sizes(0..c.rank(0)? / 2));
            let side = c.net.product(&half);
            one(x
                .reshape_to(&[UNKNOWN])
                .gather(0, side.iota() * (side + 1))
                .reshape(c.net.vector(&half)))
        },
        "MatrixDiag" => |c| {
            let x = c.input(0)?;
            one(with_diagonal(x.zero(), [x.dim(axis_in(-1, c.rank(0)?)?); 2], x, 0)?)
        },
        "MatrixDiagV2" | "MatrixDiagV3" => |c| {
            let (x, offset) = (c.input(0)?, offset(c, 1)?);
            let length = x.dim(axis_in(-1, c.rank(0)?)?);
            let least = [length - offset.min(0), length + offset.max(0)];
            let sizes = match [c.int(2)?, c.int(3)?] {
                [-1, -1] => [length + offset.abs(); 2],
                given => [0, 1].map(|axis| least[axis].max(given[axis])),
            };
            one(with_diagonal(c.input(4)?, sizes, x, offset)?)
        },
        "MatrixSetDiag" | "MatrixSetDiagV2" | "MatrixSetDiagV3" => {
            |c| one(with_diagonal(c.input(0)?, matrix_sizes(c)?, c.input(1)?, offset(c, 2)?)?)
        }
        "MatrixDiagPart" | "MatrixDiagPartV2" | "MatrixDiagPartV3" => |c| {
            let (x, [rows, columns], offset, batch) =
                (c.input(0)?, matrix_sizes(c)?, offset(c, 1)?, c.rank(0)? - 2);
            let steps = (rows + offset.min(0)).min(columns - offset.max(0)).iota();
            let flat = x.reshape(c.net.vector(&[x.sizes(0..batch), vec![rows * columns]].concat()));
            one(flat.gather(batch, (steps - offset.min(0)) * columns + steps + offset.max(0)))
        },
        _ => return None,
    })
}

fn matrix_sizes<'n>(c: &Call<'_, 'n>) -> Result<[Val<'n>; 2]> {
    let (x, rows) = (c.input(0)?, axis_in(-2, c.rank(0)?)?);
    Ok([x.dim(rows), x.dim(rows + 1)])
}

/// How far the diagonal lies above the main one. The first versions of the ops have no such input.
fn offset(c: &Call, index: usize) -> Result<i64> {
    match c.value(index).map_or(Ok(vec![0]), |_| c.ints(index))?[..] {
        [only] => Ok(only),
        [low, high] if low == high => Ok(low),
        _ => Err(Reason::Unsupported("it takes several diagonals")),
    }
}

/// Matrices that have `others` everywhere but on one diagonal.
fn with_diagonal<'n>(
    others: Val<'n>,
    [rows, columns]: [Val<'n>; 2],
    diagonal: Val<'n>,
    offset: i64,
) -> Result<Val<'n>> {
    let last = axis_in(-1, diagonal.rank().ok_or(Reason::UnknownShape)?)?;
    let (row, column) = (rows.iota().unsqueeze([1]), columns.iota());
    let places = row.min(column).min(diagonal.dim(last) - 1);
    Ok(others.unless((column - row).equal(offset), diagonal.gather(last, places)))
}
