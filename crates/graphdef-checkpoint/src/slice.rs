//! The part of a tensor that one partition of a variable holds.

use std::ops::Range;

use graphdef_proto::types::TensorSliceProto;
use graphdef_proto::types::tensor_slice_proto::extent::HasLengthHack;
use graphdef_tensor::{Dims, element_count};

/// A box within a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    whole: Dims,
    ranges: Vec<Range<usize>>,
}

impl Slice {
    /// Reads what a saver writes: the tensor's dimensions, then `start,length` or `-` for each, as
    /// in `10 4 0,5:-`. `None` if it is malformed or reaches outside the tensor.
    pub fn parse(spec: &[u8]) -> Option<Slice> {
        let (whole, extents) = str::from_utf8(spec).ok()?.rsplit_once(' ')?;
        let whole = whole.split(' ').map(|size| size.parse().ok()).collect::<Option<Dims>>()?;
        let extents = extents.split(':').filter(|extent| !extent.is_empty()).map(|extent| {
            let Some((start, length)) = extent.split_once(',') else {
                return (extent == "-").then_some((0, FULL));
            };
            Some((start.parse().ok()?, length.parse().ok()?))
        });
        Slice::new(&whole, &extents.collect::<Option<Vec<_>>>()?)
    }

    /// A range of one axis, and all of the others. `None` if it reaches outside the tensor.
    pub fn along(whole: &[usize], axis: usize, range: Range<usize>) -> Option<Slice> {
        let mut extents = vec![(0, FULL); whole.len()];
        *extents.get_mut(axis)? = (range.start.try_into().ok()?, range.len().try_into().ok()?);
        Slice::new(whole, &extents)
    }

    /// The dimensions of the tensor that it is a part of.
    pub fn whole(&self) -> &[usize] {
        &self.whole
    }

    /// Its own dimensions.
    pub fn dims(&self) -> Dims {
        self.ranges.iter().map(Range::len).collect()
    }

    pub(crate) fn all_of(dims: &[usize]) -> Slice {
        Slice { whole: dims.into(), ranges: dims.iter().map(|&size| 0..size).collect() }
    }

    pub(crate) fn new(whole: &[usize], extents: &[Extent]) -> Option<Slice> {
        element_count(whole).filter(|_| whole.len() == extents.len())?;
        let ranges = whole.iter().zip(extents).map(|(&size, &extent)| match extent {
            (0, FULL) => Some(0..size),
            (start, length) => {
                let start = usize::try_from(start).ok()?;
                let end = start.checked_add(length.try_into().ok()?)?;
                (end <= size).then_some(start..end)
            }
        });
        Some(Slice { whole: whole.into(), ranges: ranges.collect::<Option<_>>()? })
    }

    pub(crate) fn ranges(&self) -> &[Range<usize>] {
        &self.ranges
    }

    pub(crate) fn len(&self) -> usize {
        self.ranges.iter().map(Range::len).product()
    }

    /// `None` if the two share no element.
    pub(crate) fn overlap(&self, other: &Slice) -> Option<Slice> {
        let ranges = self.ranges.iter().zip(&other.ranges).map(|(own, other)| {
            Some(own.start.max(other.start)..own.end.min(other.end)).filter(|it| !it.is_empty())
        });
        Some(Slice { whole: self.whole.clone(), ranges: ranges.collect::<Option<_>>()? })
    }
}

/// A start and a length, as they are stored.
pub(crate) type Extent = (i64, i64);

/// The length that stands for a whole dimension.
const FULL: i64 = -1;

pub(crate) fn extents(stored: &TensorSliceProto) -> Vec<Extent> {
    let length = |HasLengthHack::Length(length)| length;
    stored.extent.iter().map(|it| (it.start, it.has_length_hack.map_or(FULL, length))).collect()
}

/// The key of a slice's own entry, in TensorFlow's order-preserving code.
pub(crate) fn key_of(tensor: &str, extents: &[Extent]) -> Vec<u8> {
    let mut key = vec![0];
    for byte in tensor.bytes() {
        key.push(byte);
        key.extend((byte == 0).then_some(0xff));
    }
    key.extend([0, 1]);
    match extents.len() {
        0 => key.push(0),
        rank => key.extend([1, rank as u8]),
    }
    for number in extents.iter().flat_map(|&(start, length)| [start, length]) {
        // A number of n bytes begins with n ones, or with n zeros if it is negative.
        let bytes = (i64::BITS - number.max(!number).leading_zeros()) as usize / 7 + 1;
        let code = i128::from(number) ^ (((1 << bytes) - 1) << (7 * bytes));
        key.extend(&code.to_be_bytes()[16 - bytes..]);
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_stays_inside_its_tensor() {
        assert_eq!(Slice::parse(b"10 4 3,5:-").unwrap().ranges(), [3..8, 0..4]);
        for spec in ["10 4 6,5:-", "10 4 0,5", "10 -1,2", "10", "x -", "10 1,-1"] {
            assert_eq!(Slice::parse(spec.as_bytes()), None, "{spec}");
        }
    }
}
