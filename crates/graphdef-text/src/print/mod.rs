//! Wire bytes to text or JSON.
//!
//! A plan divides the message into pieces, which threads render and then write in order. Both
//! forms share all of that, and differ only in their [`Syntax`].

mod brief;
mod float;
mod json;
mod losses;
mod options;
mod plan;
mod render;
mod spans;
mod syntax;
mod text;
mod values;

use std::io::{self, Write};

use graphdef_proto::schema::Message;

use crate::marks;
use crate::pipeline::{self, Then};
use json::Json;
pub use losses::JsonLosses;
pub use options::PrintOptions;
use plan::{Piece, Plan};
use render::Renderer;
use syntax::{Content, Page, Syntax};
use text::Text;

/// About the wire bytes that one thread prints at a time. Their text then stays in its own cache.
const PIECE_BYTES: usize = 64 << 10;

/// Writes the text of a message that has passed [`graphdef_proto::check`]. `progress` is told of
/// each further stretch of `bytes` whose text has been written.
pub fn print(
    bytes: &[u8],
    root: &'static Message,
    options: PrintOptions,
    out: &mut (dyn Write + Send),
    progress: &(dyn Fn(usize) + Sync),
) -> io::Result<()> {
    Printing { options, out, progress, piece_bytes: PIECE_BYTES }.text(bytes, root)
}

/// Like [`print()`], but as JSON, for which `options.brief` means nothing.
pub fn print_json(
    bytes: &[u8],
    root: &'static Message,
    options: PrintOptions,
    out: &mut (dyn Write + Send),
    progress: &(dyn Fn(usize) + Sync),
) -> io::Result<JsonLosses> {
    Printing { options, out, progress, piece_bytes: PIECE_BYTES }.json(bytes, root)
}

/// How and where a message is printed.
pub(crate) struct Printing<'a> {
    pub options: PrintOptions,
    pub out: &'a mut (dyn Write + Send),
    pub progress: &'a (dyn Fn(usize) + Sync),
    /// A multiple of eight.
    pub piece_bytes: usize,
}

impl Printing<'_> {
    pub fn text(self, bytes: &[u8], root: &'static Message) -> io::Result<()> {
        let mut heading = Text::default();
        if self.options.brief {
            heading
                .page()
                .line(0, &[marks::BRIEF, " For reading only: the weights are left out.\n"]);
        }
        self.after(heading, bytes, root).map(drop)
    }

    pub fn json(mut self, bytes: &[u8], root: &'static Message) -> io::Result<JsonLosses> {
        self.options.brief = false;
        self.after(Json::default(), bytes, root)
    }

    fn after<S: Syntax>(
        self,
        mut heading: S,
        bytes: &[u8],
        message: &'static Message,
    ) -> io::Result<JsonLosses> {
        let Printing { options, out, progress, piece_bytes } = self;
        heading.page().for_terminal = options.for_terminal;
        let mut plan =
            Plan::new(Content { bytes, message, depth: 0 }, heading, options, piece_bytes);
        let mut losses = take_losses(plan.out.page())?;
        let mut rest = &plan.pieces[..];
        pipeline::run(
            |job: &mut Job<S>| {
                job.take_from(&mut rest, piece_bytes);
                if rest.is_empty() { Then::Stop } else { Then::More }
            },
            |job| job.render(options),
            |job| {
                losses += take_losses(job.out.page())?;
                out.write_all(&job.out.page().text).map(|()| progress(job.size))
            },
        )?;
        Ok(losses)
    }
}

/// What the page has left out since this was last asked. A string is too much to leave out.
fn take_losses(page: &mut Page) -> io::Result<JsonLosses> {
    let Some(field) = page.not_utf8 else { return Ok(std::mem::take(&mut page.losses)) };
    let problem = format!(
        "a string in the field '{field}' is not UTF-8, and so has no JSON form; the text format keeps it"
    );
    Err(io::Error::new(io::ErrorKind::InvalidData, problem))
}

/// Neighbouring pieces, and their text.
#[derive(Default)]
struct Job<'a, S> {
    pieces: &'a [Piece<'a>],
    /// The wire bytes that they cover.
    size: usize,
    out: S,
}

impl<'a, S: Syntax> Job<'a, S> {
    /// Takes pieces off the front of `rest` until they cover `wanted` bytes.
    fn take_from(&mut self, rest: &mut &'a [Piece<'a>], wanted: usize) {
        let mut count = 0;
        self.size = 0;
        while self.size < wanted && count < rest.len() {
            self.size += rest[count].size();
            count += 1;
        }
        (self.pieces, *rest) = rest.split_at(count);
    }

    fn render(&mut self, options: PrintOptions) {
        let out = &mut self.out;
        out.page().text.clear();
        out.page().for_terminal = options.for_terminal;
        for piece in self.pieces {
            match *piece {
                Piece::Fields(cursor, span) => {
                    out.page().cursor = cursor;
                    Renderer::new(out, options).span(span);
                }
                Piece::Run { cursor, bytes, field, depth } => {
                    out.page().cursor = cursor;
                    out.run(depth, field, bytes);
                }
                Piece::Characters { bytes, field } => out.characters(field, bytes),
                Piece::Printed(ref text) => out.page().text.extend_from_slice(text),
            }
        }
    }
}
