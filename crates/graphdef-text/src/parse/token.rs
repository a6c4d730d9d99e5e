//! The units that the lexer hands to a grammar.

use super::literal::Number;

/// The longest name or number. The exact decimal form of any double fits.
pub(super) const MAX_WORD: usize = 2048;

/// What the lexer is in the middle of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Between,
    Comment,
    /// With the quote that will end it.
    String(u8),
    /// The same, for the string of a marked comment.
    MarkedString(u8),
    /// The rest of a marked comment's line.
    AfterMark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `value` is the first eight bytes, padded with zeros, which is all of most field names.
    Word,
    /// A word and the colon and space right after it.
    Label,
    /// In JSON, a plain string and the colon right after it. It is a word from its second byte on.
    Key,
    Number(Number),
    /// Whole lines that have come before, left unlexed. They are its word, and `value` is their hash.
    Repeat,
    /// ASCII without escapes. `value` is the length between the quotes.
    PlainString,
    /// Any other string, or this block's part of one. `value` is its start and length in `Tokens::decoded`.
    DecodedString,
    /// `value` is the character.
    Punctuation,
    UnknownFieldsMark,
    NanBitsMark,
    /// Follows a mark's one value.
    MarkEnd,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    /// Offset in the block.
    pub start: u32,
    /// Of a word or label.
    pub length: u16,
    pub value: u64,
}

impl Kind {
    #[inline]
    pub fn is_string(self) -> bool {
        matches!(self, Kind::PlainString | Kind::DecodedString)
    }
}

impl Token {
    /// Whether it is this punctuation.
    #[inline(always)]
    pub fn is_sign(self, sign: u8) -> bool {
        self.kind == Kind::Punctuation && self.value as u8 == sign
    }

    /// A fault, placed at this token.
    #[inline(always)]
    pub fn blame<Fault>(self, fault: Fault) -> (usize, Fault) {
        (self.start as usize, fault)
    }

    /// Whether a word or label is `name`, whose first bytes are `head`.
    #[inline(always)]
    pub fn spells(self, text: &[u8], name: &str, head: &[u8; 16]) -> bool {
        let head = u128::from_le_bytes(*head);
        head as u64 == self.value
            && match (usize::from(self.length), text[self.start as usize..].first_chunk()) {
                (..8, _) => true,
                (length @ ..16, Some(&start)) => {
                    let second_half = (u128::from_le_bytes(start) >> 64) as u64;
                    second_half & !(u64::MAX << (8 * (length - 8))) == (head >> 64) as u64
                }
                _ => name.as_bytes() == self.word(text),
            }
    }

    /// The text of a word or label.
    #[inline]
    pub fn word(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..][..self.length.into()]
    }
}
