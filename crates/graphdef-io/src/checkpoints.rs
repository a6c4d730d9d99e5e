//! Pairs a graph with its checkpoint, and a checkpoint with its graph.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use graphdef_checkpoint::{Checkpoint, CheckpointError, locate};

use crate::error::name_one;
use crate::folder::{saved_model_in, shown};
use crate::{Model, OpenError, Progress, SavedModelFolder};

/// A SavedModel's checkpoint has this prefix, in a folder of the same name.
const VARIABLES: &str = "variables";

/// Why there is no checkpoint to read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PairingError {
    #[error("{}: no checkpoint has this prefix, file or folder", shown(.0))]
    NotFound(PathBuf),

    #[error(
        "there are several checkpoints, and no list says which is the latest; {}",
        name_one(&.0.iter().map(|prefix| shown(prefix)).collect::<Vec<_>>())
    )]
    Several(Vec<PathBuf>),

    #[error(transparent)]
    Unreadable(#[from] CheckpointError),
}

#[derive(Debug, Default)]
pub(crate) struct Pairing {
    /// The prefix that the user named, which goes before any that lies beside the graph.
    named: Option<PathBuf>,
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

/// The prefix of the checkpoint that a path stands for: its prefix, any of its files, its folder,
/// its `.meta`, or a SavedModel.
pub fn checkpoint_at(path: &Path) -> Result<PathBuf, PairingError> {
    let mut prefixes = saved_model_in(path)
        .map_or_else(|| locate::prefixes_at(path), |file| prefixes_of_graph(&file));
    if prefixes.is_empty() && path.is_file() {
        prefixes = prefixes_of_graph(path);
    }
    only(prefixes)?.ok_or_else(|| PairingError::NotFound(path.into()))
}

/// `None` if the path is not that of a checkpoint.
pub(crate) fn open_graph(path: &Path, progress: Progress) -> Option<Result<Model, OpenError>> {
    let open = |prefix: PathBuf| {
        let Some(graph) = graph_of(&prefix) else {
            return Err(OpenError::BareCheckpoint { prefix });
        };
        let model = Model::open_file(&graph, progress);
        let mut model = model.map_err(|error| OpenError::InGraphOfCheckpoint {
            file: shown(&graph),
            error: error.into(),
        })?;
        model.pairing.named = Some(prefix);
        Ok(model)
    };
    Some(only(locate::prefixes_at(path)).transpose()?.map_err(OpenError::from).and_then(open))
}

/// The file with the graph that a checkpoint was saved from.
pub(crate) fn graph_of(prefix: &Path) -> Option<PathBuf> {
    let of_saved_model = || {
        let folder = std::path::absolute(prefix).ok()?.parent()?.to_owned();
        let is_own = prefix.ends_with(VARIABLES) && folder.ends_with(VARIABLES);
        // The path stays as the user spelled it, where that reaches far enough.
        let spelled = prefix.parent().filter(|folder| folder.ends_with(VARIABLES));
        saved_model_in(spelled.unwrap_or(&folder).parent().filter(|_| is_own)?)
    };
    of_saved_model().or_else(|| locate::graph_beside(prefix))
}

pub(crate) fn is_data_file(path: &Path) -> bool {
    path.extension().and_then(|ending| ending.to_str()).is_some_and(|it| it.starts_with("data-"))
}

fn prefixes_of_graph(file: &Path) -> Vec<PathBuf> {
    if SavedModelFolder::around(file).is_none() {
        return locate::prefixes_beside(file);
    }
    let prefix = file.with_file_name(VARIABLES).join(VARIABLES);
    if locate::files_of(&prefix).is_empty() { Vec::new() } else { vec![prefix] }
}

fn only(mut prefixes: Vec<PathBuf>) -> Result<Option<PathBuf>, PairingError> {
    if prefixes.len() > 1 { Err(PairingError::Several(prefixes)) } else { Ok(prefixes.pop()) }
}
