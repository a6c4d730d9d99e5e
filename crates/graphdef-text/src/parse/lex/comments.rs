//! Comments, and the marks that some of them carry.

use super::{Fault, Kind, Mode, Tokens};
use crate::marks;
use crate::vector::is_word;

impl Tokens {
    /// To TensorFlow a mark's whole line is a comment, and the next is not. So a mark takes one
    /// value, from its own line, and nothing else may stand there.
    pub(super) fn comment(
        &mut self,
        padded: &[u8],
        end: usize,
        at: usize,
    ) -> Result<usize, (usize, Fault)> {
        let text = &padded[..end];
        if text.get(at + 1) != Some(&b'@') {
            return Ok(self.skip_comment(text, at));
        }
        let word_end = at + 2 + text[at + 2..].iter().take_while(|&&byte| is_word(byte)).count();
        let kind = match str::from_utf8(&text[at..word_end]) {
            Ok(marks::UNKNOWN_FIELDS) => Kind::UnknownFieldsMark,
            Ok(marks::NAN_BITS) => Kind::NanBitsMark,
            Ok(marks::BRIEF) => return Err((at, Fault::Brief)),
            _ => return Ok(self.skip_comment(text, at)),
        };
        self.push(kind, at, 0);
        let value = after_blanks(text, word_end);
        match (kind, padded[value]) {
            (Kind::UnknownFieldsMark, quote @ (b'"' | b'\'')) => {
                self.marked_string(text, value, value + 1, quote)
            }
            (Kind::NanBitsMark, b'0'..=b'9') => {
                let end = self.number(padded, value)?;
                self.push(Kind::MarkEnd, end, 0);
                self.after_mark(text, end)
            }
            _ => Err((value, Fault::BadMark)),
        }
    }

    pub(super) fn marked_string(
        &mut self,
        text: &[u8],
        start: usize,
        at: usize,
        quote: u8,
    ) -> Result<usize, (usize, Fault)> {
        let end = self.decode_string(text, start, at, quote)?;
        if self.ends_in_string() {
            self.end_mode = Mode::MarkedString(quote);
            return Ok(end);
        }
        self.push(Kind::MarkEnd, end, 0);
        self.after_mark(text, end)
    }

    pub(super) fn after_mark(&mut self, text: &[u8], at: usize) -> Result<usize, (usize, Fault)> {
        let at = after_blanks(text, at);
        match text.get(at) {
            Some(b'\n') => {}
            Some(_) => return Err((at, Fault::TextAfterMark)),
            None => self.end_mode = Mode::AfterMark,
        }
        Ok(at)
    }

    pub(super) fn skip_comment(&mut self, text: &[u8], at: usize) -> usize {
        memchr::memchr(b'\n', &text[at..]).map(|length| at + length).unwrap_or_else(|| {
            self.end_mode = Mode::Comment;
            text.len()
        })
    }
}

fn after_blanks(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count()
}
