//! Equality of attr values by meaning.

use std::collections::BTreeMap;

use super::{Attr, FuncView, ShapeView, TensorView};

impl PartialEq for Attr<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Attr::Empty, Attr::Empty) => true,
            // Old writers left out an empty list.
            (Attr::Empty, Attr::List(list)) | (Attr::List(list), Attr::Empty) => {
                list.items().next().is_none()
            }
            (Attr::Bytes(left), Attr::Bytes(right)) => left == right,
            (Attr::Int(left), Attr::Int(right)) => left == right,
            (Attr::Float(left), Attr::Float(right)) => left.to_bits() == right.to_bits(),
            (Attr::Bool(left), Attr::Bool(right)) => left == right,
            (Attr::Type(left), Attr::Type(right)) => left == right,
            (Attr::Shape(left), Attr::Shape(right)) => left == right,
            (Attr::Tensor(left), Attr::Tensor(right)) => left == right,
            (Attr::List(left), Attr::List(right)) => {
                left.bytes() == right.bytes() || left.items().eq(right.items())
            }
            (Attr::Func(left), Attr::Func(right)) => left == right,
            (Attr::Placeholder(left), Attr::Placeholder(right)) => left == right,
            _ => false,
        }
    }
}

impl PartialEq for ShapeView<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.unknown_rank() == other.unknown_rank() && self.sizes().eq(other.sizes())
    }
}

impl PartialEq for FuncView<'_> {
    fn eq(&self, other: &Self) -> bool {
        let sorted = |func: &Self| func.attrs().collect::<BTreeMap<_, _>>();
        self.name() == other.name() && sorted(self) == sorted(other)
    }
}

impl PartialEq for TensorView<'_> {
    fn eq(&self, other: &Self) -> bool {
        if self.dtype() != other.dtype() || self.shape() != other.shape() {
            return false;
        }
        if !self.content().is_empty() && !other.content().is_empty() {
            return self.content() == other.content();
        }
        // Past the stored elements both sides only repeat themselves.
        let distinct = self.stored_count().max(other.stored_count()) + 1;
        if let (Some(left), Some(right)) = (self.words(), other.words()) {
            left.take(2 * distinct).eq(right.take(2 * distinct))
        } else if let (Some(left), Some(right)) = (self.strings(), other.strings()) {
            left.take(distinct).eq(right.take(distinct))
        } else {
            self.bytes() == other.bytes()
        }
    }
}
