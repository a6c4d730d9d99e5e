//! Sizes as values, and ops that only change sizes.

use graphdef_proto::DataType as T;
use graphdef_proto::build::attr;

use super::axes::{after_dropping, signed};
use super::fold::fold;
use super::{Attribute, Net, UNKNOWN, Val};
use crate::error::Reason;

impl<'n> Net<'n> {
    /// An `int64` vector of these scalars and vectors.
    pub fn vector(&'n self, parts: &[Val<'n>]) -> Val<'n> {
        let parts = Vec::from_iter(parts.iter().map(|part| part.cast(T::INT64).raised_to(1)));
        if parts.is_empty() { self.ints(&[]) } else { Val::concat(&parts, 0) }
    }

    /// The product of scalars.
    pub fn product(&'n self, factors: &[Val<'n>]) -> Val<'n> {
        factors
            .iter()
            .copied()
            .reduce(|product, factor| product * factor)
            .unwrap_or_else(|| self.int(1))
    }
}

impl<'n> Val<'n> {
    /// Its sizes, as an `int64` vector.
    pub fn shape(self) -> Self {
        match (self.dims(), self.planar()) {
            (Some(dims), _) if !dims.contains(&UNKNOWN) => self.net.ints(&dims),
            (_, Some((base, order))) => base.shape().gather(0, self.net.ints(&signed(&order))),
            (dims, None) => self.net.once(("Shape", self.id, vec![]), || {
                let length = dims.map_or(UNKNOWN, |dims| dims.len() as i64);
                self.apply_as("Shape", &[], vec![], T::INT64).with_dims(vec![length])
            }),
        }
    }

    /// One of its sizes, as an `int64` scalar.
    pub fn dim(self, axis: usize) -> Self {
        match (self.size(axis), self.planar()) {
            (Some(size), _) => self.net.int(size),
            (_, Some((base, order))) if axis < order.len() => base.dim(order[axis]),
            _ => self.net.once(("Gather", self.id, vec![axis]), || self.shape().at(axis as i64)),
        }
    }

    /// [`Val::dim`] of each of these axes.
    pub fn sizes(self, axes: impl IntoIterator<Item = usize>) -> Vec<Self> {
        axes.into_iter().map(|axis| self.dim(axis)).collect()
    }

    /// The number of its elements.
    pub fn count(self) -> Self {
        match self.rank() {
            Some(rank) => self.net.product(&self.sizes(0..rank)),
            None => self.apply_as("Size", &[], vec![], T::INT64).with_rank(0),
        }
    }

    /// The numbers from zero up to this scalar.
    pub fn iota(self) -> Self {
        let bounds = [self.net.int(0), self.cast(T::INT64), self.net.int(1)];
        fold("Range", vec![("Tidx", attr::dtype(T::INT64))], &bounds).unwrap_or_else(|| {
            bounds[0].apply("Range", &bounds[1..], vec![]).with_dims(self.ints()).with_rank(1)
        })
    }

    /// What is known of the elements of a vector of sizes.
    fn as_dims(self) -> Option<Vec<i64>> {
        const MOST_AXES: i64 = 254;
        let known = |part: Val| {
            part.ints()
                .or_else(|| Some(vec![UNKNOWN; part.size(0).filter(|&n| n <= MOST_AXES)? as usize]))
        };
        let parts = self.operands("Concat").unwrap_or(vec![self]);
        Some(parts.into_iter().map(known).collect::<Option<Vec<_>>>()?.concat())
    }

    /// As in TensorFlow, a size of zero is zero, and one of -1 takes the rest.
    pub fn reshape(self, shape: Val<'n>) -> Self {
        self.reshape_knowing(shape, shape.as_dims())
    }

    pub fn reshape_to(self, dims: &[i64]) -> Self {
        self.reshape(self.net.ints(dims))
    }

    /// [`Val::reshape`], where more may be known of the result than `shape` shows.
    pub fn reshape_knowing(self, shape: Val<'n>, dims: Option<Vec<i64>>) -> Self {
        let (net, shape) = (self.net, shape.cast(T::INT64));
        if let Some(folded) =
            fold("Reshape", vec![("Tshape", attr::dtype(T::INT64))], &[self, shape])
        {
            return folded;
        }
        let is_plain = |dims: &&Vec<i64>| {
            dims.iter().filter(|&&size| size < 1).map(|&size| 2 + size.signum()).sum::<i64>() < 2
        };
        if let Some(dims) = dims.as_ref().filter(is_plain) {
            if self.dims().as_ref() == Some(dims) {
                return self;
            }
            let plain = |from: Self, dims: Vec<i64>| {
                from.apply("Reshape", &[net.ints(&dims)], vec![]).with_dims(dims)
            };
            return match (self.planar(), &dims[..]) {
                (Some((base, _)), &[batch, ref spatial @ .., channels])
                    if base.holds_planes_of(channels, spatial) =>
                {
                    plain(base, [&[batch, channels], spatial].concat()).channels_last()
                }
                _ => plain(self, dims.clone()),
            };
        }
        if shape.ints().is_some_and(|sizes| sizes.contains(&0) && sizes.contains(&UNKNOWN)) {
            net.fail(Reason::Unsupported("its shape has both 0 and -1"));
        }
        if net.opset >= 14 {
            return self
                .apply("Reshape", &[shape], vec![("allowzero", Attribute::Int(1))])
                .with_dims(dims);
        }
        // Here a zero copies the input's size, so an empty input is first given zeros throughout.
        let rank = dims.as_ref().map_or_else(
            || {
                net.fail(Reason::Opset(14));
                0
            },
            Vec::len,
        );
        let (flat, one_or_none) = (self.reshape_to(&[-1]), self.count().min(1));
        flat.expand(net.vector(&vec![one_or_none; rank.max(1)]))
            .apply("Reshape", &[shape], vec![])
            .with_dims(dims)
    }

    /// Whether this tensor, which has its channels first, has so many planes of just that area.
    fn holds_planes_of(self, channels: i64, spatial: &[i64]) -> bool {
        let area = |dims: &[i64]| {
            dims.iter().try_fold(1i64, |area, &size| area.checked_mul(size).filter(|_| size > 0))
        };
        let own = self.dims().and_then(|dims| area(dims.get(2..)?));
        self.size(1) == Some(channels)
            && !spatial.is_empty()
            && own.is_some()
            && own == area(spatial)
    }

    /// The only element, as a scalar.
    pub fn scalar(self) -> Self {
        self.reshape_to(&[])
    }

    /// Adds leading axes until it has this rank.
    pub fn raised_to(self, rank: usize) -> Self {
        self.unsqueeze(0..rank.saturating_sub(self.rank().unwrap_or(rank)))
    }

    /// `axes` are those of the result, in ascending order.
    pub fn unsqueeze(self, axes: impl IntoIterator<Item = usize>) -> Self {
        let axes = Vec::from_iter(axes);
        if let (Some((base, order)), &[axis]) = (self.planar(), &axes[..])
            && (1..order.len()).contains(&axis)
        {
            return base.unsqueeze([axis + 1]).channels_last();
        }
        let dims = self.dims().map(|mut dims| {
            axes.iter().for_each(|&axis| dims.insert(axis.min(dims.len()), 1));
            dims
        });
        self.change_unit_axes("Unsqueeze", &axes, dims)
    }

    pub fn squeeze(self, axes: &[usize]) -> Self {
        let (base, order) = self.planar().unwrap_or((self, Vec::new()));
        let mut moved = Vec::from_iter(axes.iter().map(|&axis| *order.get(axis).unwrap_or(&axis)));
        moved.sort_unstable();
        let kept = |dims: Vec<i64>| {
            (0..dims.len()).filter(|axis| !moved.contains(axis)).map(|axis| dims[axis]).collect()
        };
        base.change_unit_axes("Squeeze", &moved, base.dims().map(kept))
            .transposed(&after_dropping(&order, &moved))
    }

    fn change_unit_axes(self, op: &'static str, axes: &[usize], dims: Option<Vec<i64>>) -> Self {
        match dims {
            _ if axes.is_empty() => self,
            Some(dims) if self.constant().is_some() => self.reshape_to(&dims),
            dims => self.apply(op, &[self.net.ints(&signed(axes))], vec![]).with_dims(dims),
        }
    }

    /// Broadcasts it to a shape.
    pub fn expand(self, shape: Val<'n>) -> Self {
        let shape = shape.cast(T::INT64);
        fold("BroadcastTo", vec![("Tidx", attr::dtype(T::INT64))], &[self, shape]).unwrap_or_else(
            || {
                self.fit_for("Expand")
                    .apply("Expand", &[shape], vec![])
                    .with_dims(shape.as_dims())
                    .cast(self.dtype())
            },
        )
    }
}
