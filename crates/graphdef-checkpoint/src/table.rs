//! LevelDB's sorted table, in which both formats keep their entries.

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use graphdef_proto::wire::read_varint;

use crate::{Fault, checksum};

const FOOTER_BYTES: usize = 48;
pub(crate) const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();
/// After each block come its compression and its checksum.
const TRAILER_BYTES: usize = 5;
/// Snappy makes at most 64 bytes of three, and every sixteenth key is written in full.
const MOST_GROWTH: usize = 32;
const BAD_BLOCK: Fault = Fault::Damaged("a block of its table is malformed");

pub(crate) type Row = (Vec<u8>, Bytes);

/// A table whose blocks are verified and split when they are first needed.
#[derive(Debug)]
pub(crate) struct Table {
    file: Bytes,
    blocks: Vec<Block>,
}

#[derive(Debug)]
struct Block {
    /// No key of the block is greater, and all of the next block's are.
    bound: Vec<u8>,
    place: Range<usize>,
    rows: OnceLock<Result<Vec<Row>, Fault>>,
}

impl Table {
    pub fn new(file: Bytes) -> Result<Table, Fault> {
        let footer = file.last_chunk::<FOOTER_BYTES>().filter(|footer| footer.ends_with(&MAGIC));
        let mut footer = &footer.ok_or(Fault::NoFooter)?[..];
        let _meta_index = read_place(&mut footer)?;
        let mut blocks: Vec<Block> = Vec::new();
        for (bound, place) in read_block(&file, read_place(&mut footer)?)? {
            let place = read_place(&mut &place[..])?;
            // Blocks that shared their bytes would make a small file stand for any size.
            if blocks.last().is_some_and(|last| last.place.end > place.start) {
                return Err(BAD_BLOCK);
            }
            blocks.push(Block { bound, place, rows: OnceLock::new() });
        }
        Ok(Table { file, blocks })
    }

    /// Reads only the block that would hold the key.
    pub fn get(&self, key: &[u8]) -> Result<Option<&[u8]>, Fault> {
        let position = self.blocks.partition_point(|block| &block.bound[..] < key);
        let Some(block) = self.blocks.get(position) else { return Ok(None) };
        let rows = self.rows_of(block)?;
        Ok(rows.binary_search_by(|(other, _)| other[..].cmp(key)).ok().map(|at| &rows[at].1[..]))
    }

    pub fn rows(&self) -> Result<impl Iterator<Item = &Row>, Fault> {
        let blocks = self.blocks.iter().map(|block| self.rows_of(block));
        Ok(blocks.collect::<Result<Vec<_>, _>>()?.into_iter().flatten())
    }

    fn rows_of<'t>(&self, block: &'t Block) -> Result<&'t [Row], Fault> {
        let rows = block.rows.get_or_init(|| read_block(&self.file, block.place.clone()));
        rows.as_deref().map_err(|&fault| fault)
    }
}

fn read_size(rest: &mut &[u8]) -> Result<usize, Fault> {
    read_varint(rest).ok().and_then(|size| size.try_into().ok()).ok_or(BAD_BLOCK)
}

/// Where a block is, with its trailer.
fn read_place(rest: &mut &[u8]) -> Result<Range<usize>, Fault> {
    let (start, size) = (read_size(rest)?, read_size(rest)?);
    Ok(start..start.saturating_add(size).saturating_add(TRAILER_BYTES))
}

fn read_block(file: &Bytes, place: Range<usize>) -> Result<Vec<Row>, Fault> {
    let (summed, sum) = file.get(place).and_then(<[u8]>::split_last_chunk).ok_or(BAD_BLOCK)?;
    // Not on all cores: a thread that waits for rayon may take up a task that wants this block.
    checksum::expect(crc32c::crc32c(summed), u32::from_le_bytes(*sum))?;
    let content = match summed {
        [plain @ .., 0] => file.slice_ref(plain),
        [packed @ .., 1] => {
            let size = snap::raw::decompress_len(packed).map_err(|_| BAD_BLOCK)?;
            if size / MOST_GROWTH > packed.len() {
                return Err(BAD_BLOCK);
            }
            snap::raw::Decoder::new().decompress_vec(packed).map_err(|_| BAD_BLOCK)?.into()
        }
        _ => return Err(BAD_BLOCK),
    };
    split_rows(&content).ok_or(BAD_BLOCK)
}

/// Each key begins with some bytes of the one before. The offsets at the end serve only seeking.
fn split_rows(content: &Bytes) -> Option<Vec<Row>> {
    let (rest, offsets) = content.split_last_chunk()?;
    let offset_bytes = (u32::from_le_bytes(*offsets) as usize).checked_mul(4)?;
    let mut rest = &rest[..rest.len().checked_sub(offset_bytes)?];
    let mut rows: Vec<Row> = Vec::new();
    let mut room = content.len().saturating_mul(MOST_GROWTH);
    while !rest.is_empty() {
        let mut size = || read_size(&mut rest).ok();
        let (shared, own, value) = (size()?, size()?, size()?);
        let previous = rows.last().map(|(key, _)| &key[..]);
        let key = [previous.unwrap_or_default().get(..shared)?, rest.split_off(..own)?].concat();
        room = room.checked_sub(key.len())?;
        if previous.is_some_and(|previous| previous >= &key[..]) {
            return None;
        }
        rows.push((key, content.slice_ref(rest.split_off(..value)?)));
    }
    Some(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Appends a block, and gives its place as the table writes one.
    fn append(file: &mut Vec<u8>, content: &[u8], compression: u8) -> [u8; 2] {
        let start = file.len();
        file.extend(content.iter().chain([&compression]));
        let sum = crc32c::crc32c(&file[start..]);
        file.extend(sum.rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes());
        [start as u8, content.len() as u8]
    }

    fn table(second_block: &[u8]) -> Table {
        let mut file = Vec::new();
        let first = append(&mut file, b"\0\x02\x01ab1\x01\x01\x01c2\0\0\0\0", 0);
        let second = append(&mut file, second_block, 1);
        let index = [&b"\0\x01\x02b"[..], &first, b"\0\x01\x02z", &second, &[0; 4]].concat();
        let index = append(&mut file, &index, 0);
        file.extend([&[0, 0][..], &index, &[0; 36], &MAGIC].concat());
        Table::new(file.into()).unwrap()
    }

    #[test]
    fn keys_are_found_in_plain_and_snappy_blocks() {
        // Nine bytes, as a literal of eight and a literal of one.
        let table = table(b"\x09\x1c\0\x01\x01x3\0\0\0\x00\0");
        let found = ["ab", "ac", "x", "a", "zz"].map(|key| table.get(key.as_bytes()).unwrap());
        assert_eq!(found, [Some(&b"1"[..]), Some(b"2"), Some(b"3"), None, None]);
    }

    #[test]
    fn a_block_cannot_claim_more_than_snappy_can_give() {
        let table = table(b"\xff\xff\xff\xff\x0f\0\0");
        assert_eq!((table.get(b"ab"), table.get(b"x")), (Ok(Some(&b"1"[..])), Err(BAD_BLOCK)));
    }
}
