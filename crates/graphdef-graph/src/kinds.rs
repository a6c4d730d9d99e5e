//! Nodes that differ only in their names and inputs. A large graph is mostly repetitions of a few.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use graphdef_proto::NodeView;
use graphdef_proto::wire::{self, Reader, Value};
use hashbrown::HashTable;

use crate::{Graph, NodeId, NodeIds};

/// Attrs that name something, and say nothing of what the node computes.
const NAMING_ATTRS: [&[u8]; 3] = [b"_class", b"frame_name", b"shared_name"];
/// A node with more bytes of attrs holds weights, which are not read.
const MOST_BYTES: usize = 512;
const NO_KIND: u32 = u32::MAX;

/// Nodes of one kind have the same op and attrs, apart from `_class`, `frame_name` and
/// `shared_name`. Large nodes are not compared, so the converse does not hold.
#[derive(Debug)]
pub struct Kinds(Vec<u32>);

impl Kinds {
    /// The first node of its kind; `None` if no other, or only a far later one, is like it.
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
            let hasher = RandomState::default();
            let kinds = join_runs(&self.map_chunks(|ids| sort_run(self, ids, &hasher)));
            self.kinds.get_or_init(|| kinds)
        })
    }
}

/// The kinds among some consecutive nodes.
struct Run {
    /// For each node, a position in `kinds`, or [`NO_KIND`].
    of_node: Vec<u32>,
    kinds: Vec<Kind>,
    keys: Vec<u8>,
}

struct Kind {
    /// Where its key is in [`Run::keys`].
    key: Range<usize>,
    hash: u64,
    first: NodeId,
    is_repeated: bool,
}

fn sort_run(graph: &Graph, ids: NodeIds, hasher: &RandomState) -> Run {
    let (mut kinds, mut keys) = (Vec::<Kind>::new(), Vec::with_capacity(4 * MOST_BYTES));
    let mut known = HashTable::<u32>::with_capacity(ids.len().min(28));
    let of_node = ids.map(|id| {
        graph.read_ahead(id);
        let start = keys.len();
        if append_key(graph, id, &mut keys).is_none() {
            keys.truncate(start);
            return NO_KIND;
        }
        let hash = hasher.hash_one(&keys[start..]);
        let is_equal = |&at: &u32| keys[kinds[at as usize].key.clone()] == keys[start..];
        if let Some(&at) = known.find(hash, is_equal) {
            kinds[at as usize].is_repeated = true;
            keys.truncate(start);
            return at;
        }
        kinds.push(Kind { key: start..keys.len(), hash, first: id, is_repeated: false });
        *known.insert_unique(hash, kinds.len() as u32 - 1, |&at| kinds[at as usize].hash).get()
    });
    Run { of_node: of_node.collect(), kinds, keys }
}

/// Gives equal kinds of different runs one first node.
fn join_runs(runs: &[Run]) -> Kinds {
    let mut known = HashTable::<(&[u8], &Kind)>::new();
    let mut of_node = Vec::with_capacity(runs.iter().map(|run| run.of_node.len()).sum());
    for run in runs {
        let firsts = run.kinds.iter().map(|kind| {
            let key = &run.keys[kind.key.clone()];
            if let Some((_, earlier)) = known.find(kind.hash, |(other, _)| *other == key) {
                return earlier.first.0;
            } else if runs.len() > 1 {
                known.insert_unique(kind.hash, (key, kind), |(_, kind)| kind.hash);
            }
            if kind.is_repeated { kind.first.0 } else { NO_KIND }
        });
        let firsts = Vec::from_iter(firsts);
        of_node.extend(run.of_node.iter().map(|&at| *firsts.get(at as usize).unwrap_or(&NO_KIND)));
    }
    Kinds(of_node)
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
