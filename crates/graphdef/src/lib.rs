//! Opens, cuts, freezes, simplifies, runs and converts TensorFlow models, without TensorFlow.
//!
//! ```
//! use graphdef::{Cut, Model};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (input, output) = ("../../tests/fixtures/trained", folder.path().join("part.pb"));
//! let model = Model::open(input)?;
//! let part = model.cut(&Cut { to: &["y"], ..Cut::default() })?;
//! part.save(output)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start at [`Model`]. It never changes: each job returns a value, such as an [`Edited`] graph, and
//! only a `save` method writes a file. Saving is atomic, and refuses to replace what the result
//! cannot give back, such as a checkpoint or the SavedModel that it came from.
//!
//! The crates below this one are in [`parts`], for analyses and passes of your own.

#![warn(missing_docs)]

mod array_file;
mod destination;
mod edited;
mod error;
mod interface;
mod jobs;
mod model;
mod names;
mod run;
mod signature;
mod tensor_info;
mod warning;
mod weights;
mod wording;

pub use graphdef_analysis::weights::{Role, WeightsError};
pub use graphdef_analysis::{Caution, NameError, Refusal, SignatureError};
pub use graphdef_check::{Code, Finding, Options as Check, Section, Severity};
pub use graphdef_checkpoint::Checkpoint;
pub use graphdef_diff::{Difference, Tolerance};
pub use graphdef_edit::passes::{Edit, Keyed};
pub use graphdef_edit::{EditError, Fault, Note, Pass, Port, Remark, Side, Simplified};
pub use graphdef_eval::Limits;
pub use graphdef_graph::{InputKind, Signature, SignatureTensor};
pub use graphdef_io::{Container, Loss, OpenError, OutputError};
pub use graphdef_onnx::{Assumption, ConvertError};
pub use graphdef_proto::{DataType, Shape};
pub use graphdef_run::InputError;
pub use graphdef_tensor::files::Format;
pub use graphdef_tensor::{Array, Scalar, Statistics};

pub use self::array_file::ArrayFile;
pub use self::destination::Destination;
pub use self::edited::Edited;
pub use self::error::{Error, Result};
pub use self::jobs::{Cut, Freeze, Onnx, Passes, SavedModel, SavedOnnx, Serve, Simplify, ToOnnx};
pub use self::model::Model;
pub use self::names::{Names, RunFirst, Verdict, Verdicts};
pub use self::run::{
    CompareError, Compared, Comparison, Flaw, Results, Run, RunError, Runner, Value,
};
pub use self::signature::signature_for_names;
pub use self::tensor_info::TensorInfo;
pub use self::warning::Warning;
pub use self::weights::{ExportError, LeftOut, Weight, Weights};

/// The crates that this one is built from, so that you need depend on no other.
pub mod parts {
    pub use {
        graphdef_analysis as analysis, graphdef_check as check, graphdef_checkpoint as checkpoint,
        graphdef_diff as diff, graphdef_draw as draw, graphdef_edit as edit, graphdef_eval as eval,
        graphdef_graph as graph, graphdef_infer as infer, graphdef_io as io, graphdef_onnx as onnx,
        graphdef_ops as ops, graphdef_proto as proto, graphdef_run as run,
        graphdef_tensor as tensor, graphdef_text as text,
    };
}
