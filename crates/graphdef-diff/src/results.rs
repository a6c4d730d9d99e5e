//! How far two results lie apart.

use graphdef_tensor::{Array, Scalar};

use crate::weights::element_distance;

/// How far floats may differ. All other elements must be equal.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    /// At most this amount.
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

impl Difference {
    /// `None` if the types or the shapes differ.
    pub fn between(old: &Array, new: &Array, tolerance: Tolerance) -> Option<Difference> {
        if (old.dtype(), old.dims()) != (new.dtype(), new.dims()) {
            return None;
        }
        let is_inexact = old.dtype().is_float() || old.dtype().is_complex();
        let allowed = match tolerance {
            _ if !is_inexact => 0.0,
            Tolerance::Absolute(amount) => amount,
            Tolerance::Relative(part) => {
                let magnitudes = old.elements().filter_map(inexact).flatten().map(f64::abs);
                part * magnitudes.filter(|value| value.is_finite()).fold(0.0, f64::max)
            }
        };
        let mut difference = Difference { allowed, ..Difference::default() };
        let pairs = old.elements().zip(new.elements());
        for apart in pairs.filter_map(|(old, new)| element_distance(old, new, 0.0)) {
            difference.largest = difference.largest.max(apart);
            difference.count += usize::from(!is_inexact || apart > allowed);
        }
        Some(difference)
    }
}
