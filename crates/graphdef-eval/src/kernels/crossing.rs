//! Feature crosses: every combination of one value from each column, joined or hashed.

use graphdef_proto::DataType as T;
use graphdef_tensor::{Array, Scalar, Text};

use super::index::push_coordinates;
use super::tokens::sparse_rows;
use super::{Kernel, Outputs};
use crate::context::{Context, index_in, size};
use crate::error::{KernelError, Result, require};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "SparseCross" => |c| match c.attrs.flag("hashed_output")? {
            true => hashed(c),
            false => joined(c, c.inputs.len(), b"_X_"),
        },
        "SparseCrossV2" => |c| {
            let last = c.inputs.len().saturating_sub(1);
            joined(c, last, c.string(last)?)
        },
        _ => return None,
    })
}

/// For each row of a sparse or dense column, its values.
type Column<'c> = Vec<Vec<Scalar<'c>>>;

/// The inputs before `end` are the indices, values and shapes of the sparse columns, then the dense.
fn columns<'c>(c: &Context<'c, '_>, end: usize) -> Result<Vec<Column<'c>>> {
    const MISFIT: KernelError = KernelError::Invalid("a column is not a matrix");
    let (sparse, mut columns) = (size(c.attrs.int("N")?)?.min(end), Vec::new());
    for input in 0..sparse {
        let (indices, values) = (c.ints(input)?, c.input(sparse + input)?);
        let [rows, _] = c.sizes(2 * sparse + input)?[..] else { return Err(MISFIT) };
        require(c.unread(input)?.dims() == [values.len(), 2], "the indices do not fit the values")?;
        if !indices.iter().step_by(2).is_sorted() {
            return Err(KernelError::Unsupported("the indices are out of order"));
        }
        let mut column = vec![Vec::new(); c.reserve(T::COMPLEX128, &[rows, 2])? / 2];
        for (&row, value) in indices.iter().step_by(2).zip(values.elements()) {
            column[index_in(row, rows)?].push(value);
        }
        columns.push(column);
    }
    for input in 3 * sparse..end {
        let (&[rows, width], mut values) =
            (c.input(input)?.dims().as_array().ok_or(MISFIT)?, c.input(input)?.elements());
        c.reserve(T::COMPLEX128, &[rows, 2])?;
        columns.push((0..rows).map(|_| values.by_ref().take(width).collect()).collect());
    }
    require(
        columns.windows(2).all(|pair| pair[0].len() == pair[1].len()),
        "the columns differ in length",
    )?;
    Ok(columns)
}

fn cross<V>(
    c: &Context,
    end: usize,
    combine: impl Fn(&[Scalar]) -> V,
    array: fn(Vec<V>) -> Array<'static>,
) -> Outputs<'static> {
    let (columns, mut values, mut lengths) = (columns(c, end)?, Vec::new(), Vec::new());
    for row in 0..columns.first().map_or(0, Vec::len) {
        let counts = Vec::from_iter(columns.iter().map(|column| column[row].len()));
        lengths.push(c.reserve(T::UINT8, &counts)?);
        c.reserve(T::STRING, &[values.len() + lengths[row], 4])?;
        for combination in 0..lengths[row] {
            let mut picks = Vec::new();
            push_coordinates(&mut picks, combination, &counts);
            let parts = columns.iter().zip(picks).map(|(column, pick)| column[row][pick as usize]);
            values.push(combine(&Vec::from_iter(parts)));
        }
    }
    let [indices, shape] = sparse_rows(&lengths)?;
    Ok(vec![indices, array(values), shape])
}

fn joined(c: &Context, end: usize, separator: &[u8]) -> Outputs<'static> {
    let text = |part: &Scalar| match part {
        Scalar::String(text) => text.to_vec(),
        number => number.to_string().into_bytes(),
    };
    let join =
        |parts: &[Scalar]| Text::from(Vec::from_iter(parts.iter().map(text)).join(separator));
    cross(c, end, join, Array::string_vector)
}

fn hashed(c: &Context) -> Outputs<'static> {
    let buckets = Some(c.attrs.int("num_buckets")?).filter(|&count| count > 0).unwrap_or(i64::MAX);
    let key = c.attrs.int("hash_key")? as u64;
    let fingerprint = |part: &Scalar| match *part {
        Scalar::String(text) => farmhash::fingerprint64(text),
        Scalar::Int(number) => number as u64,
        _ => 0,
    };
    let hash =
        |parts: &[Scalar]| (parts.iter().map(fingerprint).fold(key, mixed) % buckets as u64) as i64;
    cross(c, c.inputs.len(), hash, Array::vector)
}

/// MurmurHash64A of the one word `next`, without its length.
fn mixed(seed: u64, next: u64) -> u64 {
    const FACTOR: u64 = 0xc6a4_a793_5bd1_e995;
    let (times, fold) = (|x: u64| x.wrapping_mul(FACTOR), |x: u64| x ^ (x >> 47));
    fold(times(fold(times(seed ^ FACTOR ^ times(fold(times(next)))))))
}
