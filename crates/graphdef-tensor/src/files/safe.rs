//! Safetensors: a header in JSON, and then the elements of each tensor.

use std::cmp::Reverse;
use std::io::{self, Write};

use graphdef_proto::DataType;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};

use super::{FileError, Format, Heading, Obstacle, entry_name, write_elements};
use crate::{Array, byte_size};

/// The header's length comes first, and the header is padded to a multiple of that.
const LENGTH_BYTES: usize = 8;

/// Quantized types become plain integers.
const TYPES: [(Dtype, DataType); 23] = [
    (Dtype::BOOL, DataType::BOOL),
    (Dtype::I8, DataType::INT8),
    (Dtype::I16, DataType::INT16),
    (Dtype::I32, DataType::INT32),
    (Dtype::I64, DataType::INT64),
    (Dtype::U8, DataType::UINT8),
    (Dtype::U16, DataType::UINT16),
    (Dtype::U32, DataType::UINT32),
    (Dtype::U64, DataType::UINT64),
    (Dtype::F16, DataType::HALF),
    (Dtype::BF16, DataType::BFLOAT16),
    (Dtype::F32, DataType::FLOAT),
    (Dtype::F64, DataType::DOUBLE),
    (Dtype::C64, DataType::COMPLEX64),
    (Dtype::F8_E5M2, DataType::FLOAT8_E5M2),
    (Dtype::F8_E4M3, DataType::FLOAT8_E4M3FN),
    (Dtype::F8_E4M3FNUZ, DataType::FLOAT8_E4M3FNUZ),
    (Dtype::F8_E5M2FNUZ, DataType::FLOAT8_E5M2FNUZ),
    (Dtype::I8, DataType::QINT8),
    (Dtype::I16, DataType::QINT16),
    (Dtype::I32, DataType::QINT32),
    (Dtype::U8, DataType::QUINT8),
    (Dtype::U16, DataType::QUINT16),
];

pub(super) fn type_for(dtype: DataType) -> Option<Dtype> {
    TYPES.iter().find(|(_, own)| *own == dtype).map(|&(theirs, _)| theirs)
}

pub(super) fn read(file: &[u8]) -> Result<Vec<(String, Array<'_>)>, FileError> {
    let damaged = |what: String| FileError::Damaged(Format::Safetensors, what);
    let (length, metadata) =
        SafeTensors::read_metadata(file).map_err(|it| damaged(it.to_string()))?;
    let mut tensors = Vec::from_iter(metadata.tensors());
    tensors
        .sort_by(|(a, first), (b, second)| (first.data_offsets, a).cmp(&(second.data_offsets, b)));
    let decode = |info: &TensorInfo| {
        let known = TYPES.iter().find(|(theirs, _)| *theirs == info.dtype);
        let &(_, dtype) = known.ok_or_else(|| FileError::Type(info.dtype.to_string()))?;
        let bytes = &file[LENGTH_BYTES + length..][info.data_offsets.0..info.data_offsets.1];
        Array::from_bytes(dtype, &info.shape, bytes).map_err(|fault| damaged(format!("it {fault}")))
    };
    let arrays = tensors.into_iter().map(|(name, info)| {
        let array = decode(info).map_err(|error| error.in_array(&name))?;
        Ok((name, array))
    });
    arrays.collect()
}

pub(super) fn write<'a, E: From<FileError>>(
    headings: &[Heading],
    mut value: impl FnMut(usize) -> Result<Array<'a>, E>,
    out: &mut dyn Write,
) -> Result<(), E> {
    // With the widest types first, every tensor is aligned.
    let mut order = Vec::from_iter(headings.iter().enumerate());
    order.sort_by_key(|(_, heading)| Reverse(heading.dtype.width()));
    write_header(order.iter().map(|&(_, heading)| heading), out)?;
    for (position, heading) in order {
        let width = heading.dtype.width().unwrap_or(1);
        write_elements(&value(position)?, width, out).map_err(FileError::Io)?;
    }
    Ok(())
}

fn write_header<'h>(
    headings: impl Iterator<Item = &'h Heading<'h>>,
    out: &mut dyn Write,
) -> Result<(), FileError> {
    let (mut tensors, mut end) = (Vec::new(), 0usize);
    for Heading { name, dtype, dims } in headings {
        let start = end;
        end = end.saturating_add(byte_size(*dtype, dims).unwrap_or(usize::MAX));
        let dtype = type_for(*dtype).ok_or(Obstacle::Type(Format::Safetensors, *dtype))?;
        let info = TensorInfo { dtype, shape: dims.to_vec(), data_offsets: (start, end) };
        tensors.push((entry_name(name).into_owned(), info));
    }
    let metadata = Metadata::new(None, tensors).map_err(io::Error::other)?;
    let mut header = serde_json::to_vec(&metadata).map_err(io::Error::other)?;
    header.resize(header.len().next_multiple_of(LENGTH_BYTES), b' ');
    Ok(out.write_all(&[&(header.len() as u64).to_le_bytes()[..], &header].concat())?)
}
