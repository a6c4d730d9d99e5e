//! What a pass has to tell.

use graphdef_ops::State;
use graphdef_proto::{DataType, Shape};

use crate::Unopened;

/// The notes of a pass and, if it gave the graph other inputs or outputs, those.
#[derive(Debug, Default)]
pub struct Report {
    /// What a user should know, in the order in which it happened.
    pub notes: Vec<Note>,
    /// The inputs, the outputs and the nodes to run.
    pub ports: Vec<Port>,
}

impl From<Vec<Note>> for Report {
    fn from(notes: Vec<Note>) -> Self {
        Report { notes, ports: Vec::new() }
    }
}

/// One thing that a user should know about an edit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's comment says what its fields mean")]
pub enum Note {
    /// A node became a constant, or got another value.
    Bound { node: String, was_constant: bool, resolved: Resolved },
    /// What went with the branches that were ruled out. `ops` has the commonest op first.
    Removed { functions: usize, ops: Vec<(String, usize)> },
    /// So many calls were replaced by the nodes of their functions.
    Inlined { calls: usize },
    /// A call stays as it is.
    Unopened { node: String, reason: Unopened },
    /// An input has a new shape, and a Reshape still has the old size.
    FixedReshape(FixedReshape),
    /// No output needs this tensor, which was to be an input.
    UnusedInput { tensor: String },
    /// The result reads so many variables and tables whose values are in a checkpoint.
    ReadsCheckpoint { variables: usize, tables: usize },
    /// Nothing fills this table, in the result or in the input.
    EmptyTable { table: String },
    /// The loops that were taken out use variables.
    LoopsUseVariables,
    /// How many loops the functions hold, and whether the top level has any.
    OtherLoops { has_top_level: bool, in_functions: usize },
    /// A key cannot be a node's name, so its tensor has this one.
    KeyRenamed { key: String, name: String },
    /// This node fills a table from a file that is not among the model's assets.
    ReadsFile { node: String },
    /// The variables stay variables, for this reason.
    WithoutWeights { reason: String },
    /// So many loops were to be unrolled, and stay.
    Rolled { loops: usize },
    /// These inputs of one iteration are handles.
    HandleInputs { names: Vec<String> },
}

/// How many conditionals a value decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resolved {
    /// Switch nodes.
    pub switches: usize,
    /// Merge nodes.
    pub merges: usize,
    /// If and Case nodes.
    pub branchings: usize,
}

/// A Reshape whose constant shape was made for the size that an input had before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FixedReshape {
    /// The name of the Reshape.
    pub reshape: String,
    /// The name of the constant that gives its shape.
    pub constant: String,
    /// The value of that constant.
    pub sizes: Vec<i64>,
    /// Sizes that work for the new input. `None` stands for one that only the user knows.
    pub remedy: Vec<Option<i64>>,
    /// Whether an edit can name that constant.
    pub reach: Reach,
}

/// What it takes for a name to reach a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Its name is enough.
    TopLevel,
    /// The calls have to be opened first.
    InCall,
    /// It is in this function of a loop or a conditional, where no name reaches it.
    InFunction(String),
}

/// An input or an output of an edited graph.
#[derive(Clone, Debug)]
pub struct Port {
    /// Whether it is fed, fetched or only run.
    pub side: Side,
    /// `name:port`, or the name of a [`Side::Target`].
    pub tensor: String,
    /// The type of its elements, or [`DataType::INVALID`] if that is unknown.
    pub dtype: DataType,
    /// Its shape, as far as that is known.
    pub shape: Shape,
    /// What else to know about it.
    pub remark: Option<Remark>,
}

/// How a caller uses a [`Port`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// A tensor to feed.
    Input,
    /// A tensor to fetch.
    Output,
    /// A node that is only run.
    Target,
}

/// How a port relates to the graph before the edit. Each name is a tensor of that graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// It had this name.
    Was(String),
    /// It holds the values of this feature of a `tf.Example`.
    IsFeature(String),
    /// It has a value of its own unless it is fed.
    Optional,
    /// It comes from a queue, which nothing fills any more.
    Dequeued,
    /// It is to be run once first.
    Initializes(State),
    /// It is a loop's state, with this tensor as its first value.
    StartsAs(String),
    /// It is a loop's next state, which this tensor has after the last iteration.
    EndsAs(String),
    /// It has the value of this tensor.
    Is(String),
    /// It has the content of this variable or array.
    IsContentOf(String),
    /// It is written to this array.
    IsElementOf(String),
    /// It is the index that the output before it is written to.
    IsElementPosition,
    /// It says whether the loop goes on.
    IsCondition,
    /// It was a variable that the model writes.
    IsState,
    /// It is what to feed to this input in the next run.
    IsNextOf(String),
    /// A signature has it under this key.
    HasKey(String),
}

impl Port {
    pub(crate) fn new(side: Side, tensor: String, dtype: DataType, shape: Shape) -> Self {
        Port { side, tensor, dtype, shape, remark: None }
    }

    pub(crate) fn target(name: String) -> Self {
        Port::new(Side::Target, name, DataType::INVALID, Shape::UNKNOWN)
    }

    pub(crate) fn with(self, remark: impl Into<Option<Remark>>) -> Self {
        Port { remark: remark.into(), ..self }
    }
}
