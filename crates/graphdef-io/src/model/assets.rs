//! The contents of a model's assets.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use graphdef_checkpoint::{Fault, map_file};
use graphdef_proto::Printable;

use crate::folder::shown;
use crate::{Model, stays_in_assets};

/// Why an asset cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AssetError {
    #[error("the asset '{}' cannot be found from a pipe; name the model's folder", Printable(.0))]
    NoFolder(String),

    #[error("the asset '{}' leads out of the model's folder, and is not read", Printable(.0))]
    Outside(String),

    #[error("{}: {fault}", shown(.file))]
    File { file: PathBuf, fault: Fault },
}

impl Model {
    /// Maps the file in `assets/` that an `AssetFile` names. Neither the name nor a link can lead
    /// out of the model's folder, so what is read may be copied into an output.
    pub fn asset(&self, filename: &str) -> Result<Bytes, AssetError> {
        let graph = self.file.as_deref().ok_or_else(|| AssetError::NoFolder(filename.into()))?;
        let file = graph.with_file_name("assets").join(filename);
        let is_foreign = || file.canonicalize().is_ok_and(|target| !belongs_to(graph, &target));
        if !stays_in_assets(filename) || is_foreign() {
            return Err(AssetError::Outside(filename.into()));
        }
        map_file(&file).map_err(|fault| AssetError::File { file, fault })
    }
}

/// Whether a real path is in the graph's folder. A download cache keeps all files in one other
/// folder, `blobs`, and links the graph there too.
pub(crate) fn belongs_to(graph: &Path, target: &Path) -> bool {
    let folder = crate::output::folder_of(graph).canonicalize();
    let cache = target.parent().filter(|folder| folder.ends_with("blobs"));
    folder.is_ok_and(|folder| target.starts_with(folder))
        || (cache.is_some() && graph.canonicalize().is_ok_and(|graph| graph.parent() == cache))
}
