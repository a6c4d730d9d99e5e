//! A message under construction that borrows its large parts.

use std::borrow::Cow;
use std::io::{self, IoSlice, Write};

/// Copying a slice shorter than this is cheaper than keeping track of it.
const BORROWED_FROM: usize = 2048;

/// One fault maps this much of a cached file.
const FAULT_AROUND: usize = 32 << 10;

/// Serialized fields, some new and some borrowed, so that weights go from the input to the output
/// without a copy in between.
#[derive(Debug, Default)]
pub struct Rope<'a> {
    parts: Vec<Cow<'a, [u8]>>,
    parts_len: usize,
    tail: Vec<u8>,
}

impl<'a> Rope<'a> {
    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.parts_len + self.tail.len()
    }

    /// Whether it has no byte.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Empties the rope and keeps its buffer.
    pub fn clear(&mut self) {
        self.parts.clear();
        self.parts_len = 0;
        self.tail.clear();
    }

    /// The buffer that new bytes go to.
    #[inline]
    pub fn tail(&mut self) -> &mut Vec<u8> {
        &mut self.tail
    }

    /// Appends bytes, and copies them only if they are few.
    #[inline]
    pub fn push(&mut self, bytes: &'a [u8]) {
        if bytes.len() < BORROWED_FROM {
            self.tail.extend_from_slice(bytes);
        } else {
            self.push_part(Cow::Borrowed(bytes));
        }
    }

    /// Appends a length-delimited field.
    #[inline]
    pub fn put_bytes(&mut self, number: u32, payload: &'a [u8]) {
        super::put_header(&mut self.tail, number, payload.len());
        self.push(payload);
    }

    /// Appends a field that holds `message`, which is left empty for the next one.
    #[inline]
    pub fn put_message(&mut self, number: u32, message: &mut Rope<'a>) {
        super::put_header(&mut self.tail, number, message.len());
        self.append(message);
    }

    /// Moves the content of `other` to the end.
    #[inline]
    pub fn append(&mut self, other: &mut Rope<'a>) {
        for part in other.parts.drain(..) {
            self.push_part(part);
        }
        if other.tail.len() < BORROWED_FROM {
            self.tail.extend_from_slice(&other.tail);
        } else {
            self.push_part(Cow::Owned(std::mem::take(&mut other.tail)));
        }
        other.clear();
    }

    fn push_part(&mut self, part: Cow<'a, [u8]>) {
        self.parts_len += self.tail.len() + part.len();
        if !self.tail.is_empty() {
            self.parts.push(Cow::Owned(std::mem::take(&mut self.tail)));
        }
        self.parts.push(part);
    }

    /// Its pieces, in order.
    pub fn slices(&self) -> impl Iterator<Item = &[u8]> {
        self.parts.iter().map(|part| &**part).chain([&self.tail[..]])
    }

    /// [`Rope::to_vec`], which frees each part as soon as it is copied.
    pub fn into_vec(self) -> Vec<u8> {
        if self.parts.is_empty() {
            return self.tail;
        }
        let mut bytes = crate::pages::with_capacity(self.len());
        self.parts.into_iter().for_each(|part| bytes.extend_from_slice(&part));
        bytes.extend_from_slice(&self.tail);
        bytes
    }

    /// Copies all pieces into one.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = crate::pages::with_capacity(self.len());
        self.slices().for_each(|slice| bytes.extend_from_slice(slice));
        bytes
    }

    /// Writes all pieces, without joining them first.
    pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        // The kernel copies in small pieces from mapped pages that have not been touched yet.
        let touched = self.slices().flat_map(|slice| slice.iter().step_by(FAULT_AROUND));
        std::hint::black_box(touched.fold(0, |sum, byte| sum ^ byte));
        let mut slices: Vec<IoSlice> =
            self.slices().filter(|slice| !slice.is_empty()).map(IoSlice::new).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match out.write_vectored(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl<'a> From<&'a [u8]> for Rope<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        let mut rope = Rope::default();
        rope.push(bytes);
        rope
    }
}

impl From<Vec<u8>> for Rope<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Rope { tail: bytes, ..Rope::default() }
    }
}
