//! Tunes the pipes that a tool reads and writes.

use std::fs::File;

/// With the usual 64 KiB, the two ends of a pipe spend most of their time waiting for each other.
/// Anything that is not a pipe is left as it is.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn enlarge(file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
}
