//! The files that a run reads.

use std::fs;
use std::path::{Path, PathBuf};

use graphdef_checkpoint::locate;
use same_file::Handle;
use walkdir::WalkDir;

use super::folder_of;
use crate::checkpoints;
use crate::folder::saved_model_in;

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
            if model.is_dir() && holds_target(model) {
                return Some(Use::PartOf(model.clone()));
            }
            let companions = companions(model);
            if let Some(file) = companions.iter().find(|file| holds_target(file)) {
                return Some(Use::PartOf(folder_of(file).to_owned()));
            }
            // A download cache links each file of a model to another place.
            let named = (!model.is_dir()).then(|| model.clone());
            let real = named.as_ref().and_then(|file| fs::canonicalize(file).ok());
            let mut names = named.into_iter().chain(real).chain(companions);
            names.find_map(|name| {
                let folder = Some(folder_of(&name)).filter(|it| saved_model_in(it).is_some())?;
                let mut parts = SAVED_MODEL_PARTS.iter().map(|part| folder.join(part));
                parts.any(|part| holds_target(&part)).then(|| Use::PartOf(folder.to_owned()))
            })
        })
    }
}

/// The files that are read along with a checkpoint or its graph, and the folder of its assets.
fn companions(input: &Path) -> Vec<PathBuf> {
    let mut files = vec![folder_of(input).join("assets")];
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
