//! Makes a model of the bytes of one file or stream.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;

use bytes::Bytes;
use graphdef_proto::WireError;

use super::{Model, Pairing};
use crate::container::{Container, Encoding};
use crate::error::OpenError;
use crate::source::Source;
use crate::transcode::{Progress, transcode};
use crate::{events, sniff};

impl Model {
    /// Reads a regular file from its current position, or a pipe to its end.
    pub fn from_file(file: File, progress: Progress) -> Result<Model, OpenError> {
        Model::load(Source::of_file(file)?, progress)
    }

    /// Reads a stream to its end.
    pub fn from_reader(reader: impl Read + Send) -> Result<Model, OpenError> {
        Model::load(Source::of_reader(reader), &|_, _| {})
    }

    /// Takes the content of a file. Binary content is not copied.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Result<Model, OpenError> {
        Model::load(Source::Whole { bytes: bytes.into(), file: None }, &|_, _| {})
    }

    pub(super) fn new(
        bytes: Bytes,
        container: Container,
        encoding: Encoding,
        file_bytes: Option<Bytes>,
    ) -> Model {
        Model {
            bytes,
            container,
            encoding,
            unread_events: None,
            has_disputed_escape: false,
            folder: None,
            file: None,
            pairing: Pairing::default(),
            file_bytes,
        }
    }

    pub(super) fn load(mut source: Source, progress: Progress) -> Result<Model, OpenError> {
        match sniff::sniff(&mut source)? {
            (Container::Events, _) => Model::of_events(source.into_bytes()?),
            (container, Encoding::Binary) => {
                let file = source.into_bytes()?;
                Model::of_binary(&file, container)
                    .map_err(|error| OpenError::Wire { container, error })
            }
            (container, encoding) => Model::of_text(source, container, encoding, progress),
        }
    }

    pub(super) fn of_binary(file: &Bytes, container: Container) -> Result<Model, WireError> {
        let bytes = shared(file, graphdef_proto::check(file, container.schema())?);
        Ok(Model::new(bytes, container, Encoding::Binary, Some(file.clone())))
    }

    fn of_events(file: Bytes) -> Result<Model, OpenError> {
        let graph = events::last_graph(&file)?;
        let bytes = shared(&file, graph.bytes);
        let model = Model::new(bytes, Container::Events, Encoding::Binary, Some(file.clone()));
        Ok(Model { unread_events: graph.obstacle, ..model })
    }

    fn of_text(
        source: Source,
        container: Container,
        encoding: Encoding,
        progress: Progress,
    ) -> Result<Model, OpenError> {
        let file_bytes = source.whole().cloned();
        let parsed = transcode(source, container, encoding, progress)?;
        if parsed.bytes.is_empty() {
            return Err(OpenError::OnlyComments);
        }
        let model = Model::new(parsed.bytes.into(), container, encoding, file_bytes);
        Ok(Model { has_disputed_escape: parsed.has_disputed_escape, ..model })
    }
}

/// A checked message, which shares the bytes of its `file` unless checking had to merge fields.
fn shared(file: &Bytes, checked: Cow<[u8]>) -> Bytes {
    match checked {
        Cow::Borrowed(unchanged) => file.slice_ref(unchanged),
        Cow::Owned(merged) => merged.into(),
    }
}
