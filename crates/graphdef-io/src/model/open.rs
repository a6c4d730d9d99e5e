//! Folders: a SavedModel's, a checkpoint's, and TensorBoard's log folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use graphdef_proto::Printable;
use walkdir::WalkDir;

use crate::saved_model::MODEL_FILES;
use crate::{Model, OpenError, Progress, checkpoints};

/// Bounds on the search, so that naming a home folder by mistake fails quickly.
const DEPTH: usize = 4;
const ENTRIES: usize = 20_000;

pub(crate) fn open(folder: &Path, progress: Progress) -> Result<Model, OpenError> {
    if let Some(file) = saved_model_in(folder) {
        return Model::open_file(&file, progress);
    }
    match checkpoints::open_graph(folder, progress) {
        None => open_logs(folder),
        // Keras logs its graph beside checkpoints that have none.
        Some(Err(error @ (OpenError::BareCheckpoint { .. } | OpenError::Pairing(_)))) => {
            open_logs(folder).map_err(|_| error)
        }
        Some(opened) => opened,
    }
}

/// The file that loaders take from a SavedModel's folder.
pub(crate) fn saved_model_in(folder: &Path) -> Option<PathBuf> {
    MODEL_FILES.iter().map(|(name, _)| folder.join(name)).find(|file| file.is_file())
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
            match Model::open_file(file, &|_, _| {}) {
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

/// The path and the step that make a new graph the one that TensorBoard shows for `run`.
///
/// At one step its Rust loader shows the last graph and its Python loader the first, so a graph
/// that joins others needs a later step as well as a later name.
pub fn next_event_file(run: &Path, wall_time: f64) -> io::Result<(PathBuf, i64)> {
    let mut latest = None;
    for entry in fs::read_dir(run)? {
        if let Some((_, after)) = name_of(&entry?.path()).split_once("tfevents") {
            let seconds = after.split('.').nth(1).and_then(|seconds| seconds.parse::<u32>().ok());
            latest = latest.max(Some(i64::from(seconds.unwrap_or(0))));
        }
    }
    let seconds = latest.map_or(0, |latest| latest + 1).max(wall_time as i64);
    Ok((
        run.join(format!("events.out.tfevents.{seconds:010}.graph2events")),
        latest.map_or(0, |_| seconds),
    ))
}

fn name_of(file: &Path) -> &str {
    file.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn may_be_model(file: &Path) -> bool {
    let name = name_of(file);
    [".pb", ".pbtxt", ".meta"].iter().any(|ending| name.ends_with(ending))
        && !["keras_metadata.pb", "fingerprint.pb", "tfhub_module.pb"].contains(&name)
}

pub(crate) fn shown(path: &Path) -> String {
    Printable(&path.to_string_lossy()).to_string()
}
