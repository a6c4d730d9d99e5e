//! Strings that have escapes, or that go on in the next block.

use super::{Fault, Kind, Mode, Tokens};
use crate::parse::literal;
use crate::vector::{self, is_word};

impl Tokens {
    /// Decodes from `at` to the closing quote or the end of the block, and returns where that is.
    pub(super) fn decode_string(
        &mut self,
        text: &[u8],
        start: usize,
        mut at: usize,
        quote: u8,
    ) -> Result<usize, (usize, Fault)> {
        let first = self.decoded.len();
        let outcome = loop {
            at += vector::unescape(&text[at..], quote, &mut self.decoded);
            match text.get(at) {
                Some(b'\n') => break Err((at, Fault::UnclosedString)),
                Some(b'\\') if self.is_json && text.get(at + 1) == Some(&b'/') => {
                    self.decoded.push(b'/');
                    at += 2;
                }
                Some(b'\\') => match literal::rare_escape(&text[at + 1..], &mut self.decoded) {
                    Some(length) => {
                        // Python keeps the first two as they are, and reads what `\u005c` gives anew.
                        self.has_disputed_escape |= matches!(
                            (text[at + 1], self.decoded.last()),
                            (b'?' | b'X', _) | (b'u' | b'U', Some(b'\\'))
                        );
                        at += 1 + length;
                    }
                    None if self.is_last && text[at + 1..].iter().all(|&byte| is_word(byte)) => {
                        break Err((text.len(), Fault::EndsInString));
                    }
                    None => break Err((at, Fault::BadEscape)),
                },
                Some(_) => break Ok(at + 1),
                None => {
                    self.end_mode = Mode::String(quote);
                    break Ok(at);
                }
            }
        };
        if outcome.is_ok() {
            self.push(
                Kind::DecodedString,
                start,
                (first as u64) << 32 | (self.decoded.len() - first) as u64,
            );
        }
        outcome
    }
}
