//! What a graph is held to.

use std::collections::BTreeSet;

use graphdef_ops::{Release, Version};

/// What a graph is held to.
#[derive(Clone, Debug)]
pub struct Options {
    /// The release that is to load the graph.
    pub version: Version,
    /// Op types that are accepted although they are unknown or have effects.
    pub allowed_ops: BTreeSet<String>,
    /// The only op types that may occur, such as those that a converter knows.
    pub listed_ops: Option<BTreeSet<String>>,
    /// Whether effects, and unknown ops in function bodies, are errors.
    pub deny_effects: bool,
    /// Whether ops without a CPU kernel, and nodes that are pinned to another device, are errors.
    pub cpu_only: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            version: Release::LATEST.into(),
            allowed_ops: BTreeSet::new(),
            listed_ops: None,
            deny_effects: false,
            cpu_only: false,
        }
    }
}

impl Options {
    /// The known release whose rules apply.
    pub(crate) fn release(&self) -> Release {
        self.version.known_after().unwrap_or(Release::LATEST)
    }
}
