//! Why a checkpoint, or one of its tensors, cannot be read.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use graphdef_proto::wording::grouped;
use graphdef_proto::{DataType, Printable, TensorFault};

/// A fault, with the file that has it and the tensor that was wanted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct CheckpointError {
    /// The file at fault.
    pub file: PathBuf,
    /// `None` if the list of tensors itself cannot be read.
    pub key: Option<String>,
    /// What is wrong with it.
    pub fault: Fault,
}

/// What is wrong with a file or a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Fault {
    #[error("the file is missing")]
    Absent,
    #[error("the file cannot be opened: {0}")]
    Unreadable(io::ErrorKind),
    #[error("this is a folder, a pipe or a device, and not a file")]
    NotAFile,
    #[error("the file is a Git LFS pointer; fetch the real one with `git lfs pull`")]
    LfsPointer,
    #[error("the file is cut short, or is no checkpoint's; copy it again")]
    NoFooter,
    #[error(
        "the file is cut short: it has {} bytes, and needs at least {}; copy it again",
        grouped(found),
        grouped(needed)
    )]
    Short { found: u64, needed: u64 },
    #[error(
        "the checksum is wrong, so the file is corrupt or of another checkpoint; copy it again"
    )]
    Checksum,
    #[error("the file is damaged: {0}")]
    Damaged(&'static str),
    #[error("the checkpoint was written on a big-endian machine; save it again on another")]
    BigEndian,
    #[error("the checkpoint is in a later format than version 2")]
    Newer,
    #[error("there are whole sets of shards of several counts; remove the stale ones")]
    SeveralSets,
    #[error("the checkpoint has no such tensor")]
    NoSuchKey,
    #[error("it is of type {0}, which only TensorFlow can decode")]
    Opaque(DataType),
    #[error("it has a bool that is neither 0 nor 1")]
    Bool,
    #[error("the slice is of a tensor with another shape")]
    SliceOfOtherShape,
    #[error("its saved slices overlap or leave a gap")]
    Coverage,
    #[error("there is not enough memory to join its slices")]
    OutOfMemory,
}

impl Fault {
    /// Whether every tensor of the file is as unreadable.
    pub fn is_of_whole_file(self) -> bool {
        matches!(self, Fault::Absent | Fault::Unreadable(_) | Fault::NotAFile | Fault::LfsPointer)
    }

    pub(crate) fn in_file(self, file: &Path) -> CheckpointError {
        CheckpointError { file: file.to_owned(), key: None, fault: self }
    }
}

impl From<TensorFault> for Fault {
    fn from(fault: TensorFault) -> Fault {
        match fault {
            TensorFault::Type(dtype) => Fault::Opaque(dtype),
            TensorFault::Bool => Fault::Bool,
            _ => Fault::Damaged("a tensor's size does not fit its shape"),
        }
    }
}

impl fmt::Display for CheckpointError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", Printable(&self.file.to_string_lossy()))?;
        if let Some(key) = &self.key {
            write!(f, "cannot read '{}': ", Printable(key))?;
        }
        self.fault.fmt(f)
    }
}
