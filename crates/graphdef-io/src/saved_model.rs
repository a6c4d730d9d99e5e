//! The folder of a SavedModel: the files that its loaders open beside the graph.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use graphdef_checkpoint::{Fault, map_file};
use walkdir::{DirEntry, WalkDir};

use crate::Encoding;

/// The names that loaders look for, by precedence, and how they read each.
pub(crate) const MODEL_FILES: [(&str, Encoding); 2] =
    [("saved_model.pb", Encoding::Binary), ("saved_model.pbtxt", Encoding::Text)];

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
        let path = file.parent().filter(|path| *path != Path::new("")).unwrap_or(Path::new("."));
        Some(SavedModelFolder { path: path.into(), file_name, encoding })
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

    /// The checkpoint's files that are links to somewhere else than the model. A download cache
    /// that links the graph too keeps all of them in one other folder.
    pub fn foreign_checkpoint_files(&self) -> Vec<String> {
        let (folder, graph) =
            (self.path.canonicalize(), self.path.join(self.file_name).canonicalize());
        let is_own = |target: &Path| {
            folder.as_ref().is_ok_and(|folder| target.starts_with(folder))
                || graph.as_ref().is_ok_and(|graph| graph.parent() == target.parent())
        };
        let names =
            self.checkpoint_file_names().into_iter().map(|name| format!("variables/{name}"));
        names
            .filter(|name| self.path.join(name).canonicalize().is_ok_and(|to| !is_own(&to)))
            .collect()
    }

    /// What is wrong with the file of an asset for which [`stays_in_assets`] holds.
    pub fn fault_of_asset(&self, filename: &str) -> Option<Fault> {
        // An asset may be a folder.
        map_file(&self.path.join("assets").join(filename)).err().filter(|&it| it != Fault::NotAFile)
    }

    /// The paths from `assets` of all that is in it, but folders. Links are not followed.
    pub fn asset_names(&self) -> Vec<String> {
        let assets = self.path.join("assets");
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
        Path::new("assets").join(filename).components().any(|component| {
            path.push(component);
            fs::symlink_metadata(&path).is_ok_and(|entry| !entry.is_file() && !entry.is_dir())
        })
    }

    fn checkpoint_file_names(&self) -> BTreeSet<String> {
        let entries = fs::read_dir(self.path.join("variables")).into_iter().flatten().flatten();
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
