//! Opens any file that holds a TensorFlow graph, or says what the file is instead.
//!
//! Content decides: a GraphDef, MetaGraphDef or SavedModel, binary or text, or an event file. Only
//! `saved_model.pb` is first tried as what its name says, since TensorFlow reads it so.
//! [`Model::open`] takes a path, [`Model::from_bytes`] bytes.
//!
//! ```
//! use graphdef_io::{Container, Model};
//!
//! let model = Model::from_bytes("graph_def { node { name: 'x' op: 'NoOp' } }")?;
//! assert_eq!(model.container(), Container::MetaGraphDef);
//! assert_eq!(model.select(None)?.graph.nodes().count(), 1);
//!
//! let error = Model::from_bytes("<!DOCTYPE html>").unwrap_err();
//! assert!(error.to_string().contains("HTML"));
//! # Ok::<(), graphdef_io::OpenError>(())
//! ```

#![warn(missing_docs)]

mod checkpoints;
mod container;
mod error;
mod events;
mod look_alike;
mod model;
mod output;
mod paths;
mod pipe;
mod plain_text;
mod saved_model;
mod saving;
mod sniff;
mod source;
mod transcode;

pub use checkpoints::{PairingError, checkpoint_at};
pub use container::{Container, Encoding};
pub use error::OpenError;
pub use events::event_file;
pub use look_alike::LookAlike;
pub use model::{AssetError, Model, Selection};
pub use output::{
    Content, FolderOutput, Loss, Output, OutputError, Reads, add_to_log,
    remove_unfinished_on_signals,
};
pub use saved_model::{SavedModelFolder, stays_in_assets};
pub use saving::{SaveError, save_model, saved_model_target};
pub use source::file_bytes;
pub use transcode::Progress;
