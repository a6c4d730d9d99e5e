//! Why a run gave no results.

use std::fmt;

use graphdef_eval::{Place, is_finite};
use graphdef_proto::Printable;
use graphdef_run::JobError;

use crate::wording::first_lines;
use crate::{Array, InputError, Statistics, TensorInfo};

/// Why a run gave no results.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum RunError {
    #[error("no tensor looks like an output")]
    NoOutputs,

    #[error("'{}' is fed twice", Printable(.input))]
    FedTwice { input: String },

    #[error("{}", Printable(&format!("cannot feed '{input}': {error}")))]
    Unfit { input: String, error: Box<InputError> },

    #[error("these inputs need values:{}", first_lines(.0.iter().map(|it| format!("{} {} {}", it.name, it.dtype, it.shape))))]
    Unfed(Vec<TensorInfo>),

    #[error("the other model has no input like '{}'", Printable(.input))]
    NoCounterpart { input: String },

    /// Feeding `feeds_after`, or fetching `fetches_before` instead, avoids the nodes. Either list is
    /// empty if there is no such way.
    #[error("there is no kernel for these nodes:{}", first_lines(.nodes))]
    MissingOps { nodes: Vec<Place>, feeds_after: Vec<String>, fetches_before: Vec<String> },

    #[error("{node} would pass the limit of {} MiB", .limit >> 20)]
    OutOfMemory { node: Box<Place>, limit: usize },

    #[error("the value for '{}' has {flaw}", Printable(.input))]
    FlawedInput { input: String, flaw: Flaw },

    #[error("{node} is the first node to give {flaw}")]
    FlawedResult { node: Box<Place>, flaw: Flaw },

    #[error(transparent)]
    Failed(JobError),
}

/// What [`Run::check_numerics`](crate::Run::check_numerics) found in a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// At least one NaN.
    Nan,
    /// An infinity, and no NaN.
    Infinity,
}

impl Flaw {
    pub(super) fn of(array: &Array) -> Option<Flaw> {
        let kind = || if Statistics::count_nans(array) > 0 { Flaw::Nan } else { Flaw::Infinity };
        (!is_finite(array)).then(kind)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Flaw::Nan { "a NaN" } else { "an infinity" })
    }
}
