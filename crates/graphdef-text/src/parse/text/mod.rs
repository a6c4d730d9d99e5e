//! The grammar of the text format, as a machine that takes a block of tokens at a time.

mod repeats;

use graphdef_proto::schema::{self, Field, Kind as FieldKind, Label, Message};

use super::encoder::Encoder;
use super::error::Fault;
use super::grammar::Grammar;
use super::lex::Tokens;
use super::literal::{self, Number};
use super::token::{Kind, MAX_WORD, Token};
use super::values::{self, holds_strings};
use crate::{any, marks};

/// What may come next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    /// Or the end of the message.
    Field,
    /// Or what `Field` allows.
    Separator,
    Colon,
    /// Or a list of values.
    Value,
    /// The rest of a number whose minus sign stands apart.
    Magnitude,
    FirstItem,
    Item,
    Comma,
    /// Or whatever may follow the string.
    MoreString,
    TypeUrl,
    /// The message in an `Any`.
    Payload {
        after_colon: bool,
    },
    UnknownFields,
    MoreUnknownFields,
    /// The mark that gives its bits, or what `Separator` allows.
    AfterNan,
    /// A mark whose NaN has been edited away is stale, and means nothing.
    NanBits {
        is_stale: bool,
    },
}

/// The bracket that ends a message, and the list that the message is in.
struct Nesting {
    closer: u8,
    list: Option<&'static Field>,
}

pub(crate) struct TextGrammar {
    encoder: Encoder,
    expect: Expect,
    /// The field named last.
    field: &'static Field,
    in_list: bool,
    nesting: Vec<Nesting>,
    type_url: String,
    known: repeats::Known,
    has_disputed_escape: bool,
}

impl Grammar for TextGrammar {
    const IS_JSON: bool = false;

    fn new(root: &'static Message) -> Self {
        TextGrammar {
            encoder: Encoder::new(root),
            expect: Expect::Field,
            field: any::type_url_field(),
            in_list: false,
            nesting: Vec::new(),
            type_url: String::new(),
            known: repeats::Known::default(),
            has_disputed_escape: false,
        }
    }

    fn encoder(&mut self) -> &mut Encoder {
        &mut self.encoder
    }

    fn current_field(&self) -> Option<&'static Field> {
        use Expect::*;
        match self.expect {
            Colon | Value | Magnitude | FirstItem | Item | Comma | MoreString => Some(self.field),
            _ => self.encoder.holder(),
        }
    }

    fn open_brackets(&self) -> usize {
        self.nesting.len()
    }

    fn has_disputed_escape(&self) -> bool {
        self.has_disputed_escape
    }

    fn take(&mut self, text: &[u8], tokens: &Tokens) -> Result<(), (usize, Fault)> {
        self.has_disputed_escape |= tokens.has_disputed_escape;
        let mut rest = &tokens.list[..];
        while let [token, after @ ..] = rest {
            rest = after;
            let mut token = *token;
            // Most of a file is fields with their values, which need not pass through every state.
            if self.expects_field() && matches!(token.kind, Kind::Label | Kind::Word) {
                self.name(text, token).map_err(|fault| token.blame(fault))?;
                let [next, after @ ..] = rest else { break };
                (token, rest) = (*next, after);
            }
            let outcome = match (self.expect, token.kind) {
                (Expect::Value, Kind::Number(number)) if self.field.label == Label::Packed => {
                    self.digits(number, token.value).map(|()| rest = self.more_of_run(text, rest))
                }
                (Expect::Value, Kind::Number(number)) => self.digits(number, token.value),
                (Expect::Value, Kind::Word) => self.named_value(token.word(text)),
                (Expect::Field | Expect::Separator, Kind::Punctuation)
                    if matches!(token.value as u8, b'}' | b'>') =>
                {
                    self.close(token.value as u8)
                }
                (Expect::Colon, Kind::Punctuation)
                    if token.value as u8 == b'{'
                        && matches!(self.field.kind, FieldKind::Message(_)) =>
                {
                    self.open(b'{')
                }
                (Expect::Value, Kind::PlainString | Kind::DecodedString)
                    if self.takes_unchecked(token)
                        && rest.first().is_some_and(|next| !next.kind.is_string()) =>
                {
                    let (start, length) = tokens.string_and_after(text, token);
                    self.encoder.string(self.field, start, length);
                    self.expect = Expect::Separator;
                    Ok(())
                }
                (_, Kind::Repeat) => {
                    self.repeat(text, token)?;
                    continue;
                }
                _ => self.step(text, tokens, token),
            };
            outcome.map_err(|fault| token.blame(fault))?;
        }
        match tokens.fault {
            // No more of a string can follow, and it may be the name that the error should give.
            Some((offset, Fault::Stray(_))) => self.end_string().map_err(|fault| (offset, fault)),
            _ => Ok(()),
        }
    }

    fn finish(&mut self) -> Result<Vec<u8>, Fault> {
        self.end_string()?;
        match self.expect {
            Expect::Field | Expect::Separator | Expect::AfterNan if self.nesting.is_empty() => {
                self.encoder.finish()
            }
            _ => Err(Fault::EndsEarly { open: self.nesting.len() }),
        }
    }
}

impl TextGrammar {
    #[inline(never)]
    fn step(&mut self, text: &[u8], tokens: &Tokens, token: Token) -> Result<(), Fault> {
        use Expect::*;
        if !token.kind.is_string() {
            self.end_string()?;
        }
        let sign = if token.kind == Kind::Punctuation { token.value as u8 } else { 0 };
        match (self.expect, token.kind, sign) {
            (Field | Separator, Kind::Word | Kind::Label, _) => self.name(text, token)?,
            (Field | Separator, _, b'}' | b'>') => self.close(sign)?,
            (Field | Separator, _, b'[') if *self.encoder.message() == schema::GOOGLE_ANY => {
                self.type_url.clear();
                self.expect = TypeUrl;
            }
            (Field | Separator, Kind::UnknownFieldsMark, _) => self.expect = UnknownFields,
            (Field | Separator, Kind::NanBitsMark, _) => self.expect = NanBits { is_stale: true },
            (Separator, Kind::MarkEnd, _) => {}
            (AfterNan, Kind::NanBitsMark, _) => self.expect = NanBits { is_stale: false },
            (AfterNan, ..) => {
                self.expect = Separator;
                self.step(text, tokens, token)?;
            }
            (Separator, _, b',' | b';') => self.expect = Field,
            (Field | Separator, ..) => return Err(Fault::Expected("a field name")),

            (Colon, _, b':') => self.expect = Value,
            (Colon, ..) if !matches!(self.field.kind, FieldKind::Message(_)) => {
                return Err(Fault::Expected("':'"));
            }
            (Colon | Value, _, b'[') if !self.field.is_repeated() => {
                return Err(Fault::ListOfSingular);
            }
            (Colon | Value, _, b'[') => (self.expect, self.in_list) = (FirstItem, true),
            (FirstItem | Comma, _, b']') => (self.expect, self.in_list) = (Separator, false),
            (Colon | Value | FirstItem | Item, ..) => self.value(text, tokens, token)?,
            (Magnitude, ..) => self.negated(text, token)?,
            (Comma, _, b',') => self.expect = Item,
            (Comma, ..) => return Err(Fault::Expected("',' or ']'")),
            (MoreString | MoreUnknownFields, ..) => {
                self.encoder.extend_string(tokens.string(text, token))
            }

            (TypeUrl, Kind::Word, _) if self.type_url.len() < MAX_WORD => {
                self.type_url += &String::from_utf8_lossy(token.word(text))
            }
            (TypeUrl, _, b']') => self.expect = Payload { after_colon: false },
            (TypeUrl, ..) => return Err(Fault::Expected("a type URL and ']'")),
            (Payload { after_colon: false }, _, b':') => {
                self.expect = Payload { after_colon: true }
            }
            (Payload { .. }, _, b'{' | b'<') => {
                self.encoder.open_payload(&self.type_url)?;
                self.enter(sign);
            }
            (Payload { .. }, ..) => return Err(Fault::Expected("'{'")),

            (UnknownFields, kind, _) if kind.is_string() => {
                self.encoder.open_string(None);
                self.encoder.extend_string(tokens.string(text, token));
                self.expect = MoreUnknownFields;
            }
            (NanBits { is_stale: true }, Kind::Number(_), _) => self.expect = Separator,
            (NanBits { .. }, Kind::Number(Number::HexOrOctal), _)
                if marks::is_nan(self.field.kind, token.value) =>
            {
                let width = if matches!(self.field.kind, FieldKind::Float) { 4 } else { 8 };
                self.encoder.amend_last(&token.value.to_le_bytes()[..width]);
                self.expect = Separator;
            }
            (UnknownFields | NanBits { .. }, ..) => return Err(Fault::BadMark),
        }
        Ok(())
    }

    #[inline(always)]
    fn expects_field(&self) -> bool {
        matches!(self.expect, Expect::Field | Expect::Separator)
    }

    #[inline(always)]
    fn name(&mut self, text: &[u8], token: Token) -> Result<(), Fault> {
        let message = self.encoder.message();
        let found = self.encoder.find_field(|field| is_named(field, text, token));
        self.field = found.ok_or_else(|| Fault::unknown_field(message, token.word(text)))?;
        self.encoder.admit(self.field)?;
        self.expect = if token.kind == Kind::Label { Expect::Value } else { Expect::Colon };
        Ok(())
    }

    /// Whether the field takes this string with no check of its UTF-8.
    #[inline]
    fn takes_unchecked(&self, string: Token) -> bool {
        holds_strings(self.field)
            && (string.kind == Kind::PlainString || !matches!(self.field.kind, FieldKind::String))
    }

    fn value(&mut self, text: &[u8], tokens: &Tokens, token: Token) -> Result<(), Fault> {
        match token.kind {
            Kind::Number(number) => self.digits(number, token.value)?,
            Kind::Word => self.named_value(token.word(text))?,
            Kind::PlainString | Kind::DecodedString if holds_strings(self.field) => {
                self.encoder.open_string(Some(self.field));
                self.encoder.extend_string(tokens.string(text, token));
                self.expect = Expect::MoreString;
            }
            Kind::Punctuation if matches!(token.value as u8, b'{' | b'<') => {
                self.open(token.value as u8)?
            }
            _ => return Err(Fault::expected_value(self.field.kind)),
        }
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self, number: Number, value: u64) -> Result<(), Fault> {
        self.encoder.number(self.field, values::from_digits(self.field.kind, number, value)?);
        self.end_value();
        Ok(())
    }

    #[cold]
    fn negated(&mut self, text: &[u8], magnitude: Token) -> Result<(), Fault> {
        if !matches!(magnitude.kind, Kind::Number(_) | Kind::Word) {
            return Err(Fault::expected_value(self.field.kind));
        }
        let word = [b"-", magnitude.word(text)].concat();
        match literal::number(&word, word.len()) {
            Some((number, value)) => self.digits(number, value),
            None => self.named_value(&word),
        }
    }

    /// Takes the lines that add further numbers to the packed field, and returns the tokens after them.
    #[inline(never)]
    fn more_of_run<'t>(&mut self, text: &[u8], mut tokens: &'t [Token]) -> &'t [Token] {
        let field = self.field;
        while let [
            label @ Token { kind: Kind::Label, .. },
            Token { kind: Kind::Number(number), value, .. },
            rest @ ..,
        ] = tokens
            && is_named(field, text, *label)
            && let Ok(bits) = values::from_digits(field.kind, *number, *value)
        {
            self.encoder.number(field, bits);
            tokens = rest;
        }
        tokens
    }

    #[inline(always)]
    fn named_value(&mut self, word: &[u8]) -> Result<(), Fault> {
        if word == b"-" && values::is_signed(self.field.kind) {
            self.expect = Expect::Magnitude;
            return Ok(());
        }
        let bits = values::from_name(self.field.kind, word)?;
        self.encoder.number(self.field, bits);
        self.end_value();
        if marks::is_nan(self.field.kind, bits) && !self.in_list {
            self.expect = Expect::AfterNan;
        }
        Ok(())
    }

    #[inline]
    fn end_value(&mut self) {
        self.expect = if self.in_list { Expect::Comma } else { Expect::Separator };
    }

    #[inline]
    fn end_string(&mut self) -> Result<(), Fault> {
        match self.expect {
            Expect::MoreString => self.encoder.close_string(self.field)?,
            Expect::MoreUnknownFields => self.encoder.close_unknown_fields()?,
            _ => return Ok(()),
        }
        self.end_value();
        Ok(())
    }

    #[inline(always)]
    fn open(&mut self, opener: u8) -> Result<(), Fault> {
        let FieldKind::Message(message) = self.field.kind else {
            return Err(Fault::expected_value(self.field.kind));
        };
        self.encoder.open_message(self.field, message)?;
        self.enter(opener);
        Ok(())
    }

    #[inline(always)]
    fn enter(&mut self, opener: u8) {
        self.nesting.push(Nesting {
            closer: if opener == b'{' { b'}' } else { b'>' },
            list: self.in_list.then_some(self.field),
        });
        (self.expect, self.in_list) = (Expect::Field, false);
    }

    #[inline(always)]
    fn close(&mut self, closer: u8) -> Result<(), Fault> {
        let Some(nesting) = self.nesting.pop_if(|nesting| nesting.closer == closer) else {
            return Err(Fault::Unmatched(closer.into()));
        };
        self.encoder.close_message();
        (self.field, self.in_list) = (nesting.list.unwrap_or(self.field), nesting.list.is_some());
        self.end_value();
        Ok(())
    }
}

#[inline(always)]
fn is_named(field: &Field, text: &[u8], word: Token) -> bool {
    word.spells(text, field.name, &field.name_head)
}
