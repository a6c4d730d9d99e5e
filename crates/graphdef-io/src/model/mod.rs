//! An opened input. Each of the files here adds one kind of method to [`Model`].

mod assets;
mod load;
mod open;
mod pairing;
mod readings;
mod select;

use std::path::{Path, PathBuf};

use bytes::Bytes;
use graphdef_proto::WireError;

use crate::container::{Container, Encoding};
use crate::saved_model::SavedModelFolder;
pub use assets::AssetError;
use pairing::Pairing;
pub use select::Selection;

/// A container in binary form, checked and ready for views. A binary file is mapped, not read.
#[derive(Debug)]
pub struct Model {
    bytes: Bytes,
    container: Container,
    encoding: Encoding,
    unread_events: Option<WireError>,
    has_disputed_escape: bool,
    folder: Option<SavedModelFolder>,
    file: Option<PathBuf>,
    pairing: Pairing,
    /// The input as it came, unless it was text from a pipe.
    file_bytes: Option<Bytes>,
}

impl Model {
    /// What the graph is wrapped in.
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

    /// The file that holds the graph, unless it came without a name.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }
}
