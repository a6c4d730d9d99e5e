//! Why weights are not picked or exported.

use graphdef_proto::Printable;
use graphdef_proto::wording::{counted, suggestion};
use graphdef_tensor::files::Obstacle;

/// A weight that the format cannot hold.
#[derive(Debug)]
pub struct LeftOut {
    /// Its name.
    pub name: String,
    /// What the format lacks for it.
    pub obstacle: Obstacle,
}

/// Why weights were not picked or exported.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum ExportError {
    #[error("{}", Printable(&format!("no tensor matches '{pattern}'{}", suggestion(.nearest))))]
    NoMatch { pattern: String, nearest: Vec<String> },

    #[error("cannot export '{}': {}", Printable(&.0.name), .0.obstacle)]
    Unfit(LeftOut),

    #[error("there is no tensor to export")]
    Nothing { left_out: Vec<LeftOut> },

    #[error("a .npy file holds one of these {}", counted(.count, "tensor"))]
    SeveralForNpy { count: usize },
}
