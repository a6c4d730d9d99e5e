//! Turns a block of text into tokens. It knows no schema, so blocks are independent of each other.

mod comments;

use super::blocks::Block;
use super::error::Fault;
use super::literal;
use super::token::{Kind, MAX_WORD, Mode, Token};
use crate::vector::{self, WINDOW, Window, is_word};

#[derive(Default)]
pub(crate) struct Tokens {
    pub list: Vec<Token>,
    decoded: Vec<u8>,
    /// The places in `list` of the words that start like a number.
    numbers: Vec<u32>,
    is_json: bool,
    is_last: bool,
    pub newlines: u64,
    /// Whether a string has an escape that Python and C++ read differently.
    pub has_disputed_escape: bool,
    pub end_mode: Mode,
    /// What ended the list early, and its offset.
    pub fault: Option<(usize, Fault)>,
}

impl Tokens {
    /// The bytes that a string token stands for.
    pub fn string<'a>(&'a self, text: &'a [u8], token: Token) -> &'a [u8] {
        let (start, length) = self.string_and_after(text, token);
        &start[..length]
    }

    /// The same with all that follows them, and their length.
    #[inline(always)]
    pub fn string_and_after<'a>(&'a self, text: &'a [u8], token: Token) -> (&'a [u8], usize) {
        match token.kind {
            Kind::PlainString => (&text[token.start as usize + 1..], token.value as usize),
            _ => (&self.decoded[(token.value >> 32) as usize..], token.value as u32 as usize),
        }
    }

    pub fn ends_in_string(&self) -> bool {
        matches!(self.end_mode, Mode::String(_) | Mode::MarkedString(_))
    }

    pub(super) fn lex(&mut self, block: &Block, mode: Mode, is_json: bool) {
        (self.is_json, self.is_last) = (is_json, block.is_last);
        self.list.clear();
        self.decoded.clear();
        self.numbers.clear();
        (self.newlines, self.end_mode, self.has_disputed_escape) = (0, Mode::Between, false);
        let lex_all = if is_json { Tokens::lex_all::<true> } else { Tokens::lex_all::<false> };
        self.fault = lex_all(self, block.padded_text(), block.text().len(), mode).err();
        // In a loop of their own, the slow steps of several numbers overlap.
        for &index in &self.numbers {
            let token = &mut self.list[index as usize];
            let through = &block.text()[..token.start as usize + usize::from(token.length)];
            if let Some((number, value)) = literal::number(through, token.length.into()) {
                (token.kind, token.value) = (Kind::Number(number), value);
            }
        }
    }

    fn lex_all<const IS_JSON: bool>(
        &mut self,
        text: &[u8],
        end: usize,
        mode: Mode,
    ) -> Result<(), (usize, Fault)> {
        let mut at = match mode {
            Mode::Between => 0,
            Mode::Comment => self.skip_comment(&text[..end], 0),
            Mode::String(quote) => self.decode_string(&text[..end], 0, 0, quote)?,
            Mode::MarkedString(quote) => self.marked_string(&text[..end], 0, 0, quote)?,
            Mode::AfterMark => self.after_mark(&text[..end], 0)?,
        };
        let mut line_end = None;
        loop {
            let start = at;
            match text[at] {
                b'\n' => {
                    // Finding each token waits on the one before. Starting a line from a place that
                    // was found apart from them lets the processor work on several lines at once.
                    let newline = line_end.unwrap_or_else(|| {
                        std::hint::cold_path();
                        at
                    });
                    self.newlines += 1;
                    let line = &text[newline + 1..];
                    line_end = line
                        .first_chunk()
                        .and_then(vector::find_newline)
                        .map(|length| newline + 1 + length);
                    at = newline + 1 + run(line, vector::leading_spaces);
                    match text[at] {
                        b'a'..=b'z' if !IS_JSON => at = self.word(text, at)?,
                        b'"' if IS_JSON => at = self.quoted::<true>(text, end, at)?,
                        b'}' => {
                            self.push(Kind::Punctuation, at, b'}'.into());
                            at += 1;
                        }
                        _ => {}
                    }
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => at = self.word(text, at)?,
                byte @ (b'{' | b'}' | b'<' | b'>' | b'[' | b']' | b':' | b',' | b';') => {
                    self.push(Kind::Punctuation, start, byte.into());
                    at += 1;
                }
                b'"' | b'\'' => at = self.quoted::<IS_JSON>(text, end, at)?,
                b'0'..=b'9' | b'-' | b'+' | b'.' | b'/' => {
                    let length = word_length(text, at)?;
                    self.numbers.push(self.list.len() as u32);
                    self.push_word(Kind::Word, text, start, length);
                    at += length;
                }
                b' ' => at += run(&text[at..], vector::leading_spaces),
                b'\t' | b'\r' | 0x0b | 0x0c => at += 1,
                b'#' => at = self.comment(text, end, at)?,
                _ if at == end => return Ok(()),
                _ => return Err((at, Fault::stray(&text[at..end]))),
            }
        }
    }

    /// Takes a string, in JSON with the colon that makes it a key, and returns their end.
    #[inline(always)]
    fn quoted<const IS_JSON: bool>(
        &mut self,
        text: &[u8],
        end: usize,
        start: usize,
    ) -> Result<usize, (usize, Fault)> {
        let (quote, inside) = (text[start], &text[start + 1..]);
        let length = run(inside, vector::leading_plain);
        if inside[length] != quote {
            return self.decode_string(&text[..end], start, start + 1, quote);
        }
        if IS_JSON && inside[length + 1] == b':' && (1..MAX_WORD).contains(&length) {
            self.push_word(Kind::Key, &text[1..], start, length);
            return Ok(start + length + 3 + usize::from(inside[length + 2] == b' '));
        }
        self.push(Kind::PlainString, start, length as u64);
        Ok(start + length + 2)
    }

    /// Takes a word, with the colon or brace that usually follows it, and returns their end.
    #[inline(always)]
    fn word(&mut self, text: &[u8], start: usize) -> Result<usize, (usize, Fault)> {
        let length = word_length(text, start)?;
        let end = start + length;
        match text[end..] {
            [b':', b' ', ..] => self.push_word(Kind::Label, text, start, length),
            [b' ', b'{', ..] => {
                self.push_word(Kind::Word, text, start, length);
                self.push(Kind::Punctuation, end + 1, b'{'.into());
            }
            _ => {
                self.push_word(Kind::Word, text, start, length);
                return Ok(end);
            }
        }
        Ok(end + 2)
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize, value: u64) {
        self.list.push(Token { kind, start: start as u32, length: 0, value });
    }

    #[inline(always)]
    fn push_word(&mut self, kind: Kind, text: &[u8], start: usize, length: usize) {
        let head = text[start..].first_chunk().map_or(0, |&head| u64::from_le_bytes(head));
        let value = head & u64::MAX >> (64 - 8 * length.min(8));
        self.list.push(Token { kind, start: start as u32, length: length as u16, value });
    }

    /// Decodes from `at` to the closing quote or the end of the block, and returns where that is.
    fn decode_string(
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

/// The length of the run that `leading` measures. A block's padding ends every run.
#[inline(always)]
fn run(text: &[u8], leading: impl Fn(&Window) -> usize) -> usize {
    let mut length = 0;
    while let Some(window) = text[length..].first_chunk() {
        let step = leading(window);
        length += step;
        if step < WINDOW {
            break;
        }
    }
    length
}

#[inline(always)]
fn word_length(text: &[u8], at: usize) -> Result<usize, (usize, Fault)> {
    let length = run(&text[at..], vector::leading_word);
    if length < MAX_WORD { Ok(length) } else { Err((at, Fault::LongWord)) }
}
