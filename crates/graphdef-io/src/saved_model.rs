//! The folder of a SavedModel: the files that its loaders open beside the graph.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use graphdef_checkpoint::{Fault, map_file};
use walkdir::{DirEntry, WalkDir};

use crate::Encoding;
use crate::paths::folder_of;

/// The name of a SavedModel's binary file.
pub(crate) const MODEL_FILE: &str = "saved_model.pb";

/// The names that loaders look for, by precedence, and how they read each.
const MODEL_FILES: [(&str, Encoding); 2] =
    [(MODEL_FILE, Encoding::Binary), ("saved_model.pbtxt", Encoding::Text)];

/// The folder of the checkpoint, and the checkpoint's prefix in it.
pub(crate) const VARIABLES: &str = "variables";
/// The folder of the files that the graph reads.
pub(crate) const ASSETS: &str = "assets";
/// A hash of the model file, which an edit makes false.
pub(crate) const FINGERPRINT: &str = "fingerprint.pb";

/// What stays true of a model whose graph is edited, beside its checkpoint.
pub(crate) const LASTING_PARTS: [&str; 3] = [ASSETS, "assets.extra", "keras_metadata.pb"];

/// All that TensorFlow, Keras and TensorFlow Hub put beside the model file.
pub(crate) fn parts() -> impl Iterator<Item = &'static str> {
    LASTING_PARTS.into_iter().chain([VARIABLES, FINGERPRINT, "debug", "tfhub_module.pb"])
}

/// The file that loaders take from a SavedModel's folder.
pub(crate) fn saved_model_in(folder: &Path) -> Option<PathBuf> {
    MODEL_FILES.iter().map(|(name, _)| folder.join(name)).find(|file| file.is_file())
}

/// Whether there is a `file` whose links, if it has any, lead out of the graph's folder. A download
/// cache keeps all files in one other folder, `blobs`, and links the graph there too.
pub(crate) fn is_foreign(graph: &Path, file: &Path) -> bool {
    let Ok(target) = file.canonicalize() else { return file.exists() };
    let is_in_folder =
        folder_of(graph).canonicalize().is_ok_and(|folder| target.starts_with(folder));
    let is_in_cache = folder_of(&target).ends_with("blobs")
        && graph.canonicalize().is_ok_and(|graph| graph.parent() == target.parent());
    !is_in_folder && !is_in_cache
}

/// The folder around a file that has one of the names of a SavedModel.
#[derive(Clone, Debug)]
pub struct SavedModelFolder {
    path: PathBuf,
    file_name: &'static str,
    encoding: Encoding,
}

impl SavedModelFolder {
    /// `None` unless the file is named `saved_model.pb` or `saved_model.pbtxt`.
    pub fn around(file: &Path) -> Option<SavedModelFolder> {
        let is_named = |(name, _): &(&str, Encoding)| file.file_name() == Some(name.as_ref());
        let (file_name, encoding) = MODEL_FILES.into_iter().find(is_named)?;
        Some(SavedModelFolder { path: folder_of(file).into(), file_name, encoding })
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name of the file that was opened.
    pub fn file_name(&self) -> &'static str {
        self.file_name
    }

    /// How loaders read a file of that name, whatever it holds.
    pub fn expected_encoding(&self) -> Encoding {
        self.encoding
    }

    /// The other of `saved_model.pb` and `saved_model.pbtxt`, if the folder has both.
    pub fn other_model_file(&self) -> Option<PathBuf> {
        let others = MODEL_FILES.iter().filter(|(name, _)| *name != self.file_name);
        others.map(|(name, _)| self.path.join(name)).find(|file| file.is_file())
    }

    /// Whether there is a `saved_model.cpb`, the chunked form that some builds of TensorFlow load.
    pub fn has_chunked_model(&self) -> bool {
        self.path.join("saved_model.cpb").exists()
    }

    /// The checkpoint's files that are links to somewhere else than the model.
    pub fn foreign_checkpoint_files(&self) -> Vec<String> {
        let graph = self.path.join(self.file_name);
        let names =
            self.checkpoint_file_names().into_iter().map(|name| format!("{VARIABLES}/{name}"));
        names.filter(|name| is_foreign(&graph, &self.path.join(name))).collect()
    }

    /// What is wrong with the file of an asset for which [`stays_in_assets`] holds.
    pub fn fault_of_asset(&self, filename: &str) -> Option<Fault> {
        // An asset may be a folder.
        map_file(&self.path.join(ASSETS).join(filename)).err().filter(|&it| it != Fault::NotAFile)
    }

    /// The paths from `assets` of all that is in it, but folders. Links are not followed.
    pub fn asset_names(&self) -> Vec<String> {
        let assets = self.path.join(ASSETS);
        let entries =
            WalkDir::new(&assets).follow_root_links(false).min_depth(1).sort_by_file_name();
        let files = entries.into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
        let name =
            |file: DirEntry| Some(file.path().strip_prefix(&assets).ok()?.to_string_lossy().into());
        files.filter_map(name).collect()
    }

    /// Whether `assets`, or anything from there to the asset, is a link, a device or a pipe.
    pub fn asset_leads_elsewhere(&self, filename: &str) -> bool {
        let mut path = self.path.clone();
        Path::new(ASSETS).join(filename).components().any(|component| {
            path.push(component);
            fs::symlink_metadata(&path).is_ok_and(|entry| !entry.is_file() && !entry.is_dir())
        })
    }

    fn checkpoint_file_names(&self) -> BTreeSet<String> {
        let entries = fs::read_dir(self.path.join(VARIABLES)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }
}

/// Whether an asset's file name, joined to `assets/` on any system, stays below that folder.
pub fn stays_in_assets(filename: &str) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let has_drive_or_scheme = filename.get(1..2) == Some(":") || filename.contains("://");
    !has_drive_or_scheme
        && !filename.contains('\0')
        && Path::new(&filename.replace('\\', "/")).components().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_asset_stays_below_its_folder() {
        assert!(["vocab.txt", "a/b..c", "./a"].into_iter().all(stays_in_assets));
        for name in ["..", "a/../../b", "/etc/hostname", "..\\a", "C:a", "gs://a/b", "a\0"] {
            assert!(!stays_in_assets(name), "{name}");
        }
    }
}
