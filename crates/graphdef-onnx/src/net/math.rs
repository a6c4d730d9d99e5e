//! Elementwise ops and reductions.

use std::ops;

use graphdef_proto::DataType as T;
use graphdef_proto::build::attr;
use graphdef_tensor::Array;

use super::axes::{after_dropping, signed};
use super::fold::{fold, in_tensorflow};
use super::{Attribute, Attributes, UNKNOWN, Val, types};
use crate::error::Reason;

/// A value, or a number that takes the type of the value beside it.
pub(crate) trait Operand<'n>: Copy {
    fn beside(self, other: Val<'n>) -> Val<'n>;
}

impl<'n> Operand<'n> for Val<'n> {
    fn beside(self, _: Val<'n>) -> Val<'n> {
        self
    }
}

impl<'n> Operand<'n> for f64 {
    fn beside(self, other: Val<'n>) -> Val<'n> {
        other.net.constant(Array::scalar(self)).cast(other.dtype())
    }
}

impl<'n> Operand<'n> for i64 {
    fn beside(self, other: Val<'n>) -> Val<'n> {
        other.net.int(self).cast(other.dtype())
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:literal;)*) => {$(
        impl<'n, O: Operand<'n>> ops::$trait<O> for Val<'n> {
            type Output = Val<'n>;

            fn $method(self, other: O) -> Val<'n> {
                self.zip($op, other)
            }
        }
    )*};
}

// Integers are divided towards zero.
operators! { Add add "Add"; Sub sub "Sub"; Mul mul "Mul"; Div div "Div"; BitAnd bitand "And"; BitOr bitor "Or"; }

impl ops::Neg for Val<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map("Neg")
    }
}

impl ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.map("Not")
    }
}

fn broadcast(inputs: &[Val]) -> Option<Vec<i64>> {
    let all = inputs.iter().map(|input| input.dims()).collect::<Option<Vec<_>>>()?;
    let mut result = vec![1; all.iter().map(Vec::len).max()?];
    for dims in all {
        for (own, &size) in result.iter_mut().rev().zip(dims.iter().rev()) {
            if size != 1 && matches!(*own, 1 | UNKNOWN) {
                *own = size;
            }
        }
    }
    Some(result)
}

fn elementwise<'n>(
    op: &'static str,
    inputs: &[Val<'n>],
    attributes: Attributes,
    dtype: T,
) -> Val<'n> {
    if let Some(folded) = in_tensorflow(op).and_then(|op| fold(op, vec![], inputs)) {
        return folded;
    }
    let dims = broadcast(inputs);
    let rank = dims.as_ref().map(Vec::len);
    if let Some(rank) = rank
        && inputs.iter().any(|input| input.rank() == Some(rank) && input.planar().is_some())
    {
        let planar = Vec::from_iter(inputs.iter().map(|&input| match input.rank() {
            Some(0) => input,
            _ => input.raised_to(rank).channels_first(),
        }));
        let result = planar[0].apply_as(op, &planar[1..], attributes, dtype);
        return result.with_dims(broadcast(&planar)).channels_last();
    }
    inputs[0].apply_as(op, &inputs[1..], attributes, dtype).with_dims(dims)
}

impl<'n> Val<'n> {
    /// A number of this value's type.
    pub fn like(self, number: impl Operand<'n>) -> Self {
        number.beside(self)
    }

    /// A scalar zero, `false` or empty string.
    pub fn zero(self) -> Self {
        Array::zeros(self.dtype(), &[])
            .map_or_else(|_| self.like(0), |zero| self.net.constant(zero))
    }

    /// An elementwise op of one input.
    pub fn map(self, op: &'static str) -> Self {
        self.map_with(op, &[], vec![])
    }

    /// An elementwise op of two inputs.
    pub fn zip(self, op: &'static str, other: impl Operand<'n>) -> Self {
        let other = other.beside(self);
        let neutral = match op {
            "Add" | "Sub" => Some(0.0),
            "Mul" | "Div" | "And" => Some(1.0),
            _ => None,
        };
        if neutral.is_some()
            && other.rank() == Some(0)
            && other.number() == neutral
            && !self.dtype().is_float()
        {
            return self;
        }
        self.map_with(op, &[other], vec![])
    }

    pub fn map_with(self, op: &'static str, others: &[Val<'n>], attributes: Attributes) -> Self {
        let is_test = ["Less", "Greater", "Equal", "Is"].iter().any(|start| op.starts_with(start));
        let dtype = if is_test { T::BOOL } else { self.dtype() };
        elementwise(op, &[&[self], others].concat(), attributes, dtype)
    }

    pub fn less(self, other: impl Operand<'n>) -> Self {
        self.zip("Less", other)
    }

    pub fn greater(self, other: impl Operand<'n>) -> Self {
        self.zip("Greater", other)
    }

    pub fn equal(self, other: impl Operand<'n>) -> Self {
        self.zip("Equal", other)
    }

    pub fn min(self, other: impl Operand<'n>) -> Self {
        self.zip("Min", other)
    }

    pub fn max(self, other: impl Operand<'n>) -> Self {
        self.zip("Max", other)
    }

    /// This value, but `other` where `condition` holds.
    pub fn unless(self, condition: Val<'n>, other: impl Operand<'n>) -> Self {
        let [chosen, own] = [other.beside(self), self].map(|it| it.fit_for("Where"));
        elementwise("Where", &[condition, chosen, own], vec![], own.dtype()).cast(self.dtype())
    }

    /// The same numbers in a wider type, if `op` does not take them as they are.
    pub fn fit_for(self, op: &str) -> Self {
        match self.dtype() {
            dtype if types::check(op, dtype, self.net.opset).is_ok() => self,
            T::BOOL => self.cast(T::INT32),
            dtype => self.cast(types::widened(dtype)),
        }
    }

    pub fn cast(self, dtype: T) -> Self {
        if self.dtype() == dtype {
            return self;
        }
        if let Some(&[wide]) = self.operands("Cast").as_deref()
            && (wide.dtype(), self.dtype(), dtype) == (T::INT32, T::INT64, T::INT32)
        {
            return wide;
        }
        fold("Cast", vec![("DstT", attr::dtype(dtype))], &[self]).unwrap_or_else(|| {
            let to = types::in_onnx(dtype).unwrap_or_else(|| {
                self.net.fail(Reason::Type(dtype));
                Default::default()
            });
            elementwise("Cast", &[self], vec![("to", Attribute::Int(to as i64))], dtype)
        })
    }

    /// The index that this is, before any casts between the types of indices.
    pub fn uncast(mut self) -> Self {
        let is_index = |it: Val| matches!(it.dtype(), T::INT32 | T::INT64);
        while let Some(from) = self.operands("Cast").filter(|it| is_index(self) && is_index(it[0]))
        {
            self = from[0];
        }
        self
    }

    /// `op` is ReduceSum or one of its kin. Without axes, nothing is reduced.
    pub fn reduce(self, op: &'static str, axes: &[usize], keeps_dims: bool) -> Self {
        if axes.is_empty() {
            return self;
        }
        let (base, order) = self.planar().unwrap_or((self, Vec::new()));
        let mut moved = Vec::from_iter(axes.iter().map(|&axis| *order.get(axis).unwrap_or(&axis)));
        moved.sort_unstable();
        let mut attributes = vec![("keepdims", Attribute::Int(keeps_dims.into()))];
        let result = if op == "ReduceSum" || self.net.opset >= 18 {
            base.apply(op, &[self.net.ints(&signed(&moved))], attributes)
        } else {
            attributes.push(("axes", Attribute::Ints(signed(&moved))));
            base.apply(op, &[], attributes)
        };
        let kept =
            |(axis, size)| if moved.contains(&axis) { keeps_dims.then_some(1) } else { Some(size) };
        let result = result.with_dims(
            base.dims().map(|dims| dims.into_iter().enumerate().filter_map(kept).collect()),
        );
        result.transposed(&if keeps_dims { order } else { after_dropping(&order, &moved) })
    }

    /// For each element, the sum of it and those before it along an axis.
    pub fn running_sum(self, axis: usize) -> Self {
        self.apply("CumSum", &[self.net.int(axis as i64)], vec![]).with_dims(self.dims())
    }

    pub fn sum(self, axes: &[usize], keeps_dims: bool) -> Self {
        self.reduce("ReduceSum", axes, keeps_dims)
    }
}
