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
/// How many texts are remembered, at most.
const SLOTS: usize = 4096;

#[derive(Default)]
pub(super) struct Repeats {
    /// For each indentation, a search for the line that closes a field.
    last_lines: Vec<Finder<'static>>,
    /// The hash of a text, and the newlines in it.
    seen: Vec<(u64, u64)>,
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
        let slot = &mut self.seen[hash as usize % SLOTS];
        if slot.0 != hash {
            *slot = (hash, 0);
            return None;
        }
        if slot.1 == 0 {
            slot.1 = memchr::memchr_iter(b'\n', field).count() as u64;
        }
        Some((
            Token {
                kind: Kind::Repeat,
                start: start as u32,
                length: field.len() as u16,
                value: hash,
            },
            slot.1,
        ))
    }

    #[cold]
    fn prepare(&mut self) {
        let last_line = |indent| Finder::new(&format!("\n{:indent$}}}", "")).into_owned();
        self.last_lines = (0..=MAX_INDENT).map(last_line).collect();
        self.seen = vec![(0, 0); SLOTS];
    }
}
