//! Turns text input into its binary form.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use graphdef_text::{ParseOptions, Parsed};

use crate::container::{Container, Encoding};
use crate::error::OpenError;
use crate::source::Source;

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
    encoding: Encoding,
    progress: Progress,
) -> Result<Parsed, OpenError> {
    let (total, input) = (source.length(), source.into_reader());
    let mut text = decoded(Reporting { input, done: 0, total, progress });
    let options = ParseOptions { json: encoding == Encoding::Json, finite: total.is_some() };
    Ok(graphdef_text::parse_with(&mut text, container.schema(), options)?)
}

/// Is told the bytes read so far, and in all, of a text whose length is known. Binary input is
/// mapped, which takes no time.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

struct Reporting<'a, R> {
    input: R,
    done: u64,
    total: Option<u64>,
    progress: Progress<'a>,
}

impl<R: Read> Read for Reporting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.done += count as u64;
        self.total.inspect(|&total| (self.progress)(self.done, total));
        Ok(count)
    }
}
