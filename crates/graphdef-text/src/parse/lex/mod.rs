//! Turns a block of text into tokens. It knows no schema, so blocks are independent of each other.

mod comments;
mod repeats;
mod strings;

use super::blocks::{Block, PADDING};
use super::error::Fault;
use super::literal;
use super::token::{Kind, MAX_WORD, Mode, Token};
use crate::vector::{self, WINDOW, Window};
use repeats::Repeats;

#[derive(Default)]
pub(crate) struct Tokens {
    pub list: Vec<Token>,
    decoded: Vec<u8>,
    /// The places in `list` of the words that start like a number.
    numbers: Vec<u32>,
    is_json: bool,
    is_last: bool,
    /// `None` where the text of a repeat is itself being lexed.
    repeats: Option<Repeats>,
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
        self.repeats.get_or_insert_default();
        self.lex_padded(block.padded_text(), mode);
    }

    /// Lexes the text of a [`Kind::Repeat`], and returns it with the padding that a block has.
    pub(super) fn lex_repeat(&mut self, text: &[u8]) -> Vec<u8> {
        let padded = [text, &[0; PADDING]].concat();
        self.lex_padded(&padded, Mode::Between);
        padded
    }

    fn lex_padded(&mut self, text: &[u8], mode: Mode) {
        self.list.clear();
        self.decoded.clear();
        self.numbers.clear();
        (self.newlines, self.end_mode, self.has_disputed_escape) = (0, Mode::Between, false);
        let lex_all = if self.is_json { Tokens::lex_all::<true> } else { Tokens::lex_all::<false> };
        self.fault = lex_all(self, text, text.len() - PADDING, mode).err();
        // In a loop of their own, the slow steps of several numbers overlap.
        for &index in &self.numbers {
            let token = &mut self.list[index as usize];
            let through = &text[..token.start as usize + usize::from(token.length)];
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
                    (at, line_end) = self.line::<IS_JSON>(text, end, newline)?;
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => at = self.word(text, at)?,
                byte @ (b'{' | b'}' | b'<' | b'>' | b'[' | b']' | b':' | b',' | b';') => {
                    self.push(Kind::Punctuation, start, byte.into());
                    at += 1;
                }
                b'"' | b'\'' => at = self.quoted::<IS_JSON>(text, end, at)?,
                b'0'..=b'9' | b'-' | b'+' | b'.' | b'/' => at = self.number(text, at)?,
                b' ' => at += run(&text[at..], vector::leading_spaces),
                b'\t' | b'\r' | 0x0b | 0x0c => at += 1,
                b'#' => at = self.comment(text, end, at)?,
                _ if at == end => return Ok(()),
                _ => return Err((at, Fault::stray(&text[at..end]))),
            }
        }
    }

    /// Takes what usually starts the line after `newline`. Returns the end of that, and the next
    /// newline if it is known.
    #[inline(always)]
    fn line<const IS_JSON: bool>(
        &mut self,
        text: &[u8],
        end: usize,
        newline: usize,
    ) -> Result<(usize, Option<usize>), (usize, Fault)> {
        self.newlines += 1;
        let line = &text[newline + 1..];
        let line_end =
            line.first_chunk().and_then(vector::find_newline).map(|length| newline + 1 + length);
        let indent = run(line, vector::leading_spaces);
        let start = newline + 1 + indent;
        let at = match text[start] {
            b'"' if IS_JSON => self.quoted::<true>(text, end, start)?,
            b'a'..=b'z' if !IS_JSON => {
                if Repeats::may_start(&text[start..])
                    && let Some(repeats) = &mut self.repeats
                    && let Some((token, newlines)) = repeats.find(text, start, indent)
                {
                    self.list.push(token);
                    self.newlines += newlines;
                    return Ok((start + usize::from(token.length), None));
                }
                let at = self.word(text, start)?;
                if text[..at].ends_with(b"_val: ") && text[at] != b'"' {
                    return Ok((self.tensor_values(text, newline, at)?, None));
                }
                at
            }
            b'}' => {
                self.push(Kind::Punctuation, start, b'}'.into());
                start + 1
            }
            _ => start,
        };
        Ok((at, line_end))
    }

    /// Takes the number at `at`, whose line starts after `newline` with the last token, and the
    /// lines that differ from that one only in their numbers. Returns their end.
    #[inline(never)]
    fn tensor_values(
        &mut self,
        text: &[u8],
        newline: usize,
        mut at: usize,
    ) -> Result<usize, (usize, Fault)> {
        /// Two windows hold all of a lead, unless it is too short or too long to be quickly compared.
        fn windows(lead: &[u8]) -> Option<(&Window, &Window)> {
            lead.first_chunk().zip(lead.last_chunk()).filter(|_| lead.len() <= 2 * WINDOW)
        }
        let length = at - newline;
        let (Some(lead), Some(&(mut label))) = (windows(&text[newline..at]), self.list.last())
        else {
            return Ok(at);
        };
        // Either sign is as likely, so a branch on it would be guessed wrong.
        while text[at].is_ascii_digit() | (text[at] == b'-') {
            at = self.number(text, at)?;
            if windows(&text[at..at + length]) != Some(lead) {
                break;
            }
            at += length;
            label.start = (at - ": ".len()) as u32 - u32::from(label.length);
            self.list.push(label);
            self.newlines += 1;
        }
        Ok(at)
    }

    /// Takes a word that may be a number, and returns its end.
    #[inline(always)]
    fn number(&mut self, text: &[u8], start: usize) -> Result<usize, (usize, Fault)> {
        let length = word_length(text, start)?;
        self.numbers.push(self.list.len() as u32);
        self.push_word(Kind::Word, text, start, length);
        Ok(start + length)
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
