//! The bytes of an input, from a file or a stream.

use std::fs::File;
use std::io::{self, Read, Seek};

use bytes::Bytes;
use graphdef_proto::{limits, mmap, pages};

use crate::error::OpenError;
use crate::pipe;

/// How much of a stream is read before more room is made.
const READ_BYTES: u64 = 1 << 20;

/// With the allocator's header of 16 bytes, this starts a large input on a page, as a pipe's data
/// does. Some processors copy five times slower to a place that is just a few bytes further on.
const LEAD: usize = 4096 - 16;

/// All of a file that holds no graph: mapped, at any size, or else read up to the limit on input.
pub fn file_bytes(file: File) -> Result<Bytes, OpenError> {
    match Source::of_file(file)? {
        Source::Whole { bytes, .. } => Ok(bytes),
        stream => stream.into_bytes(),
    }
}

/// An input of which a prefix, or all, is at hand.
pub(crate) enum Source<'r> {
    /// A mapped file, or the caller's bytes.
    Whole { bytes: Bytes, file: Option<File> },
    Stream {
        /// What has been read, after [`LEAD`] unused bytes.
        head: Vec<u8>,
        rest: Box<dyn Read + Send + 'r>,
        /// Known for a file that could not be mapped.
        length: Option<u64>,
    },
}

impl<'r> Source<'r> {
    /// Maps a regular file from its current position; anything else is a stream.
    pub fn of_file(mut file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if !metadata.is_file() || metadata.len() == 0 {
            pipe::enlarge(&file);
            return Ok(Source::of_reader(file));
        }
        let position = file.stream_position()?;
        // Text can be read even where it cannot be mapped, as under a limit on address space.
        Ok(match mmap::map(&file, position) {
            Ok(bytes) => Source::Whole { bytes, file: Some(file) },
            Err(_) => Source::stream(Box::new(file), Some(metadata.len())),
        })
    }

    pub fn of_reader(reader: impl Read + Send + 'r) -> Self {
        Source::stream(Box::new(reader), None)
    }

    fn stream(rest: Box<dyn Read + Send + 'r>, length: Option<u64>) -> Self {
        Source::Stream { head: vec![0; LEAD], rest, length }
    }

    /// At least the first `length` bytes, unless the input is shorter.
    pub fn peek(&mut self, length: u64) -> io::Result<&[u8]> {
        match self {
            Source::Whole { bytes, .. } => Ok(bytes),
            Source::Stream { head, rest, .. } => {
                while let missing @ 1.. = length.saturating_sub((head.len() - LEAD) as u64) {
                    let step = missing.min(READ_BYTES);
                    pages::reserve(head, step as usize).map_err(|_| {
                        let problem = format!("out of memory after {} bytes; give it more, or check that the input ends", head.len() - LEAD);
                        io::Error::new(io::ErrorKind::OutOfMemory, problem)
                    })?;
                    if (rest.take(step).read_to_end(head)? as u64) < step {
                        break;
                    }
                }
                Ok(&head[LEAD..])
            }
        }
    }

    /// The whole of a binary input.
    pub fn into_bytes(mut self) -> Result<Bytes, OpenError> {
        let is_too_large = |length: u64| length > limits::INPUT_BYTES;
        if self.length().is_some_and(is_too_large)
            || is_too_large(self.peek(limits::INPUT_BYTES + 1)?.len() as u64)
        {
            return Err(OpenError::TooLarge);
        }
        Ok(match self {
            Source::Whole { bytes, .. } => bytes,
            Source::Stream { head, .. } => Bytes::from(head).slice(LEAD..),
        })
    }

    /// All of the input, if that is at hand without reading it.
    pub fn whole(&self) -> Option<&Bytes> {
        if let Source::Whole { bytes, .. } = self { Some(bytes) } else { None }
    }

    pub fn length(&self) -> Option<u64> {
        match self {
            Source::Whole { bytes, .. } => Some(bytes.len() as u64),
            Source::Stream { length, .. } => *length,
        }
    }

    pub fn into_reader(self) -> Box<dyn Read + Send + 'r> {
        match self {
            // Through the mapping, all that has been read would stay resident.
            Source::Whole { file: Some(file), .. } => Box::new(file),
            Source::Whole { bytes, file: None } => Box::new(io::Cursor::new(bytes)),
            Source::Stream { head, rest, .. } => {
                Box::new(io::Cursor::new(Bytes::from(head).slice(LEAD..)).chain(rest))
            }
        }
    }
}
