//! Finds a checkpoint's tensor by its key, or by the name of the variable that it was saved from.

use std::cell::{Cell, OnceCell};

use foldhash::HashMap;
use graphdef_checkpoint::{Checkpoint, Entry};
use graphdef_graph::nearest_names;

use super::Mismatch;

/// Each search for similar keys reads all of them, so only this many are read in all.
const SEARCHED_KEYS: usize = 200_000;

pub(super) struct Keys<'c> {
    pub checkpoint: &'c Checkpoint,
    by_variable_name: OnceCell<HashMap<String, Vec<&'c Entry>>>,
    searched: Cell<usize>,
}

impl<'c> Keys<'c> {
    pub fn new(checkpoint: &'c Checkpoint) -> Self {
        Keys { checkpoint, by_variable_name: OnceCell::new(), searched: Cell::new(0) }
    }

    /// Several, if a TF2 checkpoint has several variables of that name.
    pub fn all(&self, key: &[u8]) -> Vec<&'c Entry> {
        if let Ok(entry) = self.checkpoint.entry(key) {
            return vec![entry];
        }
        let named = str::from_utf8(key).ok().and_then(|name| self.by_variable_name().get(name));
        named.cloned().unwrap_or_default()
    }

    pub fn only(&self, key: &[u8]) -> Result<&'c Entry, Mismatch> {
        match self.all(key)[..] {
            [entry] => Ok(entry),
            [] => Err(self.missing(String::from_utf8_lossy(key).into())),
            ref several => Err(Mismatch::Ambiguous {
                keys: several.iter().take(4).map(|entry| entry.key().into()).collect(),
            }),
        }
    }

    fn missing(&self, key: String) -> Mismatch {
        let entries = self.checkpoint.entries();
        if self.searched.replace(self.searched.get() + entries.len()) > SEARCHED_KEYS {
            return Mismatch::Missing { key, nearest: Vec::new() };
        }
        let names = self.by_variable_name().keys().map(String::as_str);
        let nearest = nearest_names(&key, entries.iter().map(Entry::key).chain(names));
        Mismatch::Missing { nearest: nearest.into_iter().map(Into::into).collect(), key }
    }

    fn by_variable_name(&self) -> &HashMap<String, Vec<&'c Entry>> {
        self.by_variable_name.get_or_init(|| {
            let mut entries: HashMap<String, Vec<&Entry>> = HashMap::default();
            let objects = self.checkpoint.object_graph().ok().flatten().unwrap_or_default();
            let saved = objects.nodes.into_iter().flat_map(|object| object.attributes);
            for saved in saved.filter(|saved| !saved.full_name.is_empty()) {
                if let Ok(entry) = self.checkpoint.entry(&saved.checkpoint_key) {
                    entries.entry(saved.full_name).or_default().push(entry);
                }
            }
            entries
        })
    }
}
