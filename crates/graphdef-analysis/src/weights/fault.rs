//! Why a variable or a table gets no value from a checkpoint.

use std::fmt;

use graphdef_graph::NodeId;
use graphdef_proto::wording::{counted, suggestion};
use graphdef_proto::{DataType, Printable, Shape};

use crate::{Held, Part};

/// A variable or table without a value. The fields are those of a [`super::Tie`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TieFault<'a> {
    /// The variable or table.
    pub target: Held<'a>,
    /// The top-level node that declares it, if one does.
    pub node: Option<NodeId>,
    /// Its name in messages.
    pub name: &'a str,
    /// What of it has no value.
    pub part: Part,
    /// Why not.
    pub mismatch: Mismatch,
}

/// How the graph and the checkpoint disagree. The text follows the variable's name and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Mismatch {
    #[error("the checkpoint has no '{key}'{}", suggestion(nearest))]
    Missing { key: String, nearest: Vec<String> },

    #[error("it is {wanted}, and the checkpoint's '{key}' is {found}")]
    Type { key: String, wanted: DataType, found: DataType },

    #[error("it has the shape {wanted}, and the checkpoint's '{key}' has {found}")]
    Shape { key: String, wanted: Shape, found: Shape },

    #[error("its slice '{slice}' of '{key}' is malformed")]
    Slice { key: String, slice: String },

    #[error("it may be any of '{}'", .keys.join("', '"))]
    Ambiguous { keys: Vec<String> },

    #[error("the saver computes its value, and does not copy it from the checkpoint")]
    Computed,

    #[error("the saver does not restore it")]
    Unrestored,
}

/// Each needed variable or table that gets no value, by name. It displays one to a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Untied(pub Vec<(String, Mismatch)>);

impl fmt::Display for Untied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the checkpoint gives no value to {}:", counted(self.0.len(), "variable"))?;
        self.0.iter().try_for_each(|(name, mismatch)| {
            write!(f, "\n  {}", Printable(&format!("{name}: {mismatch}")))
        })
    }
}
