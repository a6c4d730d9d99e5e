//! Ops that take or place elements by their indices.

use foldhash::HashSet;
use graphdef_tensor::Array;

use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, require_same_type};
use crate::context::{Context, axis_in, index_in, size};
use crate::error::{KernelError, require};
use crate::lanes::store;
use crate::walk::Run;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Gather" => |c| gather(c, 0, 0),
        "GatherV2" => |c| gather(c, c.int(2)?, c.attrs.int("batch_dims")?),
        "DynamicStitch" | "ParallelDynamicStitch" => |c| stitch(c),
        "ListDiff" => |c| {
            let excluded: HashSet<i64> = c.int_vector(1)?.into_iter().collect();
            let all = c.int_vector(0)?.into_iter().zip(0i64..);
            let (kept, positions): (Vec<_>, Vec<_>) =
                all.filter(|(value, _)| !excluded.contains(value)).unzip();
            let dims = [kept.len()];
            let kept = store(kept, c.unread(0)?.dtype(), &dims)?;
            Ok(vec![kept, store(positions, c.attrs.dtype("out_idx")?, &dims)?])
        },
        _ => return None,
    })
}

pub(crate) fn gather(c: &Context, axis: i64, batch_dims: i64) -> Outputs<'static> {
    let (source, index_dims) = (c.input(0)?, c.unread(1)?.dims());
    let (dims, axis) = (source.dims(), axis_in(axis, source.rank())?);
    let batch = size(batch_dims + if batch_dims < 0 { index_dims.len() as i64 } else { 0 })?;
    require(
        batch <= axis && index_dims.starts_with(&dims[..batch]),
        "the batch dimensions differ",
    )?;
    let result_dims = [&dims[..axis], &index_dims[batch..], &dims[axis + 1..]].concat();
    let mut result = Assembly::new(c, source.dtype(), &result_dims)?;
    if !result_dims.contains(&0) {
        let product = |dims: &[usize]| dims.iter().product::<usize>();
        let (indices, count) = (c.ints(1)?, product(&index_dims[batch..]));
        let (rows_a_batch, width) = (product(&dims[batch..axis]), product(&dims[axis + 1..]));
        for row in 0..product(&dims[..axis]) {
            for &index in &indices[row / rows_a_batch * count..][..count] {
                let position = row * dims[axis] + index_in(index, dims[axis])?;
                result.push(source, Run::dense(position * width, width));
            }
        }
    }
    one(result.finish())
}

fn stitch(c: &Context) -> Outputs<'static> {
    let parts = c.inputs.len() / 2;
    let row_dims = |part: usize| {
        let rest = c.unread(parts + part)?.dims().strip_prefix(c.unread(part)?.dims());
        rest.ok_or(KernelError::Invalid("the data does not fit its indices"))
    };
    let indices = (0..parts).map(|part| c.ints(part)).collect::<Result<Vec<_>, _>>()?;
    let distinct: HashSet<i64> = indices.iter().flatten().copied().collect();
    let rows = distinct.len();
    if distinct.iter().any(|&index| index_in(index, rows).is_err()) {
        return Err(KernelError::Unsupported("the indices leave a gap"));
    }
    let (first, row) = (c.unread(parts)?, row_dims(0)?);
    let zero = Array::zeros(first.dtype(), &[])?;
    let mut result = Assembly::filled(c, &zero, &[&[rows], row].concat())?;
    let width: usize = row.iter().product();
    for (part, indices) in indices.iter().enumerate() {
        let data = c.input(parts + part)?;
        require_same_type(first, data)?;
        require(row_dims(part)? == row, "the rows differ in shape")?;
        for (position, &index) in indices.iter().enumerate() {
            result.overwrite(Run::dense(index as usize * width, width), data, position * width);
        }
    }
    one(result.finish())
}
