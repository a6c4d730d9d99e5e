//! Reading and writing the diagonals and bands of matrices.

use graphdef_tensor::Array;

use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, copy, require_same_type};
use crate::context::{Context, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::walk::{Run, View};

const NO_MATRIX: KernelError = KernelError::Invalid("an input is not a matrix");

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Diag" => |c| {
            let input = c.input(0)?;
            require(input.rank() > 0, "it has no axis")?;
            let blank = Array::zeros(input.dtype(), &[input.len(); 2])?;
            let matrix = with_diagonal(c, &blank, &reshaped(input, &[input.len()])?, 0)?;
            one(reshaped(&matrix, &input.dims().repeat(2)))
        },
        "DiagPart" => |c| {
            let input = c.input(0)?;
            let (half, other) = input.dims().split_at(input.rank() / 2);
            require(half == other, "the halves of the shape differ")?;
            one(reshaped(&copy(c, input, &diagonals(&[half.iter().product(); 2], 0)?)?, half))
        },
        "MatrixDiag" | "MatrixDiagV2" | "MatrixDiagV3" => |c| from_diagonal(c),
        "MatrixDiagPart" | "MatrixDiagPartV2" | "MatrixDiagPartV3" => {
            |c| one(copy(c, c.input(0)?, &diagonals(c.unread(0)?.dims(), offset(c, 1)?)?))
        }
        "MatrixSetDiag" | "MatrixSetDiagV2" | "MatrixSetDiagV3" => {
            |c| one(with_diagonal(c, c.input(0)?, c.input(1)?, offset(c, 2)?))
        }
        "MatrixBandPart" => |c| band(c),
        _ => return None,
    })
}

/// How far the diagonal lies above the main one. The first version of each op has no such input.
fn offset(c: &Context, input: usize) -> Result<i64> {
    match if input < c.inputs.len() { c.ints(input)? } else { vec![0] }[..] {
        [only] => Ok(only),
        [first, last] if first == last => Ok(first),
        _ => Err(KernelError::Unsupported("it takes several diagonals")),
    }
}

/// The row and the column at which a diagonal starts.
fn corner(offset: i64) -> [usize; 2] {
    [offset.min(0), offset.max(0)].map(|distance| distance.unsigned_abs() as usize)
}

fn diagonals(dims: &[usize], offset: i64) -> Result<View> {
    let (batch, &[rows, columns]) = dims.split_last_chunk().ok_or(NO_MATRIX)?;
    let [row, column] = corner(offset);
    require(row < rows.max(1) && column < columns.max(1), "the diagonal is out of range")?;
    let mut view = View::whole(dims);
    view.offset = row * columns + column;
    view.dims = [batch, &[(rows - row).min(columns - column)]].concat().into();
    view.strides.pop();
    view.strides[batch.len()] += 1;
    Ok(view)
}

fn with_diagonal(c: &Context, all: &Array, values: &Array, offset: i64) -> Result<Array<'static>> {
    require_same_type(all, values)?;
    let view = diagonals(all.dims(), offset)?;
    require(*view.dims == *values.dims(), "the diagonal does not fit the matrix")?;
    let mut result = Assembly::copy_of(c, all)?;
    result.overwrite_view(&view, values);
    result.finish()
}

fn from_diagonal(c: &Context) -> Outputs<'static> {
    let (values, offset) = (c.input(0)?, offset(c, 1)?);
    let (length, batch) = values.dims().split_last().ok_or(NO_MATRIX)?;
    let [rows, columns] = corner(offset).map(|start| length.saturating_add(start));
    let (stated, padding) = match c.inputs.len() {
        1 => ([-1; 2], Array::zeros(values.dtype(), &[])?),
        _ => ([c.int(2)?, c.int(3)?], c.input(4)?.clone()),
    };
    let sides = match stated {
        [-1, -1] => [rows.max(columns); 2],
        _ => [size(stated[0]).unwrap_or(rows), size(stated[1]).unwrap_or(columns)],
    };
    require(sides[0] >= rows && sides[1] >= columns, "the diagonal does not fit the matrix")?;
    let blank = padding.repeat(&[batch, &sides].concat()).ok_or(NO_MATRIX)?;
    one(with_diagonal(c, &blank, values, offset))
}

fn band(c: &Context) -> Outputs<'static> {
    let (input, below, above) = (c.input(0)?, c.int(1)?, c.int(2)?);
    let &[rows, columns] = input.dims().last_chunk().ok_or(NO_MATRIX)?;
    require(below <= rows as i64 && above <= columns as i64, "the band is wider than the matrix")?;
    let mut result = Assembly::filled(c, &Array::zeros(input.dtype(), &[])?, input.dims())?;
    for line in 0..input.len() / columns.max(1) {
        let first = size(below).map_or(0, |below| (line % rows).saturating_sub(below));
        let end = size(above).map_or(columns, |above| columns.min(line % rows + above + 1));
        if first < end {
            let start = line * columns + first;
            result.overwrite(Run::dense(start, end - first), input, start);
        }
    }
    one(result.finish())
}
