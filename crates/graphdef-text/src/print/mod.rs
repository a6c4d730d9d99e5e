//! Wire bytes to text.
//!
//! A plan divides the message into pieces, which threads render and then write in order.

mod brief;
mod lines;
mod plan;
mod render;

use std::io::{self, Write};

use graphdef_proto::schema::Message;

use crate::pipeline::{self, Then};
use crate::{marks, spans};
use lines::Lines;
use plan::{Piece, Plan};
use render::Renderer;

/// How printed text departs from that of `tf.io.write_graph`. By default it does not.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// Map entries stay in their stored order and are not sorted by key.
    pub keep_order: bool,
    /// Small tensors become lists of numbers and large ones a hash. Such text cannot be parsed.
    pub brief: bool,
    /// Strings that hold characters which would steer a terminal are escaped in full.
    pub for_terminal: bool,
}

/// Writes the text of a message that has passed [`graphdef_proto::check`]. `progress` is told of
/// each further stretch of `bytes` whose text has been written.
pub fn print(
    bytes: &[u8],
    root: &'static Message,
    options: PrintOptions,
    out: &mut (dyn Write + Send),
    progress: &(dyn Fn(usize) + Sync),
) -> io::Result<()> {
    print_in_pieces(bytes, root, options, out, progress, spans::SPAN_BYTES)
}

pub(crate) fn print_in_pieces(
    bytes: &[u8],
    root: &'static Message,
    options: PrintOptions,
    out: &mut (dyn Write + Send),
    progress: &(dyn Fn(usize) + Sync),
    limit: usize,
) -> io::Result<()> {
    let mut plan = Plan { pieces: Vec::new(), options, limit };
    if options.brief {
        plan.text(|lines| {
            lines.start(0, &[marks::BRIEF, " For reading only: the weights are left out.\n"])
        });
    }
    plan.message(bytes, root, 0);

    let mut rest = &plan.pieces[..];
    pipeline::run(
        |job: &mut Job| {
            job.size = 0;
            let count = rest
                .iter()
                .take_while(|piece| {
                    job.size < limit && {
                        job.size += piece.size();
                        true
                    }
                })
                .count();
            (job.pieces, rest) = rest.split_at(count);
            if rest.is_empty() { Then::Stop } else { Then::More }
        },
        |job| job.render(options),
        |job| out.write_all(&job.lines.text).map(|()| progress(job.size)),
    )
}

#[derive(Default)]
struct Job<'a> {
    pieces: &'a [Piece<'a>],
    size: usize,
    lines: Lines,
}

impl Job<'_> {
    fn render(&mut self, options: PrintOptions) {
        let lines = &mut self.lines;
        lines.text.clear();
        lines.for_terminal = options.for_terminal;
        for piece in self.pieces {
            match *piece {
                Piece::Fields { bytes, message, depth } => {
                    Renderer::new(lines, options).span(bytes, message, depth)
                }
                Piece::Run { bytes, field, depth } => lines.run(depth, field, bytes),
                Piece::Characters { bytes, field } => lines.characters(field, bytes),
                Piece::Text(ref text) => lines.text.extend_from_slice(text),
            }
        }
    }
}
