//! How far two results lie apart.

use graphdef_tensor::{Array, Scalar};

/// How far floats may differ. All other elements must be equal.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Absolute(f64),
    /// A part of the largest finite magnitude in the first tensor.
    Relative(f64),
}

/// The comparison of two arrays of one type and shape. NaN equals NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Difference {
    /// Infinite where only one side is finite, and zero for strings.
    pub largest: f64,
    /// The elements that differ by more than is allowed.
    pub count: usize,
    /// What is allowed, as an absolute amount.
    pub allowed: f64,
}

/// The real and the imaginary part of an element that is subject to rounding.
fn inexact(element: Scalar) -> Option<[f64; 2]> {
    match element {
        Scalar::Float(value) => Some([value.into(), 0.0]),
        Scalar::Double(value) => Some([value, 0.0]),
        Scalar::Complex64(parts) => Some(parts.map(f64::from)),
        Scalar::Complex128(parts) => Some(parts),
        _ => None,
    }
}

fn distance(left: f64, right: f64) -> f64 {
    let is_same = left == right || (left.is_nan() && right.is_nan());
    if is_same { 0.0 } else { (left - right).abs().min(f64::INFINITY) }
}

impl Difference {
    /// `None` if the types or the shapes differ.
    pub fn between(old: &Array, new: &Array, tolerance: Tolerance) -> Option<Difference> {
        if (old.dtype(), old.dims()) != (new.dtype(), new.dims()) {
            return None;
        }
        let allowed = match tolerance {
            _ if !old.dtype().is_float() && !old.dtype().is_complex() => 0.0,
            Tolerance::Absolute(amount) => amount,
            Tolerance::Relative(part) => {
                let magnitudes = old.elements().filter_map(inexact).flatten().map(f64::abs);
                part * magnitudes.filter(|value| value.is_finite()).fold(0.0, f64::max)
            }
        };
        let mut difference = Difference { allowed, ..Difference::default() };
        for (old, new) in old.elements().zip(new.elements()) {
            let (apart, counts) = match (inexact(old).zip(inexact(new)), old, new) {
                (Some(([a, b], [c, d])), ..) => {
                    let apart = distance(a, c).hypot(distance(b, d));
                    (apart, apart > allowed)
                }
                (_, Scalar::Int(old), Scalar::Int(new)) => (old.abs_diff(new) as f64, old != new),
                (_, Scalar::Bool(old), Scalar::Bool(new)) => (f64::from(old != new), old != new),
                _ => (0.0, old != new),
            };
            difference.largest = difference.largest.max(apart);
            difference.count += usize::from(counts);
        }
        Some(difference)
    }
}
