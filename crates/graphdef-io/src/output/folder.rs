//! Writes a whole folder atomically.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use super::rule::{Loss, OutputError};
use super::target::{follow_links, take_over_access};
use super::unfinished::Unfinished;
use crate::paths::folder_of;

/// A new folder, such as a SavedModel's, which appears whole in [`FolderOutput::commit`] or not at
/// all. A server that watches its parent never sees half a model.
#[derive(Debug)]
pub struct FolderOutput {
    unfinished: Unfinished,
    temporary: PathBuf,
    target: PathBuf,
}

impl FolderOutput {
    /// Nothing may be at `path` but an empty folder, so no input is ever replaced.
    pub fn new(path: &Path) -> Result<FolderOutput, OutputError> {
        // Without its trailing slash, a link is seen as one.
        let target = follow_links(path.components().as_path())?;
        let target = match fs::read_dir(&target).map(|mut entries| entries.next()) {
            Ok(Some(_)) => return Err(Loss::FolderInUse.into()),
            Ok(None) => fs::canonicalize(target)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => target,
            Err(error) => return Err(error.into()),
        };
        let unfinished = Unfinished::new();
        let ((), temporary) =
            unfinished.make_in(folder_of(&target), |path| fs::create_dir(path))?;
        if let Ok(existing) = fs::metadata(&target) {
            take_over_access(&File::open(&temporary)?, &existing)?;
        }
        Ok(FolderOutput { unfinished, temporary, target })
    }

    /// Makes a folder inside, and those above it. The path may come from a model: it cannot lead out.
    pub fn create_folder(&self, relative: &Path) -> io::Result<()> {
        let mut path = self.temporary.clone();
        for part in relative.components() {
            path.push(plain(part)?);
            if !path.is_dir() {
                self.unfinished.make(&path, |path| fs::create_dir(path))?;
            }
        }
        Ok(())
    }

    /// Makes a file inside, and the folders above it. It must be written before the commit.
    pub fn create_file(&self, relative: &Path) -> io::Result<File> {
        relative.components().try_for_each(|part| plain(part).map(drop))?;
        self.create_folder(relative.parent().unwrap_or(relative))?;
        self.unfinished.make(&self.temporary.join(relative), |path| File::create_new(path))
    }

    /// Puts the folder in place. Dropping it instead leaves nothing behind.
    pub fn commit(self) -> io::Result<()> {
        self.unfinished.finish(|| fs::rename(&self.temporary, &self.target))
    }
}

fn plain(part: Component<'_>) -> io::Result<Component<'_>> {
    match part {
        Component::Normal(_) | Component::CurDir => Ok(part),
        _ => Err(io::Error::new(io::ErrorKind::InvalidInput, "the path leads out of the folder")),
    }
}
