//! The other things that a file can be to TensorFlow.
//!
//! We go by content. A loader goes by what its caller expects, and protobuf skips the fields that
//! it does not expect, so one file can be two different models.

use std::borrow::Cow;

use bytes::Bytes;
use graphdef_proto::{GraphView, MetaGraphView};
use graphdef_text::ParseOptions;

use crate::sniff::is_identifier;
use crate::{Container, Encoding, Model};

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
    pub(crate) fn read_as(file: &Bytes, container: Container, encoding: Encoding) -> Option<Model> {
        let bytes = if encoding == Encoding::Binary {
            match graphdef_proto::check(file, container.schema()).ok()? {
                Cow::Borrowed(_) => file.clone(),
                Cow::Owned(merged) => merged.into(),
            }
        } else {
            let options = ParseOptions { finite: true, ..ParseOptions::default() };
            graphdef_text::parse_with(&mut &file[..], container.schema(), options)
                .ok()?
                .bytes
                .into()
        };
        Some(Model::new(bytes, container, encoding, Some(file.clone())))
    }

    /// The graph of each MetaGraph, or the only one.
    pub(crate) fn graphs(&self) -> Vec<GraphView<'_>> {
        if self.container().has_meta_graph() {
            self.meta_graphs().into_iter().filter_map(MetaGraphView::graph).collect()
        } else {
            vec![GraphView::new(self.bytes())]
        }
    }

    pub(crate) fn has_ops(&self) -> bool {
        let mut nodes = self.graphs().into_iter().flat_map(GraphView::all_nodes);
        nodes.any(|node| is_identifier(node.op()))
    }
}
