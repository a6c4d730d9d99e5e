//! Array files on the command line: `NAME=@file.npy`, and the format of `-o`.

use std::path::Path;

use anyhow::Result;
use graphdef::{ArrayFile, Format};

use crate::destination::{Destination, option_file};

/// Opens a file that an option names. It stays mapped until the process ends.
pub(crate) fn array_file(path: &Path) -> Result<&'static ArrayFile> {
    Ok(Box::leak(Box::new(ArrayFile::open(option_file(path))?)))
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
}
