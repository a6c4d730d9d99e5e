//! Reads TensorFlow's checkpoints: version 2 (an index and data files) and version 1 (2015).
//!
//! Opening reads only the list of tensors. A data file is mapped when one of its tensors is first
//! read, and a tensor borrows the mapped bytes once its checksum has been verified.
//!
//! ```
//! use graphdef_checkpoint::Checkpoint;
//!
//! let checkpoint = Checkpoint::open("../../tests/fixtures/trained/model.ckpt-100")?;
//! assert_eq!(checkpoint.entry("w")?.dims(), [2, 3]);
//! assert_eq!(checkpoint.read("global_step")?.ints(), Some(vec![100]));
//! # Ok::<(), graphdef_checkpoint::CheckpointError>(())
//! ```

#![warn(missing_docs)]

mod assemble;
mod bundle;
mod checkpoint;
mod checksum;
mod entry;
mod error;
mod files;
mod legacy;
pub mod locate;
mod slice;
mod table;

pub use checkpoint::Checkpoint;
pub use entry::Entry;
pub use error::{CheckpointError, Fault};
pub use files::{is_lfs_pointer, map_file};
pub use slice::Slice;
