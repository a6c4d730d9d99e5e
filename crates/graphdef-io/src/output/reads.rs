//! The files that a run reads.

use std::fs;
use std::path::{Path, PathBuf};

use graphdef_checkpoint::locate;
use same_file::Handle;
use walkdir::WalkDir;

use crate::checkpoints;
use crate::paths::folder_of;
use crate::saved_model::{self, ASSETS, saved_model_in};

/// Bounds the search for links, so that naming a home folder by mistake fails quickly.
const SEARCHED_ENTRIES: usize = 100_000;

/// All that a run reads, which its output must not destroy.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    models: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

/// What a file is to a run that reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Use {
    /// It holds the graph.
    Model,
    /// It belongs to this folder of a model.
    PartOf(PathBuf),
    Other,
}

impl Reads {
    /// Stands for stdin, which the shell may have connected to a file.
    pub const STDIN: &'static str = "/dev/stdin";

    /// Adds a model's file or folder. With a graph come its checkpoint and assets, and with a
    /// checkpoint its graph.
    pub fn model(mut self, path: impl Into<PathBuf>) -> Reads {
        self.models.push(path.into());
        self
    }

    /// Adds any other input, such as a list of ops or an array.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Reads {
        self.files.push(path.into());
        self
    }

    /// How the regular file at `target` is read, by whatever name or link.
    pub(super) fn use_of(&self, target: &Path) -> Option<Use> {
        let target =
            Identity { handle: handle_of(target)?, real_path: fs::canonicalize(target).ok() };
        if self.files.iter().any(|file| target.is(file)) {
            return Some(Use::Other);
        }
        let graph_file = |model: &PathBuf| saved_model_in(model).unwrap_or_else(|| model.clone());
        if self.models.iter().any(|model| target.is(&graph_file(model))) {
            return Some(Use::Model);
        }
        self.models.iter().find_map(|model| target.folder_as_part_of(model)).map(Use::PartOf)
    }
}

/// One file, whatever names and links lead to it.
struct Identity {
    handle: Handle,
    real_path: Option<PathBuf>,
}

impl Identity {
    fn is(&self, path: &Path) -> bool {
        handle_of(path).is_some_and(|other| other == self.handle)
    }

    /// Whether it is `root`, lies below it, or is linked from there.
    fn is_within(&self, root: &Path) -> bool {
        let real_paths = self.real_path.as_ref().zip(fs::canonicalize(root).ok());
        let entries = WalkDir::new(root).follow_links(true).into_iter().take(SEARCHED_ENTRIES);
        real_paths.is_some_and(|(path, root)| path.starts_with(root))
            || entries.flatten().any(|entry| self.is(entry.path()))
    }

    /// The folder of `model` that this file belongs to, if it does.
    fn folder_as_part_of(&self, model: &Path) -> Option<PathBuf> {
        if model.is_dir() && self.is_within(model) {
            return Some(model.to_owned());
        }
        let mut files = companions(model);
        if let Some(file) = files.iter().find(|file| self.is_within(file)) {
            return Some(folder_of(file).to_owned());
        }
        if !model.is_dir() {
            // A download cache links each file of a model to another place.
            files.splice(..0, [model.to_owned()].into_iter().chain(fs::canonicalize(model)));
        }
        let folders = files.iter().map(|file| folder_of(file));
        let mut saved_models = folders.filter(|folder| saved_model_in(folder).is_some());
        let holds_it =
            |folder: &&Path| saved_model::parts().any(|part| self.is_within(&folder.join(part)));
        saved_models.find(holds_it).map(Path::to_owned)
    }
}

/// The files that are read along with a checkpoint or its graph, and the folder of its assets.
fn companions(input: &Path) -> Vec<PathBuf> {
    let mut files = vec![folder_of(input).join(ASSETS)];
    for prefix in [locate::prefixes_at(input), locate::prefixes_beside(input)].concat() {
        files.extend(locate::files_of(&prefix));
        files.extend(checkpoints::graph_of(&prefix));
    }
    if files.len() == 1 { Vec::new() } else { files }
}

/// Of regular files only, since opening a FIFO would wait for its writer.
fn handle_of(path: &Path) -> Option<Handle> {
    if path == Path::new(Reads::STDIN) {
        return Handle::stdin().ok();
    }
    path.is_file().then(|| Handle::from_path(path).ok())?
}
