//! Ragged tensors: flat values, and for each ragged dimension the places where its rows begin.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Dims};

use super::generate::range;
use super::join::concat;
use super::shape::numbers;
use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, require_same_type, rows_of};
use crate::context::{Context, index_in, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::store;
use crate::walk::Run;

const MISFIT: &str = "the rows and the values do not fit each other";

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "RaggedTensorToTensor" => |c| to_dense(c),
        "RaggedTensorToSparse" => |c| to_sparse(c),
        "RaggedGather" => |c| gather(c),
        "RaggedRange" => |c| ranges(c),
        _ => return None,
    })
}

pub(super) fn splits(c: &Context, input: usize) -> Result<Dims> {
    let splits = c.sizes(input)?;
    require(splits.first() == Some(&0) && splits.is_sorted(), "the splits are invalid")?;
    c.reserve(DataType::INT64, &splits[splits.len() - 1..]).map(|_| splits)
}

/// The splits of rows with these lengths.
pub(super) fn splits_of(
    lengths: impl IntoIterator<Item = usize>,
    dtype: DataType,
) -> Result<Array<'static>> {
    let mut splits = vec![0];
    lengths.into_iter().for_each(|length| splits.push(splits[splits.len() - 1] + length));
    numbers(&splits, dtype)
}

/// The splits in the inputs before the values, from the outermost in.
fn levels(c: &Context, values: usize) -> Result<Vec<Dims>> {
    let levels = (0..values).map(|input| splits(c, input)).collect::<Result<Vec<_>>>()?;
    let items = levels
        .iter()
        .skip(1)
        .map(|splits| splits.len() - 1)
        .chain(c.unread(values)?.dims().first().copied());
    require(values > 0 && levels.iter().map(|splits| splits[splits.len() - 1]).eq(items), MISFIT)?;
    Ok(levels)
}

fn to_sparse<'a>(c: &Context<'_, 'a>) -> Outputs<'a> {
    let last = c.inputs.len().saturating_sub(1);
    let (levels, values) = (levels(c, last)?, c.input(last)?);
    let rank = last + values.rank();
    let mut dims = vec![levels[0].len() - 1];
    let mut places = Vec::from_iter((0..dims[0] as i64).map(|row| vec![row]));
    for level in 1..rank {
        let uniform = level.checked_sub(last + 1).map(|axis| values.dims()[axis + 1]);
        let length = |row: usize| {
            uniform.unwrap_or_else(|| levels[level - 1][row + 1] - levels[level - 1][row])
        };
        dims.push(uniform.or((0..places.len()).map(length).max()).unwrap_or(0));
        c.reserve(DataType::INT64, &[(0..places.len()).map(length).sum(), rank + 3])?;
        let rows = places.iter().enumerate();
        places = rows
            .flat_map(|(row, place)| (0..length(row) as i64).map(|at| [&place[..], &[at]].concat()))
            .collect();
    }
    let indices = store(places.concat(), DataType::INT64, &[places.len(), rank])?;
    Ok(vec![indices, reshaped(values, &[values.len()])?, numbers(&dims, DataType::INT64)?])
}

fn gather(c: &Context) -> Outputs<'static> {
    let last = c.inputs.len().saturating_sub(2);
    let (levels, dtype, outer) =
        (levels(c, last)?, c.unread(0)?.dtype(), c.unread(last + 1)?.dims());
    if outer.is_empty() {
        return Err(KernelError::Unsupported("the index is a scalar"));
    }
    let rows = c.ints(last + 1)?.into_iter().map(|row| index_in(row, levels[0].len() - 1));
    let (mut rows, mut outputs) = (rows.collect::<Result<Vec<_>>>()?, Vec::new());
    for axis in 1..outer.len() {
        outputs.push(splits_of(
            vec![outer[axis]; c.reserve(DataType::INT64, &outer[..axis])?],
            dtype,
        )?);
    }
    for splits in &levels {
        let items = rows.iter().map(|&row| splits[row]..splits[row + 1]);
        c.reserve(DataType::INT64, &[items.clone().map(|row| row.len()).sum()])?;
        outputs.push(splits_of(items.clone().map(|row| row.len()), dtype)?);
        rows = items.flatten().collect();
    }
    outputs.push(rows_of(c, c.input(last)?, 1, &rows)?);
    Ok(outputs)
}

/// A step that leads away from the limit gives an empty row.
fn ranges(c: &Context) -> Outputs<'static> {
    let bounds = [c.ints(0)?, c.ints(1)?, c.ints(2)?];
    let count = c.inputs.iter().find(|input| input.rank() > 0).map_or(1, Array::len);
    require(c.inputs.iter().all(|input| input.rank() == 0 || input.dims() == [count]), MISFIT)?;
    let (dtype, mut most_bytes) = (c.unread(0)?.dtype(), c.most_bytes);
    let mut rows = vec![Array::zeros(DataType::INT64, &[0])?];
    for row in 0..count {
        let [start, limit, step] = bounds.each_ref().map(|all| all[row % all.len()]);
        let inputs = [start, if (limit < start) == (step < 0) { limit } else { start }, step]
            .map(Array::scalar);
        rows.extend(range(&Context { attrs: c.attrs, inputs: &inputs, most_bytes })?);
        most_bytes -= rows[row + 1].byte_size();
    }
    let splits = splits_of(rows[1..].iter().map(Array::len), c.attrs.dtype("Tsplits")?)?;
    Ok(vec![splits, crate::convert(&concat(c, &rows, 0)?, dtype)?])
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
                let splits = splits(c, input)?;
                rows.get_or_insert(splits.len() - 1);
                let lengths = splits.windows(2).map(|pair| pair[1] - pair[0]).enumerate();
                levels.push(lengths.flat_map(|(row, n)| std::iter::repeat_n(row, n)).collect());
            }
            _ => return Err(KernelError::Attr("row_partition_types")),
        }
    }
    Ok((rows.ok_or(KernelError::Attr("row_partition_types"))?, levels))
}

fn to_dense(c: &Context) -> Outputs<'static> {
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
    let mut result = Assembly::filled(c, &reshaped(default, &[])?, &dims)?;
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
