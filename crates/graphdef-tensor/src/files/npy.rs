//! NumPy's format: a line that looks like a Python dictionary, and then the elements.
//!
//! The crates for it size allocations by numbers in the file, and hand out elements one by one.

use std::borrow::Cow;
use std::io::Write;

use graphdef_proto::DataType;

use super::{FileError, Format, Obstacle, write_elements};
use crate::{Array, Dims, Text, element_count};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
const MOST_PADDED_BYTES: usize = 1 << 30;

/// NumPy has no bfloat16, and saves it as two raw bytes. Quantized types become plain integers.
const TYPES: [(&str, DataType); 20] = [
    ("b1", DataType::BOOL),
    ("i1", DataType::INT8),
    ("i2", DataType::INT16),
    ("i4", DataType::INT32),
    ("i8", DataType::INT64),
    ("u1", DataType::UINT8),
    ("u2", DataType::UINT16),
    ("u4", DataType::UINT32),
    ("u8", DataType::UINT64),
    ("f2", DataType::HALF),
    ("f4", DataType::FLOAT),
    ("f8", DataType::DOUBLE),
    ("c8", DataType::COMPLEX64),
    ("c16", DataType::COMPLEX128),
    ("V2", DataType::BFLOAT16),
    ("i1", DataType::QINT8),
    ("i2", DataType::QINT16),
    ("i4", DataType::QINT32),
    ("u1", DataType::QUINT8),
    ("u2", DataType::QUINT16),
];

/// The bytes that each element takes in the file.
pub(super) fn element_width(array: &Array) -> Result<usize, Obstacle> {
    if let Some(width) = array.dtype().width() {
        return Ok(width);
    }
    let strings = array.repeated().unwrap_or(array).strings().unwrap_or_default();
    if strings.iter().any(|text| text.ends_with(&[0])) {
        return Err(Obstacle::EndsInZero);
    }
    let width = strings.iter().map(|text| text.len()).fold(1, usize::max);
    let is_small = width.saturating_mul(array.len()) <= MOST_PADDED_BYTES;
    is_small.then_some(width).ok_or(Obstacle::Padding)
}

pub(super) fn write(array: &Array, out: &mut dyn Write) -> Result<(), FileError> {
    const PREAMBLE_BYTES: usize = 10;
    const ALIGNMENT: usize = 64;
    let width = element_width(array)?;
    let code = match TYPES.iter().find(|(_, dtype)| *dtype == array.dtype()) {
        Some((code, _)) => format!("<{code}"),
        None if array.dtype() == DataType::STRING => format!("|S{width}"),
        None => format!("|V{width}"),
    };
    let dims: String = array.dims().iter().map(|size| format!("{size},")).collect();
    let header = format!("{{'descr': '{code}', 'fortran_order': False, 'shape': ({dims}), }}");
    let length = (PREAMBLE_BYTES + header.len() + 1).next_multiple_of(ALIGNMENT) - PREAMBLE_BYTES;
    let header = format!("{header:0$}\n", length - 1);
    out.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes(), header.as_bytes()].concat())?;
    Ok(write_elements(array, width, out)?)
}

struct Header<'a> {
    /// Such as `<f4`.
    code: &'a str,
    is_column_major: bool,
    dims: Dims,
}

fn split_header(file: &[u8]) -> Option<(Header<'_>, &[u8])> {
    let (length, rest) = match *file.strip_prefix(MAGIC)? {
        [1, 0, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [2 | 3, 0, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return None,
    };
    let (text, data) = rest.split_at_checked(length as usize)?;
    let text = str::from_utf8(text).ok()?;
    let after = |key| {
        let rest = text.split_once(key)?.1.get(1..)?;
        Some(rest.trim_start().strip_prefix(':')?.trim_start())
    };
    let sizes = after("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    // Python 2 wrote `3L`.
    let dims =
        sizes.filter(|size| !size.is_empty()).map(|size| size.trim_end_matches('L').parse().ok());
    let code =
        after("descr")?.strip_prefix(['\'', '"']).and_then(|it| it.split(['\'', '"']).next());
    let header = Header {
        code: code.unwrap_or("records"),
        is_column_major: after("fortran_order")?.starts_with("True"),
        dims: dims.collect::<Option<_>>()?,
    };
    Some((header, data))
}

pub(super) fn read(file: &[u8]) -> Result<Array<'_>, FileError> {
    let damaged = |what: &str| FileError::Damaged(Format::Npy, what.into());
    let (header, data) = split_header(file).ok_or_else(|| damaged("its header is malformed"))?;
    let code = header.code.trim_start_matches(['<', '>', '|', '=']);
    let size = code.get(1..).and_then(|size| size.parse::<usize>().ok()).filter(|&size| size > 0);
    // A word is what byte order applies to.
    let (dtype, width, word) = match (code.as_bytes().first(), size) {
        (Some(b'O'), _) => return Err(FileError::Pickled),
        (Some(b'S'), Some(size)) => (DataType::STRING, size, 1),
        (Some(b'U'), Some(size)) => (DataType::STRING, size.saturating_mul(4), 4),
        _ => match (TYPES.iter().find(|(known, _)| *known == code), size) {
            (Some(&(_, dtype)), Some(size)) => (dtype, size, size >> u8::from(dtype.is_complex())),
            _ => return Err(FileError::Type(header.code.into())),
        },
    };
    if element_count(&header.dims).and_then(|count| count.checked_mul(width)) != Some(data.len()) {
        return Err(damaged("its size does not fit its shape"));
    }
    let mut data = Cow::Borrowed(data);
    if header.code.starts_with('>') {
        data.to_mut().chunks_mut(word).for_each(<[u8]>::reverse);
    }
    if header.is_column_major {
        data = in_row_order(&data, &header.dims, width).into();
    }
    if dtype != DataType::STRING {
        return Array::from_bytes(dtype, &header.dims, data)
            .map_err(|it| damaged(&format!("it {it}")));
    }
    let strings = data.chunks(width).map(|padded| string(padded, word)).collect::<Option<_>>();
    let array = strings.and_then(|strings| Array::string_vector(strings).reshape(&header.dims));
    array.ok_or_else(|| damaged("a string is not Unicode"))
}

/// Bytes, or UTF-32 if a word has four, up to the zeros that pad them.
fn string(padded: &[u8], word: usize) -> Option<Text> {
    let used = padded.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    if word == 1 {
        return Some(padded[..used].into());
    }
    let words = padded[..used.next_multiple_of(word)].as_chunks().0.iter();
    let text: Option<String> =
        words.map(|&word| char::from_u32(u32::from_le_bytes(word))).collect();
    Some(text?.as_bytes().into())
}

fn in_row_order(data: &[u8], dims: &[usize], width: usize) -> Vec<u8> {
    let mut rows = Vec::with_capacity(data.len());
    for mut position in 0..data.len() / width {
        let mut source = 0;
        for &size in dims.iter().rev() {
            (source, position) = (source * size + position % size, position / size);
        }
        rows.extend_from_slice(&data[source * width..][..width]);
    }
    rows
}
