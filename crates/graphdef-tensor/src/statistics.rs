//! The range of an array's numbers, and how many are zero or not finite.

use graphdef_proto::{Coding, DataType};

use crate::{Array, Scalar};

/// What one pass over an array of numbers finds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The least and the greatest finite element. Complex numbers have no order, and no mean here.
    pub range: Option<[Scalar<'static>; 2]>,
    /// Of the finite elements.
    pub mean: Option<f64>,
    /// How many elements are zero.
    pub zeros: u64,
    /// How many are NaN.
    pub nans: u64,
    /// How many are infinite.
    pub infinities: u64,
}

impl Statistics {
    /// `None` for strings.
    pub fn of(array: &Array) -> Option<Statistics> {
        if let Some(element) = array.repeated() {
            let (one, count) = (Statistics::of(element)?, array.len() as u64);
            let [zeros, nans, infinities] =
                [one.zeros, one.nans, one.infinities].map(|it| it * count);
            return Some(Statistics { zeros, nans, infinities, ..one });
        }
        let (dtype, count) = (array.dtype(), array.len());
        let narrow = |value: f64| Scalar::Float(value as f32);
        Some(match Coding::of(dtype)? {
            _ if dtype.is_complex() => of_complex(array),
            _ if dtype == DataType::FLOAT => {
                let words = array.bytes().as_chunks().0.iter();
                of_reals(words.map(|&word| f32::from_le_bytes(word).into()), count, narrow)
            }
            Coding::Float(_) => {
                let scalar = if dtype == DataType::DOUBLE { Scalar::Double } else { narrow };
                of_reals(array.elements().filter_map(Scalar::to_f64), count, scalar)
            }
            Coding::Int(_) => of_integers(array),
        })
    }

    /// How many elements are NaN. It is many times faster than [`Statistics::of`] for `float32`.
    pub fn count_nans(array: &Array) -> u64 {
        match array.dtype() {
            DataType::FLOAT if array.repeated().is_none() => {
                let words = array.bytes().as_chunks().0.iter();
                words.filter(|&&word| f32::from_le_bytes(word).is_nan()).count() as u64
            }
            dtype if dtype.is_float() || dtype.is_complex() => {
                Statistics::of(array).map_or(0, |all| all.nans)
            }
            _ => 0,
        }
    }
}

fn of_reals(
    values: impl Iterator<Item = f64>,
    count: usize,
    scalar: fn(f64) -> Scalar<'static>,
) -> Statistics {
    let mut all = Statistics::default();
    // A power of two scales exactly, and keeps a sum of doubles from overflowing.
    let scale = 1.0 / count.next_power_of_two() as f64;
    let (mut least, mut greatest, mut sum) = (f64::INFINITY, f64::NEG_INFINITY, 0.0);
    for value in values {
        if value.is_finite() {
            least = if value < least { value } else { least };
            greatest = if value > greatest { value } else { greatest };
            sum += value * scale;
            all.zeros += u64::from(value == 0.0);
        } else if value.is_nan() {
            all.nans += 1;
        } else {
            all.infinities += 1;
        }
    }
    if let finite @ 1.. = count as u64 - all.nans - all.infinities {
        all.range = Some([least, greatest].map(scalar));
        all.mean = Some(sum / (finite as f64 * scale));
    }
    all
}

fn of_integers(array: &Array) -> Statistics {
    let (mut least, mut greatest, mut sum, mut zeros) = (i128::MAX, i128::MIN, 0, 0);
    for element in array.elements() {
        let value = if let Scalar::Int(value) = element {
            value
        } else {
            (element == Scalar::Bool(true)).into()
        };
        (least, greatest, sum) = (least.min(value), greatest.max(value), sum + value);
        zeros += u64::from(value == 0);
    }
    let has_any = !array.is_empty();
    Statistics {
        range: has_any.then_some([least, greatest].map(Scalar::Int)),
        mean: has_any.then_some(sum as f64 / array.len() as f64),
        zeros,
        ..Statistics::default()
    }
}

fn of_complex(array: &Array) -> Statistics {
    let mut all = Statistics::default();
    for element in array.elements() {
        let parts = match element {
            Scalar::Complex64(parts) => parts.map(f64::from),
            Scalar::Complex128(parts) => parts,
            _ => continue,
        };
        all.zeros += u64::from(parts == [0.0; 2]);
        all.nans += u64::from(parts.iter().any(|part| part.is_nan()));
        all.infinities += u64::from(parts.iter().any(|part| part.is_infinite()));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_finite_is_counted_apart() {
        let array = Array::vector(vec![-1.0, -0.0, 7.0, f32::NAN, f32::INFINITY]);
        let range = Some([-1.0, 7.0].map(Scalar::Float));
        let expected = Statistics { range, mean: Some(2.0), zeros: 1, nans: 1, infinities: 1 };
        assert_eq!((Statistics::of(&array), Statistics::count_nans(&array)), (Some(expected), 1));
    }

    #[test]
    fn large_numbers_stay_exact() {
        let of = |array: Array| Statistics::of(&array).unwrap();
        assert_eq!(of(Array::vector(vec![f64::MAX; 2])).mean, Some(f64::MAX));
        assert_eq!(of(Array::scalar(u64::MAX)).range, Some([Scalar::Int(u64::MAX.into()); 2]));
        assert_eq!(of(Array::zeros(DataType::HALF, &[1 << 50]).unwrap()).zeros, 1 << 50);
    }
}
