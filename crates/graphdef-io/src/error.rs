//! Why an input cannot be opened, with the next step.

use std::path::PathBuf;

use graphdef_proto::{Fault, WireError, limits};
use graphdef_text::ParseError;

use crate::{Container, LookAlike, PairingError};

/// Why there is no graph to work on. No message names the input: the caller knows it best.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Io(#[from] std::io::Error),

    #[error("the input is empty; if it comes from a pipe or a download, the step before failed")]
    Empty,

    #[error("larger than the limit of {} GiB; protobuf itself stops at 2 GiB", limits::INPUT_BYTES >> 30)]
    TooLarge,

    #[error("the text holds nothing but comments and blanks")]
    OnlyComments,

    #[error(
        "lines end in a bare carriage return, so a # comment would hide all after it; convert them with `tr '\\r' '\\n'`"
    )]
    BareCarriageReturns,

    #[error("{0}")]
    NotAGraph(LookAlike),

    #[error("this {container} is {error}{}", advice(.error.fault))]
    Wire { container: Container, error: WireError },

    #[error(transparent)]
    Text(#[from] ParseError),

    #[error("this {0} holds no graph; export it again, or check that the download finished")]
    NoGraph(Container),

    #[error(
        "this event file holds no graph; try the run's other files, or log one with `add_graph` or `tf.summary.graph`"
    )]
    NoGraphEvent,

    #[error(
        "the graph's record at byte {offset} of this event file fails its checksum; copy the file again"
    )]
    BadChecksum { offset: usize },

    #[error("this folder has no saved_model.pb, saved_model.pbtxt, checkpoint or event file with a graph; {}", name_one(.candidates))]
    NoModelInFolder { candidates: Vec<String> },

    #[error("this folder has several runs with a graph; {}", name_one(.runs))]
    SeveralRuns { runs: Vec<String> },

    #[error(
        "this checkpoint has no graph beside it, only weights; list them with graph-weights, or name the graph and give this as its --checkpoint"
    )]
    BareCheckpoint { prefix: PathBuf },

    #[error("its graph, {file}: {error}")]
    InGraphOfCheckpoint { file: String, error: Box<OpenError> },

    #[error(transparent)]
    Pairing(#[from] PairingError),

    #[error("{problem}; choose with --tags from: {}", .available.join("  "))]
    Tags { problem: String, available: Vec<String> },
}

fn advice(fault: Fault) -> &'static str {
    match fault {
        Fault::Truncated { .. } => "; download or copy it again",
        Fault::TooDeep => "; TensorFlow cannot read it either",
        _ => "; download or copy it again, in binary mode",
    }
}

pub(crate) fn name_one(paths: &[String]) -> String {
    const SHOWN: usize = 6;
    match paths {
        [] => "name the model's file".to_owned(),
        [only] => format!("did you mean {only}?"),
        _ if paths.len() <= SHOWN => format!("name one of {}", paths.join(", ")),
        _ => format!("name one of {} or {} more", paths[..SHOWN].join(", "), paths.len() - SHOWN),
    }
}
