//! The place that an output takes: where its links lead, and who may use it.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::paths::folder_of;

/// As in Linux.
const SYMLINK_HOPS: usize = 40;

/// Gives a new file the owner and permissions of the one that it replaces.
pub(super) fn take_over_access(file: &File, existing: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, but any member may give it to a group.
        let _ = fchown(file, None, Some(existing.gid()));
        let _ = fchown(file, Some(existing.uid()), None);
    }
    file.set_permissions(existing.permissions())
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet.
pub(super) fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..SYMLINK_HOPS {
        if is_descriptor(&path) || !path.is_symlink() {
            break;
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
    }
    Ok(path)
}

/// `/dev/stdout` and `>(...)` lead here. The file behind one is the shell's to replace, not ours.
pub(super) fn is_descriptor(path: &Path) -> bool {
    let folder = folder_of(path);
    folder.ends_with("fd") && (folder.starts_with("/dev") || folder.starts_with("/proc"))
}
