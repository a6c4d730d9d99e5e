//! Computing a model's outputs.

mod compare;
mod error;
mod feeds;
mod pairing;
mod runner;

use std::collections::HashSet;
use std::io::Write;

use graphdef_io::Reads;
use graphdef_tensor::files;

pub use self::compare::{CompareError, Compared, Comparison};
pub use self::error::{Flaw, RunError};
pub use self::runner::Runner;
use crate::{Array, ArrayFile, Destination, Format, Limits, Model, Result, Shape};

/// What to compute, and from what. A name is a signature's key, `node:port`, or a node with one
/// output.
#[derive(Clone, Copy, Debug)]
pub struct Run<'o> {
    /// The signature to run, instead of `serving_default` or the only one.
    pub signature: Option<&'o str>,
    /// Values for tensors.
    pub feeds: &'o [(&'o str, Value<'o>)],
    /// The tensors to compute. Without any, the signature's outputs or the likely ones.
    pub fetches: &'o [&'o str],
    /// With a seed, the inputs that are not fed get random values. Without one they are an error.
    pub seed: Option<u64>,
    /// Shapes for the inputs whose values are random or written as text.
    pub shapes: &'o [(&'o str, Shape)],
    /// Whether the run stops at the first node that makes a NaN or an infinity.
    pub check_numerics: bool,
    /// How much memory and how many iterations it may take. The default is 4 GiB and a million.
    pub limits: Limits,
}

impl Default for Run<'_> {
    fn default() -> Self {
        Run {
            signature: None,
            feeds: &[],
            fetches: &[],
            seed: None,
            shapes: &[],
            check_numerics: false,
            limits: Limits { bytes: 4096_usize.saturating_mul(1 << 20), ..Limits::default() },
        }
    }
}

/// A value for an input. It is converted to the input's type if that loses nothing, or only
/// rounds floats.
#[derive(Clone, Debug)]
pub enum Value<'v> {
    /// An array of the input's shape.
    Array(Array<'v>),
    /// `0.5` fills the input, `1,2,3` fills it in row order, and `[[1,2],[3,4]]` has its own shape.
    Text(&'v str),
    /// The file's array for this input. For a string input, a file that is not named like an array
    /// file, such as a JPEG, is itself the string.
    File(&'v ArrayFile),
}

impl<'v> From<Array<'v>> for Value<'v> {
    fn from(array: Array<'v>) -> Self {
        Value::Array(array)
    }
}

/// The tensors that a run computed.
#[derive(Debug)]
#[must_use]
pub struct Results<'r> {
    list: Vec<(String, Array<'r>)>,
    reads: Reads,
}

impl<'r> Results<'r> {
    /// Each value with its key or name, in the order of the fetches.
    pub fn list(&self) -> &[(String, Array<'r>)] {
        &self.list
    }

    /// The value with this key, or with this name as the fetch spelled it.
    pub fn get(&self, name: &str) -> Option<&Array<'r>> {
        self.list.iter().find(|(own, _)| own == name).map(|(_, array)| array)
    }

    /// Writes the values as an array file.
    pub fn save(&self, format: Format, destination: impl Into<Destination>) -> Result<()> {
        let mut seen = HashSet::new();
        let distinct = self.list.iter().filter(|(name, _)| seen.insert(name));
        let distinct = Vec::from_iter(distinct.cloned());
        let write = |out: &mut dyn Write| Ok(files::write_all(format, &distinct, out)?);
        destination.into().write_arrays(&self.reads, write)
    }
}

impl Model {
    /// Computes outputs, as graph-run does. It restores the variables and fills the tables that they
    /// need, as a loader would.
    pub fn run(&self, options: &Run) -> Result<Results<'static>> {
        let runner = self.runner(options)?;
        let Results { list, reads } = runner.run()?;
        let list = list.into_iter().map(|(name, array)| (name, array.into_owned())).collect();
        Ok(Results { list, reads })
    }
}
