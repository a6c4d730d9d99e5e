//! Compares the elements of two tensors of one type and shape.

use byteorder::{ByteOrder, LittleEndian};
use graphdef_proto::{DataType, Shape, TensorView};
use graphdef_tensor::{Array, Scalar};
use rayon::prelude::*;

/// The share of a large tensor that one thread compares.
const CHUNK_BYTES: usize = 1 << 20;

/// How two tensors of a checkpoint differ.
#[derive(Clone, Debug)]
pub struct ValueChange {
    /// The type that both have.
    pub dtype: DataType,
    /// The shape that both have.
    pub shape: Shape,
    /// How many elements differ by more than the tolerance.
    pub changed_elements: u64,
    /// `None` for strings. Infinite where only one side is NaN.
    pub largest_difference: Option<f64>,
    /// The old and the new value, if there is only one element.
    pub only_elements: Option<[Array<'static>; 2]>,
}

impl ValueChange {
    pub(crate) fn between(old: &Array, new: &Array, tolerance: f64) -> Option<Self> {
        let tally = match old.dtype() {
            DataType::FLOAT => tally_floats(old.bytes(), new.bytes(), tolerance),
            _ if old == new => return None,
            _ => {
                let pairs = old.elements().zip(new.elements());
                let distances = pairs.map(|(old, new)| element_distance(old, new, tolerance));
                Tally::of(distances, old.len() as u64, old.len() as u64)
            }
        };
        (tally.changed > 0).then(|| ValueChange {
            dtype: new.dtype(),
            shape: new.shape(),
            changed_elements: tally.changed,
            largest_difference: Some(tally.largest).filter(|&largest| largest > 0.0),
            only_elements: (new.len() == 1)
                .then(|| [old.clone().into_owned(), new.clone().into_owned()]),
        })
    }
}

/// How two tensors differ.
#[derive(Clone, Copy, Debug)]
pub struct WeightChange<'a> {
    /// The tensor before.
    pub old: TensorView<'a>,
    /// The tensor after.
    pub new: TensorView<'a>,
    /// `None` if the elements cannot be read: TensorFlow refuses them, or they are handles.
    pub changed_elements: Option<u64>,
    /// `None` if they are not numbers. Infinite where only one side is NaN.
    pub largest_difference: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    changed: u64,
    largest: f64,
}

impl Tally {
    fn join(self, other: Tally) -> Tally {
        Tally {
            changed: self.changed.saturating_add(other.changed),
            largest: self.largest.max(other.largest),
        }
    }

    /// Of the first elements of `distances`. The last of those stands for all that follow it.
    fn of(distances: impl Iterator<Item = Option<f64>>, distinct: u64, total: u64) -> Tally {
        let tallies = (1..=distinct).zip(distances).filter_map(|(position, distance)| {
            Some(Tally {
                changed: if position == distinct { total - distinct + 1 } else { 1 },
                largest: distance?,
            })
        });
        tallies.fold(Tally::default(), Tally::join)
    }
}

/// `None` if the two count as equal. Zeros of both signs do, and so do any two NaNs.
#[inline]
fn distance(old: f64, new: f64, tolerance: f64) -> Option<f64> {
    if old == new || (old.is_nan() && new.is_nan()) {
        return None;
    }
    Some((old - new).abs().min(f64::INFINITY)).filter(|&distance| distance > tolerance)
}

impl<'a> WeightChange<'a> {
    pub(crate) fn between(
        old: TensorView<'a>,
        new: TensorView<'a>,
        tolerance: f64,
    ) -> Option<Self> {
        let dtype = old.dtype();
        let tally = tally(old, new, tolerance);
        match tally {
            Some(Tally { changed: 0, .. }) => None,
            None if old == new => None,
            _ => Some(WeightChange {
                old,
                new,
                changed_elements: tally.map(|tally| tally.changed),
                largest_difference: tally
                    .map(|tally| tally.largest)
                    .filter(|largest| dtype != DataType::STRING && *largest > 0.0),
            }),
        }
    }
}

/// `None` if either cannot be read.
fn tally(old: TensorView, new: TensorView, tolerance: f64) -> Option<Tally> {
    let total = old.validate().and(new.validate()).ok()?;
    match (old.element_bytes(), new.element_bytes()) {
        (Some(old_bytes), Some(new_bytes)) if old.dtype() == DataType::FLOAT => {
            return Some(tally_floats(old_bytes, new_bytes, tolerance));
        }
        (Some(old_bytes), Some(new_bytes)) if old_bytes == new_bytes => {
            return Some(Tally::default());
        }
        _ => {}
    }
    // Past the stored elements both sides only repeat themselves.
    let distinct = total.min(old.stored_count().max(new.stored_count()) as u64 + 1);
    let pairs = Scalar::all_in(old).ok()?.zip(Scalar::all_in(new).ok()?);
    Some(Tally::of(pairs.map(|(old, new)| element_distance(old, new, tolerance)), distinct, total))
}

/// How far two elements of one type lie apart, or `None` if they count as equal.
/// Strings that differ are no distance apart.
#[inline]
pub(crate) fn element_distance(old: Scalar, new: Scalar, tolerance: f64) -> Option<f64> {
    let of_parts = |old: [f64; 2], new: [f64; 2]| {
        let parts = old.into_iter().zip(new).filter_map(|(old, new)| distance(old, new, 0.0));
        parts.reduce(f64::hypot).filter(|&distance| distance > tolerance)
    };
    match (old, new) {
        (Scalar::Float(old), Scalar::Float(new)) => distance(old.into(), new.into(), tolerance),
        (Scalar::Double(old), Scalar::Double(new)) => distance(old, new, tolerance),
        (Scalar::Complex64(old), Scalar::Complex64(new)) => {
            of_parts(old.map(f64::from), new.map(f64::from))
        }
        (Scalar::Complex128(old), Scalar::Complex128(new)) => of_parts(old, new),
        _ if old == new => None,
        (Scalar::Int(old), Scalar::Int(new)) => Some(old.abs_diff(new) as f64),
        (Scalar::Bool(_), _) => Some(1.0),
        _ => Some(0.0),
    }
}

fn tally_floats(old: &[u8], new: &[u8], tolerance: f64) -> Tally {
    graphdef_proto::threads::start();
    let chunks = old.par_chunks(CHUNK_BYTES).zip(new.par_chunks(CHUNK_BYTES));
    chunks
        .map(|(old, new)| tally_raw_floats(old, new, tolerance))
        .reduce(Tally::default, Tally::join)
}

/// The usual case, in a form that the compiler turns into vector code.
fn tally_raw_floats(old: &[u8], new: &[u8], tolerance: f64) -> Tally {
    const BLOCK_BYTES: usize = 4096;
    let blocks =
        old.chunks(BLOCK_BYTES).zip(new.chunks(BLOCK_BYTES)).filter(|(old, new)| old != new);
    let tallies = blocks.map(|(old, new)| {
        let pairs = old
            .chunks_exact(4)
            .zip(new.chunks_exact(4))
            .map(|(old, new)| (LittleEndian::read_f32(old), LittleEndian::read_f32(new)));
        // The bits of a float that is not negative sort as it does, and those of NaN last.
        let bits = pairs.clone().map(|(old, new)| (old - new).abs().to_bits() as i32);
        let (changed, largest) = bits.fold((0u32, 0), |(changed, largest), bits| {
            (changed + u32::from(bits != 0), largest.max(bits))
        });
        let largest = f32::from_bits(largest as u32);
        if f64::from(largest) < tolerance {
            return Tally::default();
        }
        if largest.is_finite() && tolerance == 0.0 {
            return Tally { changed: changed.into(), largest: largest.into() };
        }
        let count = old.len() as u64 / 4;
        Tally::of(pairs.map(|(old, new)| distance(old.into(), new.into(), tolerance)), count, count)
    });
    tallies.fold(Tally::default(), Tally::join)
}
