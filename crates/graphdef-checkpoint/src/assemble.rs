//! Joins the slices of a partitioned variable.

use std::ops::Range;

use graphdef_proto::{DataType, pages};
use graphdef_tensor::{Array, Text};

use crate::{Fault, Slice};

/// The elements of `wanted`, from stored slices that must cover it exactly once.
pub(crate) fn assemble(
    dtype: DataType,
    wanted: &Slice,
    stored: &[(&Slice, Array)],
) -> Result<Array<'static>, Fault> {
    if dtype == DataType::STRING {
        let parts = stored.iter().map(|(slice, array)| (*slice, array.strings().unwrap_or(&[])));
        let strings: Vec<Text> = join(wanted, parts.collect(), 1)?;
        return Array::string_vector(strings).reshape(&wanted.dims()).ok_or(Fault::Coverage);
    }
    let parts = stored.iter().map(|(slice, array)| (*slice, array.bytes()));
    let bytes = join(wanted, parts.collect(), dtype.width().ok_or(Fault::Opaque(dtype))?)?;
    Ok(Array::from_bytes(dtype, &wanted.dims(), bytes)?)
}

/// An element is `width` items.
fn join<T: Clone + Default>(
    wanted: &Slice,
    parts: Vec<(&Slice, &[T])>,
    width: usize,
) -> Result<Vec<T>, Fault> {
    let shared = |slice: &Slice| slice.overlap(wanted).map_or(0, |overlap| overlap.len());
    // This also keeps the result within the size of what was read.
    if parts.iter().map(|(slice, _)| shared(slice)).sum::<usize>() != wanted.len() {
        return Err(Fault::Coverage);
    }
    let mut joined = Vec::new();
    if wanted.len() == 0 {
        return Ok(joined);
    }
    // The last dimensions, which no slice splits, make a row that is copied as one.
    let is_split =
        |&axis: &usize| parts.iter().any(|(it, _)| it.ranges()[axis] != wanted.ranges()[axis]);
    let rank = (0..wanted.ranges().len()).rfind(is_split).map_or(0, |axis| axis + 1);
    let row = width * wanted.dims()[rank..].iter().product::<usize>();
    pages::reserve(&mut joined, wanted.len() * width).map_err(|_| Fault::OutOfMemory)?;
    joined.resize(wanted.len() * width, T::default());
    let mut is_filled = vec![false; joined.len() / row];
    for (slice, items) in parts {
        let Some(overlap) = slice.overlap(wanted) else { continue };
        let ranges = &overlap.ranges()[..rank];
        let run = ranges.last().map_or(1, Range::len);
        for first in (0..ranges.iter().map(Range::len).product()).step_by(run) {
            let (from, to) = (row_in(slice, ranges, first), row_in(wanted, ranges, first));
            if is_filled[to..][..run].contains(&true) {
                return Err(Fault::Coverage);
            }
            is_filled[to..][..run].fill(true);
            joined[to * row..][..run * row].clone_from_slice(&items[from * row..][..run * row]);
        }
    }
    Ok(joined)
}

/// The position among the rows of `outer` of the row at `position` in the box `inner`.
fn row_in(outer: &Slice, inner: &[Range<usize>], mut position: usize) -> usize {
    let (mut row, mut stride) = (0, 1);
    for (inner, outer) in inner.iter().zip(outer.ranges()).rev() {
        row += (inner.start + position % inner.len() - outer.start) * stride;
        (position, stride) = (position / inner.len(), stride * outer.len());
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(wanted: &str, parts: &[(&str, &str)]) -> Result<String, Fault> {
        let parse = |spec: &str| Slice::parse(format!("3 3 {spec}").as_bytes()).unwrap();
        let slices: Vec<Slice> = parts.iter().map(|(spec, _)| parse(spec)).collect();
        let parts = slices.iter().zip(parts).map(|(slice, (_, text))| (slice, text.as_bytes()));
        Ok(String::from_utf8(join(&parse(wanted), parts.collect(), 1)?).unwrap())
    }

    #[test]
    fn any_box_is_cut_from_any_tiling() {
        let tiles = [("0,2:0,1", "ad"), ("0,2:1,2", "bcef"), ("2,1:-", "ghi")];
        assert_eq!(joined("-:-", &tiles).unwrap(), "abcdefghi");
        assert_eq!(joined("1,2:0,2", &tiles).unwrap(), "degh");
    }

    #[test]
    fn a_gap_or_an_overlap_is_refused() {
        assert_eq!(joined("-:-", &[("0,2:-", "abcdef")]), Err(Fault::Coverage));
        assert_eq!(joined("-:-", &[("0,2:-", "abcdef"), ("1,1:-", "def")]), Err(Fault::Coverage));
    }
}
