//! The names of a body's nodes.

use std::sync::Arc;

use foldhash::HashMap;
use graphdef_graph::{Graph, NodeId};

use super::node_map::NodeMap;

#[derive(Clone, Default)]
pub(super) struct Names {
    /// Goes before the name of each stored node that was given no other.
    pub prefix: String,
    given: NodeMap<Arc<str>>,
    by_name: HashMap<Arc<str>, NodeId>,
    /// The last suffix tried for each wanted name, so that many requests stay linear.
    suffixes: HashMap<String, usize>,
}

impl Names {
    /// The name, in two parts.
    #[inline]
    pub fn of<'n>(&'n self, stored: &'n Graph, id: NodeId) -> [&'n str; 2] {
        self.given.get(id).map_or_else(|| [&self.prefix[..], stored.name(id)], |name| ["", name])
    }

    #[inline]
    pub fn is_as_stored(&self, id: NodeId) -> bool {
        self.prefix.is_empty() && self.given.get(id).is_none()
    }

    /// The node that was last given this name, even if it is gone.
    pub fn find(&self, stored: &Graph, name: &str) -> Option<NodeId> {
        let as_stored = || stored.find(name.strip_prefix(&self.prefix)?);
        self.by_name
            .get(name)
            .copied()
            .or_else(|| as_stored().filter(|&id| self.given.get(id).is_none()))
    }

    pub fn give(&mut self, id: NodeId, name: &str) {
        let name: Arc<str> = name.into();
        if let Some(old) = self.given.insert(id, name.clone())
            && self.by_name.get(&old) == Some(&id)
        {
            self.by_name.remove(&old);
        }
        self.by_name.insert(name, id);
    }

    pub fn add_prefix(&mut self, prefix: &str) {
        self.prefix.insert_str(0, prefix);
        let prefixed = |name: &str| Arc::from([prefix, name].concat());
        self.given.values_mut().for_each(|name| *name = prefixed(name));
        self.by_name = self
            .by_name
            .values()
            .filter_map(|&id| Some((self.given.get(id)?.clone(), id)))
            .collect();
    }

    /// `wanted`, or else `wanted_1`, `wanted_2` and so on, as TensorFlow does. No node has or had
    /// the name, so it does not depend on what was cut away before.
    pub fn fresh(&mut self, stored: &Graph, wanted: &str) -> String {
        if self.find(stored, wanted).is_none() {
            return wanted.to_owned();
        }
        let mut suffix = self.suffixes.get(wanted).copied().unwrap_or(0);
        let name = loop {
            suffix += 1;
            let name = format!("{wanted}_{suffix}");
            if self.find(stored, &name).is_none() {
                break name;
            }
        };
        self.suffixes.insert(wanted.to_owned(), suffix);
        name
    }
}
