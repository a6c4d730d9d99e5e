//! Version 1: each file is a table whose first row lists the slices that its other rows hold.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use bytes::Bytes;
use graphdef_proto::types::SavedTensorSlices;
use graphdef_proto::{DataType, SavedSliceView, check, schema};
use graphdef_tensor::{Array, Text};
use prost::Message;

use crate::entry::{Piece, Place};
use crate::table::Table;
use crate::{CheckpointError, Entry, Fault, Slice, slice};

const BAD_LIST: Fault = Fault::Damaged("its list of tensors is malformed");
const BAD_SLICE: Fault = Fault::Damaged("a tensor's values are absent or malformed");

#[derive(Debug)]
pub(crate) struct Shard {
    pub path: PathBuf,
    pub table: Table,
}

pub(crate) fn open(
    files: impl Iterator<Item = (PathBuf, Result<Bytes, Fault>)>,
) -> Result<(Vec<Entry>, Vec<Shard>), CheckpointError> {
    let (mut entries, mut shards) = (BTreeMap::new(), Vec::new());
    for (path, bytes) in files {
        let table = bytes.and_then(Table::new).map_err(|fault| fault.in_file(&path))?;
        list(&table, shards.len(), &mut entries).map_err(|fault| fault.in_file(&path))?;
        shards.push(Shard { path, table });
    }
    Ok((entries.into_values().collect(), shards))
}

fn list(table: &Table, shard: usize, entries: &mut BTreeMap<String, Entry>) -> Result<(), Fault> {
    let first = table.get(b"")?.and_then(|row| SavedTensorSlices::decode(row).ok());
    for stored in first.ok_or(BAD_LIST)?.meta.ok_or(BAD_LIST)?.tensor {
        let listed = Entry::new(stored.name.clone(), stored.r#type, stored.shape.as_ref())?;
        let (dtype, dims) = (listed.dtype, listed.dims.clone());
        let entry = entries.entry(stored.name).or_insert(listed);
        if (entry.dtype, &entry.dims) != (dtype, &dims) {
            return Err(Fault::Damaged("it gives a tensor another type or shape than its fellows"));
        }
        for extents in stored.slice.iter().map(slice::extents) {
            let slice = Slice::new(&dims, &extents).ok_or(BAD_LIST)?;
            entry.pieces.push(Piece { slice, shard, place: Place::Row(extents) });
        }
    }
    Ok(())
}

impl Shard {
    pub fn read(&self, entry: &Entry, piece: &Piece) -> Result<Array<'_>, Fault> {
        let Place::Row(extents) = &piece.place else { return Err(BAD_SLICE) };
        let row = self.table.get(&slice::key_of(&entry.key, extents))?.ok_or(BAD_SLICE)?;
        // No writer repeats a field, which is all that would need merging.
        let Ok(Cow::Borrowed(row)) = check(row, &schema::SAVED_TENSOR_SLICES) else {
            return Err(BAD_SLICE);
        };
        let (values, dtype, dims) = (SavedSliceView::new(row), entry.dtype, piece.slice.dims());
        if dtype == DataType::STRING {
            let strings = Array::string_vector(values.strings().map(Text::from).collect());
            return strings.reshape(&dims).ok_or(BAD_SLICE);
        }
        Ok(Array::from_bytes(
            dtype,
            &dims,
            values.element_bytes(dtype).ok_or(Fault::Opaque(dtype))?,
        )?)
    }
}
