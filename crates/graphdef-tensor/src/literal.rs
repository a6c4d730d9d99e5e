//! Arrays from what a user types.

use std::str::FromStr;

use graphdef_proto::{DataType, Printable, Shape};
use half::{bf16, f16};

use crate::{Array, Dims, Element};

/// Why a text is not a value of the type and shape that were asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum LiteralError {
    #[error("'{}' does not fill the shape {shape}", Printable(text))]
    Count { text: String, shape: Shape },
    #[error("'{}' is not a value of type {dtype}", Printable(item))]
    Value { item: String, dtype: DataType },
    #[error("the array is {found}, and {wanted} is needed")]
    Misfit { found: String, wanted: String },
}

impl Array<'_> {
    /// Fails unless it has this type, and the rank and the sizes that are known of this shape.
    pub fn require_fit(&self, dtype: DataType, declared: &Shape) -> Result<(), LiteralError> {
        if self.dtype() == dtype && declared.admits(self.dims()) {
            return Ok(());
        }
        let found = format!("{} {}", self.dtype(), self.shape());
        Err(LiteralError::Misfit { found, wanted: format!("{dtype} {declared}") })
    }

    /// One value fills a known shape or is a scalar; a list, with commas or brackets, fills it in
    /// row order or is a vector. A string is taken as it is.
    pub fn parse(
        text: &str,
        dtype: DataType,
        declared: &Shape,
    ) -> Result<Array<'static>, LiteralError> {
        let is_string = dtype == DataType::STRING;
        let list = text.trim().trim_start_matches('[').trim_end_matches(']');
        let items: Vec<&str> = list.split_terminator(',').map(str::trim).collect();
        let count = if is_string { 1 } else { items.len() };
        let is_single = is_string || (count == 1 && !text.contains([',', '[']));
        let misfit = || LiteralError::Count { text: text.to_owned(), shape: declared.clone() };
        let dims: Dims = match (declared.element_count(), declared.dims()) {
            (Some(needed), Some(dims)) if needed == count as u64 || is_single => {
                dims.iter().map(|dim| dim.raw() as usize).collect()
            }
            (None, None) if is_single => Dims::new(),
            (None, None | Some([_])) if !text.is_empty() => Dims::from_slice(&[count]),
            _ => return Err(misfit()),
        };
        let elements = if is_string {
            Array::string(text)
        } else {
            let refused = |item: &str| LiteralError::Value { item: item.to_owned(), dtype };
            let mut bytes = Vec::new();
            for item in items {
                push(&mut bytes, dtype, item).ok_or_else(|| refused(item))?;
            }
            Array::from_bytes(dtype, &[count], bytes).map_err(|_| refused(text))?
        };
        elements.reshape(&dims).or_else(|| elements.repeat(&dims)).ok_or_else(misfit)
    }
}

fn push(bytes: &mut Vec<u8>, dtype: DataType, item: &str) -> Option<()> {
    fn put(bytes: &mut Vec<u8>, value: impl Element) -> Option<()> {
        bytes.extend_from_slice(bytemuck::bytes_of(&value));
        Some(())
    }
    fn parsed<T: Element + FromStr>(bytes: &mut Vec<u8>, number: &str) -> Option<()> {
        put(bytes, number.parse::<T>().ok()?)
    }
    let truth = match item.to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    };
    // Older Keras keeps its training flag in a number.
    let number = truth.map_or(item, |truth| if truth { "1" } else { "0" });
    match dtype {
        DataType::BOOL => put(bytes, truth?),
        DataType::HALF => put(bytes, f16::from_f64(number.parse().ok()?)),
        DataType::BFLOAT16 => put(bytes, bf16::from_f64(number.parse().ok()?)),
        DataType::FLOAT => parsed::<f32>(bytes, number),
        DataType::DOUBLE => parsed::<f64>(bytes, number),
        DataType::INT8 | DataType::QINT8 => parsed::<i8>(bytes, number),
        DataType::UINT8 | DataType::QUINT8 => parsed::<u8>(bytes, number),
        DataType::INT16 | DataType::QINT16 => parsed::<i16>(bytes, number),
        DataType::UINT16 | DataType::QUINT16 => parsed::<u16>(bytes, number),
        DataType::INT32 | DataType::QINT32 => parsed::<i32>(bytes, number),
        DataType::UINT32 => parsed::<u32>(bytes, number),
        DataType::INT64 => parsed::<i64>(bytes, number),
        DataType::UINT64 => parsed::<u64>(bytes, number),
        _ => None,
    }
}
