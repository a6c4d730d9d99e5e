//! Where a result is saved, and what that may not destroy.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use graphdef_io::{Content, Output, Reads};
use graphdef_proto::wire::Rope;
use graphdef_tensor::files::FileError;

use crate::{Error, OutputError, Result};

/// A file or the standard output. Every `save` method takes a plain path as well.
///
/// A file is replaced atomically, and only if nothing is lost that the result cannot give back. So
/// a result never replaces a checkpoint, a training log or an asset of its model; a bare GraphDef
/// never replaces a SavedModel; and a frozen graph never replaces the file that it came from.
#[derive(Clone, Debug)]
pub struct Destination {
    path: Option<PathBuf>,
    protected: Vec<PathBuf>,
}

impl<P: AsRef<Path>> From<P> for Destination {
    fn from(path: P) -> Self {
        Destination { path: Some(path.as_ref().into()), protected: Vec::new() }
    }
}

impl Destination {
    /// The standard output. Binary data is refused there if it is a terminal.
    pub fn stdout() -> Destination {
        Destination { path: None, protected: Vec::new() }
    }

    /// Also refuses to replace these files, by whatever name or link. Name here what you read
    /// besides the model, such as array files.
    #[must_use]
    pub fn protecting(mut self, files: impl IntoIterator<Item = PathBuf>) -> Destination {
        self.protected.extend(files);
        self
    }

    /// The path, or `<stdout>`.
    pub fn name(&self) -> String {
        self.path.as_ref().map_or("<stdout>".into(), |path| path.to_string_lossy().into())
    }

    /// Opens it for output of your own that was made from `reads`. A file changes only in
    /// [`Output::commit`].
    pub fn open(&self, content: Content, reads: &Reads) -> Result<Output> {
        let Some(path) = &self.path else { return Ok(Output::stdout()) };
        let reads = self.protected.iter().fold(reads.clone(), Reads::file);
        Output::file(path, content, &reads).map_err(|error| self.failure(error))
    }

    pub(crate) fn open_binary(&self, content: Content, reads: &Reads) -> Result<Output> {
        let output = self.open(content, reads)?;
        if output.is_terminal() { Err(Error::Terminal) } else { Ok(output) }
    }

    /// Writes `bytes` as all the content of `output`, which this destination opened.
    pub(crate) fn fill(&self, mut output: Output, bytes: &Rope) -> Result<()> {
        output.reserve(bytes.len() as u64);
        let written = bytes.write_to(&mut output).and_then(|()| output.commit());
        written.map_err(|error| self.failure(error))
    }

    /// Lets `write` fill it with arrays.
    pub(crate) fn write_arrays(
        &self,
        reads: &Reads,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut buffer =
            BufWriter::with_capacity(64 << 10, self.open_binary(Content::Other, reads)?);
        write(&mut buffer).map_err(|error| match error {
            Error::WritingArrays(FileError::Io(cause)) => self.failure(cause),
            other => other,
        })?;
        let output = buffer.into_inner().map_err(|error| self.failure(error.into_error()))?;
        output.commit().map_err(|error| self.failure(error))
    }

    /// The file whose name is this one's and then `.extension`.
    pub(crate) fn beside(&self, extension: &str) -> Option<Destination> {
        let path = Some(self.path.as_ref()?.with_added_extension(extension));
        Some(Destination { path, ..self.clone() })
    }

    pub(crate) fn file_name(&self) -> Option<&str> {
        self.path.as_ref()?.file_name()?.to_str()
    }

    pub(crate) fn failure(&self, error: impl Into<OutputError>) -> Error {
        Error::Output { file: self.name(), error: error.into() }
    }
}
