//! Matrix products.

use std::num::Wrapping;

use graphdef_tensor::Array;
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, LinalgScalar};

use super::{Kernel, Outputs, one};
use crate::assembly::require_same_type;
use crate::context::Context;
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, load, store};
use crate::walk::{View, broadcast_dims, walk};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "MatMul" => |c| {
            require(c.inputs.iter().all(|input| input.rank() == 2), "an input is not a matrix")?;
            product(c, ["transpose_a", "transpose_b"])
        },
        "BatchMatMul" => |c| {
            let batch = |index| c.unread(index).map(|input| input.dims().iter().rev().skip(2));
            require(batch(0)?.eq(batch(1)?), "the batch dimensions differ")?;
            product(c, ["adj_x", "adj_y"])
        },
        "BatchMatMulV2" => |c| product(c, ["adj_x", "adj_y"]),
        "BatchMatMulV3" => |c| match c.attrs.dtype("Tout")? == c.unread(0)?.dtype() {
            true => product(c, ["adj_x", "adj_y"]),
            false => Err(KernelError::Attr("Tout")),
        },
        _ => return None,
    })
}

/// A batch of matrices.
struct Factor<'c> {
    batch: &'c [usize],
    stored: [usize; 2],
    is_transposed: bool,
}

impl<'c> Factor<'c> {
    fn new(dims: &'c [usize], is_transposed: bool) -> Result<Self> {
        let (batch, &stored) =
            dims.split_last_chunk().ok_or(KernelError::Invalid("an input is not a matrix"))?;
        Ok(Factor { batch, stored, is_transposed })
    }

    fn dims(&self) -> [usize; 2] {
        if self.is_transposed { [self.stored[1], self.stored[0]] } else { self.stored }
    }

    fn matrix<'v, L>(&self, values: &'v [L], index: usize) -> Option<ArrayView2<'v, L>> {
        let length = self.stored[0] * self.stored[1];
        let matrix =
            ArrayView2::from_shape(self.stored, &values[index * length..][..length]).ok()?;
        Some(if self.is_transposed { matrix.reversed_axes() } else { matrix })
    }
}

fn product(c: &Context, [first, second]: [&'static str; 2]) -> Outputs<'static> {
    one(product_of(c, [c.input(0)?, c.input(1)?], [c.attrs.flag(first)?, c.attrs.flag(second)?]))
}

pub(super) fn product_of(
    c: &Context,
    [left, right]: [&Array; 2],
    transposes: [bool; 2],
) -> Result<Array<'static>> {
    require_same_type(left, right)?;
    let a = Factor::new(left.dims(), transposes[0])?;
    let b = Factor::new(right.dims(), transposes[1])?;
    require(a.dims()[1] == b.dims()[0], "the inner dimensions differ")?;
    let mut dims = broadcast_dims(a.batch, b.batch)?;
    dims.extend([a.dims()[0], b.dims()[1]]);
    let (dtype, factors) = (left.dtype(), [a, b]);
    c.reserve(dtype, &dims)?;
    match Lane::of(dtype)? {
        Lane::F32 => {
            store(multiply::<f32>(&factors, [&load(left)?, &load(right)?], &dims), dtype, &dims)
        }
        Lane::F64 => {
            store(multiply::<f64>(&factors, [&load(left)?, &load(right)?], &dims), dtype, &dims)
        }
        Lane::I64 => {
            let wrapping =
                |values: &[i64]| values.iter().copied().map(Wrapping).collect::<Vec<_>>();
            let (left, right) = (wrapping(&load(left)?), wrapping(&load(right)?));
            let results = multiply(&factors, [&left, &right], &dims);
            store(results.into_iter().map(|result| result.0).collect(), dtype, &dims)
        }
    }
}

/// Halves a large product until its parts are too small to be worth a task.
pub(super) fn multiply_into<L: LinalgScalar + Send + Sync>(
    a: ArrayView2<L>,
    b: ArrayView2<L>,
    mut target: ArrayViewMut2<L>,
) {
    let (rows, columns) = target.dim();
    let longer = rows.max(columns);
    if longer < 256 || (rows * columns).saturating_mul(a.ncols()) < 1 << 24 {
        return general_mat_mul(L::one(), &a, &b, L::zero(), &mut target);
    }
    let (axis, middle) = (Axis((columns > rows).into()), (longer / 2).next_multiple_of(32));
    let (first, second) = target.split_at(axis, middle);
    let (a, b) = if columns > rows {
        ((a, a), b.split_at(axis, middle))
    } else {
        (a.split_at(axis, middle), (b, b))
    };
    graphdef_proto::threads::start();
    rayon::join(|| multiply_into(a.0, b.0, first), || multiply_into(a.1, b.1, second));
}

fn multiply<L: LinalgScalar + Send + Sync>(
    [a, b]: &[Factor; 2],
    values: [&[L]; 2],
    dims: &[usize],
) -> Vec<L> {
    let mut results = vec![L::zero(); dims.iter().product()];
    if results.is_empty() {
        return results;
    }
    let (batch, size) = (&dims[..dims.len() - 2], [a.dims()[0], b.dims()[1]]);
    let targets = results.chunks_mut(size[0] * size[1]);
    let mut targets = targets.flat_map(|target| ArrayViewMut2::from_shape(size, target));
    walk([a, b].map(|factor| View::broadcast(factor.batch, batch)).each_ref(), &mut |[x, y]| {
        for ((x, y), target) in x.positions().zip(y.positions()).zip(&mut targets) {
            if let (Some(x), Some(y)) = (a.matrix(values[0], x), b.matrix(values[1], y)) {
                multiply_into(x, y, target);
            }
        }
    });
    results
}
