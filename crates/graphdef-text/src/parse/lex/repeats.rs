//! Notices fields whose text has come before, so that they need not be lexed again.
//!
//! Most lines of a graph belong to attrs, and most attrs are the same as many others.

use memchr::memmem::Finder;
use xxhash_rust::xxh3::xxh3_64;

use crate::parse::token::{Kind, Token};

/// How the fields start that are worth looking up.
const OPENINGS: [&[u8]; 2] = [b"attr {", b"experimental_type {"];
/// Longer fields hold weights, and seldom repeat.
const MAX_BYTES: usize = 1024;
/// Attrs stand two spaces in, or ten in a function of a SavedModel.
const MAX_INDENT: usize = 12;
/// How often a text is lexed before it counts as a repeat. The grammar has to learn each repeat on
/// one thread, which a text that comes just a few times would not repay.
const FAMILIAR: u16 = 4;
/// How many texts are remembered, at most.
const SLOTS: usize = 4096;

#[derive(Default)]
pub(super) struct Repeats {
    /// For each indentation, a search for the line that closes a field.
    last_lines: Vec<Finder<'static>>,
    /// By the hash of the text.
    seen: Vec<Seen>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    hash: u64,
    /// It stops at [`FAMILIAR`].
    times: u16,
    /// Counted once the text is familiar.
    newlines: u16,
}

impl Repeats {
    /// Whether a field that is worth looking up starts here.
    #[inline(always)]
    pub fn may_start(text: &[u8]) -> bool {
        OPENINGS.iter().any(|opening| text.starts_with(opening))
    }

    /// The token for the field at `start`, and its newlines, if that text has come before.
    ///
    /// The field is taken to end with the first brace that is indented as its name. Whether or not
    /// it does, that brace starts a line, and so is in no string or comment.
    pub fn find(&mut self, text: &[u8], start: usize, indent: usize) -> Option<(Token, u64)> {
        if self.seen.is_empty() {
            self.prepare();
        }
        let last_line = self.last_lines.get(indent)?;
        let text = &text[start..text.len().min(start + MAX_BYTES)];
        let field = &text[..last_line.find(text)? + last_line.needle().len()];
        let hash = xxh3_64(field);
        let seen = &mut self.seen[hash as usize % SLOTS];
        if seen.hash != hash {
            *seen = Seen { hash, ..Seen::default() };
        }
        if seen.times < FAMILIAR {
            seen.times += 1;
            return None;
        }
        if seen.newlines == 0 {
            seen.newlines = memchr::memchr_iter(b'\n', field).count() as u16;
        }
        let (start, length) = (start as u32, field.len() as u16);
        Some((Token { kind: Kind::Repeat, start, length, value: hash }, seen.newlines.into()))
    }

    #[cold]
    fn prepare(&mut self) {
        let last_line = |indent| Finder::new(&format!("\n{:indent$}}}", "")).into_owned();
        self.last_lines = (0..=MAX_INDENT).map(last_line).collect();
        self.seen = vec![Seen::default(); SLOTS];
    }
}
