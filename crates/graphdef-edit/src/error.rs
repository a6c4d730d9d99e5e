//! Why a pass or the final check refuses.

use std::fmt::{self, Display};

use graphdef_analysis::NameError;
use graphdef_proto::wording::{grouped, suggestion};
use graphdef_tensor::LiteralError;

use crate::Fault;

/// Why an edit was refused. The messages quote the graph's names as they are.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Name(#[from] NameError),

    #[error("a node is named '{name}' already")]
    NameTaken { name: String },

    #[error("'{node}' is a node of type {op}, not a placeholder")]
    NotAPlaceholder { node: String, op: String },

    #[error("cannot bind '{node}': {reason}")]
    BadValue { node: String, reason: LiteralError },

    #[error("the Merge '{node}' would lose an input, which changes its second output")]
    MergeIndex { node: String },

    #[error("opening the calls would add over {} nodes, which is the limit", grouped(.limit))]
    TooManyNodes { limit: usize },

    #[error("opening the calls would add over {} bytes of nodes, which is the limit", grouped(.limit))]
    TooManyBytes { limit: usize },

    #[error("the function '{function}' calls itself without end, so its calls cannot be opened")]
    Recursive { function: String },

    #[error("this graph has no likely outputs")]
    NoOutputs,

    /// `before` and `after` are the nearest tensors outside the loop.
    #[error("'{tensor}' is inside the loop '{frame}', and half a loop cannot run; cut at {}", around(.before, .after))]
    InLoop { tensor: String, frame: String, before: Vec<String>, after: Vec<String> },

    #[error("'{tensor}' is a handle, which cannot be fed; cut at {}", one_of(.instead, "what is read from it"))]
    Handle { tensor: String, instead: Vec<String> },

    #[error(
        "'{tensor}' is in a branch of a conditional, which would then run whatever the predicate; cut at '{merge}'"
    )]
    InBranch { tensor: String, merge: String },

    #[error("the type of '{tensor}' is unknown, since only custom ops touch it")]
    UnknownType { tensor: String },

    #[error(
        "'{pop}' takes values off a stack that another loop fills, and that loop would be left out; keep both loops, as a gradient needs its forward pass"
    )]
    StarvedStack { pop: String },

    #[error("this graph has no loops")]
    NoLoops,

    #[error("there are {} loops", .names.len())]
    SeveralLoops { names: Vec<String> },

    #[error("no loop is called '{name}'{}", suggestion(.nearest))]
    UnknownLoop { name: String, nearest: Vec<String> },

    #[error("the loop '{name}' has no LoopCond")]
    NoLoopCond { name: String },

    #[error("the loop '{name}' cannot be taken out: {reason}")]
    ClosedLoop { name: String, reason: Unopened },

    /// The faults that the input did not have.
    #[error("refused, because the result would be broken")]
    Breaks(Vec<Fault>),
}

/// Why a function's nodes cannot stand in for a call of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unopened {
    #[error("'{function}' is not in the library")]
    Missing { function: String },

    #[error("'{function}' is broken, or does not fit the call")]
    Unfit { function: String },

    #[error(
        "'{function}' uses the custom op {op}, and the file does not say what outputs that has"
    )]
    CustomOp { function: String, op: String },

    #[error("'{function}' has a loop whose effect no result waits for")]
    EffectInLoop { function: String },
}

fn one_of(tensors: &[String], otherwise: &str) -> String {
    let quoted: Vec<String> = tensors.iter().map(|tensor| format!("'{tensor}'")).collect();
    if quoted.is_empty() { otherwise.to_owned() } else { quoted.join(" or ") }
}

fn around(before: &[String], after: &[String]) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_str(&one_of(before, "a tensor before or after it"))?;
        if before.is_empty() || before == after {
            return Ok(());
        }
        write!(f, " before it, or {} after it", one_of(after, "a tensor"))
    })
}
