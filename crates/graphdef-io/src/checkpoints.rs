//! Finds the checkpoint that goes with a graph, and the graph that goes with a checkpoint.

use std::path::{Path, PathBuf};

use graphdef_checkpoint::{CheckpointError, locate};

use crate::paths::{name_one, shown};
use crate::saved_model::{SavedModelFolder, VARIABLES, saved_model_in};

/// Why there is no checkpoint to read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PairingError {
    /// This path stands for no checkpoint.
    #[error("{}: no checkpoint has this prefix, file or folder", shown(.0))]
    NotFound(PathBuf),

    /// Any of these prefixes could be meant.
    #[error(
        "there are several checkpoints, and no list says which is the latest; {}",
        name_one(&.0.iter().map(|prefix| shown(prefix)).collect::<Vec<_>>())
    )]
    Several(Vec<PathBuf>),

    /// The checkpoint is there, and cannot be opened.
    #[error(transparent)]
    Unreadable(#[from] CheckpointError),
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

/// Whether the file is named as a checkpoint's data is.
pub(crate) fn is_data_file(path: &Path) -> bool {
    path.extension().and_then(|ending| ending.to_str()).is_some_and(|it| it.starts_with("data-"))
}

/// The checkpoints that lie with the graph in `file`.
pub(crate) fn prefixes_of_graph(file: &Path) -> Vec<PathBuf> {
    if SavedModelFolder::around(file).is_none() {
        return locate::prefixes_beside(file);
    }
    let prefix = file.with_file_name(VARIABLES).join(VARIABLES);
    if locate::files_of(&prefix).is_empty() { Vec::new() } else { vec![prefix] }
}

/// The one checkpoint among `prefixes`, if there is any.
pub(crate) fn only(mut prefixes: Vec<PathBuf>) -> Result<Option<PathBuf>, PairingError> {
    if prefixes.len() > 1 { Err(PairingError::Several(prefixes)) } else { Ok(prefixes.pop()) }
}
