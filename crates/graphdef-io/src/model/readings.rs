//! The other things that a file can be to TensorFlow.
//!
//! We go by content. A loader goes by what its caller expects, and protobuf skips the fields that
//! it does not expect, so one file can be two different models.

use bytes::Bytes;
use graphdef_text::ParseOptions;

use super::Model;
use crate::container::{Container, Encoding};

impl Model {
    /// The models with ops that the same bytes give when read as another container, or in the
    /// other of binary and text. No writer makes such a file. Text from a pipe is not kept, and
    /// has none.
    pub fn other_readings(&self) -> Vec<Model> {
        let encodings = [Encoding::Binary, Encoding::Text].into_iter();
        let formats =
            encodings.flat_map(|encoding| Container::MESSAGES.map(|kind| (kind, encoding)));
        // No two containers have a field of one name, so text is only ever one of them.
        let is_other = |&(container, encoding): &(Container, Encoding)| {
            encoding != self.encoding()
                || (encoding == Encoding::Binary && container != self.container())
        };
        let readings = formats.filter(is_other).filter_map(|(container, encoding)| {
            Model::read_as(self.file_bytes.as_ref()?, container, encoding)
        });
        readings.filter(Model::has_ops).collect()
    }

    /// `None` if a parser that expects this would refuse the bytes.
    fn read_as(file: &Bytes, container: Container, encoding: Encoding) -> Option<Model> {
        if encoding == Encoding::Binary {
            return Model::of_binary(file, container).ok();
        }
        let options = ParseOptions { finite: true, ..ParseOptions::default() };
        let parsed = graphdef_text::parse_with(&mut &file[..], container.schema(), options).ok()?;
        Some(Model::new(parsed.bytes.into(), container, encoding, Some(file.clone())))
    }
}
