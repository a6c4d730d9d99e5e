//! An open checkpoint of either format.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bytes::Bytes;
use foldhash::fast::RandomState;
use graphdef_proto::types::TrackableObjectGraph;
use graphdef_tensor::Array;
use hashbrown::HashTable;
use prost::Message;
use rayon::prelude::*;

use crate::assemble::assemble;
use crate::entry::{Piece, Place};
use crate::{CheckpointError, Entry, Fault, Slice, bundle, files, legacy, locate};

/// Less data than this is verified sooner than threads start.
const PARALLEL_BYTES: u64 = 1 << 20;

/// The tensors of a checkpoint, by key.
#[derive(Debug)]
pub struct Checkpoint {
    prefix: PathBuf,
    entries: Vec<Entry>,
    /// Positions in `entries` by the hash of the key, made at the first look-up.
    positions: OnceLock<(RandomState, HashTable<usize>)>,
    shards: Shards,
}

#[derive(Debug)]
enum Shards {
    Legacy(Vec<legacy::Shard>),
    Bundle(bundle::Shards),
}

impl Checkpoint {
    /// The key under which TF2 saves how its objects refer to each other.
    pub const OBJECT_GRAPH_KEY: &'static str = "_CHECKPOINTABLE_OBJECT_GRAPH";

    fn new(prefix: PathBuf, entries: Vec<Entry>, shards: Shards) -> Checkpoint {
        Checkpoint { prefix, entries, positions: OnceLock::new(), shards }
    }

    /// Reads the list of tensors. [`locate`] finds the prefix from a file or a folder.
    pub fn open(prefix: impl AsRef<Path>) -> Result<Checkpoint, CheckpointError> {
        let prefix = prefix.as_ref();
        let index = files::with_suffix(prefix, ".index");
        let old_files = if index.exists() { Vec::new() } else { locate::legacy_files(prefix)? };
        if old_files.is_empty() {
            let opened = files::map_file(&index).and_then(|bytes| bundle::open(prefix, bytes));
            let (entries, shards) = opened.map_err(|fault| fault.in_file(&index))?;
            return Ok(Checkpoint::new(prefix.into(), entries, Shards::Bundle(shards)));
        }
        let mapped = old_files.into_iter().map(|path| (path.clone(), files::map_file(&path)));
        let (entries, shards) = legacy::open(mapped)?;
        Ok(Checkpoint::new(prefix.into(), entries, Shards::Legacy(shards)))
    }

    /// A checkpoint of one shard that is in memory: an index and its `data`, or a file of version 1.
    pub fn from_bytes(table: Bytes, data: Option<Bytes>) -> Result<Checkpoint, CheckpointError> {
        let prefix = PathBuf::from("<memory>");
        let Some(data) = data else {
            let (entries, shards) = legacy::open([(prefix.clone(), Ok(table))].into_iter())?;
            return Ok(Checkpoint::new(prefix, entries, Shards::Legacy(shards)));
        };
        let (entries, mut shards) =
            bundle::open(&prefix, table).map_err(|fault| fault.in_file(&prefix))?;
        shards.preset(&data);
        Ok(Checkpoint::new(prefix, entries, Shards::Bundle(shards)))
    }

    /// What the names of its files begin with.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// Every tensor, sorted by key.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The tensor with this key.
    pub fn entry(&self, key: impl AsRef<[u8]>) -> Result<&Entry, CheckpointError> {
        let key = key.as_ref();
        let key_at = |&position: &usize| self.entries[position].key.as_bytes();
        let (hasher, positions) = self.positions.get_or_init(|| {
            let (hasher, mut table) =
                (RandomState::default(), HashTable::with_capacity(self.entries.len()));
            let hash = |position: &usize| hasher.hash_one(key_at(position));
            (0..self.entries.len())
                .for_each(|position| _ = table.insert_unique(hash(&position), position, hash));
            (hasher, table)
        });
        let found = positions.find(hasher.hash_one(key), |position| key_at(position) == key);
        found.map(|&position| &self.entries[position]).ok_or_else(|| CheckpointError {
            file: self.prefix.clone(),
            key: Some(String::from_utf8_lossy(key).into()),
            fault: Fault::NoSuchKey,
        })
    }

    /// A tensor's value, with its checksum verified. It borrows the mapped file unless it is
    /// partitioned, holds strings or is stored as a list.
    pub fn read(&self, key: impl AsRef<[u8]>) -> Result<Array<'_>, CheckpointError> {
        let entry = self.entry(key)?;
        self.read_slice(&entry.key, &Slice::all_of(&entry.dims))
    }

    /// A part of a tensor, however that was partitioned. One that was saved as it is asked for is
    /// borrowed.
    pub fn read_slice(
        &self,
        key: impl AsRef<[u8]>,
        wanted: &Slice,
    ) -> Result<Array<'_>, CheckpointError> {
        let entry = self.entry(key)?;
        let error = |fault| self.error(entry, None, fault);
        if wanted.whole() != entry.dims() {
            return Err(error(Fault::SliceOfOtherShape));
        }
        let is_needed = |piece: &&Piece| piece.slice.overlap(wanted).is_some();
        let pieces: Vec<&Piece> = entry.pieces.iter().filter(is_needed).collect();
        if let [only] = pieces[..]
            && only.slice == *wanted
        {
            return self.read_piece(entry, only);
        }
        self.require_own_bytes(entry, &pieces)?;
        let stored = pieces.iter().map(|piece| Ok((&piece.slice, self.read_piece(entry, piece)?)));
        assemble(entry.dtype, wanted, &stored.collect::<Result<Vec<_>, _>>()?).map_err(error)
    }

    /// Verifies these tensors on all cores, so that reading them later need not. Gives the first
    /// fault of each one that has any, in their order.
    pub fn verify<'e>(&self, entries: impl IntoIterator<Item = &'e Entry>) -> Vec<CheckpointError> {
        let entries: Vec<&Entry> = entries.into_iter().collect();
        let fault = |entry: &&Entry| self.verify_one(entry).err();
        let sizes = entries.iter().filter_map(|entry| entry.bytes());
        if sizes.fold(0, u64::saturating_add) < PARALLEL_BYTES {
            return entries.iter().filter_map(fault).collect();
        }
        graphdef_proto::threads::start();
        entries.par_iter().with_max_len(1).filter_map(fault).collect()
    }

    /// The objects of a checkpoint that TF2 wrote; `None` for one that goes by names.
    pub fn object_graph(&self) -> Result<Option<TrackableObjectGraph>, CheckpointError> {
        let Ok(entry) = self.entry(Self::OBJECT_GRAPH_KEY) else { return Ok(None) };
        let graph = match self.read(&entry.key)?.strings() {
            Some([serialized]) => TrackableObjectGraph::decode(&serialized[..]).ok(),
            _ => None,
        };
        let malformed = || self.error(entry, None, Fault::Damaged("its object graph is malformed"));
        graph.map(Some).ok_or_else(malformed)
    }

    fn verify_one(&self, entry: &Entry) -> Result<(), CheckpointError> {
        for piece in &entry.pieces {
            let verified = match &self.shards {
                Shards::Bundle(shards) => shards.verified(entry.dtype, piece).map(drop),
                Shards::Legacy(shards) => shards[piece.shard].read(entry, piece).map(drop),
            };
            verified.map_err(|fault| self.error(entry, Some(piece), fault))?;
        }
        Ok(())
    }

    fn read_piece(&self, entry: &Entry, piece: &Piece) -> Result<Array<'_>, CheckpointError> {
        let array = match &self.shards {
            Shards::Bundle(shards) => shards.read(entry.dtype, piece),
            Shards::Legacy(shards) => shards[piece.shard].read(entry, piece),
        };
        array.map_err(|fault| self.error(entry, Some(piece), fault))
    }

    /// Slices that shared their stored bytes would make a small file stand for any size.
    fn require_own_bytes(&self, entry: &Entry, pieces: &[&Piece]) -> Result<(), CheckpointError> {
        let (mut rows, mut spans) = (BTreeSet::new(), Vec::new());
        let mut is_shared = false;
        for piece in pieces {
            match &piece.place {
                Place::Data { offset, size, .. } => spans.push((piece.shard, *offset, *size)),
                Place::Row(extents) => is_shared |= !rows.insert(extents),
            }
        }
        spans.sort_unstable();
        is_shared |= !spans.is_sorted_by(|&(shard, offset, size), &(next_shard, next, _)| {
            (shard, offset + size) <= (next_shard, next)
        });
        if is_shared { Err(self.error(entry, None, Fault::Coverage)) } else { Ok(()) }
    }

    fn error(&self, entry: &Entry, piece: Option<&Piece>, fault: Fault) -> CheckpointError {
        let file = match (&self.shards, piece) {
            (Shards::Bundle(shards), Some(piece)) => shards.path(piece.shard),
            (Shards::Legacy(shards), Some(piece)) => &shards[piece.shard].path,
            (_, None) => &self.prefix,
        };
        CheckpointError { file: file.into(), key: Some(entry.key.clone()), fault }
    }
}
