//! The ways in which the wire format can be broken.

use crate::limits;

/// A way in which bytes are not a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Fault {
    #[error("at least {missing} more {} needed", if *missing == 1 { "byte is" } else { "bytes are" })]
    Truncated { missing: u64 },
    #[error("a field runs past the end of the message that holds it")]
    Overrun,
    #[error("not a field's tag")]
    BadTag,
    #[error("a number is longer than ten bytes")]
    LongVarint,
    #[error("a packed list ends in the middle of a number")]
    BadPacking,
    #[error("a string is not UTF-8")]
    BadUtf8,
    #[error("messages nest deeper than the limit of {}", limits::NESTING)]
    TooDeep,
}
