//! The checkpoint that holds the values of a model's variables.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use graphdef_checkpoint::{Checkpoint, locate};

use super::Model;
use crate::checkpoints::{PairingError, checkpoint_at, only, prefixes_of_graph};

#[derive(Debug, Default)]
pub(super) struct Pairing {
    /// The prefix that the user named, which goes before any that lies beside the graph.
    pub named: Option<PathBuf>,
    opened: OnceLock<Result<Option<Checkpoint>, PairingError>>,
}

impl Model {
    /// The values of the graph's variables, opened at the first call. `None` if no checkpoint was
    /// named and none is where this kind of file has its own.
    pub fn checkpoint(&self) -> Result<Option<&Checkpoint>, PairingError> {
        let open = || Ok(only(self.prefixes())?.map(Checkpoint::open).transpose()?);
        self.pairing.opened.get_or_init(open).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// Takes the checkpoint at `path`, as [`checkpoint_at`] finds it, in place of the model's own.
    pub fn pair_with(&mut self, path: &Path) -> Result<(), PairingError> {
        self.pairing = Pairing { named: Some(checkpoint_at(path)?), ..Pairing::default() };
        Ok(())
    }

    /// The files of [`Model::checkpoint`] that are there. None of them is opened.
    pub fn checkpoint_files(&self) -> Vec<PathBuf> {
        self.prefixes().iter().flat_map(|prefix| locate::files_of(prefix)).collect()
    }

    /// Whether a checkpoint or a folder of assets comes with the graph.
    pub fn may_have_weights(&self) -> bool {
        self.folder().is_some() || !self.checkpoint_files().is_empty()
    }

    /// Whether the checkpoint is another than the one that lies with the graph.
    pub(crate) fn has_named_checkpoint(&self) -> bool {
        let own = self.file.as_deref().map(prefixes_of_graph).unwrap_or_default();
        self.pairing.named.as_ref().is_some_and(|named| !own.contains(named))
    }

    fn prefixes(&self) -> Vec<PathBuf> {
        match (&self.pairing.named, &self.file) {
            (Some(named), _) => vec![named.clone()],
            (None, Some(file)) => prefixes_of_graph(file),
            (None, None) => Vec::new(),
        }
    }
}
