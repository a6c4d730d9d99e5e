//! The bytes of an input, from a file or a stream.

use std::fs::File;
use std::io::{self, Read, Seek};

use bytes::Bytes;
use graphdef_proto::limits;

use crate::{OpenError, mmap};

/// An input of which a prefix, or all, is at hand.
pub(crate) enum Source<'r> {
    /// A mapped file, or the caller's bytes.
    Whole(Bytes),
    Stream {
        head: Vec<u8>,
        rest: Box<dyn Read + Send + 'r>,
    },
}

impl<'r> Source<'r> {
    /// Maps a regular file from its current position; anything else is a stream.
    pub fn of_file(mut file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() == 0 {
            return Ok(Source::of_reader(file));
        }
        let position = file.stream_position()?;
        Ok(Source::Whole(mmap::map(&file, position)?))
    }

    pub fn of_reader(reader: impl Read + Send + 'r) -> Self {
        Source::Stream { head: Vec::new(), rest: Box::new(reader) }
    }

    /// At least the first `length` bytes, unless the input is shorter.
    pub fn peek(&mut self, length: u64) -> io::Result<&[u8]> {
        match self {
            Source::Whole(bytes) => Ok(bytes),
            Source::Stream { head, rest } => {
                rest.take(length.saturating_sub(head.len() as u64)).read_to_end(head)?;
                Ok(head)
            }
        }
    }

    /// The whole of a binary input.
    pub fn into_bytes(mut self) -> Result<Bytes, OpenError> {
        if self.peek(limits::INPUT_BYTES + 1)?.len() as u64 > limits::INPUT_BYTES {
            return Err(OpenError::TooLarge);
        }
        Ok(match self {
            Source::Whole(bytes) => bytes,
            Source::Stream { head, .. } => head.into(),
        })
    }

    pub fn into_reader(self) -> Box<dyn Read + Send + 'r> {
        match self {
            Source::Whole(bytes) => Box::new(io::Cursor::new(bytes)),
            Source::Stream { head, rest } => Box::new(io::Cursor::new(head).chain(rest)),
        }
    }
}
