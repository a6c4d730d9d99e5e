//! Writes a SavedModel's folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use graphdef_proto::wire::Rope;
use graphdef_proto::{MetaGraphView, Place};
use walkdir::WalkDir;

use crate::checkpoints::PairingError;
use crate::container::Container;
use crate::model::Model;
use crate::output::{Content, FolderOutput, Output, OutputError, Reads};
use crate::paths::{folder_of, shown};
use crate::saved_model::{FINGERPRINT, LASTING_PARTS, MODEL_FILE, VARIABLES, is_foreign};

/// Why a SavedModel was not written.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    /// The folder, or its model file, may not be replaced.
    #[error(transparent)]
    Output(#[from] OutputError),

    /// The source's checkpoint cannot be read.
    #[error(transparent)]
    Checkpoint(#[from] PairingError),

    /// Writing failed.
    #[error("cannot write: {0}")]
    Write(#[from] io::Error),

    /// A checkpoint file or an asset could not be copied.
    #[error("cannot copy {}: {error}", shown(.file))]
    Copy {
        /// The source's file.
        file: PathBuf,
        /// What went wrong.
        error: io::Error,
    },

    /// This file of the source is not safe to copy.
    #[error("{} leads out of the model's folder, or is no plain file, and is not copied", shown(.0))]
    Foreign(PathBuf),

    /// The model would be saved without the values of its variables.
    #[error("the model has a saver, and no checkpoint that a SavedModel can hold")]
    NoCheckpoint,
}

/// The folder that an output's path means, if it means a SavedModel: it ends in a slash or in `saved_model.pb`,
/// or it is a folder already.
pub fn saved_model_target(path: &Path) -> Option<&Path> {
    if path.ends_with(MODEL_FILE) {
        return Some(folder_of(path));
    }
    (path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)).then_some(path)
}

/// Writes a serialized SavedModel into a new folder, with the checkpoint and the assets of `source`.
/// The folder appears whole or not at all. In `source`'s own folder only the model file changes.
pub fn save_model(
    folder: &Path,
    saved_model: &Rope,
    source: Option<&Model>,
) -> Result<(), SaveError> {
    if let Some(file) = source.and_then(|model| own_file_in(folder, model)) {
        return replace_model_file(file, saved_model);
    }
    let copies = source.map(files_to_copy).transpose()?.unwrap_or_default();
    fs::create_dir_all(folder_of(folder.components().as_path()))?;
    let output = FolderOutput::new(folder)?;
    output.create_folder(Path::new(VARIABLES))?;
    for FileCopy { from, to } in copies {
        let mut target = output.create_file(&to)?;
        let copied = File::open(&from).and_then(|mut source| io::copy(&mut source, &mut target));
        copied.map_err(|error| SaveError::Copy { file: from, error })?;
    }
    let mut file = output.create_file(Path::new(MODEL_FILE))?;
    saved_model.write_to(&mut file)?;
    file.flush()?;
    Ok(output.commit()?)
}

/// The model's file, if `folder` already holds it and the checkpoint that it is to have.
fn own_file_in<'m>(folder: &Path, model: &'m Model) -> Option<&'m Path> {
    let file = model.file().filter(|file| file.ends_with(MODEL_FILE))?;
    let is_in_folder = same_file::is_same_file(folder_of(file), folder).unwrap_or(false);
    (is_in_folder && !model.has_named_checkpoint()).then_some(file)
}

fn replace_model_file(file: &Path, saved_model: &Rope) -> Result<(), SaveError> {
    let reads = Reads::default().model(file);
    let mut output = Output::file(file, Content::Model(Container::SavedModel), &reads)?;
    saved_model.write_to(&mut output)?;
    // Before the commit, since a model may lack a fingerprint but must not have a false one.
    match fs::remove_file(file.with_file_name(FINGERPRINT)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(output.commit()?),
    }
}

/// A file of the source, and its path in the new folder.
struct FileCopy {
    from: PathBuf,
    to: PathBuf,
}

fn files_to_copy(model: &Model) -> Result<Vec<FileCopy>, SaveError> {
    let mut copies = checkpoint_copies(model)?;
    if copies.is_empty() && needs_checkpoint(&model.meta_graphs()) {
        return Err(SaveError::NoCheckpoint);
    }
    let Some(graph) = model.file().filter(|_| model.folder().is_some()) else { return Ok(copies) };
    // A checkpoint that the user named may lie anywhere.
    let trusted = if model.has_named_checkpoint() { copies.len() } else { 0 };
    copies.extend(lasting_copies(graph)?);
    let is_unsafe = |copy: &&FileCopy| !copy.from.is_file() || is_foreign(graph, &copy.from);
    match copies[trusted..].iter().find(is_unsafe) {
        Some(copy) => Err(SaveError::Foreign(copy.from.clone())),
        None => Ok(copies),
    }
}

/// The checkpoint's index and data, under the prefix that a SavedModel's checkpoint has.
fn checkpoint_copies(model: &Model) -> Result<Vec<FileCopy>, SaveError> {
    let Some(checkpoint) = model.checkpoint()? else { return Ok(Vec::new()) };
    let stem = checkpoint.prefix().file_name().unwrap_or_default().to_string_lossy();
    let copy_of = |from: PathBuf| {
        let name = from.file_name()?.to_string_lossy();
        let ending = name.strip_prefix(&*stem)?;
        let to = Path::new(VARIABLES).join(format!("{VARIABLES}{ending}"));
        (ending == ".index" || ending.starts_with(".data-")).then_some(FileCopy { from, to })
    };
    Ok(model.checkpoint_files().into_iter().filter_map(copy_of).collect())
}

/// Whether a loader would restore variables.
fn needs_checkpoint(meta_graphs: &[MetaGraphView]) -> bool {
    let has_variables = |meta: &MetaGraphView| {
        meta.has_object_graph()
            || meta.references().iter().any(|it| matches!(it.place, Place::Variable { .. }))
    };
    meta_graphs.iter().any(|meta| meta.saver().is_some()) && meta_graphs.iter().any(has_variables)
}

/// The files of the [`LASTING_PARTS`] beside `graph`. A link that leads out is not followed further.
fn lasting_copies(graph: &Path) -> Result<Vec<FileCopy>, SaveError> {
    let folder = folder_of(graph);
    let roots = LASTING_PARTS.iter().map(|name| folder.join(name)).filter(|root| root.exists());
    let mut copies = Vec::new();
    for entry in roots.flat_map(|root| WalkDir::new(root).follow_links(true).sort_by_file_name()) {
        let entry = entry.map_err(|error| SaveError::Copy {
            file: error.path().unwrap_or(graph).into(),
            error: error.into(),
        })?;
        if is_foreign(graph, entry.path()) {
            return Err(SaveError::Foreign(entry.into_path()));
        }
        if !entry.file_type().is_dir() {
            let to = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned();
            copies.push(FileCopy { from: entry.into_path(), to });
        }
    }
    Ok(copies)
}
