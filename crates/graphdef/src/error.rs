//! Why a job gave no result.

use graphdef_io::SaveError;
use graphdef_proto::Printable;
use graphdef_proto::attr_names::OMITTED_ATTRS;
use graphdef_proto::wording::suggestion;
use graphdef_tensor::DecodeError;
use graphdef_tensor::files::FileError;

use crate::wording::first_lines;
use crate::{
    ConvertError, EditError, ExportError, Note, OpenError, OutputError, RunError, SignatureError,
    WeightsError,
};

/// The result of any job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job gave no result. A job that fails has changed no file.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Error {
    #[error("{}: {error}", Printable(.file))]
    Open { file: String, error: OpenError },

    #[error("{}: {error}", Printable(.file))]
    ArrayFile { file: String, error: FileError },

    #[error("{}", Printable(&format!("{file}: no array is named '{name}'{}", suggestion(.nearest))))]
    NoSuchArray { file: String, name: String, nearest: Vec<String> },

    #[error(transparent)]
    Signature(#[from] SignatureError),

    #[error(transparent)]
    Weights(#[from] WeightsError),

    #[error("the weights of '{}' were left out ({OMITTED_ATTRS}), so no model can be written from this", Printable(.node))]
    WeightsOmitted { node: String },

    #[error("the constant '{}' {error}", Printable(.name))]
    BadConstant { name: String, error: DecodeError },

    /// `notes` are those of the steps that led to the refusal.
    #[error("{error}{}", faults_of(.error))]
    Edit { error: EditError, notes: Box<[Note]> },

    #[error("this is a bare GraphDef, without the signatures that a SavedModel needs")]
    NoMetaGraph,

    #[error("a loader picks a graph by its tags, and this graph has none")]
    NoTags,

    #[error("another of its graphs has these tags already")]
    TagsTaken,

    #[error("{0}{obstacles}", obstacles = obstacles_of(.0))]
    Onnx(#[from] ConvertError),

    #[error(
        "the weights need a file of their own beside the model, so the model needs a file name in UTF-8"
    )]
    NoPlaceForOnnxData,

    #[error("the model is over 2 GiB even without its weights, which is more than ONNX can hold")]
    OnnxTooLarge,

    #[error(transparent)]
    Run(#[from] RunError),

    #[error(transparent)]
    Export(#[from] ExportError),

    #[error(transparent)]
    WritingArrays(#[from] FileError),

    #[error("will not write binary data to a terminal")]
    Terminal,

    #[error("{}: {error}", Printable(.file))]
    Output { file: String, error: OutputError },

    #[error("{}: {error}", Printable(.folder))]
    SavedModel { folder: String, error: SaveError },
}

impl From<EditError> for Error {
    fn from(error: EditError) -> Self {
        Error::Edit { error, notes: Box::default() }
    }
}

fn faults_of(error: &EditError) -> String {
    if let EditError::Breaks(faults) = error { first_lines(faults) } else { String::new() }
}

fn obstacles_of(error: &ConvertError) -> String {
    let ConvertError::Obstacles { obstacles, .. } = error else { return String::new() };
    first_lines(obstacles.iter().map(|it| format!("'{}': {} {}", it.node, it.op, it.reason)))
}
