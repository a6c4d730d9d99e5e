//! Where results go: stdout, or the file of `-o`.

use std::io::{self, BufWriter, IoSlice, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use graphdef_io::{Container, Content, Output, Reads};
use graphdef_proto::wire::{self, Rope};
use graphdef_proto::{GraphView, Printable, limits};

use crate::input::Opened;
use crate::progress;
use crate::run::warning;

const BUFFER_BYTES: usize = 64 << 10;

static OPTION_FILES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Keeps `-o` from replacing a file that an option names. Call it wherever such a file is read.
pub(crate) fn option_file(path: &Path) -> &Path {
    OPTION_FILES.lock().expect("nothing panics under this lock").push(path.to_owned());
    path
}

#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct Destination {
    /// Write to this file, which is replaced atomically [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    #[arg(skip)]
    is_excerpt: bool,
}

impl Destination {
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub fn is_terminal(&self) -> bool {
        self.path().is_none() && io::stdout().is_terminal()
    }

    /// For a graph that is taken out of the input, and so must not replace it.
    pub fn for_excerpt(&self) -> Destination {
        Destination { is_excerpt: true, ..self.clone() }
    }

    /// For anything but a model: a report, a picture, text without its weights.
    ///
    /// If the reader closes the pipe, the rest is dropped, so that the tool still reaches its verdict.
    pub fn open(&self, inputs: &[impl AsRef<Path>]) -> Result<Writer> {
        Ok(Writer { outlives_reader: true, ..self.open_for(Content::Other, inputs)? })
    }

    /// For a model in `container`, as text or binary.
    pub fn open_model(&self, container: Container, input: &Opened) -> Result<Writer> {
        let content = if self.is_excerpt { Content::Excerpt } else { Content::Model };
        self.open_for(content(container), &[input])
    }

    /// Writes a model in binary form.
    pub fn write_binary(
        &self,
        container: Container,
        mut model: Rope,
        input: &Opened,
    ) -> Result<()> {
        let out = self.open_model(container, input)?;
        if out.is_terminal {
            bail!(
                "will not write a binary {container} to a terminal; use -o FILE, or pipe it into pb2txt"
            );
        }
        // Zero bytes are what a failed step upstream looks like.
        if model.is_empty() {
            wire::put_bytes(model.tail(), GraphView::VERSIONS, &[]);
        }
        warn_if_too_large(&model);
        out.commit_with(&model)
    }

    /// For output without a verdict: a closed pipe ends the tool at once.
    pub fn open_for(&self, content: Content, inputs: &[impl AsRef<Path>]) -> Result<Writer> {
        let Some(path) = self.path() else {
            return Ok(Writer::new(Output::stdout(), "<stdout>".into()));
        };
        let name = Printable(&path.to_string_lossy()).to_string();
        let option_files = OPTION_FILES.lock().expect("nothing panics under this lock").clone();
        let reads = option_files.into_iter().fold(Reads::default(), Reads::file);
        let reads = inputs.iter().fold(reads, |reads, input| reads.model(input.as_ref()));
        let output = Output::file(path, content, &reads).with_context(|| name.clone())?;
        Ok(Writer::new(output, name))
    }
}

pub(crate) fn warn_if_too_large(model: &Rope) {
    if model.len() as u64 > limits::TENSORFLOW_BYTES {
        warning(format_args!(
            "the output has {} bytes, and TensorFlow cannot load over 2 GiB",
            model.len()
        ));
    }
}

/// A buffered output whose errors name it. A file changes only in [`Writer::commit`].
pub(crate) struct Writer {
    buffer: BufWriter<Output>,
    name: String,
    is_terminal: bool,
    outlives_reader: bool,
    has_lost_reader: bool,
}

impl Writer {
    fn new(output: Output, name: String) -> Writer {
        Writer {
            is_terminal: output.is_terminal(),
            buffer: BufWriter::with_capacity(BUFFER_BYTES, output),
            name,
            outlives_reader: false,
            has_lost_reader: false,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn replaces_input(&self) -> bool {
        self.buffer.get_ref().replaces_input()
    }

    /// Whether the pipe is closed, so that nothing more need be formatted.
    pub fn has_lost_reader(&self) -> bool {
        self.has_lost_reader
    }

    /// Writes `whole` as all the content, past the buffer, which would take a system call a tensor.
    pub fn commit_with(mut self, whole: &Rope) -> Result<()> {
        self.attempt((), |buffer| {
            buffer.flush()?;
            buffer.get_ref().reserve(whole.len() as u64);
            whole.write_to(buffer.get_mut())
        })?;
        self.commit()
    }

    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        let (output, _unread) = self.buffer.into_parts();
        Ok(output.commit().map_err(|error| named(&self.name, error))?)
    }

    /// `dropped` is the result if there is no reader to write to.
    #[inline]
    fn attempt<T>(
        &mut self,
        dropped: T,
        write: impl FnOnce(&mut BufWriter<Output>) -> io::Result<T>,
    ) -> io::Result<T> {
        if self.has_lost_reader {
            return Ok(dropped);
        }
        if self.is_terminal {
            progress::stop();
        }
        write(&mut self.buffer).or_else(|error| {
            self.has_lost_reader =
                self.outlives_reader && error.kind() == io::ErrorKind::BrokenPipe;
            if self.has_lost_reader { Ok(dropped) } else { Err(named(&self.name, error)) }
        })
    }
}

impl Write for Writer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(bytes.len(), |buffer| buffer.write(bytes))
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.attempt((), |buffer| buffer.write_all(bytes))
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        let length = slices.iter().map(|slice| slice.len()).sum();
        self.attempt(length, |buffer| buffer.write_vectored(slices))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), BufWriter::flush)
    }
}

fn named(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{name}: cannot write: {error}"))
}
