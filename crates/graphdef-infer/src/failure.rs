//! Why a rule gave no answer.

use crate::conflict::ConflictKind;

#[derive(Debug, PartialEq)]
pub(crate) enum Failure {
    /// The shapes cannot be what the op needs.
    Conflict(String),
    /// A shape that the graph records is not the one that the op gives.
    Contradiction(String),
    /// An attr is missing or has the wrong type, which is for a validator to report.
    Malformed,
}

impl Failure {
    /// The same failure, blamed on a recorded shape.
    pub fn of_record(self) -> Failure {
        match self {
            Failure::Conflict(reason) => Failure::Contradiction(reason),
            other => other,
        }
    }

    pub fn into_conflict(self) -> Option<(ConflictKind, String)> {
        match self {
            Failure::Conflict(reason) => Some((ConflictKind::Inputs, reason)),
            Failure::Contradiction(reason) => Some((ConflictKind::Recorded, reason)),
            Failure::Malformed => None,
        }
    }
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

/// Makes a conflict from format arguments.
macro_rules! conflict {
    ($($message:tt)*) => {
        $crate::failure::Failure::Conflict(format!($($message)*))
    };
}

/// Returns a conflict unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(conflict!($($message)*));
        }
    };
}
