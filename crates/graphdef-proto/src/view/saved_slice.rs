//! The values in a checkpoint of version 1.

use std::borrow::Cow;

use super::tensor::{Layout, STRING_VAL};
use crate::DataType;
use crate::wire::{self, WireType};

view! {
    /// A `SavedTensorSlices` that holds data. Its tensor has only a list of values, since the
    /// checkpoint's first entry gives the type and the shape.
    SavedSliceView
}

impl<'a> SavedSliceView<'a> {
    /// The little-endian elements, borrowed if they are one run of floats. `None` for a type without
    /// a fixed width.
    pub fn element_bytes(self, dtype: DataType) -> Option<Cow<'a, [u8]>> {
        let layout = Layout::of(dtype)?;
        let words = wire::scalars(self.tensor(), layout.list, layout.wire_type);
        let run = wire::bytes(self.tensor(), layout.list).unwrap_or_default();
        if layout.wire_type != WireType::Varint && run.len() == words.clone().count() * layout.width
        {
            return Some(Cow::Borrowed(run));
        }
        Some(words.flat_map(|word| word.to_le_bytes().into_iter().take(layout.width)).collect())
    }

    /// The elements of a string tensor.
    pub fn strings(self) -> impl Iterator<Item = &'a [u8]> {
        wire::all_bytes(self.tensor(), STRING_VAL)
    }

    fn tensor(self) -> &'a [u8] {
        wire::bytes(self.0, 2).and_then(|slice| wire::bytes(slice, 3)).unwrap_or_default()
    }
}
