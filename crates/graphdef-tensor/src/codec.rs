//! Arrays to and from `TensorProto`.

use graphdef_proto::wire::Rope;
use graphdef_proto::wording::byte_size as size_text;
use graphdef_proto::{DataType, TensorFault, TensorView, TensorWriter};

use crate::{Array, Dims, Text, byte_size};

/// Python lists all `bool` values. Past this many, borrowing them is worth the difference.
const MOST_LISTED_BOOLS: usize = 1024;

/// Why a stored tensor gave no array. The text follows the tensor's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum DecodeError {
    /// TensorFlow cannot load it either, unless it is a resource or a variant.
    #[error(transparent)]
    Invalid(#[from] TensorFault),
    #[error("would take more than {}", size_text(*most_bytes as u64))]
    TooLarge { most_bytes: usize },
}

impl<'a> Array<'a> {
    /// Reads a tensor as TensorFlow does. Elements that the file holds whole are borrowed, at any
    /// size; others may take at most `most_bytes` once they are written out.
    pub fn decode(tensor: TensorView<'a>, most_bytes: usize) -> Result<Self, DecodeError> {
        let count = tensor.validate()?;
        let dtype = tensor.dtype();
        let sizes = tensor.shape().sizes().map(usize::try_from);
        let dims = sizes.collect::<Result<Dims, _>>().map_err(|_| TensorFault::Shape)?;
        if let Some(bytes) = tensor.element_bytes() {
            return Ok(Array::from_bytes(dtype, &dims, bytes)?);
        }
        if byte_size(dtype, &dims).is_none_or(|size| size > most_bytes) {
            return Err(DecodeError::TooLarge { most_bytes });
        }
        let (count, stored) = (count as usize, tensor.stored_count().max(1));
        let is_repeated = stored == 1 && count > 1;
        let length = if is_repeated { 1 } else { count };
        let elements = if let Some(strings) = tensor.strings() {
            let mut all: Vec<Text> = strings.take(stored.min(length)).map(Text::from).collect();
            all.resize(length, all.last().cloned().unwrap_or_default());
            Array::string_vector(all)
        } else {
            let (Some(words), Some(width)) = (tensor.words(), dtype.width()) else {
                return Err(TensorFault::Type(dtype).into());
            };
            let parts = if dtype.is_complex() { 2 } else { 1 };
            let mut bytes = Vec::with_capacity(length * width);
            for word in words.take(length * parts) {
                bytes.extend_from_slice(&word.to_le_bytes()[..width / parts]);
            }
            Array::from_bytes(dtype, &[length], bytes)?
        };
        let shaped = if is_repeated { elements.repeat(&dims) } else { elements.reshape(&dims) };
        Ok(shaped.ok_or(TensorFault::Shape)?)
    }

    /// A serialized `TensorProto` that borrows the elements, in the form that Python would give it.
    /// A repeated element is written once.
    pub fn encode(&self) -> Rope<'_> {
        let writer = TensorWriter::new(self.dtype(), &self.shape());
        let stored: &Array = self.repeated().unwrap_or(self);
        let most_listed = if self.dtype() == DataType::BOOL { MOST_LISTED_BOOLS } else { 1 };
        match stored.strings() {
            Some(strings) => writer.strings(strings.iter().map(|text| &**text)),
            None if stored.len() <= most_listed => writer.list(stored.bytes()),
            None => writer.content(stored.bytes()),
        }
    }
}
