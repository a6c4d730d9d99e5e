//! An opened input.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use graphdef_proto::{WireError, limits, wire};

use crate::checkpoints::{self, Pairing};
use crate::source::Source;
use crate::{
    Container, Encoding, OpenError, Progress, SavedModelFolder, events, folder, sniff, text,
};

/// A container in binary form, checked and ready for views. A binary file is mapped, not read.
#[derive(Debug)]
pub struct Model {
    bytes: Bytes,
    container: Container,
    encoding: Encoding,
    unread_events: Option<WireError>,
    has_disputed_escape: bool,
    folder: Option<SavedModelFolder>,
    /// The file that holds the graph, unless it came without a name.
    pub(crate) file: Option<PathBuf>,
    pub(crate) pairing: Pairing,
    /// The input as it came, unless it was text from a pipe.
    pub(crate) file_bytes: Option<Bytes>,
}

impl Model {
    /// Opens a file, a SavedModel's folder, a log folder with one run, or the graph of a checkpoint
    /// that is named by its prefix, its folder or any of its files.
    pub fn open(path: impl AsRef<Path>) -> Result<Model, OpenError> {
        Model::open_reporting(path.as_ref(), &|_, _| {})
    }

    /// [`Model::open`], telling `progress` how far it has read.
    pub fn open_reporting(path: &Path, progress: Progress) -> Result<Model, OpenError> {
        if path.is_dir() {
            return folder::open(path, progress);
        }
        // A checkpoint's data has no header, and could pass for anything.
        if checkpoints::is_data_file(path)
            && let Some(opened) = checkpoints::open_graph(path, progress)
        {
            return opened;
        }
        // Otherwise content comes first, so that no file beside a graph can take its place.
        Model::open_file(path, progress).or_else(|error| match error {
            OpenError::NotAGraph(_) | OpenError::Empty
                if SavedModelFolder::around(path).is_none() =>
            {
                checkpoints::open_graph(path, progress).unwrap_or(Err(error))
            }
            OpenError::Io(_) if !path.exists() => {
                checkpoints::open_graph(path, progress).unwrap_or(Err(error))
            }
            _ => Err(error),
        })
    }

    pub(crate) fn open_file(path: &Path, progress: Progress) -> Result<Model, OpenError> {
        let source = Source::of_file(File::open(path)?)?;
        let folder = SavedModelFolder::around(path);
        let as_named = match (&folder, &source) {
            (Some(folder), Source::Whole { bytes, .. })
                if folder.expected_encoding() == Encoding::Binary
                    && bytes.len() as u64 <= limits::INPUT_BYTES =>
            {
                Model::read_as(bytes, Container::SavedModel, Encoding::Binary)
                    .filter(Model::has_ops)
            }
            _ => None,
        };
        let model = as_named.map_or_else(|| Model::load(source, progress), Ok)?;
        Ok(Model { folder, file: Some(path.into()), ..model })
    }

    /// Reads a regular file from its current position, or a pipe to its end.
    pub fn from_file(file: File, progress: Progress) -> Result<Model, OpenError> {
        Model::load(Source::of_file(file)?, progress)
    }

    pub fn from_reader(reader: impl Read + Send) -> Result<Model, OpenError> {
        Model::load(Source::of_reader(reader), &|_, _| {})
    }

    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Model, OpenError> {
        Model::load(Source::Whole { bytes: bytes.into(), file: None }, &|_, _| {})
    }

    pub fn container(&self) -> Container {
        self.container
    }

    /// How the input was written.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The serialized message of type [`Container::schema`].
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Damage in an event file after the graph that was taken, which may hide a newer one.
    pub fn unread_events(&self) -> Option<&WireError> {
        self.unread_events.as_ref()
    }

    /// Whether the text has an escape that TensorFlow's Python parser reads otherwise.
    pub fn has_disputed_escape(&self) -> bool {
        self.has_disputed_escape
    }

    /// Whether the file is text with a byte order mark, which TensorFlow's parsers refuse.
    pub fn has_byte_order_mark(&self) -> bool {
        let file = self.file_bytes.as_deref().filter(|_| self.encoding != Encoding::Binary);
        matches!(file, Some([0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..]))
    }

    /// The folder around a file named `saved_model.pb` or `saved_model.pbtxt`, whatever it holds.
    pub fn folder(&self) -> Option<&SavedModelFolder> {
        self.folder.as_ref()
    }

    pub(crate) fn new(
        bytes: Bytes,
        container: Container,
        encoding: Encoding,
        file_bytes: Option<Bytes>,
    ) -> Model {
        let (unread_events, has_disputed_escape, folder) = (None, false, None);
        Model {
            bytes,
            container,
            encoding,
            unread_events,
            has_disputed_escape,
            folder,
            file: None,
            pairing: Pairing::default(),
            file_bytes,
        }
    }

    fn load(mut source: Source, progress: Progress) -> Result<Model, OpenError> {
        let (container, encoding) = sniff::sniff(&mut source)?;
        let mut model = Model::new(Bytes::new(), container, encoding, None);
        if encoding != Encoding::Binary {
            if let Source::Whole { bytes, .. } = &source {
                model.file_bytes = Some(bytes.clone());
            }
            let parsed = text::transcode(source, container, encoding, progress)?;
            (model.bytes, model.has_disputed_escape) =
                (parsed.bytes.into(), parsed.has_disputed_escape);
            return if model.bytes.is_empty() { Err(OpenError::OnlyComments) } else { Ok(model) };
        }
        let file = source.into_bytes()?;
        model.file_bytes = Some(file.clone());
        let mut message = &file[..];
        if container == Container::Events {
            let graph = events::last_graph(&file)?;
            (message, model.unread_events) = (graph.bytes, graph.obstacle);
            if let Some(joined) = graph.joined {
                return Ok(Model { bytes: joined.into(), ..model });
            }
        }
        model.bytes = match graphdef_proto::check(message, container.schema()) {
            Ok(Cow::Borrowed(unchanged)) => file.slice_ref(unchanged),
            Ok(Cow::Owned(merged)) => merged.into(),
            Err(mut error) => {
                error.offset += wire::offset_in(&file, message);
                return Err(OpenError::Wire { container, error });
            }
        };
        Ok(model)
    }
}
