//! Where results go: stdout, or the file of `-o`.

use std::io::{self, BufWriter, IoSlice, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use graphdef_io::{Container, Output, existing_container};
use graphdef_proto::wire::{self, Rope};
use graphdef_proto::{GraphView, Printable, limits};

use crate::input::Opened;
use crate::progress;
use crate::run::warning;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(clap::Args, Debug)]
pub(crate) struct Destination {
    /// Write to this file, which is replaced atomically [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl Destination {
    fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub fn is_terminal(&self) -> bool {
        self.path().is_none() && io::stdout().is_terminal()
    }

    /// For anything but a model: a report, a picture, text without its weights.
    pub fn open(&self, inputs: &[impl AsRef<Path>]) -> Result<Writer> {
        self.open_for(None, inputs)
    }

    /// For a model in `container`, as text or binary.
    pub fn open_model(&self, container: Container, input: &Opened) -> Result<Writer> {
        self.open_for(Some(container), &[input])
    }

    /// Writes a model in binary form.
    pub fn write_binary(
        &self,
        container: Container,
        mut model: Rope,
        input: &Opened,
    ) -> Result<()> {
        let mut out = self.open_model(container, input)?;
        if out.is_terminal {
            bail!(
                "will not write a binary {container} to a terminal; use -o FILE, or pipe it into pb2txt"
            );
        }
        // Zero bytes are what a failed step upstream looks like.
        if model.is_empty() {
            wire::put_bytes(model.tail(), GraphView::VERSIONS, &[]);
        }
        if model.len() as u64 > limits::TENSORFLOW_BYTES {
            warning(format_args!(
                "the output has {} bytes, and TensorFlow cannot load over 2 GiB",
                model.len()
            ));
        }
        model.write_to(&mut out)?;
        out.commit()
    }

    fn open_for(
        &self,
        container: Option<Container>,
        inputs: &[impl AsRef<Path>],
    ) -> Result<Writer> {
        let Some(path) = self.path() else {
            return Ok(Writer::new(Output::stdout(), "<stdout>".into()));
        };
        let name = Printable(&path.to_string_lossy()).to_string();
        let is_input =
            || inputs.iter().any(|input| same_file::is_same_file(input, path).unwrap_or(false));
        if let Some(existing) = existing_container(path)
            && !holds_as_much(container, existing)
            && (existing.has_meta_graph() || is_input())
        {
            let new = container.map_or("output that is not a model".into(), |new| match new {
                Container::GraphDef => "a bare GraphDef".into(),
                Container::Events => "an event file".into(),
                _ => format!("a {new}"),
            });
            bail!(
                "{name}: will not replace this {existing} with {new}; choose another name, or remove it first"
            );
        }
        let output = Output::file(path).map_err(|error| named(&name, error))?;
        Ok(Writer::new(output, name))
    }
}

/// Whether a `new` output has room for all that an `existing` container holds.
fn holds_as_much(new: Option<Container>, existing: Container) -> bool {
    match existing {
        Container::SavedModel => new == Some(existing),
        Container::MetaGraphDef => new.is_some_and(Container::has_meta_graph),
        Container::GraphDef => new.is_some_and(|new| new != Container::Events),
        Container::Events => new == Some(existing),
    }
}

/// A buffered output whose errors name it. A file changes only in [`Writer::commit`].
pub(crate) struct Writer {
    buffer: BufWriter<Output>,
    name: String,
    is_terminal: bool,
}

impl Writer {
    fn new(output: Output, name: String) -> Writer {
        Writer {
            is_terminal: output.is_terminal(),
            buffer: BufWriter::with_capacity(BUFFER_BYTES, output),
            name,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn commit(self) -> Result<()> {
        let output = self.buffer.into_inner().map_err(io::IntoInnerError::into_error);
        Ok(output.and_then(Output::commit).map_err(|error| named(&self.name, error))?)
    }

    #[inline]
    fn attempt<T>(
        &mut self,
        write: impl FnOnce(&mut BufWriter<Output>) -> io::Result<T>,
    ) -> io::Result<T> {
        if self.is_terminal {
            progress::stop();
        }
        write(&mut self.buffer).map_err(|error| named(&self.name, error))
    }
}

impl Write for Writer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|buffer| buffer.write(bytes))
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.attempt(|buffer| buffer.write_all(bytes))
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.attempt(|buffer| buffer.write_vectored(slices))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(BufWriter::flush)
    }
}

fn named(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{name}: cannot write: {error}"))
}
