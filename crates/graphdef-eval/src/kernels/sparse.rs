//! Sparse tensors: the coordinates of some elements, their values, and the whole shape.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Dims, element_count};

use super::index::{position_of, push_coordinates};
use super::slice::transpose;
use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, require_same_type, rows_of};
use crate::context::{Context, index_in, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};
use crate::walk::Run;

const MISFIT: &str = "the indices, values and shape do not fit each other";

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "SparseToDense" => |c| to_dense(c),
        "SparseReshape" => |c| reshape(c),
        "SparseFillEmptyRows" => |c| fill_empty_rows(c),
        "SparseReorder" => |c| {
            let sparse = Sparse::of(c)?;
            let mut order = Vec::from_iter(0..sparse.values.len());
            order.sort_by_key(|&entry| sparse.place(entry));
            Ok(vec![rows_of(c, c.input(0)?, 1, &order)?, rows_of(c, sparse.values, 1, &order)?])
        },
        "SparseSlice" => |c| slice(c),
        "SparseTensorDenseAdd" => |c| {
            require(*c.sizes(2)? == *c.unread(3)?.dims(), MISFIT)?;
            super::index::scatter(c, c.input(3)?, 0, i64::wrapping_add, |x, y| x + y)
        },
        "SparseTensorDenseMatMul" => |c| product(c),
        _ => return None,
    })
}

/// The rows of input 0, which holds `rank` coordinates for each value.
fn coordinates(c: &Context, rank: usize) -> Result<Vec<i64>> {
    require(rank > 0 && matches!(c.unread(0)?.dims(), &[_, width] if width == rank), MISFIT)?;
    c.ints(0)
}

fn to_dense(c: &Context) -> Outputs<'static> {
    let (dims, values) = (c.sizes(1)?, c.input(2)?);
    let is_flat = c.unread(0)?.rank() < 2 && dims.len() == 1;
    let rows = if is_flat { c.ints(0)? } else { coordinates(c, dims.len())? };
    require(values.rank() == 0 || values.dims() == [rows.len() / dims.len()], MISFIT)?;
    require_same_type(values, c.input(3)?)?;
    let mut result = Assembly::filled(c, c.input(3)?, &dims)?;
    let (validates, mut previous) = (c.attrs.flag("validate_indices")?, None);
    for (index, row) in rows.chunks(dims.len()).enumerate() {
        let position = position_of(row, &dims)?;
        require(!validates || previous < Some(position), "the indices are out of order")?;
        previous = Some(position);
        result.overwrite(Run::dense(position, 1), values, index * values.rank());
    }
    one(result.finish())
}

fn reshape(c: &Context) -> Outputs<'static> {
    let (old, wanted) = (c.sizes(1)?, c.int_vector(2)?);
    let rows = coordinates(c, old.len())?;
    let sizes = wanted.iter().map(|&wanted| if wanted == -1 { Ok(1) } else { size(wanted) });
    let mut new = sizes.collect::<Result<Dims>>()?;
    let count = |dims: &[usize]| element_count(dims).ok_or(KernelError::Invalid(MISFIT));
    match Vec::from_iter((0..new.len()).filter(|&axis| wanted[axis] == -1))[..] {
        [] => {}
        [axis] if !new.contains(&0) => new[axis] = count(&old)? / count(&new)?,
        _ => return Err(KernelError::Invalid("the missing size cannot be told")),
    }
    require(count(&old)? == count(&new)?, "the shape has another number of elements")?;
    let dims = [rows.len() / old.len(), new.len()];
    let mut moved = Vec::with_capacity(c.reserve(DataType::INT64, &dims)?);
    for row in rows.chunks(old.len()) {
        let outside = KernelError::Unsupported("an index lies outside the shape");
        push_coordinates(&mut moved, position_of(row, &old).map_err(|_| outside)?, &new);
    }
    Ok(vec![store(moved, DataType::INT64, &dims)?, super::shape::numbers(&new, DataType::INT64)?])
}

fn fill_empty_rows(c: &Context) -> Outputs<'static> {
    let Sparse { coordinates: old, values, dims } = Sparse::of(c)?;
    let (rank, default) = (dims.len(), c.input(3)?);
    require(default.rank() == 0, MISFIT)?;
    require_same_type(values, default)?;
    c.reserve(DataType::INT64, &[dims[0], rank + 3])?;
    let mut rows = vec![Vec::new(); dims[0]];
    for (entry, coordinates) in old.chunks(rank).enumerate() {
        rows[index_in(coordinates[0], dims[0])?].push(entry);
    }
    let count = rows.iter().map(|entries| entries.len().max(1)).sum();
    let mut filled = Assembly::new(c, values.dtype(), &[count])?;
    let (mut new, mut moved_to) = (Vec::new(), vec![0; values.len()]);
    for (row, entries) in rows.iter().enumerate() {
        if entries.is_empty() {
            new.extend((0..rank).map(|axis| if axis == 0 { row as i64 } else { 0 }));
            filled.push(default, Run::dense(0, 1));
        }
        for &entry in entries {
            moved_to[entry] = (new.len() / rank) as i64;
            new.extend(&old[entry * rank..][..rank]);
            filled.push(values, Run::dense(entry, 1));
        }
    }
    let were_empty = Array::vector(rows.iter().map(Vec::is_empty).collect());
    let new = store(new, DataType::INT64, &[count, rank])?;
    Ok(vec![new, filled.finish()?, were_empty, Array::vector(moved_to)])
}

/// The first three inputs.
struct Sparse<'c> {
    coordinates: Vec<i64>,
    values: &'c Array<'c>,
    dims: Dims,
}

impl<'c> Sparse<'c> {
    fn of(c: &Context<'c, 'c>) -> Result<Self> {
        let (values, dims) = (c.input(1)?, c.sizes(2)?);
        let coordinates = coordinates(c, dims.len())?;
        require(values.dims() == [coordinates.len() / dims.len()], MISFIT)?;
        Ok(Sparse { coordinates, values, dims })
    }

    fn place(&self, entry: usize) -> &[i64] {
        &self.coordinates[entry * self.dims.len()..][..self.dims.len()]
    }
}

fn slice(c: &Context) -> Outputs<'static> {
    let (sparse, starts, lengths) = (Sparse::of(c)?, c.sizes(3)?, c.sizes(4)?);
    let rank = sparse.dims.len();
    require([starts.len(), lengths.len()] == [rank; 2], "the slice has another rank")?;
    let moved = |entry| {
        sparse.place(entry).iter().zip(&starts).map(|(at, &start)| at.saturating_sub(start as i64))
    };
    let is_inside = |&entry: &usize| {
        moved(entry).zip(&lengths).all(|(at, &length)| index_in(at, length).is_ok())
    };
    let kept = Vec::from_iter((0..sparse.values.len()).filter(is_inside));
    let dims =
        (0..rank).map(|axis| sparse.dims[axis].saturating_sub(starts[axis]).min(lengths[axis]));
    Ok(vec![
        store(
            kept.iter().flat_map(|&entry| moved(entry)).collect(),
            DataType::INT64,
            &[kept.len(), rank],
        )?,
        rows_of(c, sparse.values, 1, &kept)?,
        super::shape::numbers(&Dims::from_iter(dims), DataType::INT64)?,
    ])
}

fn product(c: &Context) -> Outputs<'static> {
    let (sparse, dense) = (Sparse::of(c)?, c.input(3)?);
    require(sparse.dims.len() == 2 && dense.rank() == 2, "an input is not a matrix")?;
    if !dense.dtype().is_float() {
        return Err(KernelError::Type(dense.dtype()));
    }
    let order =
        |attr| c.attrs.flag(attr).map(|is_adjoint| if is_adjoint { [1, 0] } else { [0, 1] });
    let ([outer, inner], dense) = (order("adjoint_a")?, transpose(c, dense, &order("adjoint_b")?)?);
    require(sparse.dims[inner] == dense.dims()[0], "the inner dimensions differ")?;
    let dims @ [rows, width] = [sparse.dims[outer], dense.dims()[1]];
    let (mut sums, terms) = (vec![0.0; c.reserve(DataType::DOUBLE, &dims)?], load::<f64>(&dense)?);
    for (entry, factor) in load::<f64>(sparse.values)?.iter().enumerate() {
        let place = sparse.place(entry);
        let sums = sums[index_in(place[outer], rows)? * width..][..width].iter_mut();
        let terms = &terms[index_in(place[inner], sparse.dims[inner])? * width..];
        sums.zip(terms).for_each(|(sum, term)| *sum += factor * term);
    }
    one(store(sums, dense.dtype(), &dims))
}
