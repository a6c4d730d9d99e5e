//! The folder of a SavedModel: the files that its loaders open beside the graph.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use graphdef_checkpoint::is_lfs_pointer;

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

/// Why a loader cannot use a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFault {
    /// It is not there, or cannot be opened.
    Absent,
    /// It has no bytes, and must have some.
    Empty,
    /// Git LFS left its pointer in the file's place.
    LfsPointer,
}

/// A file that a loader needs and cannot use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FaultyFile {
    /// From the model's folder, such as `variables/variables.index`.
    pub name: String,
    pub fault: FileFault,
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

    /// What is wrong with the checkpoint's files, as far as their names and first bytes tell.
    pub fn faulty_checkpoint_files(&self) -> Vec<FaultyFile> {
        let names = self.checkpoint_file_names();
        let is_version_1 = |name: &&String| *name == "variables" || name.starts_with("variables-");
        let needed = match names.iter().find(is_version_1) {
            Some(old) if !names.contains("variables.index") => vec![old.clone()],
            _ => [vec!["variables.index".to_owned()], shards(&names)].concat(),
        };
        // A shard may hold no tensor, but an index always has its footer.
        let check =
            |name: &String| self.faulty(format!("variables/{name}"), name.contains(".data-"));
        needed.iter().filter_map(check).collect()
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
    pub fn faulty_asset(&self, filename: &str) -> Option<FaultyFile> {
        self.faulty(format!("assets/{filename}"), true)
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

    fn faulty(&self, name: String, may_be_empty: bool) -> Option<FaultyFile> {
        const HEAD_BYTES: u64 = 128;
        let (path, mut head) = (self.path.join(&name), Vec::new());
        // An asset may be a folder, and opening a pipe would wait for ever.
        if fs::metadata(&path).is_ok_and(|entry| !entry.is_file()) {
            return None;
        }
        let fault =
            match File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)) {
                Err(_) => FileFault::Absent,
                Ok(0) if !may_be_empty => FileFault::Empty,
                Ok(_) if is_lfs_pointer(&head) => FileFault::LfsPointer,
                Ok(_) => return None,
            };
        Some(FaultyFile { name, fault })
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

/// The data files of the set that is nearest to whole, up to the first that is missing. Stale
/// shards of another count lie beside good ones, and only the index knows which count is meant.
fn shards(names: &BTreeSet<String>) -> Vec<String> {
    let mut sets: BTreeMap<usize, usize> = BTreeMap::new();
    for name in names {
        let numbers = name.strip_prefix("variables.data-").and_then(|rest| rest.split_once("-of-"));
        if let Some(Ok(count @ 1..)) = numbers.map(|(_, count)| count.parse()) {
            *sets.entry(count).or_default() += 1;
        }
    }
    let nearest = sets.into_iter().min_by_key(|&(count, found)| count.saturating_sub(found));
    let count = nearest.map_or(1, |(count, _)| count);
    let mut shards = Vec::new();
    for name in (0..count).map(|shard| format!("variables.data-{shard:05}-of-{count:05}")) {
        let is_missing = !names.contains(&name);
        shards.push(name);
        if is_missing {
            break;
        }
    }
    shards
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
