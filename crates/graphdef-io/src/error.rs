//! Why an input cannot be opened, with the next step.

use std::path::PathBuf;

use graphdef_proto::{Fault, Printable, WireError, limits};
use graphdef_text::ParseError;

use crate::checkpoints::PairingError;
use crate::container::Container;
use crate::look_alike::LookAlike;
use crate::paths::name_one;

/// Why there is no graph to work on. No message names the input: the caller knows it best.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The input could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// The input has no bytes.
    #[error("the input is empty; if it comes from a pipe or a download, the step before failed")]
    Empty,

    /// A binary input is past [`limits::INPUT_BYTES`].
    #[error("larger than the limit of {} GiB; protobuf itself stops at 2 GiB", limits::INPUT_BYTES >> 30)]
    TooLarge,

    /// A text encodes nothing.
    #[error("the text holds nothing but comments and blanks")]
    OnlyComments,

    /// A text has comments, and no line feed to end them.
    #[error(
        "lines end in a bare carriage return, so a # comment would hide all after it; convert them with `tr '\\r' '\\n'`"
    )]
    BareCarriageReturns,

    /// The input is some other kind of file.
    #[error("{0}")]
    NotAGraph(LookAlike),

    /// A binary input is damaged.
    #[error("this {container} is {error}{}", advice(.error.fault))]
    Wire {
        /// What it was taken for.
        container: Container,
        /// The damage and its place.
        error: WireError,
    },

    /// A text or JSON input has a fault.
    #[error(transparent)]
    Text(#[from] ParseError),

    /// A MetaGraphDef or SavedModel lacks its graph.
    #[error("this {0} holds no graph; export it again, or check that the download finished")]
    NoGraph(Container),

    /// An event file has only other events.
    #[error(
        "this event file holds no graph; try the run's other files, or log one with `add_graph` or `tf.summary.graph`"
    )]
    NoGraphEvent,

    /// The graph in an event file is damaged.
    #[error(
        "the graph's record at byte {offset} of this event file fails its checksum; copy the file again"
    )]
    BadChecksum {
        /// Where its record starts in the file.
        offset: usize,
    },

    /// A folder is not that of a model.
    #[error("this folder has no saved_model.pb, saved_model.pbtxt, checkpoint or event file with a graph; {}", name_one(.candidates))]
    NoModelInFolder {
        /// The files in it that are named as graphs are.
        candidates: Vec<String>,
    },

    /// A log folder has more than one graph to choose from.
    #[error("this folder has several runs with a graph; {}", name_one(.runs))]
    SeveralRuns {
        /// The folder of each run that has a graph.
        runs: Vec<String>,
    },

    /// The path is that of a checkpoint without a graph.
    #[error(
        "this checkpoint has no graph beside it, only weights; list them with graph-weights, or name the graph and give this as its --checkpoint"
    )]
    BareCheckpoint {
        /// The checkpoint's prefix.
        prefix: PathBuf,
    },

    /// The path is that of a checkpoint, whose graph cannot be opened.
    #[error("its graph, {file}: {error}")]
    InGraphOfCheckpoint {
        /// The graph's file.
        file: String,
        /// What is wrong with it.
        error: Box<OpenError>,
    },

    /// The path does not lead to one checkpoint.
    #[error(transparent)]
    Pairing(#[from] PairingError),

    /// No MetaGraphDef has the tags that were asked for.
    #[error("{}; choose with --tags from: {}", lack_of(.wanted.as_deref()), quoted(.available))]
    Tags {
        /// The tags, joined by commas. `None` if none were given.
        wanted: Option<String>,
        /// Those of each MetaGraphDef, likewise.
        available: Vec<String>,
    },
}

fn advice(fault: Fault) -> &'static str {
    match fault {
        Fault::Truncated { .. } => "; download or copy it again",
        Fault::TooDeep => "; TensorFlow cannot read it either",
        _ => "; download or copy it again, in binary mode",
    }
}

fn lack_of(wanted_tags: Option<&str>) -> String {
    match wanted_tags {
        Some(tags) => format!("no graph has the tags '{}'", Printable(tags)),
        None => "several graphs, none tagged just 'serve'".to_owned(),
    }
}

fn quoted(tag_sets: &[String]) -> String {
    tag_sets.iter().map(|tags| format!("'{}'", Printable(tags))).collect::<Vec<_>>().join("  ")
}
