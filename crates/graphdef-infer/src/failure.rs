//! Why a rule gave no answer.

#[derive(Debug, PartialEq)]
pub(crate) enum Failure {
    /// The shapes cannot be what the op needs.
    Conflict(String),
    /// An attr is missing or has the wrong type, which is for a validator to report.
    Malformed,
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
