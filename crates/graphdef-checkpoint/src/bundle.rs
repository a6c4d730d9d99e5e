//! Version 2: `PREFIX.index` says where in `PREFIX.data-00000-of-00001` each tensor is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use crc32c::crc32c_append;
use graphdef_proto::DataType;
use graphdef_proto::types::bundle_header_proto::Endianness;
use graphdef_proto::types::{BundleEntryProto, BundleHeaderProto};
use graphdef_proto::wire::read_varint;
use graphdef_tensor::{Array, Text};
use prost::Message;

use crate::entry::{Piece, Place};
use crate::table::Table;
use crate::{Entry, Fault, Slice, checksum, files, slice};

/// The number that TensorFlow's reader of this format gives itself.
const READER_VERSION: i32 = 1;
const BAD_ENTRY: Fault = Fault::Damaged("an entry of its table is malformed");
const BAD_LENGTHS: Fault = Fault::Damaged("the lengths of a tensor's elements do not fit its size");

/// The data files that hold a tensor, by number.
#[derive(Debug)]
pub(crate) struct Shards(BTreeMap<usize, Shard>);

#[derive(Debug)]
struct Shard {
    path: PathBuf,
    bytes: OnceLock<Result<Bytes, Fault>>,
}

pub(crate) fn open(prefix: &Path, index: Bytes) -> Result<(Vec<Entry>, Shards), Fault> {
    let table = Table::new(index)?;
    let header = table.get(b"")?.and_then(|row| BundleHeaderProto::decode(row).ok());
    let header = header.ok_or(Fault::Damaged("its table has no header"))?;
    if header.endianness() != Endianness::Little {
        return Err(Fault::BigEndian);
    }
    if header.version.is_some_and(|version| version.min_consumer > READER_VERSION) {
        return Err(Fault::Newer);
    }
    let piece = |slice: Slice, stored: &BundleEntryProto| {
        let place = Place::Data {
            offset: stored.offset.try_into().map_err(|_| BAD_ENTRY)?,
            size: stored.size.try_into().map_err(|_| BAD_ENTRY)?,
            sum: stored.crc32c,
            is_verified: false.into(),
        };
        let is_shard = (0..header.num_shards).contains(&stored.shard_id);
        is_shard.then_some(Piece { slice, shard: stored.shard_id as usize, place }).ok_or(BAD_ENTRY)
    };
    let decode = |row: &[u8]| BundleEntryProto::decode(row).map_err(|_| BAD_ENTRY);
    let mut entries = Vec::new();
    // The key of a slice begins with a zero.
    for (key, row) in table.rows()?.filter(|(key, _)| key.first().is_some_and(|&byte| byte != 0)) {
        let key = String::from_utf8(key.clone()).map_err(|_| Fault::Damaged("a key is not UTF-8"));
        let stored = decode(row)?;
        let mut entry = Entry::new(key?, stored.dtype, stored.shape.as_ref())?;
        if stored.slices.is_empty() {
            entry.pieces.push(piece(Slice::all_of(&entry.dims), &stored)?);
        }
        for extents in stored.slices.iter().map(slice::extents) {
            let slice = Slice::new(&entry.dims, &extents).ok_or(BAD_ENTRY)?;
            let own = decode(table.get(&slice::key_of(&entry.key, &extents))?.ok_or(BAD_ENTRY)?)?;
            let described = Entry::new(String::new(), own.dtype, own.shape.as_ref())?;
            if described.dtype != entry.dtype || described.dims != slice.dims() {
                return Err(BAD_ENTRY);
            }
            entry.pieces.push(piece(slice, &own)?);
        }
        entries.push(entry);
    }
    if !entries.is_sorted_by(|first, second| first.key < second.key) {
        return Err(BAD_ENTRY);
    }
    let mut shards = BTreeMap::new();
    for &Piece { shard, .. } in entries.iter().flat_map(|entry| &entry.pieces) {
        shards.entry(shard).or_insert_with(|| {
            let suffix = format!(".data-{shard:05}-of-{:05}", header.num_shards);
            Shard { path: files::with_suffix(prefix, &suffix), bytes: OnceLock::new() }
        });
    }
    Ok((entries, Shards(shards)))
}

impl Shards {
    /// Lets these bytes stand for every data file.
    pub fn preset(&mut self, data: &Bytes) {
        self.0.values_mut().for_each(|shard| shard.bytes = Ok(data.clone()).into());
    }

    pub fn path(&self, shard: usize) -> &Path {
        &self.0[&shard].path
    }

    fn bytes(&self, shard: usize) -> Result<&[u8], Fault> {
        let Shard { path, bytes } = &self.0[&shard];
        bytes.get_or_init(|| files::map_file(path)).as_deref().map_err(|&fault| fault)
    }

    /// The stored bytes of a piece, once their checksum is known to be right.
    pub fn verified(&self, dtype: DataType, piece: &Piece) -> Result<&[u8], Fault> {
        let Place::Data { offset, size, sum, is_verified } = &piece.place else {
            return Err(BAD_ENTRY);
        };
        let file = self.bytes(piece.shard)?;
        let (found, needed) = (file.len() as u64, offset + size);
        if needed > found {
            return Err(Fault::Short { found, needed });
        }
        let (bytes, count) = (&file[*offset as usize..needed as usize], piece.slice.len());
        if dtype.width().is_some_and(|width| count * width != bytes.len()) {
            return Err(Fault::Damaged("a tensor's size does not fit its shape"));
        }
        if !is_verified.load(Ordering::Relaxed) {
            let computed = match dtype {
                DataType::STRING => sum_of_strings(bytes, count),
                DataType::VARIANT => sum_of_variants(bytes, count),
                _ => Some(checksum::of(bytes)),
            };
            checksum::expect(computed.ok_or(BAD_LENGTHS)?, *sum)?;
            is_verified.store(true, Ordering::Relaxed);
        }
        Ok(bytes)
    }

    pub fn read(&self, dtype: DataType, piece: &Piece) -> Result<Array<'_>, Fault> {
        let (bytes, dims) = (self.verified(dtype, piece)?, piece.slice.dims());
        if dtype != DataType::STRING {
            return Ok(Array::from_bytes(dtype, &dims, bytes)?);
        }
        let (lengths, rest) = split_lengths(bytes, piece.slice.len()).ok_or(BAD_LENGTHS)?;
        let mut text = rest.get(4..).unwrap_or_default();
        let strings = lengths.into_iter().map(|length| text.split_off(..length).map(Text::from));
        let strings = strings.collect::<Option<_>>().ok_or(BAD_LENGTHS)?;
        Array::string_vector(strings).reshape(&dims).ok_or(BAD_LENGTHS)
    }
}

/// Strings are stored as all their lengths, a checksum of those, and all their bytes.
fn split_lengths(mut bytes: &[u8], count: usize) -> Option<(Vec<usize>, &[u8])> {
    let lengths = (0..count).map(|_| read_varint(&mut bytes).ok()?.try_into().ok());
    Some((lengths.collect::<Option<_>>()?, bytes))
}

/// A length counts as four bytes, as it did in the older layout, unless it needs eight.
fn sum_of_strings(bytes: &[u8], count: usize) -> Option<u32> {
    let (lengths, rest) = split_lengths(bytes, count)?;
    let add = |sum, &length: &usize| match u32::try_from(length) {
        Ok(short) => crc32c_append(sum, &short.to_le_bytes()),
        Err(_) => crc32c_append(sum, &(length as u64).to_le_bytes()),
    };
    let text_bytes = lengths.iter().try_fold(0usize, |total, &length| total.checked_add(length))?;
    (rest.len().saturating_sub(4) == text_bytes)
        .then(|| crc32c_append(lengths.iter().fold(0, add), rest))
}

/// Each element is its length, its bytes and a checksum.
fn sum_of_variants(mut bytes: &[u8], count: usize) -> Option<u32> {
    (0..count).try_fold(0, |sum, _| {
        let length = read_varint(&mut bytes).ok()?;
        let element = bytes.split_off(..usize::try_from(length).ok()?.checked_add(4)?)?;
        Some(crc32c_append(crc32c_append(sum, &length.to_le_bytes()), element))
    })
}
