//! Array files on the command line: `NAME=@file.npy`, and the format of `-o`.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use graphdef_graph::nearest_names;
use graphdef_io::Content;
use graphdef_proto::Printable;
use graphdef_proto::wording::suggestion;
use graphdef_tensor::Array;
use graphdef_tensor::files::{self, Contents, Format, entry_name};

use crate::destination::{Destination, option_file};

/// Reads a `.npy`, `.npz` or `.safetensors` file, which stays mapped until the process ends.
pub(crate) fn read_arrays(path: &Path) -> Result<Contents<'static>> {
    let read = || -> Result<_> {
        let bytes = graphdef_io::file_bytes(File::open(option_file(path))?)?;
        Ok(files::read(Box::leak(Box::new(bytes)))?)
    };
    read().with_context(|| Printable(&path.to_string_lossy()).to_string())
}

/// The array for `NAME=@FILE`: the file's only one, else the one of that name. `None` if the value
/// does not begin with `@`.
pub(crate) fn value_in_file(name: &str, value: &str) -> Result<Option<Array<'static>>> {
    let Some(path) = value.strip_prefix('@') else { return Ok(None) };
    let mut arrays = match read_arrays(Path::new(path))? {
        Contents::One(array) => return Ok(Some(array)),
        Contents::Named(arrays) => arrays,
    };
    let wanted = entry_name(name);
    let position = arrays.iter().position(|(own, _)| *own == wanted);
    let Some(position) = position.or((arrays.len() == 1).then_some(0)) else {
        let nearest = suggestion(&nearest_names(name, arrays.iter().map(|(own, _)| &own[..])));
        bail!("{}", Printable(&format!("{path}: no array is named '{name}'{nearest}")));
    };
    Ok(Some(arrays.swap_remove(position).1))
}

/// `-o` and `--format`, for a tool that writes either a report or arrays.
#[derive(clap::Args, Debug)]
pub(crate) struct ArrayDestination {
    #[command(flatten)]
    pub destination: Destination,

    /// Write the arrays as npy, npz or safetensors [default: by the extension of -o]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Format>,
}

impl ArrayDestination {
    /// `None` if a report is wanted.
    pub fn format(&self) -> Option<Format> {
        self.format.or_else(|| Format::of_path(self.destination.output.as_deref()?))
    }

    /// Lets `write` fill the output, with [`files::write`] or [`files::write_all`].
    pub fn write(
        &self,
        inputs: &[impl AsRef<Path>],
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut out = self.destination.open_for(Content::Other, inputs)?;
        if out.is_terminal() {
            bail!("will not write arrays to a terminal; use -o FILE");
        }
        write(&mut out)?;
        out.commit()
    }
}
