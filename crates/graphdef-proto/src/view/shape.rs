//! Stored shapes.

use crate::{Dim, Shape, wire};

view! {
    /// A `TensorShapeProto`.
    ShapeView
}

impl<'a> ShapeView<'a> {
    /// The sizes as written, valid or not.
    #[inline]
    pub fn sizes(self) -> impl Iterator<Item = i64> + Clone + use<'a> {
        wire::all_bytes(self.0, 2).map(|dim| wire::varint(dim, 1) as i64)
    }

    /// Whether even the number of dimensions is unknown.
    #[inline]
    pub fn unknown_rank(self) -> bool {
        wire::varint(self.0, 3) != 0
    }

    /// The shape, in which any negative size is unknown.
    #[inline]
    pub fn to_shape(self) -> Shape {
        if self.unknown_rank() { Shape::UNKNOWN } else { self.sizes().map(Dim::new).collect() }
    }
}
