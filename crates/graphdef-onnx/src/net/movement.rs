//! Ops that move elements. Each works on the channels-first form of a tensor that has one.

use graphdef_proto::DataType as T;
use graphdef_proto::build::attr;

use super::axes::{after_dropping, inverse, signed};
use super::fold::fold;
use super::{Attribute, Operand, UNKNOWN, Val};

fn to_channels_last(rank: usize) -> Vec<usize> {
    if rank < 3 { Vec::new() } else { [0].into_iter().chain(2..rank).chain([1]).collect() }
}

impl<'n> Val<'n> {
    /// The tensor that this is a transpose of, and the axis there of each axis here.
    pub fn untransposed(self) -> Option<(Self, Vec<usize>)> {
        let node = self.made_by("Transpose")?;
        let Attribute::Ints(order) = node.attribute("perm")? else { return None };
        Some((self.net.val(node.inputs[0]?), order.iter().map(|&axis| axis as usize).collect()))
    }

    /// [`Val::untransposed`], if that tensor is this one with its channels first.
    pub fn planar(self) -> Option<(Self, Vec<usize>)> {
        self.untransposed().filter(|(_, order)| *order == to_channels_last(order.len()))
    }

    pub fn channels_first(self) -> Self {
        self.transposed(&inverse(&to_channels_last(self.rank().unwrap_or(0))))
    }

    pub fn channels_last(self) -> Self {
        self.transposed(&to_channels_last(self.rank().unwrap_or(0)))
    }

    /// `order` must be a permutation of the axes, or empty.
    pub fn transposed(self, order: &[usize]) -> Self {
        if order.is_sorted() {
            return self;
        }
        let dims = self
            .dims()
            .filter(|dims| dims.len() == order.len())
            .unwrap_or(vec![UNKNOWN; order.len()]);
        let dims = Vec::from_iter(order.iter().map(|&axis| dims[axis]));
        if let Some((base, first)) =
            self.untransposed().filter(|(_, first)| first.len() == order.len())
        {
            return base
                .transposed(&Vec::from_iter(order.iter().map(|&axis| first[axis])))
                .with_dims(dims);
        }
        self.net.once(("Transpose", self.id, order.to_vec()), || {
            fold(
                "Transpose",
                vec![("Tperm", attr::dtype(T::INT64))],
                &[self, self.net.ints(&signed(order))],
            )
            .unwrap_or_else(|| {
                self.apply("Transpose", &[], vec![("perm", Attribute::Ints(signed(order)))])
                    .with_dims(dims)
            })
        })
    }

    /// Runs an op that keeps the rank on whichever form of the tensor there is. `build` gets that
    /// form, and the axis there that stands for `axis`.
    pub fn along(self, axis: usize, build: impl FnOnce(Self, usize) -> Self) -> Self {
        match self.planar() {
            Some((base, order)) if axis < order.len() => {
                build(base, order[axis]).transposed(&order)
            }
            _ => build(self, axis),
        }
    }

    /// Its sizes, with another at one axis.
    pub fn dims_but(self, axis: usize, size: Option<i64>) -> Option<Vec<i64>> {
        let mut dims = self.dims()?;
        *dims.get_mut(axis)? = size.unwrap_or(UNKNOWN);
        Some(dims)
    }

    /// `parts` must not be empty.
    pub fn concat(parts: &[Self], axis: usize) -> Self {
        let join = |parts: &[Self], axis: usize| {
            let attrs = vec![("N", attr::int(parts.len() as i64)), ("Tidx", attr::dtype(T::INT64))];
            fold("ConcatV2", attrs, &[parts, &[parts[0].net.int(axis as i64)]].concat())
                .unwrap_or_else(|| {
                    let size =
                        parts.iter().try_fold(0i64, |sum, part| sum.checked_add(part.size(axis)?));
                    let joined = parts[0].apply(
                        "Concat",
                        &parts[1..],
                        vec![("axis", Attribute::Int(axis as i64))],
                    );
                    parts
                        .iter()
                        .fold(joined, |joined, part| joined.with_dims(part.dims_but(axis, size)))
                })
        };
        match parts.iter().find_map(|part| part.planar()) {
            _ if parts.len() == 1 => parts[0],
            Some((_, order)) if axis < order.len() => {
                let planar =
                    Vec::from_iter(parts.iter().map(|part| part.transposed(&inverse(&order))));
                join(&planar, order[axis]).transposed(&order)
            }
            _ => join(parts, axis),
        }
    }

    /// Cuts an axis into parts of these sizes.
    pub fn split(self, axis: usize, sizes: &[Self]) -> Vec<Self> {
        let (base, order) = self.planar().unwrap_or((self, Vec::new()));
        let axis = *order.get(axis).unwrap_or(&axis);
        let (inputs, types) =
            ([base, self.net.vector(sizes)].map(Some), vec![self.dtype(); sizes.len()]);
        let parts =
            self.net.node("Split", &inputs, vec![("axis", Attribute::Int(axis as i64))], &types);
        let sized = |(part, size): (Self, &Self)| {
            part.with_dims(base.dims_but(axis, size.number().map(|n| n as i64)))
        };
        parts.into_iter().zip(sizes).map(|it| sized(it).transposed(&order)).collect()
    }

    /// As ONNX's Slice on one axis: bounds are clamped, and count from the end if they are negative.
    pub fn slice(
        self,
        axis: usize,
        start: impl Operand<'n>,
        end: impl Operand<'n>,
        step: i64,
    ) -> Self {
        let net = self.net;
        let [start, end] =
            [start.beside(net.int(0)), end.beside(net.int(0))].map(|it| net.vector(&[it]));
        let bounds = start
            .ints()
            .zip(end.ints())
            .and_then(|(start, end)| Some((*start.first()?, *end.first()?)));
        let length =
            bounds.zip(self.size(axis)).filter(|_| step == 1).map(|((start, end), size)| {
                let [start, end] =
                    [start, end].map(|at| (if at < 0 { at + size } else { at }).clamp(0, size));
                (start, (end - start).max(0))
            });
        match length {
            _ if step == 1 && bounds == Some((0, i64::MAX)) => self,
            Some((_, length)) if Some(length) == self.size(axis) => self,
            Some((start, length)) if self.constant().is_some() => {
                self.gather(axis, net.int(length).iota() + start)
            }
            _ => self.along(axis, |x, axis| {
                let others = [start, end, net.ints(&[axis as i64]), net.ints(&[step])];
                x.apply("Slice", &others, vec![]).with_dims(x.dims_but(axis, length.map(|it| it.1)))
            }),
        }
    }

    /// All from `start` on.
    pub fn tail(self, axis: usize, start: impl Operand<'n>) -> Self {
        self.slice(axis, start, i64::MAX, 1)
    }

    pub fn reversed(self, axis: usize) -> Self {
        self.slice(axis, -1, i64::MIN, -1).with_dims(self.dims())
    }

    /// Indices count from the end if they are negative.
    pub fn gather(self, axis: usize, indices: Self) -> Self {
        let indices = if indices.dtype() == T::INT32 { indices } else { indices.cast(T::INT64) };
        if self.dtype() == T::STRING && self.rank() != Some(1) {
            // ONNX Runtime copies only the first string of each row.
            let places = self.count().iota().reshape(self.shape()).with_dims(self.dims());
            return self.reshape_to(&[UNKNOWN]).gather(0, places.gather(axis, indices));
        }
        let take = |x: Self, axis: usize| {
            fold("GatherV2", vec![], &[x, indices, x.net.int(axis as i64)]).unwrap_or_else(|| {
                let dims = x.dims().zip(indices.dims()).and_then(|(own, taken)| {
                    Some([own.get(..axis)?, &taken, own.get(axis + 1..)?].concat())
                });
                x.apply("Gather", &[indices], vec![("axis", Attribute::Int(axis as i64))])
                    .with_dims(dims)
            })
        };
        match (self.planar(), indices.rank()) {
            (Some((base, order)), Some(0)) if axis < order.len() => {
                take(base, order[axis]).transposed(&after_dropping(&order, &[order[axis]]))
            }
            (_, Some(1)) => self.along(axis, take),
            _ => take(self, axis),
        }
    }

    /// One row, or one element of a vector.
    pub fn at(self, index: i64) -> Self {
        self.gather(0, self.net.int(index))
    }

    /// `margins` has the scalars for before and after each axis. Negative ones crop.
    pub fn pad(self, margins: &[[Self; 2]], fill: Self) -> Self {
        if margins.as_flattened().iter().all(|margin| margin.number() == Some(0.0)) {
            return self;
        }
        let (base, order) = self
            .planar()
            .filter(|it| it.1.len() == margins.len())
            .unwrap_or((self, Vec::from_iter(0..margins.len())));
        let margins = Vec::from_iter(
            inverse(&order).into_iter().map(|axis| margins[axis].map(|it| it.cast(T::INT64))),
        );
        let pads = Vec::from_iter(
            [0, 1].into_iter().flat_map(|side| margins.iter().map(move |it| it[side])),
        );
        let size = |(axis, [before, after]): (usize, &[Self; 2])| {
            base.size(axis)
                .and_then(|size| (*before + *after + size).ints()?.pop())
                .map_or(UNKNOWN, |it| it.max(UNKNOWN))
        };
        let padded = base.fit_for("Pad").apply(
            "Pad",
            &[self.net.vector(&pads), fill.fit_for("Pad")],
            vec![],
        );
        padded
            .with_dims(Vec::from_iter(margins.iter().enumerate().map(size)))
            .cast(self.dtype())
            .transposed(&order)
    }

    /// [`Val::pad`] on one axis of a tensor of known rank.
    pub fn pad_axis(self, axis: usize, margins: [Self; 2], fill: Self) -> Self {
        let each = |other| if other == axis { margins } else { [self.net.int(0); 2] };
        self.pad(&Vec::from_iter((0..self.rank().unwrap_or(1)).map(each)), fill)
    }
}
