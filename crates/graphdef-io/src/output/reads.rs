//! The files that a run reads.

use std::fs;
use std::path::{Path, PathBuf};

use same_file::Handle;
use walkdir::WalkDir;

use super::folder_of;

/// The names under which loaders look for a SavedModel.
pub(super) const SAVED_MODEL_FILES: [&str; 2] = ["saved_model.pb", "saved_model.pbtxt"];

/// What TensorFlow, Keras and TensorFlow Hub put beside those.
const SAVED_MODEL_PARTS: [&str; 7] = [
    "variables",
    "assets",
    "assets.extra",
    "debug",
    "fingerprint.pb",
    "keras_metadata.pb",
    "tfhub_module.pb",
];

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

    /// Adds a model's file or folder. With a SavedModel's file come its variables and assets.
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
        let (handle, real_path) = (handle_of(target)?, fs::canonicalize(target).ok());
        let is_target = |path: &Path| handle_of(path).is_some_and(|other| other == handle);
        let holds_target = |root: &Path| {
            let real_root = fs::canonicalize(root).ok();
            let entries = WalkDir::new(root).follow_links(true).into_iter().take(SEARCHED_ENTRIES);
            real_path.as_ref().zip(real_root).is_some_and(|(path, root)| path.starts_with(root))
                || entries.flatten().any(|entry| is_target(entry.path()))
        };
        if self.files.iter().any(|file| is_target(file)) {
            return Some(Use::Other);
        }
        let graph_file = |model: &PathBuf| saved_model_in(model).unwrap_or_else(|| model.clone());
        if self.models.iter().any(|model| is_target(&graph_file(model))) {
            return Some(Use::Model);
        }
        self.models.iter().find_map(|model| {
            if model.is_dir() {
                return holds_target(model).then(|| Use::PartOf(model.clone()));
            }
            // A download cache links each file of a model to another place.
            let mut names = [model.clone()].into_iter().chain(fs::canonicalize(model));
            names.find_map(|name| {
                let folder = Some(folder_of(&name)).filter(|it| saved_model_in(it).is_some())?;
                let mut parts = SAVED_MODEL_PARTS.iter().map(|part| folder.join(part));
                parts.any(|part| holds_target(&part)).then(|| Use::PartOf(folder.to_owned()))
            })
        })
    }
}

fn saved_model_in(folder: &Path) -> Option<PathBuf> {
    SAVED_MODEL_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// Of regular files only, since opening a FIFO would wait for its writer.
fn handle_of(path: &Path) -> Option<Handle> {
    if path == Path::new(Reads::STDIN) {
        return Handle::stdin().ok();
    }
    path.is_file().then(|| Handle::from_path(path).ok())?
}
