//! Turns text input into its binary form.

use std::io::{self, Read};

use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::source::Source;
use crate::{Container, Encoding, OpenError};

/// Reads UTF-16 that has a byte order mark as UTF-8, drops any such mark, and passes on all else.
fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// The first bytes of an input as the parser would see them.
pub(crate) fn decoded_head(head: &[u8]) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(head.len());
    decoded(head).read_to_end(&mut text)?;
    Ok(text)
}

pub(crate) fn transcode(
    source: Source,
    container: Container,
    _encoding: Encoding,
) -> Result<Bytes, OpenError> {
    Ok(graphdef_text::parse(decoded(source.into_reader()), container.schema())?.into())
}
