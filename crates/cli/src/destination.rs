//! Where results go: stdout, or the file of `-o`.

use std::io::{self, BufWriter, IoSlice, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use graphdef_io::{Content, Output, Reads};
use graphdef_proto::Printable;

use crate::progress;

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
}

impl Destination {
    fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub fn is_terminal(&self) -> bool {
        self.path().is_none() && io::stdout().is_terminal()
    }

    /// The destination as the library takes it, which spares the files that options name.
    pub fn target(&self) -> graphdef::Destination {
        let option_files = OPTION_FILES.lock().expect("nothing panics under this lock").clone();
        self.path().map_or_else(graphdef::Destination::stdout, Into::into).protecting(option_files)
    }

    /// For anything but a model: a report, a picture, text without its weights.
    ///
    /// If the reader closes the pipe, the rest is dropped, so that the tool still reaches its verdict.
    pub fn open(&self, inputs: &[impl AsRef<Path>]) -> Result<Writer> {
        Ok(Writer { outlives_reader: true, ..self.open_for(Content::Other, inputs)? })
    }

    /// For output without a verdict: a closed pipe ends the tool at once.
    pub fn open_for(&self, content: Content, inputs: &[impl AsRef<Path>]) -> Result<Writer> {
        let target = self.target();
        let reads =
            inputs.iter().fold(Reads::default(), |reads, input| reads.model(input.as_ref()));
        Ok(Writer::new(target.open(content, &reads)?, Printable(&target.name()).to_string()))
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
