//! Constant tensors.
//!
//! Elements are stored as raw `tensor_content` or in a list for their type. A short list is
//! padded with its last value, so a few bytes can stand for any number of elements: the iterators
//! here are lazy, and callers must bound what they take.

use byteorder::{ByteOrder, LittleEndian};
use half::{bf16, f16};

use super::ShapeView;
use crate::DataType;
use crate::wire::{self, WireType};

view! {
    /// A `TensorProto`.
    TensorView
}

const STRING_VAL: u32 = 8;
const FLOAT8_VAL: u32 = 18;

impl<'a> TensorView<'a> {
    #[inline]
    pub fn dtype(self) -> DataType {
        DataType(wire::varint(self.0, 1) as i32)
    }

    #[inline]
    pub fn shape(self) -> ShapeView<'a> {
        ShapeView::new(wire::bytes(self.0, 2).unwrap_or_default())
    }

    /// The count that the shape claims; `None` if it is not fully known or overflows.
    #[inline]
    pub fn element_count(self) -> Option<u64> {
        self.shape().to_shape().element_count()
    }

    /// `tensor_content`, which takes precedence over the lists unless it is empty.
    #[inline]
    pub fn content(self) -> &'a [u8] {
        wire::bytes(self.0, 4).unwrap_or_default()
    }

    /// How many elements are written out, which may be fewer or more than the shape claims.
    pub fn stored_count(self) -> usize {
        let Some(layout) = Layout::of(self.dtype()) else { return self.stored_strings().count() };
        let words = match self.raw_words(layout) {
            [] => wire::scalars(self.0, layout.list, layout.wire_type).count(),
            raw => raw.len() / layout.width,
        };
        words / layout.words
    }

    /// The bits of every element, zero-extended; two words for a complex one. `None` for strings,
    /// handles and invalid shapes. Ends early if `tensor_content` is too short.
    pub fn words(self) -> Option<impl Iterator<Item = u64> + use<'a>> {
        let layout = Layout::of(self.dtype())?;
        let total = self.element_count()?.checked_mul(layout.words as u64)?;
        let has_content = !self.content().is_empty();
        let is_bool = self.dtype() == DataType::BOOL;
        let mut raw = self.raw_words(layout).chunks_exact(layout.width);
        let mut listed = wire::scalars(self.0, layout.list, layout.wire_type);
        let mut last = [0; 2];
        Some((0..total).map_while(move |index| {
            let part = index as usize & (layout.words - 1);
            match raw.next() {
                Some(word) => last[part] = LittleEndian::read_uint(word, layout.width),
                None if has_content => return None,
                None if layout.list == FLOAT8_VAL => {}
                None => last[part] = listed.next().unwrap_or(last[part]),
            }
            let word = if is_bool { (last[part] != 0).into() } else { last[part] };
            Some(word & (u64::MAX >> (64 - 8 * layout.width)))
        }))
    }

    /// The elements of an integer, quantized or `bool` tensor. A `uint64` wraps.
    pub fn ints(self) -> Option<impl Iterator<Item = i64> + use<'a>> {
        let dtype = self.dtype();
        if dtype.is_float() || dtype.is_complex() {
            return None;
        }
        let signed = !dtype.name()?.contains("uint");
        let spare_bits = if signed { 64 - 8 * dtype.width()? } else { 0 };
        Some(self.words()?.map(move |word| (word << spare_bits) as i64 >> spare_bits))
    }

    /// The elements of a float tensor of 16 bits or more; of a complex one, both parts of each.
    pub fn floats(self) -> Option<impl Iterator<Item = f64> + use<'a>> {
        let decode: fn(u64) -> f64 = match self.dtype() {
            DataType::FLOAT | DataType::COMPLEX64 => |word| f32::from_bits(word as u32).into(),
            DataType::DOUBLE | DataType::COMPLEX128 => f64::from_bits,
            DataType::HALF => |word| f16::from_bits(word as u16).into(),
            DataType::BFLOAT16 => |word| bf16::from_bits(word as u16).into(),
            _ => return None,
        };
        Some(self.words()?.map(decode))
    }

    /// The elements of a string tensor.
    pub fn strings(self) -> Option<impl Iterator<Item = &'a [u8]>> {
        let total = self.element_count().filter(|_| self.dtype() == DataType::STRING)?;
        let mut stored = self.stored_strings().fuse();
        let mut last: &[u8] = &[];
        Some((0..total).map(move |_| {
            last = stored.next().unwrap_or(last);
            last
        }))
    }

    /// As `tensor_content`, strings are all their lengths and then all their bytes.
    fn stored_strings(self) -> impl Iterator<Item = &'a [u8]> {
        let mut lengths = self.content();
        let mut data = lengths;
        let claimed = self.element_count().unwrap_or(0);
        let count = (0..claimed).take_while(|_| wire::read_varint(&mut data).is_ok()).count();
        let list = if lengths.is_empty() { self.0 } else { &[] };
        let from_content = (0..count).map_while(move |_| {
            data.split_off(..usize::try_from(wire::read_varint(&mut lengths).ok()?).ok()?)
        });
        from_content.chain(wire::all_bytes(list, STRING_VAL))
    }

    fn raw_words(self, layout: Layout) -> &'a [u8] {
        match self.content() {
            [] if layout.list == FLOAT8_VAL => wire::bytes(self.0, FLOAT8_VAL).unwrap_or_default(),
            content => content,
        }
    }
}

/// How the elements of a fixed-width type are stored.
#[derive(Clone, Copy)]
struct Layout {
    /// The number of the list field for this type.
    list: u32,
    wire_type: WireType,
    /// Bytes a word.
    width: usize,
    /// Words an element.
    words: usize,
}

impl Layout {
    fn of(dtype: DataType) -> Option<Layout> {
        let (list, wire_type) = match dtype {
            DataType::FLOAT => (5, WireType::Fixed32),
            DataType::DOUBLE => (6, WireType::Fixed64),
            DataType::COMPLEX64 => (9, WireType::Fixed32),
            DataType::INT64 => (10, WireType::Varint),
            DataType::BOOL => (11, WireType::Varint),
            DataType::COMPLEX128 => (12, WireType::Fixed64),
            DataType::HALF | DataType::BFLOAT16 => (13, WireType::Varint),
            DataType::UINT32 => (16, WireType::Varint),
            DataType::UINT64 => (17, WireType::Varint),
            _ if dtype.is_float() => (FLOAT8_VAL, WireType::Varint),
            _ => (7, WireType::Varint),
        };
        let words = if dtype.is_complex() { 2 } else { 1 };
        Some(Layout { list, wire_type, width: dtype.width()? / words, words })
    }
}
