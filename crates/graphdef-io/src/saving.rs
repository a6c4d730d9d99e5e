//! Writes a SavedModel's folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use graphdef_proto::wire::Rope;

use crate::assets::belongs_to;
use crate::folder::shown;
use crate::{Container, Content, FolderOutput, Model, Output, OutputError, PairingError, Reads};

const MODEL_FILE: &str = "saved_model.pb";

/// A hash of the model file, which an edit makes false.
const FINGERPRINT: &str = "fingerprint.pb";

/// What goes along with a graph, beside its checkpoint.
const COPIED: [&str; 3] = ["assets", "assets.extra", "keras_metadata.pb"];

/// Why a SavedModel was not written.
#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error(transparent)]
    Output(#[from] OutputError),

    #[error(transparent)]
    Checkpoint(#[from] PairingError),

    #[error("cannot write: {0}")]
    Write(#[from] io::Error),

    #[error("cannot copy {}: {error}", shown(.file))]
    Copy { file: PathBuf, error: io::Error },

    #[error("{} leads out of the model's folder, or is no plain file, and is not copied", shown(.0))]
    Foreign(PathBuf),

    #[error("the model has a saver, and no checkpoint that a SavedModel can hold")]
    NoCheckpoint,
}

/// The folder that `-o` means, if it means a SavedModel: it ends in a slash or in `saved_model.pb`,
/// or it is a folder already.
pub fn saved_model_target(path: &Path) -> Option<&Path> {
    if path.ends_with(MODEL_FILE) {
        return Some(crate::output::folder_of(path));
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
    let own_file =
        source.and_then(|model| model.file.as_deref()).filter(|it| it.ends_with(MODEL_FILE));
    let is_own = |file: &Path| {
        same_file::is_same_file(crate::output::folder_of(file), folder).unwrap_or(false)
    };
    let has_own_checkpoint = source.is_some_and(|model| !model.has_named_checkpoint());
    if let Some(file) = own_file.filter(|file| has_own_checkpoint && is_own(file)) {
        let mut output = Output::file(
            file,
            Content::Model(Container::SavedModel),
            &Reads::default().model(file),
        )?;
        saved_model.write_to(&mut output)?;
        // Before the commit, since a model may lack a fingerprint but must not have a false one.
        fs::remove_file(folder.join(FINGERPRINT))
            .or_else(|it| if it.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(it) })?;
        return Ok(output.commit()?);
    }
    let copies = source.map(files_to_copy).transpose()?.unwrap_or_default();
    fs::create_dir_all(crate::output::folder_of(folder.components().as_path()))?;
    let output = FolderOutput::new(folder)?;
    output.create_folder(Path::new("variables"))?;
    for (file, relative) in copies {
        let mut target = output.create_file(&relative)?;
        let copied = File::open(&file).and_then(|mut source| io::copy(&mut source, &mut target));
        copied.map_err(|error| SaveError::Copy { file, error })?;
    }
    let mut file = output.create_file(Path::new(MODEL_FILE))?;
    saved_model.write_to(&mut file)?;
    file.flush()?;
    Ok(output.commit()?)
}

/// Each file, and its path in the new folder.
fn files_to_copy(model: &Model) -> Result<Vec<(PathBuf, PathBuf)>, SaveError> {
    let mut copies = Vec::new();
    if let Some(checkpoint) = model.checkpoint()? {
        let stem = checkpoint.prefix().file_name().unwrap_or_default().to_string_lossy();
        for file in model.checkpoint_files() {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let ending =
                name.strip_prefix(&*stem).filter(|it| *it == ".index" || it.starts_with(".data-"));
            copies.extend(
                ending.map(|ending| {
                    (file, Path::new("variables").join(format!("variables{ending}")))
                }),
            );
        }
    }
    let has_saver = model.meta_graphs().iter().any(|meta| meta.saver().is_some());
    let has_variables = |meta: &graphdef_proto::MetaGraphView| {
        meta.references()
            .iter()
            .any(|it| matches!(it.place, graphdef_proto::Place::Variable { .. }))
            || meta.has_object_graph()
    };
    if copies.is_empty() && has_saver && model.meta_graphs().iter().any(has_variables) {
        return Err(SaveError::NoCheckpoint);
    }
    let Some((graph, folder)) = model.file.as_deref().zip(model.folder()) else {
        return Ok(copies);
    };
    let of_the_model = if model.has_named_checkpoint() { copies.len() } else { 0 };
    for root in COPIED.map(|name| folder.path().join(name)).into_iter().filter(|root| root.exists())
    {
        for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| SaveError::Copy {
                file: error.path().unwrap_or(graph).into(),
                error: error.into(),
            })?;
            let is_inside =
                entry.path().canonicalize().is_ok_and(|target| belongs_to(graph, &target));
            if !is_inside {
                return Err(SaveError::Foreign(entry.into_path()));
            } else if !entry.file_type().is_dir() {
                let relative =
                    entry.path().strip_prefix(folder.path()).unwrap_or(entry.path()).to_owned();
                copies.push((entry.into_path(), relative));
            }
        }
    }
    let is_own =
        |file: &Path| file.is_file() && file.canonicalize().is_ok_and(|it| belongs_to(graph, &it));
    match copies[of_the_model..].iter().find(|(file, _)| !is_own(file)) {
        Some((file, _)) => Err(SaveError::Foreign(file.clone())),
        None => Ok(copies),
    }
}
