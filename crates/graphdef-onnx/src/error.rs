//! Why a model is not converted.

use graphdef_edit::EditError;
use graphdef_proto::DataType;

pub(crate) type Result<T, E = Reason> = std::result::Result<T, E>;

/// Why a node has no exact form in ONNX. The text follows the name of its op.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Reason {
    #[error("has no form in ONNX")]
    NoRule,
    #[error("cannot be converted for {0}")]
    Type(DataType),
    #[error("cannot be converted with this value of '{0}'")]
    Attr(&'static str),
    #[error("needs a constant as its input {0}")]
    NotConstant(usize),
    #[error("needs to know the shapes of its tensors")]
    UnknownShape,
    #[error("needs opset {0} or later")]
    Opset(i64),
    #[error("cannot be converted, since {0}")]
    Unsupported(&'static str),
    #[error("does not fit its inputs or attrs")]
    Malformed,
    /// Inference has found that the node cannot run.
    #[error("would fail in TensorFlow too: {0}")]
    Conflict(String),
    /// Such a node is reported only if no other is.
    #[error("needs a tensor that has no form in ONNX")]
    Follows,
}

/// Fails with `reason` unless `holds`.
pub(crate) fn require(holds: bool, reason: Reason) -> Result<()> {
    if holds { Ok(()) } else { Err(reason) }
}

/// A node that stands in the way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// `name`, or `name@function`.
    pub node: String,
    /// Its op type.
    pub op: String,
    /// Why it has no exact form.
    pub reason: Reason,
}

/// Ends that leave the obstacles out of a model. Both lists are empty if nothing would be left.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detour {
    /// The tensors to make inputs.
    pub from: Vec<String>,
    /// The tensors to make outputs.
    pub to: Vec<String>,
}

/// Why a conversion gave no model. The messages quote the graph's names as they are.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum ConvertError {
    #[error("{} nodes have no exact form in ONNX", obstacles.len())]
    Obstacles { obstacles: Vec<Obstacle>, detour: Detour },
    #[error("ONNX needs the rank of each input, and the model does not tell that of '{}'", .0.join("', '"))]
    UnknownRanks(Vec<String>),
    #[error("'{name}' is no input or output; those are '{}'", ends.join("', '"))]
    NoSuchEnd { name: String, ends: Vec<String> },
    #[error("'{0}' has fewer than three axes, so it has no channels to put first")]
    NoImage(String),
    #[error("the model has no output that is a tensor")]
    NoOutputs,
    #[error("opset {0} cannot be written")]
    Opset(i64),
    #[error(transparent)]
    Edit(#[from] EditError),
}
