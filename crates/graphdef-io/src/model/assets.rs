//! The contents of a model's assets.

use std::path::PathBuf;

use bytes::Bytes;
use graphdef_checkpoint::{Fault, map_file};
use graphdef_proto::Printable;

use super::Model;
use crate::paths::shown;
use crate::saved_model::{ASSETS, is_foreign, stays_in_assets};

/// Why an asset cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AssetError {
    /// The model came without a name, and so without a folder.
    #[error("the asset '{}' cannot be found from a pipe; name the model's folder", Printable(.0))]
    NoFolder(String),

    /// The name, or a link, leads out of the model's folder.
    #[error("the asset '{}' leads out of the model's folder, and is not read", Printable(.0))]
    Outside(String),

    /// The file is missing or unreadable.
    #[error("{}: {fault}", shown(.file))]
    File {
        /// Where the asset should be.
        file: PathBuf,
        /// What is wrong there.
        fault: Fault,
    },
}

impl Model {
    /// Maps the file in `assets/` that an `AssetFile` names. Neither the name nor a link can lead
    /// out of the model's folder, so what is read may be copied into an output.
    pub fn asset(&self, filename: &str) -> Result<Bytes, AssetError> {
        let graph = self.file.as_deref().ok_or_else(|| AssetError::NoFolder(filename.into()))?;
        let file = graph.with_file_name(ASSETS).join(filename);
        if !stays_in_assets(filename) || is_foreign(graph, &file) {
            return Err(AssetError::Outside(filename.into()));
        }
        map_file(&file).map_err(|fault| AssetError::File { file, fault })
    }
}
