//! Why a value could not be computed.

use graphdef_proto::wording::byte_size;
use graphdef_proto::{DataType, TensorFault};
use graphdef_tensor::DecodeError;

use crate::VocabularyError;

pub(crate) type Result<T, E = KernelError> = std::result::Result<T, E>;

/// Why one node gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum KernelError {
    #[error("the op is not implemented")]
    NoKernel,
    #[error("the op is not implemented for {0}")]
    Type(DataType),
    #[error("attr '{0}' is missing or has a value that is not implemented")]
    Attr(&'static str),
    /// TensorFlow's result depends on the processor, or the case is not implemented.
    #[error("{0}, which is not implemented")]
    Unsupported(&'static str),
    /// TensorFlow fails too.
    #[error("{0}")]
    Invalid(&'static str),
    #[error("it would read a file that is not among the model's assets")]
    ForeignFile,
    #[error("its file does not fit: {0}")]
    Vocabulary(#[from] VocabularyError),
    #[error("an example lacks the feature '{}', which has no default", graphdef_proto::Printable(.0))]
    MissingFeature(Box<str>),
    #[error("integer division by zero")]
    DivisionByZero,
    #[error("it {0}")]
    Tensor(#[from] TensorFault),
    #[error("it would take more than {}", byte_size(*most_bytes as u64))]
    TooLarge { most_bytes: usize },
}

impl KernelError {
    /// Whether the gap is ours, so that TensorFlow may well have a result.
    pub fn is_unimplemented(&self) -> bool {
        matches!(self, Self::NoKernel | Self::Type(_) | Self::Attr(_) | Self::Unsupported(_))
    }
}

impl From<DecodeError> for KernelError {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::Invalid(fault) => KernelError::Tensor(fault),
            DecodeError::TooLarge { most_bytes } => KernelError::TooLarge { most_bytes },
        }
    }
}

/// Fails as TensorFlow does unless `holds`.
pub(crate) fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(KernelError::Invalid(otherwise)) }
}
