//! Visits the elements of two arrays side by side, with broadcasting.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Dims, Element};

use crate::assembly::require_same_type;
use crate::context::Context;
use crate::error::Result;
use crate::lanes::{load, store};
use crate::parallel::for_each_run;
use crate::walk::{View, broadcast_dims};

pub(super) fn combine<L: Element, R: Element + Default>(
    c: &Context,
    [left, right]: [&Array; 2],
    dtype: DataType,
    function: impl Fn(L, L) -> R + Sync,
) -> Result<Array<'static>> {
    let (dims, views) = paired(c, left, right, dtype)?;
    let (left, right) = (load::<L>(left)?, load::<L>(right)?);
    let mut results = vec![R::default(); dims.iter().product()];
    // Along a run each side moves by one element or stays.
    for_each_run(&mut results, &views, &|results, [a, b]| {
        let (results, xs, ys) = (results.iter_mut(), &left[a.start..], &right[b.start..]);
        match (a.step, b.step, xs[0], ys[0]) {
            (0, _, x, _) => results.zip(ys).for_each(|(result, &y)| *result = function(x, y)),
            (_, 0, _, y) => results.zip(xs).for_each(|(result, &x)| *result = function(x, y)),
            _ => results.zip(xs).zip(ys).for_each(|((result, &x), &y)| *result = function(x, y)),
        }
    });
    store(results, dtype, &dims)
}

/// The dimensions of a result that may be allocated, and each input as seen from it.
pub(super) fn paired(
    c: &Context,
    left: &Array,
    right: &Array,
    dtype: DataType,
) -> Result<(Dims, [View; 2])> {
    require_same_type(left, right)?;
    let dims = broadcast_dims(left.dims(), right.dims())?;
    c.reserve(dtype, &dims)?;
    let views = [left, right].map(|input| View::broadcast(input.dims(), &dims));
    Ok((dims, views))
}
