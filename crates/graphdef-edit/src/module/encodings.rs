//! Where each node's op, device and attrs are: in the input, or in bytes written since.

use std::borrow::Cow;

use graphdef_proto::wire::{self, Rope};

/// The buffer that is the input.
const INPUT: u32 = 0;

/// A new buffer is begun at this size, so that growing one never copies much.
const BUFFER_BYTES: usize = 1 << 20;

/// A run of bytes in one of a body's buffers. An input has at most 4 GiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    pub buffer: u32,
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub fn end(self) -> usize {
        self.start as usize + self.len as usize
    }
}

#[derive(Clone)]
pub(super) struct Encodings<'a> {
    buffers: Vec<Cow<'a, [u8]>>,
    /// By node. One that is empty or missing means the stored node.
    spans: Vec<Span>,
}

impl<'a> Encodings<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Encodings { buffers: vec![input.into()], spans: Vec::new() }
    }

    #[inline]
    pub fn bytes(&self, span: Span) -> &[u8] {
        &self.buffers[span.buffer as usize][span.start as usize..span.end()]
    }

    /// The bytes with the input's own lifetime, if they are part of it.
    pub fn in_input(&self, span: Span) -> Option<&'a [u8]> {
        match self.buffers[span.buffer as usize] {
            Cow::Borrowed(input) => Some(&input[span.start as usize..span.end()]),
            Cow::Owned(_) => None,
        }
    }

    #[inline]
    pub fn of_node(&self, index: usize) -> Option<Span> {
        self.spans.get(index).copied().filter(|span| span.len > 0)
    }

    pub fn assign(&mut self, index: usize, span: Span) {
        if self.spans.len() <= index {
            self.spans.resize(index + 1, Span::default());
        }
        self.spans[index] = span;
    }

    /// Where a part of the input lies.
    #[inline]
    pub fn locate(&self, bytes: &[u8]) -> Option<Span> {
        let input = &self.buffers[INPUT as usize];
        input.as_ptr_range().contains(&bytes.as_ptr()).then(|| Span {
            buffer: INPUT,
            start: wire::offset_in(input, bytes) as u32,
            len: bytes.len() as u32,
        })
    }

    /// Borrows the bytes if they are part of the input, and else copies them.
    pub fn keep(&mut self, bytes: &[u8]) -> Span {
        self.locate(bytes).unwrap_or_else(|| self.append(&bytes.into()))
    }

    pub fn append(&mut self, bytes: &Rope) -> Span {
        if !matches!(self.buffers.last(), Some(Cow::Owned(last)) if last.len() < BUFFER_BYTES) {
            self.buffers.push(Vec::new().into());
        }
        let buffer = self.buffers.len() - 1;
        let target = self.buffers[buffer].to_mut();
        let start = target.len() as u32;
        bytes.slices().for_each(|slice| target.extend_from_slice(slice));
        Span { buffer: buffer as u32, start, len: bytes.len() as u32 }
    }

    /// Takes over a buffer that was filled elsewhere, and returns its number.
    pub fn adopt(&mut self, buffer: Vec<u8>) -> u32 {
        self.buffers.push(buffer.into());
        self.buffers.len() as u32 - 1
    }
}
