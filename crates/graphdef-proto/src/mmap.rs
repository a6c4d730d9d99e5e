//! The one place that maps a file.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use bytes::Bytes;
use memmap2::MmapOptions;

/// Maps `file` from `offset` to its end.
pub fn map(file: &File, offset: u64) -> io::Result<Bytes> {
    // SAFETY: the mapping is read-only, and our own writers replace files by renaming. Another
    // process that truncates the file ends this one with SIGBUS: the price of not reading weights.
    let mapping = unsafe { MmapOptions::new().offset(offset).map(file)? };
    Ok(Bytes::from_owner(mapping))
}
