//! Constant tensors.
//!
//! Elements are stored as raw `tensor_content` or in a list for their type. A short list is
//! padded with its last value, so a few bytes can stand for any number of elements: the iterators
//! here are lazy, and callers must bound what they take.

use byteorder::{ByteOrder, LittleEndian};

use super::ShapeView;
use crate::wire::{self, WireType};
use crate::{Coding, DataType};

view! {
    /// A `TensorProto`.
    TensorView
}

pub(super) const STRING_VAL: u32 = 8;
pub(super) const FLOAT8_VAL: u32 = 18;

/// Why TensorFlow cannot load a tensor. The text follows the tensor's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum TensorFault {
    #[error("holds a tensor of type {0}")]
    Type(DataType),
    #[error("has a shape that no tensor can have")]
    Shape,
    #[error("has {found} bytes, and its type and shape take {needed}")]
    Length { found: u64, needed: u128 },
    #[error("has a bool that is neither 0 nor 1")]
    Bool,
    #[error("has strings whose lengths do not add up to its bytes")]
    Strings,
}

impl<'a> TensorView<'a> {
    /// The most dimensions that a tensor can have.
    pub const MAX_RANK: usize = 254;

    /// The type of its elements.
    #[inline]
    pub fn dtype(self) -> DataType {
        DataType(wire::varint(self.0, 1) as i32)
    }

    /// Its shape, as it is stored.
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

    /// The number of elements, if TensorFlow can load the tensor. Of the values it reads only `bool`
    /// bytes and the lengths of strings.
    pub fn validate(self) -> Result<u64, TensorFault> {
        let (dtype, content) = (self.dtype(), self.content());
        if dtype.is_ref() || (dtype.width().is_none() && dtype != DataType::STRING) {
            return Err(TensorFault::Type(dtype));
        }
        let count = self.checked_count().ok_or(TensorFault::Shape)?;
        match dtype.width() {
            _ if count == 0 || content.is_empty() => Ok(count),
            Some(width) => {
                let (found, needed) = (content.len() as u64, u128::from(count) * width as u128);
                if needed != found.into() {
                    Err(TensorFault::Length { found, needed })
                } else if dtype == DataType::BOOL && content.iter().any(|&byte| byte > 1) {
                    Err(TensorFault::Bool)
                } else {
                    Ok(count)
                }
            }
            None => {
                let mut rest = content;
                let total = (0..count)
                    .try_fold(0u64, |total, _| total.checked_add(read_length(&mut rest)? as u64));
                (total == Some(rest.len() as u64)).then_some(count).ok_or(TensorFault::Strings)
            }
        }
    }

    /// As TensorFlow's parser counts: it takes no notice of `unknown_rank`.
    fn checked_count(self) -> Option<u64> {
        let mut sizes = self.shape().sizes().enumerate();
        let count = sizes.try_fold(1i64, |count, (axis, size)| {
            count.checked_mul(size).filter(|_| size >= 0 && axis < Self::MAX_RANK)
        });
        count.map(|count| count as u64)
    }

    /// All elements as little-endian bytes, where the file holds them so: in `tensor_content`, or in
    /// one whole run of floats.
    pub fn element_bytes(self) -> Option<&'a [u8]> {
        let layout = Layout::of(self.dtype())?;
        let needed = self.validate().ok()?.checked_mul((layout.width * layout.words) as u64)?;
        let bytes = match self.raw_words(layout) {
            [] if layout.wire_type != WireType::Varint => {
                match wire::Reader::new(self.0).find(|field| field.number == layout.list)?.value {
                    wire::Value::Bytes(run) => run,
                    _ => return None,
                }
            }
            raw => raw,
        };
        bytes.get(..usize::try_from(needed).ok()?)
    }

    /// The bits of every element, zero-extended; two words for a complex one. `None` for strings and
    /// for what [`Self::validate`] refuses.
    pub fn words(self) -> Option<impl Iterator<Item = u64> + use<'a>> {
        let layout = Layout::of(self.dtype())?;
        let total = self.validate().ok()?.checked_mul(layout.words as u64)?;
        let is_bool = self.dtype() == DataType::BOOL;
        let raw = self.raw_words(layout);
        // Half of a complex number at the end of a list is dropped.
        let whole = if layout.words == 2 { 2 * self.stored_count() } else { usize::MAX };
        let list = if raw.is_empty() && layout.list != FLOAT8_VAL { self.0 } else { &[] };
        let mut stored = (raw.chunks_exact(layout.width))
            .map(move |word| LittleEndian::read_uint(word, layout.width))
            .chain(wire::scalars(list, layout.list, layout.wire_type))
            .take(whole)
            .fuse();
        let mut last = [0; 2];
        Some((0..total).map(move |index| {
            let part = index as usize & (layout.words - 1);
            last[part] = stored.next().unwrap_or(last[part]);
            let word = if is_bool { (last[part] != 0).into() } else { last[part] };
            word & (u64::MAX >> (64 - 8 * layout.width))
        }))
    }

    /// The elements of an integer, quantized or `bool` tensor. A `uint64` wraps.
    pub fn ints(self) -> Option<impl Iterator<Item = i64> + use<'a>> {
        let Coding::Int(coding) = Coding::of(self.dtype())? else { return None };
        Some(self.words()?.map(move |word| coding.value(word) as i64))
    }

    /// The elements of a float tensor; of a complex one, both parts of each.
    pub fn floats(self) -> Option<impl Iterator<Item = f64> + use<'a>> {
        let Coding::Float(value) = Coding::of(self.dtype())? else { return None };
        Some(self.words()?.map(value))
    }

    /// The elements of a string tensor.
    pub fn strings(self) -> Option<impl Iterator<Item = &'a [u8]>> {
        let total = (self.dtype() == DataType::STRING).then(|| self.validate().ok())??;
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
        let claimed = self.checked_count().unwrap_or(0);
        let count = (0..claimed).take_while(|_| read_length(&mut data).is_some()).count();
        let list = if lengths.is_empty() { self.0 } else { &[] };
        let from_content =
            (0..count).map_while(move |_| data.split_off(..read_length(&mut lengths)?));
        from_content.chain(wire::all_bytes(list, STRING_VAL))
    }

    fn raw_words(self, layout: Layout) -> &'a [u8] {
        match self.content() {
            [] if layout.list == FLOAT8_VAL => wire::bytes(self.0, FLOAT8_VAL).unwrap_or_default(),
            content => content,
        }
    }
}

/// The length of a string in `tensor_content`: a varint of at most five bytes, cut to 32 bits.
fn read_length(rest: &mut &[u8]) -> Option<usize> {
    let before = rest.len();
    let length = wire::read_varint(rest).ok()?;
    (before - rest.len() <= 5).then_some(length as u32 as usize)
}

/// How the elements of a fixed-width type are stored.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The number of the list field for this type.
    pub list: u32,
    pub wire_type: WireType,
    /// Bytes a word.
    pub width: usize,
    /// Words an element.
    words: usize,
}

impl Layout {
    pub fn of(dtype: DataType) -> Option<Layout> {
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
