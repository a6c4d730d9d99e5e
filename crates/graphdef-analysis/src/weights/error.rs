//! Why a model's weights cannot be loaded.

use graphdef_checkpoint::CheckpointError;
use graphdef_io::{AssetError, PairingError};
use graphdef_proto::Printable;

use super::Untied;

/// Why a variable or a table gets no value, whether the model is being frozen or run.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum WeightsError {
    #[error("the variable '{}' has no value, since the model has no checkpoint", Printable(.variable))]
    NoCheckpoint { variable: String },

    #[error(transparent)]
    Untied(#[from] Untied),

    #[error(transparent)]
    Pairing(#[from] PairingError),

    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),

    #[error(transparent)]
    Asset(#[from] AssetError),
}

impl WeightsError {
    /// Whether a file could not be read, so that nothing is known to be wrong with the graph.
    pub fn is_unreadable_file(&self) -> bool {
        matches!(self, Self::Pairing(_) | Self::Checkpoint(_) | Self::Asset(_))
    }
}
