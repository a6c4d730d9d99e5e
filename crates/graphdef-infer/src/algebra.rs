//! Arithmetic on dimensions and shapes that may be unknown.
//!
//! `merge` combines two facts about one tensor, and fails if they disagree. `join` keeps what is
//! true of both of two tensors.

use std::iter;
use std::ops::RangeBounds;

use graphdef_proto::{Dim, Shape};

use crate::failure::Result;

/// The highest rank that TensorFlow allows.
pub(crate) const MAX_RANK: usize = 254;

pub(crate) const ONE: Dim = Dim::new(1);

#[inline]
pub(crate) fn shape(dims: impl IntoIterator<Item = Dim>) -> Shape {
    dims.into_iter().collect()
}

/// A shape of which only the rank is known, if that.
pub(crate) fn of_rank(rank: Option<usize>) -> Shape {
    match rank {
        Some(rank @ ..=MAX_RANK) => shape(iter::repeat_n(Dim::UNKNOWN, rank)),
        _ => Shape::UNKNOWN,
    }
}

/// The dimension that counts something.
pub(crate) fn count(items: usize) -> Dim {
    Dim::new(items as i64)
}

/// The position of an axis that may count from the end.
pub(crate) fn axis_in(axis: i64, rank: usize) -> Result<usize> {
    let position = if axis < 0 { axis + rank as i64 } else { axis };
    require!((0..rank as i64).contains(&position), "axis {axis} is out of range for rank {rank}");
    Ok(position as usize)
}

/// The product, which is unknown if it overflows.
pub(crate) fn product(dims: &[Dim]) -> Dim {
    dims.iter().fold(ONE, |product, &dim| product.times(dim))
}

pub(crate) trait DimAlgebra: Sized {
    fn is_known(&self) -> bool;
    fn to_usize(self) -> Option<usize>;
    fn merge(self, other: Dim) -> Result<Dim>;
    fn join(self, other: Dim) -> Dim;
    fn plus(self, other: Dim) -> Dim;
    fn minus(self, other: Dim) -> Result<Dim>;
    fn times(self, other: Dim) -> Dim;
    fn min_with(self, other: Dim) -> Dim;
    /// Rounds down.
    fn over(self, divisor: i64) -> Result<Dim>;
    fn over_exactly(self, divisor: i64) -> Result<Dim>;
}

fn combine(left: Dim, right: Dim, operation: fn(i64, i64) -> Option<i64>) -> Dim {
    let sizes = left.size().zip(right.size());
    sizes.and_then(|(left, right)| operation(left, right)).map_or(Dim::UNKNOWN, Dim::new)
}

impl DimAlgebra for Dim {
    #[inline]
    fn is_known(&self) -> bool {
        *self != Dim::UNKNOWN
    }

    fn to_usize(self) -> Option<usize> {
        usize::try_from(self.raw()).ok()
    }

    #[inline]
    fn merge(self, other: Dim) -> Result<Dim> {
        if !self.is_known() {
            return Ok(other);
        }
        require!(self == other || !other.is_known(), "dimensions {self} and {other} must be equal");
        Ok(self)
    }

    fn join(self, other: Dim) -> Dim {
        if self == other { self } else { Dim::UNKNOWN }
    }

    fn plus(self, other: Dim) -> Dim {
        combine(self, other, i64::checked_add)
    }

    fn minus(self, other: Dim) -> Result<Dim> {
        let fits = !self.is_known() || self.raw() >= other.raw();
        require!(fits, "subtracting {other} from {self} gives a negative dimension");
        Ok(combine(self, other, i64::checked_sub))
    }

    fn times(self, other: Dim) -> Dim {
        if self.raw() == 0 || other.raw() == 0 {
            return Dim::new(0);
        }
        combine(self, other, i64::checked_mul)
    }

    fn min_with(self, other: Dim) -> Dim {
        if self.raw() == 0 || other.raw() == 0 {
            return Dim::new(0);
        }
        combine(self, other, |left, right| Some(left.min(right)))
    }

    fn over(self, divisor: i64) -> Result<Dim> {
        require!(divisor > 0 || !self.is_known(), "cannot divide dimension {self} by {divisor}");
        Ok(combine(self, Dim::new(divisor), i64::checked_div))
    }

    fn over_exactly(self, divisor: i64) -> Result<Dim> {
        let quotient = self.over(divisor)?;
        let is_exact = self.size().is_none_or(|size| size % divisor == 0);
        require!(is_exact, "dimension {self} is not divisible by {divisor}");
        Ok(quotient)
    }
}

pub(crate) trait ShapeAlgebra {
    /// Counts from the end if negative. Unknown if there is no such dimension.
    fn dim(&self, axis: i64) -> Dim;
    fn is_complete(&self) -> bool;
    /// The number of elements.
    fn size(&self) -> Dim;
    fn with_rank(&self, rank: usize) -> Result<Shape>;
    fn at_least(&self, rank: usize) -> Result<&Shape>;
    fn at_most(&self, rank: usize) -> Result<&Shape>;
    /// Those of the dimensions in `range` that exist.
    fn part(&self, range: impl RangeBounds<usize>) -> Shape;
    fn without_last(&self, dims: usize) -> Shape;
    /// Puts `dims` in the place of the dimension at `axis`, which may count from the end.
    fn splice(&self, axis: i64, dims: &Shape) -> Result<Shape>;
    fn with_dim(&self, axis: i64, dim: Dim) -> Result<Shape>;
    fn concat(&self, other: &Shape) -> Shape;
    fn merge(&self, other: &Shape) -> Result<Shape>;
    fn join(&self, other: &Shape) -> Shape;

    fn broadcast(&self, other: &Shape) -> Result<Shape>;
}

impl ShapeAlgebra for Shape {
    #[inline]
    fn dim(&self, axis: i64) -> Dim {
        let dims = self.dims().unwrap_or_default();
        let position = if axis < 0 { axis + dims.len() as i64 } else { axis };
        usize::try_from(position).ok().and_then(|at| dims.get(at)).copied().unwrap_or(Dim::UNKNOWN)
    }

    fn is_complete(&self) -> bool {
        self.dims().is_some_and(|dims| dims.iter().all(|dim| dim.is_known()))
    }

    fn size(&self) -> Dim {
        self.dims().map_or(Dim::UNKNOWN, product)
    }

    fn with_rank(&self, rank: usize) -> Result<Shape> {
        let Some(own) = self.rank() else { return Ok(of_rank(Some(rank))) };
        require!(own == rank, "shape {self} must have rank {rank}");
        Ok(self.clone())
    }

    fn at_least(&self, rank: usize) -> Result<&Shape> {
        let fits = self.rank().is_none_or(|own| own >= rank);
        require!(fits, "shape {self} must have rank {rank} or more");
        Ok(self)
    }

    fn at_most(&self, rank: usize) -> Result<&Shape> {
        let fits = self.rank().is_none_or(|own| own <= rank);
        require!(fits, "shape {self} must have rank {rank} or less");
        Ok(self)
    }

    fn part(&self, range: impl RangeBounds<usize>) -> Shape {
        let Some(dims) = self.dims() else { return Shape::UNKNOWN };
        dims.iter().enumerate().filter(|(at, _)| range.contains(at)).map(|(_, &dim)| dim).collect()
    }

    fn without_last(&self, dims: usize) -> Shape {
        self.part(..self.rank().unwrap_or(0).saturating_sub(dims))
    }

    fn splice(&self, axis: i64, dims: &Shape) -> Result<Shape> {
        let Some(own) = self.dims() else { return Ok(Shape::UNKNOWN) };
        let axis = axis_in(axis, own.len())?;
        let Some(dims) = dims.dims() else { return Ok(Shape::UNKNOWN) };
        Ok(own[..axis].iter().chain(dims).chain(&own[axis + 1..]).copied().collect())
    }

    fn with_dim(&self, axis: i64, dim: Dim) -> Result<Shape> {
        self.splice(axis, &shape([dim]))
    }

    fn concat(&self, other: &Shape) -> Shape {
        match (self.dims(), other.dims()) {
            (Some(first), Some(second)) => first.iter().chain(second).copied().collect(),
            _ => Shape::UNKNOWN,
        }
    }

    fn merge(&self, other: &Shape) -> Result<Shape> {
        self.combined(other).ok_or_else(|| conflict!("shapes {self} and {other} must be equal"))
    }

    fn join(&self, other: &Shape) -> Shape {
        match (self.dims(), other.dims()) {
            (Some(left), Some(right)) if left.len() == right.len() => {
                left.iter().zip(right).map(|(left, &right)| left.join(right)).collect()
            }
            _ => Shape::UNKNOWN,
        }
    }

    fn broadcast(&self, other: &Shape) -> Result<Shape> {
        let (Some(left), Some(right)) = (self.dims(), other.dims()) else {
            return Ok(Shape::UNKNOWN);
        };
        if right.is_empty() || left == right {
            return Ok(self.clone());
        }
        let rank = left.len().max(right.len());
        let padded = |dims: &[Dim], axis: usize| {
            (axis + dims.len()).checked_sub(rank).map_or(ONE, |at| dims[at])
        };
        let dims = (0..rank).map(|axis| match (padded(left, axis), padded(right, axis)) {
            (ONE, dim) | (dim, ONE) => Ok(dim),
            (left, right) => left.merge(right),
        });
        dims.collect::<Result<Shape>>()
            .map_err(|_| conflict!("shapes {self} and {other} cannot be broadcast together"))
    }
}
