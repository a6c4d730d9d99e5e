//! Cuts a stream of text into blocks that can be lexed at the same time.

use std::io::{self, Read};

use super::token::{MAX_WORD, Mode};
use crate::vector::is_word;

/// Small enough for a block and its tokens to stay in a core's own cache.
pub(super) const BLOCK_SIZE: usize = 128 << 10;
/// Zeros after a block's text, so that the lexer can look ahead without minding the end.
pub(super) const PADDING: usize = 64;
/// Always left for the next block, so that the last one has text to show in an error.
const HELD_BACK: usize = 128;
/// How far back a place to cut is looked for. A word that long is refused, cut or not.
const CUT_WINDOW: usize = 2 * MAX_WORD;

/// Text that starts and ends between tokens, or else inside a string or comment, but never inside an escape.
#[derive(Default)]
pub(super) struct Block {
    buffer: Vec<u8>,
    length: usize,
    /// What the text probably starts in. Only the block before it knows for sure.
    pub likely_mode: Mode,
    pub is_last: bool,
}

impl Block {
    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn padded_text(&self) -> &[u8] {
        &self.buffer[..self.length + PADDING]
    }
}

pub(super) struct Blocks<R> {
    input: R,
    size: usize,
    carried: Vec<u8>,
    next_mode: Mode,
}

impl<R: Read> Blocks<R> {
    pub fn new(input: R, size: usize) -> Self {
        Self {
            input,
            size: size.max(2 * CUT_WINDOW),
            carried: Vec::new(),
            next_mode: Mode::Between,
        }
    }

    pub fn read_into(&mut self, block: &mut Block) -> io::Result<()> {
        if block.buffer.is_empty() {
            block.buffer = vec![0; self.size + PADDING];
        }
        (block.length, block.likely_mode, block.is_last) = (0, self.next_mode, true);
        let mut filled = self.carried.len();
        block.buffer[..filled].copy_from_slice(&self.carried);
        while filled < self.size {
            match self.input.read(&mut block.buffer[filled..self.size]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    block.buffer[..PADDING].fill(0);
                    return Err(error);
                }
            }
        }
        block.is_last = filled < self.size;
        (block.length, self.next_mode) = if block.is_last {
            (filled, Mode::Between)
        } else {
            find_cut(&block.buffer[..filled - HELD_BACK])
        };
        self.carried.clear();
        self.carried.extend_from_slice(&block.buffer[block.length..filled]);
        block.buffer[block.length..][..PADDING].fill(0);
        Ok(())
    }
}

/// A place near the end of `text` that is safe to cut at whatever it is in, and a guess at what that is.
fn find_cut(text: &[u8]) -> (usize, Mode) {
    let start = text.len() - CUT_WINDOW;
    let window = &text[start..];
    if let Some(newline) = memchr::memrchr(b'\n', window) {
        (start + newline + 1, Mode::Between)
    } else if let Some(backslash) = memchr::memrchr(b'\\', window) {
        // The halves of a surrogate pair stay together.
        let follows_high_half = matches!(
            text[..start + backslash],
            [.., b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _]
        );
        let backslash = start + backslash - if follows_high_half { 6 } else { 0 };
        let before = text[..backslash].iter().rev().take_while(|&&byte| byte == b'\\').count();
        (backslash - before % 2, Mode::String(b'"'))
    } else if let Some(sign) = memchr::memrchr3(b',', b'{', b'}', window) {
        // Few strings hold these, so the guess is a good one.
        (start + sign + 1, Mode::Between)
    } else if let Some(gap) =
        window.iter().rposition(|&byte| !is_word(byte) && byte != b'#' && byte != b'@')
    {
        (start + gap + 1, Mode::Between)
    } else {
        (text.len(), Mode::String(b'"'))
    }
}
