//! Opens a checkpoint's files.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use graphdef_proto::mmap;

use crate::Fault;

/// Whether a file that begins so is what Git LFS leaves in place of a file that it has not fetched.
pub fn is_lfs_pointer(head: &[u8]) -> bool {
    head.starts_with(b"version https://git-lfs")
}

/// Maps a file that holds a model's data, and refuses what only stands in for one.
pub fn map_file(path: &Path) -> Result<Bytes, Fault> {
    /// The specification keeps a pointer below this size.
    const POINTER_BYTES: usize = 1024;
    let fault = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Fault::Absent,
        kind => Fault::Unreadable(kind),
    };
    // Opening a pipe would wait for ever.
    if !fs::metadata(path).map_err(fault)?.is_file() {
        return Err(Fault::NotAFile);
    }
    let bytes = File::open(path).and_then(|file| mmap::map(&file, 0)).map_err(fault)?;
    if bytes.len() < POINTER_BYTES && is_lfs_pointer(&bytes) {
        return Err(Fault::LfsPointer);
    }
    Ok(bytes)
}

/// A prefix may have dots of its own, so this is not `with_extension`.
pub(crate) fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}
