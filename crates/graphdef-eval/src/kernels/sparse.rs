//! Sparse and ragged tensors, and the sums over segments that embedding look-ups end in.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Dims, element_count};

use super::index::{position_of, push_coordinates};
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
        "SparseSegmentSum" => |c| of_rows(c, |_| 1.0),
        "SparseSegmentMean" => |c| of_rows(c, |count| count),
        "SparseSegmentSqrtN" => |c| of_rows(c, f64::sqrt),
        "SegmentSum" => |c| segments(c, c.input(0)?, &c.sizes(1)?, |_| 1.0),
        "SegmentMean" => |c| segments(c, c.input(0)?, &c.sizes(1)?, |count| count),
        "Bincount" => |c| {
            let (bins, weights) = (size(c.int(1)?)?, c.input(2)?);
            require(weights.is_empty() || weights.dims() == c.unread(0)?.dims(), MISFIT)?;
            let (mut sums, terms) =
                (vec![0.0; c.reserve(DataType::DOUBLE, &[bins])?], load(weights)?);
            for (at, bin) in c.ints(0)?.into_iter().enumerate() {
                if let Some(sum) = sums.get_mut(size(bin)?) {
                    *sum += terms.get(at).unwrap_or(&1f64);
                }
            }
            one(store(sums, weights.dtype(), &[bins]))
        },
        "RaggedTensorToTensor" => |c| ragged_to_dense(c),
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
    let (values, dims, default) = (c.input(1)?, c.sizes(2)?, c.input(3)?);
    let (rank, old) = (dims.len(), coordinates(c, dims.len())?);
    require(values.dims() == [old.len() / rank] && default.rank() == 0, MISFIT)?;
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

fn of_rows(c: &Context, divisor: fn(f64) -> f64) -> Outputs<'static> {
    let table = c.input(0)?;
    require(table.rank() > 0, MISFIT)?;
    let rows = c.int_vector(1)?.into_iter().map(|row| index_in(row, table.dims()[0]));
    let rows = rows_of(c, table, 1, &rows.collect::<Result<Vec<_>>>()?)?;
    segments(c, &rows, &c.sizes(2)?, divisor)
}

/// Adds up the rows of each segment, and divides by a function of their number.
fn segments(c: &Context, rows: &Array, ids: &[usize], divisor: fn(f64) -> f64) -> Outputs<'static> {
    if !rows.dtype().is_float() {
        return Err(KernelError::Type(rows.dtype()));
    }
    require(rows.dims().first() == Some(&ids.len()), "there must be a segment for each row")?;
    require(ids.is_sorted(), "the segments are out of order")?;
    let dims = [&[ids.last().map_or(0, |last| last + 1)], &rows.dims()[1..]].concat();
    let mut sums = vec![0.0; c.reserve(DataType::DOUBLE, &dims)?];
    let (values, width) = (load::<f64>(rows)?, dims[1..].iter().product::<usize>());
    let mut rows_left = values.chunks(width.max(1));
    for segment in ids.chunk_by(|a, b| a == b) {
        let sums = &mut sums[segment[0] * width..][..width];
        for row in rows_left.by_ref().take(segment.len()) {
            sums.iter_mut().zip(row).for_each(|(sum, term)| *sum += term);
        }
        sums.iter_mut().for_each(|sum| *sum /= divisor(segment.len() as f64));
    }
    one(store(sums, rows.dtype(), &dims))
}

/// The number of rows, and for each ragged dimension the row that each of its items is in.
fn partitions(c: &Context) -> Result<(usize, Vec<Dims>)> {
    let kinds = c.attrs.strings("row_partition_types")?;
    let (mut rows, mut levels) = (None, Vec::new());
    for (input, kind) in (3..).zip(kinds) {
        match kind {
            b"FIRST_DIM_SIZE" if input == 3 => rows = Some(size(c.int(input)?)?),
            b"VALUE_ROWIDS" if input > 3 => levels.push(c.sizes(input)?),
            b"ROW_SPLITS" => {
                let splits = c.sizes(input)?;
                require(
                    splits.first() == Some(&0) && splits.is_sorted(),
                    "the splits are invalid",
                )?;
                c.reserve(DataType::INT64, &splits[splits.len() - 1..])?;
                rows.get_or_insert(splits.len() - 1);
                let lengths = splits.windows(2).map(|pair| pair[1] - pair[0]).enumerate();
                levels.push(lengths.flat_map(|(row, n)| std::iter::repeat_n(row, n)).collect());
            }
            _ => return Err(KernelError::Attr("row_partition_types")),
        }
    }
    Ok((rows.ok_or(KernelError::Attr("row_partition_types"))?, levels))
}

fn ragged_to_dense(c: &Context) -> Outputs<'static> {
    let ((rows, levels), values, default) = (partitions(c)?, c.input(1)?, c.input(2)?);
    require_same_type(values, default)?;
    let is_sorted = levels.iter().all(|level| level.is_sorted());
    require(values.rank() > 0 && is_sorted, MISFIT)?;
    let longest = |level: &Dims| level.chunk_by(|a, b| a == b).map(<[_]>::len).max().unwrap_or(0);
    let mut dims: Dims = [rows].into_iter().chain(levels.iter().map(longest)).collect();
    dims.extend_from_slice(&values.dims()[1..]);
    if c.unread(0)?.rank() > 0 {
        let wanted = c.int_vector(0)?;
        require(wanted.len() == dims.len(), "the shape has another rank")?;
        dims.iter_mut().zip(wanted).for_each(|(dim, wanted)| *dim = size(wanted).unwrap_or(*dim));
    }
    if default.len() != 1 || dims[levels.len() + 1..] != values.dims()[1..] {
        return Err(KernelError::Unsupported("the default or the values are broadcast"));
    }
    let mut result = Assembly::filled(c, &crate::context::reshaped(default, &[])?, &dims)?;
    c.reserve(DataType::COMPLEX128, &[rows])?;
    // Where each item of a level goes, unless it is cut off.
    let mut places: Vec<_> = (0..rows).map(|row| (row < dims[0]).then_some(row)).collect();
    for (level, &length) in levels.iter().zip(&dims[1..]) {
        require(level.last().is_none_or(|&row| row < places.len()), MISFIT)?;
        let items = level.chunk_by(|a, b| a == b).flat_map(|row| row.iter().enumerate());
        let place =
            |(at, &row): (usize, &usize)| Some(places[row].filter(|_| at < length)? * length + at);
        places = items.map(place).collect();
    }
    require(places.len() == values.dims()[0], MISFIT)?;
    let width: usize = values.dims()[1..].iter().product();
    for (item, place) in places.into_iter().enumerate() {
        place.inspect(|at| result.overwrite(Run::dense(at * width, width), values, item * width));
    }
    one(result.finish())
}
