//! Encodes a field whose text has come before by copying the bytes that it gave then.

use super::{Expect, TextGrammar};
use crate::parse::encoder::Recording;
use crate::parse::error::Fault;
use crate::parse::grammar::Grammar;
use crate::parse::lex::Tokens;
use crate::parse::token::{Kind, Token};

/// How many texts are remembered, at most.
const SLOTS: usize = 4096;

/// The text of fields and their wire bytes, by the hash of the text.
#[derive(Default)]
pub(super) struct Known {
    slots: Vec<Option<Box<KnownField>>>,
    /// For a text that is in no slot.
    tokens: Tokens,
}

struct KnownField {
    text: Vec<u8>,
    recording: Recording,
}

impl TextGrammar {
    /// Takes a [`Kind::Repeat`], to the same effect as the tokens that it stands for.
    #[inline(always)]
    pub(super) fn repeat(&mut self, text: &[u8], token: Token) -> Result<(), (usize, Fault)> {
        let (text, slot) = (token.word(text), token.value as usize % SLOTS);
        if let Some(Some(known)) = self.known.slots.get(slot)
            && self.expects_field()
            && known.text == text
            && self.encoder.replay(&known.recording)
        {
            self.expect = Expect::Separator;
            return Ok(());
        }
        self.learn(text, slot).map_err(|(offset, fault)| (token.start as usize + offset, fault))
    }

    #[inline(never)]
    fn learn(&mut self, text: &[u8], slot: usize) -> Result<(), (usize, Fault)> {
        let mut tokens = std::mem::take(&mut self.known.tokens);
        let padded = tokens.lex_repeat(text);
        let start = (self.expects_field() && is_one_field(&tokens.list))
            .then(|| self.encoder.start_recording());
        self.take(&padded, &tokens)?;
        if let Some(fault) = tokens.fault.take() {
            return Err(fault);
        }
        self.known.tokens = tokens;
        if let Some(recording) = start.and_then(|start| self.encoder.recording(start)) {
            self.known.slots.resize_with(SLOTS, || None);
            self.known.slots[slot] = Some(Box::new(KnownField { text: text.to_vec(), recording }));
        }
        Ok(())
    }
}

/// Whether the last token closes the first bracket.
fn is_one_field(tokens: &[Token]) -> bool {
    let mut open = 0;
    let closes_first = |token: &Token| {
        match (token.kind, token.value as u8) {
            (Kind::Punctuation, b'{' | b'<') => open += 1,
            (Kind::Punctuation, b'}' | b'>') => open -= 1,
            _ => return false,
        }
        open == 0
    };
    tokens.iter().position(closes_first).is_some_and(|index| index + 1 == tokens.len())
}
