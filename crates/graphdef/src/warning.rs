//! What to know about a model that was saved all the same.

use std::fmt;

use graphdef_proto::limits;
use graphdef_proto::wire::Rope;

use crate::Fault;
use crate::wording::first_lines;

/// What to know about a model that was saved all the same.
#[derive(Clone, Debug)]
pub enum Warning {
    /// The graph has variables, whose values stay behind in the checkpoint.
    VariablesWithoutValues,
    /// TensorFlow cannot import the graph, for these faults that the input had too.
    CannotImport(Vec<Fault>),
    /// It has so many bytes, and TensorFlow cannot load over 2 GiB.
    TooLarge(usize),
}

impl Warning {
    /// [`Warning::TooLarge`], if that holds for this serialized model.
    pub fn of_size(model: &Rope) -> Option<Warning> {
        (model.len() as u64 > limits::TENSORFLOW_BYTES).then(|| Warning::TooLarge(model.len()))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Warning::VariablesWithoutValues => {
                f.write_str("the graph has variables, and their values are not in the output")
            }
            Warning::CannotImport(faults) => {
                write!(
                    f,
                    "TensorFlow cannot import the output, nor the input:{}",
                    first_lines(faults)
                )
            }
            Warning::TooLarge(bytes) => {
                write!(f, "the output has {bytes} bytes, and TensorFlow cannot load over 2 GiB")
            }
        }
    }
}
