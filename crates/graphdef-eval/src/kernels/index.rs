//! Ops that work with coordinates: finding them, and reading and writing by them.

use foldhash::HashMap;
use graphdef_proto::DataType;
use graphdef_tensor::{Array, Dims, Element};

use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, element, require_same_type, rows_of};
use crate::context::{Context, index_in, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, load, store};
use crate::walk::Run;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "GatherNd" => |c| gather_nd(c),
        "ScatterNd" => |c| {
            let zeros = Array::zeros(c.unread(1)?.dtype(), &c.sizes(2)?)?;
            scatter(c, &zeros, 0, i64::wrapping_add, |x, y| x + y)
        },
        "TensorScatterAdd" => |c| scatter(c, c.input(0)?, 1, i64::wrapping_add, |x, y| x + y),
        "TensorScatterSub" => |c| scatter(c, c.input(0)?, 1, i64::wrapping_sub, |x, y| x - y),
        "TensorScatterMax" => |c| scatter(c, c.input(0)?, 1, i64::max, f64::max),
        "TensorScatterMin" => |c| scatter(c, c.input(0)?, 1, i64::min, f64::min),
        "TensorScatterUpdate" => |c| {
            let (input, updates) = (c.input(0)?, c.input(2)?);
            require_same_type(input, updates)?;
            let places = Places::new(c, 1, input.dims())?;
            require(*places.dims == *updates.dims(), "the updates do not fit their indices")?;
            let mut result = Assembly::copy_of(c, input)?;
            for (index, &run) in places.runs.iter().enumerate() {
                result.overwrite(run, updates, index * run.length);
            }
            one(result.finish())
        },
        "OneHot" => |c| one_hot(c),
        "Where" => |c| {
            let (input, mut coordinates) = (c.input(0)?, Vec::new());
            require(input.rank() > 0, "it has no axis")?;
            let flags = load::<bool>(input)?;
            let dims = [flags.iter().filter(|&&flag| flag).count(), input.rank()];
            coordinates.reserve(c.reserve(DataType::INT64, &dims)?);
            for position in (0..flags.len()).filter(|&position| flags[position]) {
                push_coordinates(&mut coordinates, position, input.dims());
            }
            one(store(coordinates, DataType::INT64, &dims))
        },
        "Unique" | "UniqueWithCounts" => |c| unique(c),
        "DynamicPartition" => |c| {
            let (input, owners) = (c.input(0)?, c.input(1)?);
            let count = size(c.attrs.int("num_partitions")?)?;
            c.reserve_outputs(count)?;
            require(input.dims().starts_with(owners.dims()), "the partitions do not fit")?;
            let mut parts = vec![Vec::new(); count];
            for (row, owner) in c.ints(1)?.into_iter().enumerate() {
                parts[index_in(owner, count)?].push(row);
            }
            parts.iter().map(|rows| rows_of(c, input, owners.rank(), rows)).collect()
        },
        _ => return None,
    })
}

/// Appends the coordinates of the element at `position`, which must exist.
pub(super) fn push_coordinates(out: &mut Vec<i64>, mut position: usize, dims: &[usize]) {
    let start = out.len();
    for &size in dims.iter().rev() {
        out.push((position % size) as i64);
        position /= size;
    }
    out[start..].reverse();
}

/// The position in row order of what lies at `coordinates`, among the first axes of `dims`.
pub(super) fn position_of(coordinates: &[i64], dims: &[usize]) -> Result<usize> {
    let mut pairs = coordinates.iter().zip(dims);
    pairs.try_fold(0, |position, (&index, &size)| Ok(position * size + index_in(index, size)?))
}

/// The slices of an array that rows of coordinates select.
struct Places {
    runs: Vec<Run>,
    /// Those of all the slices together.
    dims: Dims,
}

impl Places {
    fn new(c: &Context, indices: usize, dims: &[usize]) -> Result<Places> {
        let split =
            c.unread(indices)?.dims().split_last().filter(|(depth, _)| **depth <= dims.len());
        let (&depth, outer) = split.ok_or(KernelError::Invalid("the indices do not fit"))?;
        if depth == 0 || dims.contains(&0) {
            return Err(KernelError::Unsupported("the coordinates or the array are empty"));
        }
        let width: usize = dims[depth..].iter().product();
        let run = |row| Ok(Run::dense(position_of(row, dims)? * width, width));
        let coordinates = c.ints(indices)?;
        let runs = coordinates.chunks(depth).map(run).collect::<Result<_>>()?;
        Ok(Places { runs, dims: [outer, &dims[depth..]].concat().into() })
    }
}

pub(crate) fn gather_nd(c: &Context) -> Outputs<'static> {
    let input = c.input(0)?;
    let places = Places::new(c, 1, input.dims())?;
    let mut result = Assembly::new(c, input.dtype(), &places.dims)?;
    places.runs.into_iter().for_each(|run| result.push(input, run));
    one(result.finish())
}

/// Combines elements of `base` with the updates, which are the input after the indices.
pub(super) fn scatter(
    c: &Context,
    base: &Array,
    indices: usize,
    of_ints: fn(i64, i64) -> i64,
    of_floats: fn(f64, f64) -> f64,
) -> Outputs<'static> {
    fn apply<L: Element>(
        base: &Array,
        updates: &Array,
        runs: Vec<Run>,
        step: fn(L, L) -> L,
    ) -> Outputs<'static> {
        let (mut values, positions) =
            (load::<L>(base)?.into_owned(), runs.into_iter().flat_map(Run::positions));
        positions
            .zip(&*load::<L>(updates)?)
            .for_each(|(at, &term)| values[at] = step(values[at], term));
        one(store(values, base.dtype(), base.dims()))
    }
    c.reserve(DataType::DOUBLE, base.dims())?;
    if c.unread(indices)?.rank() < 2 {
        return Err(KernelError::Unsupported("the indices are a vector"));
    }
    let (places, updates) = (Places::new(c, indices, base.dims())?, c.input(indices + 1)?);
    require(*places.dims == *updates.dims(), "the updates do not fit their indices")?;
    match Lane::of(base.dtype())? {
        Lane::I64 => apply(base, updates, places.runs, of_ints),
        _ => apply(base, updates, places.runs, of_floats),
    }
}

fn one_hot(c: &Context) -> Outputs<'static> {
    let (indices, depth, on) = (c.input(0)?, size(c.int(1)?)?, c.input(2)?);
    require_same_type(on, c.input(3)?)?;
    require(on.rank() == 0, "the value must be a scalar")?;
    let axis = match c.attrs.int("axis")? {
        -1 => indices.rank(),
        axis => index_in(axis, indices.rank() + 1)?,
    };
    let (outer, inner) = indices.dims().split_at(axis);
    let mut result = Assembly::filled(c, c.input(3)?, &[outer, &[depth], inner].concat())?;
    let width: usize = inner.iter().product();
    for (at, &index) in load::<i64>(indices)?.iter().enumerate() {
        if let Ok(index) = index_in(index, depth) {
            result.overwrite(
                Run::dense((at / width * depth + index) * width + at % width, 1),
                on,
                0,
            );
        }
    }
    one(result.finish())
}

fn unique(c: &Context) -> Outputs<'static> {
    let (input, index_type) = (c.input(0)?, c.attrs.dtype("out_idx")?);
    require(input.rank() == 1, "an input must be a vector")?;
    // Whether TensorFlow tells their two zeros apart depends on its hash table.
    if matches!(input.dtype(), DataType::HALF | DataType::BFLOAT16) {
        return Err(KernelError::Type(input.dtype()));
    }
    let floats = input.dtype().is_float().then(|| load::<f64>(input)).transpose()?;
    let zero = Array::zeros(input.dtype(), &[])?;
    let (mut firsts, mut counts, mut seen) = (Vec::new(), Vec::<i64>::new(), HashMap::default());
    let numbers = (0..input.len()).map(|at| {
        let number = match floats.as_ref().map(|floats| floats[at]) {
            Some(value) if value.is_nan() => firsts.len(),
            Some(0.0) => *seen.entry(element(&zero, 0)).or_insert(firsts.len()),
            _ => *seen.entry(element(input, at)).or_insert(firsts.len()),
        };
        if number == firsts.len() {
            firsts.push(at);
            counts.push(0);
        }
        counts[number] += 1;
        number as i64
    });
    let numbers = store(numbers.collect(), index_type, input.dims())?;
    let outputs =
        [rows_of(c, input, 1, &firsts), Ok(numbers), store(counts, index_type, &[firsts.len()])];
    outputs.into_iter().take(c.attrs.definition.outputs().count()).collect()
}
