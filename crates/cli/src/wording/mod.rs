//! The library's errors and notes as messages, each with the option or the tool that helps.

pub(crate) mod edits;
pub(crate) mod onnx;
mod runs;

use std::fmt::Display;
use std::io::ErrorKind;

use anyhow::anyhow;
use graphdef::{Error, ExportError, OutputError, SignatureError, WeightsError};
use graphdef_proto::Printable;

pub(crate) use self::edits::edit_failure;
use crate::tool::refusal;

/// A job's error about `input`. A verdict on the model or on a name in it exits with 1, and
/// trouble with a file or with the options exits with 2.
pub(crate) fn failure(input: &dyn Display, error: Error) -> anyhow::Error {
    let refused = |advice: &str| refusal(format_args!("{input}: {error}{advice}"));
    let trouble = |advice: &str| anyhow!("{input}: {error}{advice}");
    match &error {
        Error::Output { error: OutputError::Io(cause), .. }
            if cause.kind() == ErrorKind::BrokenPipe =>
        {
            std::io::Error::from(ErrorKind::BrokenPipe).into()
        }
        // These name their own file.
        Error::Open { .. }
        | Error::ArrayFile { .. }
        | Error::NoSuchArray { .. }
        | Error::Output { .. }
        | Error::SavedModel { .. }
        | Error::WritingArrays(_)
        | Error::Weights(WeightsError::Checkpoint(_)) => error.into(),
        Error::Terminal => {
            anyhow!("{error}; name a file with -o, or pipe the output into another tool")
        }
        Error::NoPlaceForOnnxData => anyhow!("{error}; give it one with -o FILE"),

        Error::Edit { error, notes } => edit_failure(input, error, notes),
        Error::Onnx(error) => onnx::failure(input, error),
        Error::Run(error) => runs::failure(input, error),
        Error::Signature(error) => signature_failure(input, error),

        Error::TagsTaken | Error::OnnxTooLarge => refused(""),
        Error::Export(ExportError::SeveralForNpy { .. }) => {
            trouble("; pick it with --name, or write .npz")
        }
        Error::Export(_) => refused(""),
        Error::Weights(_) | Error::BadConstant { .. } => trouble(""),
        Error::WeightsOmitted { .. } => {
            trouble("; use the original file, or `graph2events --keep-weights`")
        }
        Error::NoMetaGraph => trouble("; graph2savedmodel makes a SavedModel of it"),
        Error::NoTags => trouble("; give it some with --set-tags serve"),
    }
}

fn signature_failure(input: &dyn Display, error: &SignatureError) -> anyhow::Error {
    let is_open = matches!(error, SignatureError::Several { .. });
    let advice = if is_open { "; pick one with --signature" } else { "" };
    refusal(format_args!("{input}: {}{advice}", Printable(&error.to_string())))
}
