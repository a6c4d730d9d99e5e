//! Why a pass or the final check refuses.

use std::fmt::{self, Display};

use graphdef_analysis::NameError;
use graphdef_analysis::weights::WeightsError;
use graphdef_eval::VocabularyError;
use graphdef_proto::wording::{counted, grouped, suggestion};
use graphdef_tensor::LiteralError;

use crate::Fault;

/// Why an edit was refused. The messages quote the graph's names as they are.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum EditError {
    #[error(transparent)]
    Unusable(#[from] graphdef_analysis::Refusal),

    #[error(transparent)]
    Name(#[from] NameError),

    #[error("a node is named '{name}' already")]
    NameTaken { name: String },

    #[error("'{node}' is a node of type {op}, not a placeholder")]
    NotAPlaceholder { node: String, op: String },

    #[error("cannot bind '{node}': {reason}")]
    BadValue { node: String, reason: Box<LiteralError> },

    #[error("the Merge '{node}' would lose an input, which changes its second output")]
    MergeIndex { node: String },

    #[error("inlining the calls would add over {} nodes, which is the limit", grouped(.limit))]
    TooManyNodes { limit: usize },

    #[error("inlining the calls would add over {} bytes of nodes, which is the limit", grouped(.limit))]
    TooManyBytes { limit: usize },

    #[error("the function '{function}' calls itself without end, so its calls cannot be inlined")]
    Recursive { function: String },

    #[error("no tensor of this graph looks like an output")]
    NoOutputs,

    #[error("the signature '{signature}' has no outputs")]
    EmptySignature { signature: String },

    /// `before` and `after` are the nearest tensors outside the loop.
    #[error("'{tensor}' is inside the loop '{frame}', and half a loop cannot run; cut at {}", around(.before, .after))]
    InLoop { tensor: String, frame: String, before: Box<[String]>, after: Box<[String]> },

    #[error("'{tensor}' is a handle, which cannot be fed; cut at {}", one_of(.instead, "what is read from it"))]
    Handle { tensor: String, instead: Vec<String> },

    #[error(
        "'{tensor}' is in a branch of a conditional, which would then run whether or not its predicate holds; cut at '{merge}'"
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

    #[error("the loop '{name}' cannot be extracted: {reason}")]
    ClosedLoop { name: String, reason: Unopened },

    #[error("'{node}' is a node of type {op}, not a constant")]
    NotAConstant { node: String, op: String },

    #[error("the signature's '{key}' names '{name}', which is not a tensor of the graph")]
    BrokenSignature { key: String, name: String },

    #[error(transparent)]
    Weights(#[from] WeightsError),

    #[error("the asset '{asset}' cannot fill its table: {reason}")]
    BadVocabulary { asset: String, reason: VocabularyError },

    #[error(
        "'{node}' is in a function and may decide shapes, so it can change only once the calls are inlined"
    )]
    SizesInFunction { node: String },

    #[error("the output '{tensor}' is in a branch that the bound values rule out")]
    RuledOut { tensor: String },

    #[error("the graph hands the path of the asset '{asset}' to an op that needs the file itself")]
    NeedsAsset { asset: String },

    #[error("the model writes {} as it runs, and a constant cannot change: {}", counted(.names.len(), "variable"), first_few(.names))]
    WrittenVariables { names: Vec<String> },

    #[error(
        "the variable '{variable}' cannot become an input and an output because of '{node}'; that needs each write to replace the whole value, in a fixed order, outside branches, loops and functions"
    )]
    TangledState { variable: String, node: String },

    #[error("the model's init op gives the variable '{name}' a value that is not fixed")]
    AssignedAtLoad { name: String },

    #[error("'{node}' ({op}) needs the variable '{variable}' itself, and not only its value")]
    NeedsVariable { variable: String, node: String, op: String },

    #[error("the graph is not frozen: the value of '{name}' is not in it")]
    NotFrozen { name: String },

    #[error("the outputs also need '{tensor}', which is not among the inputs")]
    Unfed { tensor: String },

    #[error(
        "'{tensor}' goes into a table or an iterator, which a loader fills before any input is fed"
    )]
    FedAtLoad { tensor: String },

    #[error("only a SavedModel has signatures and tags")]
    NoContainer,

    #[error("no signature has the key '{key}'{}", suggestion(.nearest))]
    UnknownKey { key: String, nearest: Vec<String> },

    #[error("the signature '{signature}' would have the key '{key}' twice")]
    KeyTaken { key: String, signature: String },

    #[error("the model's signatures, saver or collections name '{name}', which the edits remove")]
    NamedByContainer { name: String },

    #[error(
        "tf.saved_model.load builds this model from its object graph, which cannot follow the change to '{name}'"
    )]
    ObjectGraph { name: String },

    #[error(
        "the graph is broken at '{node}', which lacks an input, is in a cycle or shares its name with another node"
    )]
    Malformed { node: String },

    /// The faults that the input did not have.
    #[error("refused, because the result would be broken")]
    Breaks(Vec<Fault>),
}

impl EditError {
    /// Whether a file could not be read, so that nothing is known to be wrong with the edit.
    pub fn is_unreadable_input(&self) -> bool {
        matches!(self, Self::Weights(error) if !matches!(error, WeightsError::Untied(_)))
    }
}

/// Why a function's nodes cannot stand in for a call of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Unopened {
    #[error("'{function}' is not in the library")]
    Missing { function: String },

    #[error("'{function}' is broken, or does not fit the call")]
    Unfit { function: String },

    #[error(
        "'{function}' uses the custom op {op}, and the file does not say what outputs that has"
    )]
    CustomOp { function: String, op: String },

    #[error("'{function}' has a loop with a side effect that none of its results waits for")]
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

fn first_few(names: &[String]) -> String {
    const SHOWN: usize = 8;
    let (shown, rest) = names.split_at(names.len().min(SHOWN));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    format!("'{}'{more}", shown.join("', '"))
}
