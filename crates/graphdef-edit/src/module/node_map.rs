//! Values for some of a body's nodes.

use graphdef_graph::NodeId;

const ABSENT: u32 = u32::MAX;

/// Unlike a hash map, it keeps neighbouring nodes together, so that a pass over a large body stays
/// in the cache.
#[derive(Clone)]
pub(super) struct NodeMap<T> {
    /// For each id up to the highest with a value, the position in `values`.
    positions: Vec<u32>,
    values: Vec<T>,
}

impl<T> Default for NodeMap<T> {
    fn default() -> Self {
        NodeMap { positions: Vec::new(), values: Vec::new() }
    }
}

impl<T> NodeMap<T> {
    #[inline]
    pub fn get(&self, id: NodeId) -> Option<&T> {
        self.values.get(*self.positions.get(id.index())? as usize)
    }

    pub fn get_or_insert_with(&mut self, id: NodeId, new: impl FnOnce() -> T) -> &mut T {
        if self.positions.len() <= id.index() {
            self.positions.resize(id.index() + 1, ABSENT);
        }
        let position = &mut self.positions[id.index()];
        if *position == ABSENT {
            *position = self.values.len() as u32;
            self.values.push(new());
        }
        &mut self.values[*position as usize]
    }

    /// Returns the value that the node had.
    pub fn insert(&mut self, id: NodeId, value: T) -> Option<T> {
        if self.get(id).is_some() {
            let position = self.positions[id.index()] as usize;
            return Some(std::mem::replace(&mut self.values[position], value));
        }
        self.get_or_insert_with(id, || value);
        None
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.values.iter_mut()
    }
}
