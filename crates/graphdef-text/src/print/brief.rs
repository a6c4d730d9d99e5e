//! What stands for a tensor's values in brief text.

use graphdef_proto::TensorView;
use graphdef_proto::wire::{Reader, Value};
use graphdef_tensor::Scalar;
use xxhash_rust::xxh3::Xxh3Default;

use super::float::{write_double, write_float};
use super::syntax::Page;
use crate::marks;

/// The most values that are shown as numbers.
const MAX_NUMBERS: usize = 64;
/// The longest tensor of anything else, such as strings, that is shown in full.
const MAX_BYTES: usize = 1024;

/// Whether a field of `TensorProto` is other than its type, shape and version.
pub(super) fn holds_values(number: u32) -> bool {
    number > 3
}

pub(super) enum Summary<'a> {
    Numbers(TensorView<'a>),
    Digest(&'a [u8]),
}

impl<'a> Summary<'a> {
    /// `None` for a small tensor that reads best, or can only be told apart from others, as it is stored.
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let tensor = TensorView::new(bytes);
        let stored = tensor.stored_count();
        if stored > MAX_NUMBERS && tensor.dtype().width().is_some() {
            return Some(Summary::Digest(bytes));
        }
        let fits_shape =
            tensor.element_count().is_some_and(|count| (1..=count).contains(&(stored as u64)));
        let is_numeric = tensor.words().is_some();
        let has_one_store = Reader::new(bytes)
            .filter(|field| holds_values(field.number))
            .map(|field| field.number)
            .all({
                let mut first = None;
                move |number| *first.get_or_insert(number) == number
            });
        if is_numeric && fits_shape && has_one_store {
            Some(Summary::Numbers(tensor))
        } else {
            (bytes.len() > MAX_BYTES).then_some(Summary::Digest(bytes))
        }
    }

    pub fn write(&self, page: &mut Page, depth: usize) {
        match *self {
            Summary::Numbers(tensor) => write_numbers(tensor, page, depth),
            Summary::Digest(bytes) => {
                let (tensor, mut hash) = (TensorView::new(bytes), Xxh3Default::new());
                for field in Reader::new(bytes) {
                    match field.value {
                        // Only the values, so that `tensor_content` and `float_val` hash alike.
                        Value::Bytes(values) if matches!(field.number, 4..=6) => {
                            hash.update(values)
                        }
                        _ if holds_values(field.number) => hash.update(field.raw),
                        _ => {}
                    }
                }
                let digest = format!(
                    "{} {} xxh3:{:016x}",
                    tensor.dtype(),
                    tensor.shape().to_shape(),
                    hash.digest()
                );
                page.line(depth, &[marks::BRIEF_DIGEST, ": \"", &digest, "\"\n"]);
            }
        }
    }
}

fn write_numbers(tensor: TensorView, page: &mut Page, depth: usize) {
    page.line(depth, &[marks::BRIEF_VALUES, ": ["]);
    for element in Scalar::all_in(tensor).into_iter().flatten().take(tensor.stored_count()) {
        // Floats are spelled as in the rest of the text, and a complex number as two of them.
        match element {
            Scalar::Float(value) => write_floats(&[value], write_float, page),
            Scalar::Double(value) => write_floats(&[value], write_double, page),
            Scalar::Complex64(parts) => write_floats(&parts, write_float, page),
            Scalar::Complex128(parts) => write_floats(&parts, write_double, page),
            other => page.word(&format!("{other}, ")),
        }
    }
    page.text.truncate(page.text.len() - ", ".len());
    page.word("]\n");
}

fn write_floats<T: Copy>(values: &[T], write: fn(T, &mut Vec<u8>), page: &mut Page) {
    for &value in values {
        write(value, &mut page.text);
        page.word(", ");
    }
}
