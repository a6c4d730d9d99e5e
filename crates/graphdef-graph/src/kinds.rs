//! Nodes that differ only in their names and inputs. A large graph is mostly repetitions of a few.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use graphdef_proto::NodeView;
use graphdef_proto::wire::{self, Reader, Value};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::{Graph, NodeId, NodeIds};

/// Attrs that name something, and say nothing of what the node computes.
const NAMING_ATTRS: [&[u8]; 3] = [b"_class", b"frame_name", b"shared_name"];
/// A node with more bytes of attrs holds weights, which are not read.
const MOST_BYTES: usize = 512;
const NO_KIND: u32 = u32::MAX;

/// Nodes of one kind have the same op and attrs, apart from `_class`, `frame_name` and
/// `shared_name`. Only nodes that are near each other are compared, so the converse does not hold.
#[derive(Debug)]
pub struct Kinds(Vec<u32>);

impl Kinds {
    /// The first node of its kind; `None` if no other is known to be like it.
    #[inline]
    pub fn of(&self, id: NodeId) -> Option<NodeId> {
        Some(self.0[id.index()]).filter(|&first| first != NO_KIND).map(NodeId)
    }
}

impl Graph<'_> {
    /// Sorts the nodes into kinds when it is first called.
    pub fn kinds(&self) -> &Kinds {
        self.kinds.get().unwrap_or_else(|| {
            // Outside the lock, since a thread that waits here may take on work that asks too.
            let kinds = Kinds(self.map_chunks(|ids| sort_run(self, ids)).concat());
            self.kinds.get_or_init(|| kinds)
        })
    }
}

fn sort_run(graph: &Graph, ids: NodeIds) -> Vec<u32> {
    let (hasher, mut keys) = (RandomState::default(), Vec::with_capacity(4 * MOST_BYTES));
    // The key of each kind, and the position in the run of its first node.
    let mut known = HashTable::<(Range<usize>, usize)>::with_capacity(ids.len().min(28));
    let mut kinds = vec![NO_KIND; ids.len()];
    for (position, id) in ids.enumerate() {
        graph.read_ahead(id);
        let start = keys.len();
        if append_key(graph, id, &mut keys).is_none() {
            keys.truncate(start);
            continue;
        }
        let key = &keys[start..];
        let is_equal = |(other, _): &(Range<usize>, usize)| keys[other.clone()] == *key;
        let rehash = |(other, _): &(Range<usize>, usize)| hasher.hash_one(&keys[other.clone()]);
        match known.entry(hasher.hash_one(key), is_equal, rehash) {
            Entry::Vacant(slot) => drop(slot.insert((start..keys.len(), position))),
            Entry::Occupied(slot) => {
                let first = slot.get().1;
                let kind = id.0 - (position - first) as u32;
                (kinds[first], kinds[position]) = (kind, kind);
                keys.truncate(start);
            }
        }
    }
    kinds
}

/// `None` for a node that is too large, and for a function's argument.
#[inline]
fn append_key(graph: &Graph, id: NodeId, keys: &mut Vec<u8>) -> Option<()> {
    let node = Some(graph.node(id).bytes()).filter(|bytes| !bytes.is_empty())?;
    let mut room = MOST_BYTES;
    keys.extend_from_slice(&graph.op_id(id).0.to_ne_bytes());
    for field in Reader::new(node) {
        if let (NodeView::ATTR, Value::Bytes(entry)) = (field.number, field.value)
            && !NAMING_ATTRS.contains(&wire::bytes(entry, 1).unwrap_or_default())
        {
            room = room.checked_sub(field.raw.len())?;
            keys.extend_from_slice(field.raw);
        }
    }
    Some(())
}

/// Works out something that depends only on a node's op and attrs once for each kind.
#[derive(Debug)]
pub struct PerKind<'g, T> {
    kinds: &'g Kinds,
    known: foldhash::HashMap<NodeId, T>,
}

impl<'g, T: Copy> PerKind<'g, T> {
    /// Nothing is known yet.
    pub fn new(graph: &'g Graph) -> Self {
        PerKind { kinds: graph.kinds(), known: Default::default() }
    }

    /// What `work_out` gave for this node, or for another of its kind.
    #[inline]
    pub fn get(&mut self, id: NodeId, work_out: impl FnOnce() -> T) -> T {
        match self.kinds.of(id) {
            Some(kind) => *self.known.entry(kind).or_insert_with(work_out),
            None => work_out(),
        }
    }
}
