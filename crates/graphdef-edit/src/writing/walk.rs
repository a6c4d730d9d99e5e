//! Copies a graph while changing its nodes one by one.

use std::ops::Range;

use graphdef_graph::{Graph, NodeId};
use graphdef_proto::wire::{self, Reader, Rope, Value};
use graphdef_proto::{FunctionView, GraphView, LibraryView, NodeView};

use super::Patch;

/// Copies a message. For each length-delimited field, `replace` gets its number and payload, and
/// returns whether it wrote, or dropped, the field itself.
pub(crate) fn map_fields<'a>(
    message: &'a [u8],
    mut replace: impl FnMut(u32, &'a [u8], &mut Rope<'a>) -> bool,
) -> Rope<'a> {
    let mut out = Rope::default();
    for field in Reader::new(message) {
        if !matches!(field.value, Value::Bytes(payload) if replace(field.number, payload, &mut out))
        {
            out.push(field.raw);
        }
    }
    out
}

/// Copies a library, with what `map` makes of each function.
pub(crate) fn map_functions<'a>(
    library: LibraryView<'a>,
    mut map: impl FnMut(FunctionView<'a>) -> Rope<'a>,
) -> Rope<'a> {
    map_fields(library.bytes(), |number, function, out| {
        let is_function = number == LibraryView::FUNCTION;
        if is_function {
            out.put_message(number, &mut map(FunctionView::new(function)));
        }
        is_function
    })
}

/// Copies a function with a patch for each node. `replace` gets the rest, as in [`map_fields`].
pub(crate) fn patch_function<'a>(
    function: FunctionView<'a>,
    patch: impl Fn(NodeView<'a>) -> Patch<'a>,
    mut replace: impl FnMut(u32, &'a [u8], &mut Rope<'a>) -> bool,
) -> Rope<'a> {
    let mut scratch = Rope::default();
    map_fields(function.bytes(), |number, payload, out| {
        if number != FunctionView::NODE {
            return replace(number, payload, out);
        }
        let node = NodeView::new(payload);
        patch(node).write(node, number, &mut scratch, out);
        true
    })
}

/// Copies a graph with a patch for each node. Only top-level nodes come with an id.
pub(crate) fn patch_nodes<'a>(
    graph: &Graph<'a>,
    patch: impl Fn(Option<NodeId>, NodeView<'a>) -> Patch<'a> + Sync,
) -> Rope<'a> {
    let mut out = write_nodes(graph, |id, writer| {
        writer.put_old(graph.node(id), patch(Some(id), graph.node(id)))
    });
    let library = map_functions(graph.library().view(), |function| {
        patch_function(function, |node| patch(None, node), |_, _, _| false)
    });
    put_rest(graph, library, &mut out);
    out
}

/// Appends all of the graph but its nodes, with `library` in place of its own.
pub(super) fn put_rest<'a>(graph: &Graph<'a>, mut library: Rope<'a>, out: &mut Rope<'a>) {
    for field in graph.other_fields() {
        match (field.number, field.value) {
            (GraphView::LIBRARY, Value::Bytes(_)) => out.put_message(field.number, &mut library),
            _ => out.push(field.raw),
        }
    }
}

/// Top-level node fields, from what `write` makes of each node of `graph`.
pub(super) fn write_nodes<'a>(
    graph: &Graph<'a>,
    write: impl Fn(NodeId, &mut NodeWriter<'a>) + Sync,
) -> Rope<'a> {
    let chunks = graph.map_chunks(|ids| {
        let mut writer = NodeWriter::new(graph);
        ids.for_each(|id| write(id, &mut writer));
        writer.finish()
    });
    let mut out = Rope::default();
    chunks.into_iter().for_each(|mut chunk| out.append(&mut chunk));
    out
}

/// Writes top-level nodes. A run of unchanged neighbours is borrowed as one slice.
pub(super) struct NodeWriter<'a> {
    /// Empty for a function body, whose nodes have another field number.
    source: &'a [u8],
    unchanged: Range<usize>,
    scratch: Rope<'a>,
    out: Rope<'a>,
}

impl<'a> NodeWriter<'a> {
    pub fn new(graph: &Graph<'a>) -> Self {
        let source = if graph.function().is_none() { graph.view().bytes() } else { &[] };
        NodeWriter { source, unchanged: 0..0, scratch: Rope::default(), out: Rope::default() }
    }

    #[inline]
    pub fn put_old(&mut self, node: NodeView<'a>, patch: Patch<'a>) {
        if !patch.is_empty() || self.source.is_empty() {
            self.flush();
            return patch.write(node, GraphView::NODE, &mut self.scratch, &mut self.out);
        }
        let (start, length) = (wire::offset_in(self.source, node.bytes()), node.bytes().len());
        // Only its own shortest header fits exactly between a node and the one before.
        if self.unchanged.end + 1 + wire::varint_len(length as u64) != start {
            self.flush();
            wire::put_header(self.out.tail(), GraphView::NODE, length);
            self.unchanged.start = start;
        }
        self.unchanged.end = start + length;
    }

    pub fn put_new(&mut self, node: Patch<'a>) {
        self.flush();
        node.write(NodeView::default(), GraphView::NODE, &mut self.scratch, &mut self.out);
    }

    fn flush(&mut self) {
        self.out.push(&self.source[self.unchanged.clone()]);
        self.unchanged.start = self.unchanged.end;
    }

    pub fn finish(mut self) -> Rope<'a> {
        self.flush();
        self.out
    }
}
