//! Finds the model that a path stands for: a file, a SavedModel, a checkpoint or a log folder.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use graphdef_checkpoint::locate;
use graphdef_proto::limits;
use walkdir::WalkDir;

use super::Model;
use crate::checkpoints;
use crate::container::{Container, Encoding};
use crate::error::OpenError;
use crate::paths::{name_of, shown};
use crate::saved_model::{self, SavedModelFolder, saved_model_in};
use crate::source::Source;
use crate::transcode::Progress;

/// Bounds on the search, so that naming a home folder by mistake fails quickly.
const DEPTH: usize = 4;
const ENTRIES: usize = 20_000;

impl Model {
    /// Opens a file, a SavedModel's folder, a log folder with one run, or the graph of a checkpoint
    /// that is named by its prefix, its folder or any of its files.
    pub fn open(path: impl AsRef<Path>) -> Result<Model, OpenError> {
        Model::open_reporting(path.as_ref(), &|_, _| {})
    }

    /// [`Model::open`], telling `progress` how far it has read.
    pub fn open_reporting(path: &Path, progress: Progress) -> Result<Model, OpenError> {
        if path.is_dir() {
            return open_folder(path, progress);
        }
        // A checkpoint's data has no header, and could pass for anything.
        if checkpoints::is_data_file(path)
            && let Some(opened) = open_checkpoint(path, progress)
        {
            return opened;
        }
        // Otherwise content comes first, so that no file beside a graph can take its place.
        open_file(path, progress).or_else(|error| match error {
            OpenError::NotAGraph(_) | OpenError::Empty
                if SavedModelFolder::around(path).is_none() =>
            {
                open_checkpoint(path, progress).unwrap_or(Err(error))
            }
            OpenError::Io(_) if !path.exists() => {
                open_checkpoint(path, progress).unwrap_or(Err(error))
            }
            _ => Err(error),
        })
    }
}

fn open_file(path: &Path, progress: Progress) -> Result<Model, OpenError> {
    let source = Source::of_file(File::open(path)?)?;
    let folder = SavedModelFolder::around(path);
    let is_named_binary =
        folder.as_ref().is_some_and(|folder| folder.expected_encoding() == Encoding::Binary);
    let model = match source.whole() {
        // TensorFlow reads `saved_model.pb` as what its name says, so that is tried first.
        Some(bytes)
            if is_named_binary
                && bytes.len() as u64 <= limits::INPUT_BYTES
                && let Ok(model) = Model::of_binary(bytes, Container::SavedModel)
                && model.has_ops() =>
        {
            model
        }
        _ => Model::load(source, progress)?,
    };
    Ok(Model { folder, file: Some(path.into()), ..model })
}

fn open_folder(folder: &Path, progress: Progress) -> Result<Model, OpenError> {
    if let Some(file) = saved_model_in(folder) {
        return open_file(&file, progress);
    }
    match open_checkpoint(folder, progress) {
        None => open_logs(folder),
        // Keras logs its graph beside checkpoints that have none.
        Some(Err(error @ (OpenError::BareCheckpoint { .. } | OpenError::Pairing(_)))) => {
            open_logs(folder).map_err(|_| error)
        }
        Some(opened) => opened,
    }
}

/// `None` if the path is not that of a checkpoint.
fn open_checkpoint(path: &Path, progress: Progress) -> Option<Result<Model, OpenError>> {
    let prefix = checkpoints::only(locate::prefixes_at(path)).transpose()?;
    Some(prefix.map_err(OpenError::from).and_then(|prefix| open_graph_of(prefix, progress)))
}

fn open_graph_of(prefix: PathBuf, progress: Progress) -> Result<Model, OpenError> {
    let Some(graph) = checkpoints::graph_of(&prefix) else {
        return Err(OpenError::BareCheckpoint { prefix });
    };
    let mut model = open_file(&graph, progress).map_err(|error| {
        OpenError::InGraphOfCheckpoint { file: shown(&graph), error: error.into() }
    })?;
    model.pairing.named = Some(prefix);
    Ok(model)
}

fn open_logs(folder: &Path) -> Result<Model, OpenError> {
    let entries = WalkDir::new(folder).max_depth(DEPTH).sort_by_file_name().into_iter();
    let files: Vec<PathBuf> = entries
        .take(ENTRIES)
        .flatten()
        .map(|entry| entry.into_path())
        .filter(|path| path.is_file())
        .collect();

    // As in TensorBoard, each folder is a run and its later files are newer.
    let mut runs: BTreeMap<&Path, Result<Model, OpenError>> = BTreeMap::new();
    for file in files.iter().rev().filter(|file| name_of(file).contains("tfevents")) {
        let run = file.parent().unwrap_or(folder);
        if !runs.contains_key(run) {
            match open_file(file, &|_, _| {}) {
                Err(OpenError::NoGraphEvent | OpenError::Empty | OpenError::NotAGraph(_)) => {}
                opened => drop(runs.insert(run, opened)),
            }
        }
    }
    if runs.len() > 1 {
        return Err(OpenError::SeveralRuns { runs: runs.into_keys().map(shown).collect() });
    }
    runs.into_values().next().unwrap_or_else(|| {
        let candidates = files.iter().filter(|file| may_be_model(file)).map(|file| shown(file));
        Err(OpenError::NoModelInFolder { candidates: candidates.collect() })
    })
}

fn may_be_model(file: &Path) -> bool {
    let name = name_of(file);
    [".pb", ".pbtxt", ".meta"].iter().any(|ending| name.ends_with(ending))
        && !saved_model::parts().any(|part| part == name)
}
