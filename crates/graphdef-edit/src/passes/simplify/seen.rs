//! The nodes that a later one may be a duplicate of.

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Edge, NodeId};
use smallvec::SmallVec;

/// The nodes that have been visited, by what they computed then.
#[derive(Default)]
pub(super) struct Seen {
    pub nodes: HashMap<Key, SmallVec<[NodeId; 1]>>,
    /// They have come to compute something else since.
    pub forgotten: HashSet<NodeId>,
}

impl Seen {
    pub fn forget(&mut self, id: NodeId) {
        self.forgotten.insert(id);
    }
}

/// What a node computes.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub description: Vec<u8>,
    pub edges: SmallVec<[Edge; 4]>,
}
