//! Shapes that may be unknown in part.

use std::fmt;
use std::str::FromStr;

use smallvec::SmallVec;

use crate::types::{TensorShapeProto, tensor_shape_proto};

/// The size of one dimension, if known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim(i64);

impl Dim {
    /// A size that is not known.
    pub const UNKNOWN: Dim = Dim(-1);

    /// Any negative size is unknown.
    #[inline]
    pub const fn new(size: i64) -> Dim {
        Dim(if size < 0 { -1 } else { size })
    }

    /// `None` if it is unknown.
    #[inline]
    pub fn size(self) -> Option<i64> {
        (self.0 >= 0).then_some(self.0)
    }

    /// The size as TensorFlow stores it, with -1 for unknown.
    #[inline]
    pub fn raw(self) -> i64 {
        self.0
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.size() {
            Some(size) => size.fmt(f),
            None => f.write_str("?"),
        }
    }
}

/// A shape. It displays as `[?,224,224,3]` or `<unknown>`, and parses from `?,224,224,3`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape(Option<SmallVec<[Dim; 4]>>);

impl Shape {
    /// Even the rank is unknown.
    pub const UNKNOWN: Shape = Shape(None);

    /// The shape of rank 0.
    #[inline]
    pub fn scalar() -> Shape {
        Shape(Some(SmallVec::new()))
    }

    /// The shape of a tensor with these sizes.
    pub fn of_sizes(sizes: &[usize]) -> Shape {
        sizes.iter().map(|&size| Dim::new(size as i64)).collect()
    }

    /// `None` if the rank is unknown.
    #[inline]
    pub fn dims(&self) -> Option<&[Dim]> {
        self.0.as_deref()
    }

    /// `None` if it is unknown.
    #[inline]
    pub fn rank(&self) -> Option<usize> {
        self.dims().map(<[Dim]>::len)
    }

    /// `None` if a dimension is unknown or the product overflows.
    pub fn element_count(&self) -> Option<u64> {
        self.dims()?.iter().try_fold(1u64, |count, dim| count.checked_mul(dim.size()? as u64))
    }

    /// Whether every tensor of this shape has the shape `other` too.
    #[inline]
    pub fn implies(&self, other: &Shape) -> bool {
        let Some(claimed) = other.dims() else { return true };
        self.dims().is_some_and(|known| {
            known.len() == claimed.len()
                && known.iter().zip(claimed).all(|(own, dim)| own == dim || *dim == Dim::UNKNOWN)
        })
    }

    /// Whether a tensor with these sizes has this shape.
    pub fn admits(&self, sizes: &[usize]) -> bool {
        Shape::of_sizes(sizes).implies(self)
    }

    /// What two shapes of one tensor say together; `None` if they contradict each other.
    #[inline]
    pub fn combined(&self, other: &Shape) -> Option<Shape> {
        let Some(left) = self.dims() else { return Some(other.clone()) };
        let Some(right) = other.dims().filter(|&right| right != left) else {
            return Some(self.clone());
        };
        let pairs = || left.iter().zip(right).map(|(left, right)| (left.0, right.0));
        let agree = left.len() == right.len() && pairs().all(|(a, b)| a == b || a < 0 || b < 0);
        agree.then(|| pairs().map(|(a, b)| Dim(a.max(b))).collect())
    }

    /// The shape as a message.
    pub fn to_proto(&self) -> TensorShapeProto {
        let dims = self.dims().unwrap_or_default().iter();
        TensorShapeProto {
            dim: dims
                .map(|dim| tensor_shape_proto::Dim { size: dim.raw(), name: String::new() })
                .collect(),
            unknown_rank: self.0.is_none(),
        }
    }
}

impl FromIterator<Dim> for Shape {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Dim>>(dims: I) -> Shape {
        Shape(Some(dims.into_iter().collect()))
    }
}

impl From<&TensorShapeProto> for Shape {
    fn from(proto: &TensorShapeProto) -> Shape {
        if proto.unknown_rank {
            Shape::UNKNOWN
        } else {
            proto.dim.iter().map(|dim| Dim::new(dim.size)).collect()
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(dims) = self.dims() else { return f.write_str("<unknown>") };
        f.write_str("[")?;
        for (index, dim) in dims.iter().enumerate() {
            write!(f, "{}{dim}", if index == 0 { "" } else { "," })?;
        }
        f.write_str("]")
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Shape, String> {
        let list = text.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']);
        let dims = list.split_terminator(',').map(|dim| match dim.trim() {
            "?" | "-1" | "None" => Ok(Dim::UNKNOWN),
            size => size.parse().ok().filter(|&size| size >= 0).map(Dim::new).ok_or_else(|| {
                format!(
                    "'{size}' is not a dimension; write a shape as 1,224,224,3, with ? for unknown"
                )
            }),
        });
        dims.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_what_it_displays() {
        for (written, shown) in
            [("?,3", "[?,3]"), ("[-1, 0]", "[?,0]"), ("(None,)", "[?]"), ("", "[]")]
        {
            assert_eq!(written.parse::<Shape>().unwrap().to_string(), shown);
        }
        assert!("1,-2".parse::<Shape>().is_err());
        assert!("1x3".parse::<Shape>().is_err());
    }

    #[test]
    fn element_count_does_not_wrap() {
        assert_eq!("4294967296,4294967296".parse::<Shape>().unwrap().element_count(), None);
    }
}
