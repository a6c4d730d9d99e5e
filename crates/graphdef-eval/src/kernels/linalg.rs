//! Inverses, determinants and factors of batches of matrices, in double precision.

use graphdef_tensor::Array;
use nalgebra::DMatrix;

use super::{Kernel, Outputs, one};
use crate::assembly::require_same_type;
use crate::context::Context;
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};

type Matrix = DMatrix<f64>;

const SINGULAR: KernelError = KernelError::Invalid("a matrix is not invertible");

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "MatrixDeterminant" => {
            |c| each_square(c, 0, |a| Ok(Matrix::from_element(1, 1, a.lu().determinant())))
        }
        "MatrixInverse" => {
            |c| each_square(c, 2, |a| adjoint(c, a)?.lu().try_inverse().ok_or(SINGULAR))
        }
        "Cholesky" => |c| {
            const INDEFINITE: KernelError =
                KernelError::Unsupported("a matrix is not positive definite");
            each_square(c, 2, |a| Ok(a.cholesky().ok_or(INDEFINITE)?.unpack()))
        },
        "MatrixSolve" => |c| solve(c, |a, b| adjoint(c, a)?.lu().solve(&b).ok_or(SINGULAR)),
        "MatrixTriangularSolve" => |c| {
            solve(c, |a, b| {
                match (c.attrs.flag("lower")? != c.attrs.flag("adjoint")?, adjoint(c, a)?) {
                    (true, a) => a.solve_lower_triangular(&b).ok_or(SINGULAR),
                    (false, a) => a.solve_upper_triangular(&b).ok_or(SINGULAR),
                }
            })
        },
        "Cross" => |c| {
            let (left, right) = (c.input(0)?, c.input(1)?);
            require(
                left.dims() == right.dims() && left.dims().ends_with(&[3]),
                "a vector is not of 3",
            )?;
            let (xs, ys) = (floats(left)?, floats(right)?);
            let pairs = xs.chunks(3).zip(ys.chunks(3));
            let products = pairs.flat_map(|(x, y)| {
                [(1, 2), (2, 0), (0, 1)].map(|(i, j)| x[i] * y[j] - x[j] * y[i])
            });
            one(store(products.collect(), left.dtype(), left.dims()))
        },
        _ => return None,
    })
}

fn floats(array: &Array) -> Result<Vec<f64>> {
    if array.dtype().is_float() {
        Ok(load(array)?.into_owned())
    } else {
        Err(KernelError::Type(array.dtype()))
    }
}

fn adjoint(c: &Context, matrix: Matrix) -> Result<Matrix> {
    Ok(if c.attrs.flag("adjoint")? { matrix.transpose() } else { matrix })
}

fn matrices(array: &Array) -> Result<Vec<Matrix>> {
    let &[rows, columns] =
        array.dims().last_chunk().ok_or(KernelError::Invalid("an input is not a matrix"))?;
    if rows == 0 || columns == 0 || !crate::is_finite(array) {
        return Err(KernelError::Unsupported("a matrix is empty or not finite"));
    }
    Ok(floats(array)?
        .chunks(rows * columns)
        .map(|values| Matrix::from_row_slice(rows, columns, values))
        .collect())
}

fn squares(c: &Context) -> Result<Vec<Matrix>> {
    require(
        matches!(c.unread(0)?.dims(), [.., rows, columns] if rows == columns),
        "a matrix is not square",
    )?;
    matrices(c.input(0)?)
}

fn joined(
    results: impl Iterator<Item = Result<Matrix>>,
    like: &Array,
    rank: usize,
) -> Outputs<'static> {
    let mut values = Vec::new();
    for result in results {
        values.extend_from_slice(result?.transpose().as_slice());
    }
    one(store(values, like.dtype(), &like.dims()[..rank]))
}

/// Each result has `rank` dimensions.
fn each_square(
    c: &Context,
    rank: usize,
    function: impl Fn(Matrix) -> Result<Matrix>,
) -> Outputs<'static> {
    joined(squares(c)?.into_iter().map(function), c.unread(0)?, c.unread(0)?.rank() - 2 + rank)
}

fn solve(c: &Context, function: impl Fn(Matrix, Matrix) -> Result<Matrix>) -> Outputs<'static> {
    let (left, right) = (c.unread(0)?, c.input(1)?);
    require_same_type(left, right)?;
    let pairs = squares(c)?.into_iter().zip(matrices(right)?);
    if left.dims()[..left.rank() - 1] != right.dims()[..right.rank() - 1] {
        return Err(KernelError::Unsupported("the two sides differ in their batch or their rows"));
    }
    joined(pairs.map(|(a, b)| function(a, b)), right, right.rank())
}
