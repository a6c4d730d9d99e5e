//! The grammar of JSON, as a machine that takes a block of tokens at a time.

mod numbers;
mod scalars;

use graphdef_proto::schema::{self, Field, Kind as FieldKind, Label, Message};

use super::encoder::Encoder;
use super::error::Fault;
use super::grammar::Grammar;
use super::lex::Tokens;
use super::token::{Kind, Token};
use scalars::Scalar;

/// What may come next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    Root,
    /// Or the end of an empty object.
    FirstKey,
    Key,
    Colon,
    /// Or the end of an empty list.
    FirstItem,
    Value,
    /// Or the end of the object or list.
    Comma,
    Nothing,
}

/// An open object or list.
#[derive(Clone, Copy)]
enum Scope {
    /// Before the root's object and after it.
    Outside,
    Message,
    /// An `Any` and the message in it, which share one object.
    Payload,
    List(&'static Field),
    Map(&'static Field),
}

pub(crate) struct JsonGrammar {
    encoder: Encoder,
    expect: Expect,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    /// The field that the next value is for; `None` for an `Any`'s `@type`.
    field: Option<&'static Field>,
    /// What has been read and not encoded of a string that goes on in the next block.
    pending: Vec<u8>,
    /// Whether the encoder has the first parts of that string.
    is_streaming: bool,
    /// What the last base64 text stands for.
    bytes: Vec<u8>,
}

impl Grammar for JsonGrammar {
    const IS_JSON: bool = true;

    fn new(root: &'static Message) -> Self {
        JsonGrammar {
            encoder: Encoder::new(root),
            expect: Expect::Root,
            scope: Scope::Outside,
            outer_scopes: Vec::new(),
            field: None,
            pending: Vec::new(),
            is_streaming: false,
            bytes: Vec::new(),
        }
    }

    fn encoder(&mut self) -> &mut Encoder {
        &mut self.encoder
    }

    fn current_field(&self) -> Option<&'static Field> {
        self.field
            .filter(|_| matches!(self.expect, Expect::Colon | Expect::FirstItem | Expect::Value))
            .or(self.encoder.holder())
    }

    fn open_brackets(&self) -> usize {
        self.outer_scopes.len()
    }

    fn take(&mut self, text: &[u8], tokens: &Tokens) -> Result<(), (usize, Fault)> {
        let mut rest = &tokens.list[..];
        while let Some(&(mut token)) = rest.split_off_first() {
            // Most of a file is keys with their values, which need not pass through every state.
            if token.kind == Kind::Key && matches!(self.expect, Expect::FirstKey | Expect::Key) {
                self.plain_key(text, token).map_err(|fault| token.blame(fault))?;
                self.expect = Expect::Value;
                let Some(&next) = rest.split_off_first() else { break };
                token = next;
            }
            let wants_value = matches!(self.expect, Expect::Value | Expect::FirstItem);
            let outcome = match (token.kind, token.value as u8) {
                (Kind::Punctuation, bracket @ (b'{' | b'[')) if wants_value => self.open(bracket),
                (Kind::Punctuation, bracket @ (b'}' | b']')) => self.close(bracket),
                (Kind::PlainString, _) if wants_value => {
                    let (string, length) = tokens.string_and_after(text, token);
                    self.scalar(Scalar::String(string, length))
                }
                (Kind::Number(number), _)
                    if wants_value && numbers::is_json(number, token.value) =>
                {
                    self.scalar(Scalar::Number(number, token.value))
                }
                (Kind::Key, _) => return Err(self.misplaced_key(text, token)),
                _ => self.step(text, tokens, token, rest.is_empty() && tokens.ends_in_string()),
            };
            outcome.map_err(|fault| token.blame(fault))?;
            if self.expect == Expect::Comma && rest.first().is_some_and(|next| next.is_sign(b',')) {
                self.comma();
                rest = &rest[1..];
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Vec<u8>, Fault> {
        match self.expect {
            Expect::Nothing => self.encoder.finish(),
            _ => Err(Fault::EndsEarly { open: self.open_brackets() }),
        }
    }
}

impl JsonGrammar {
    /// Takes the rarer tokens. `goes_on` says that this is a string which the next block continues.
    #[inline(never)]
    fn step(
        &mut self,
        text: &[u8],
        tokens: &Tokens,
        token: Token,
        goes_on: bool,
    ) -> Result<(), Fault> {
        match self.expect {
            _ if token.kind.is_string() => {
                self.part_of_string(tokens.string(text, token), goes_on)?
            }
            Expect::Root if token.is_sign(b'{') => self.enter(Scope::Message, Expect::FirstKey),
            Expect::Comma if token.is_sign(b',') => self.comma(),
            Expect::Colon if token.is_sign(b':') => self.expect = Expect::Value,
            Expect::Value | Expect::FirstItem if token.kind == Kind::Word => match token.word(text)
            {
                b"true" => self.scalar(Scalar::Bool(true))?,
                b"false" => self.scalar(Scalar::Bool(false))?,
                b"null" => self.null()?,
                _ => return Err(self.unexpected()),
            },
            _ => return Err(self.unexpected()),
        }
        Ok(())
    }

    #[cold]
    fn unexpected(&self) -> Fault {
        Fault::Expected(match self.expect {
            Expect::Root => "'{'",
            Expect::FirstKey | Expect::Key => "a key in quotes",
            Expect::Colon => "':'",
            Expect::FirstItem | Expect::Value => "a JSON value",
            Expect::Comma if self.in_list() => "',' or ']'",
            Expect::Comma => "',' or '}'",
            Expect::Nothing => "nothing after the object",
        })
    }

    /// Where no key belongs, the fault is in its string or else in the colon after that.
    #[cold]
    fn misplaced_key(&mut self, text: &[u8], key: Token) -> (usize, Fault) {
        let string = key.word(&text[1..]);
        match self.whole_string(string) {
            Ok(()) => (key.start as usize + string.len() + 2, self.unexpected()),
            Err(fault) => key.blame(fault),
        }
    }

    #[inline(always)]
    fn in_list(&self) -> bool {
        matches!(self.scope, Scope::List(_))
    }

    #[inline(always)]
    fn comma(&mut self) {
        match self.scope {
            Scope::List(field) => (self.expect, self.field) = (Expect::Value, Some(field)),
            _ => self.expect = Expect::Key,
        }
    }

    #[inline(always)]
    fn enter(&mut self, scope: Scope, expect: Expect) {
        self.outer_scopes.push(std::mem::replace(&mut self.scope, scope));
        self.expect = expect;
    }

    /// The field of the next value, and whether that has to be the whole list or map.
    #[inline(always)]
    fn target(&self) -> Result<(&'static Field, bool), Fault> {
        let Some(field) = self.field else { return Err(Fault::Expected("a type URL")) };
        Ok((field, field.is_repeated() && !self.in_list()))
    }

    #[inline(always)]
    fn open(&mut self, bracket: u8) -> Result<(), Fault> {
        let (field, is_collection) = self.target()?;
        match (bracket, field.kind) {
            (b'{', FieldKind::Message(message)) if !is_collection => {
                self.encoder.admit(field)?;
                self.encoder.open_message(field, message)?;
                self.enter(Scope::Message, Expect::FirstKey);
            }
            (b'{', _) if field.label == Label::Map => {
                self.enter(Scope::Map(field), Expect::FirstKey)
            }
            (b'[', _) if is_collection && field.label != Label::Map => {
                self.enter(Scope::List(field), Expect::FirstItem)
            }
            _ => return Err(mismatch(field, is_collection)),
        }
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self, bracket: u8) -> Result<(), Fault> {
        let may_end = matches!(self.expect, Expect::FirstKey | Expect::FirstItem | Expect::Comma);
        if !may_end || self.in_list() != (bracket == b']') {
            return Err(self.unexpected());
        }
        let outer = self.outer_scopes.pop().unwrap_or(Scope::Outside);
        match std::mem::replace(&mut self.scope, outer) {
            _ if matches!(outer, Scope::Outside) => {
                self.expect = Expect::Nothing;
                return Ok(());
            }
            Scope::Message => self.encoder.close_message(),
            Scope::Payload => (0..2).for_each(|_| self.encoder.close_message()),
            _ => {}
        }
        self.end_value();
        Ok(())
    }

    #[inline(always)]
    fn end_value(&mut self) {
        if let Scope::Map(_) = self.scope {
            self.encoder.close_message();
        }
        self.expect = Expect::Comma;
    }

    /// [`Self::key`], with a quick search for a field's JSON name.
    #[inline(always)]
    fn plain_key(&mut self, text: &[u8], key: Token) -> Result<(), Fault> {
        let unquoted = &text[1..];
        if let Scope::Map(map) = self.scope {
            return self.open_entry(map, &unquoted[key.start as usize..], key.length.into());
        }
        let is_named = |field: &Field| key.spells(unquoted, field.json_name, &field.json_head);
        self.field = self.encoder.find_field(is_named);
        if self.field.is_some() { Ok(()) } else { self.key(key.word(unquoted)) }
    }

    /// Takes a map's key, or a field's name in either of its spellings.
    fn key(&mut self, key: &[u8]) -> Result<(), Fault> {
        if let Scope::Map(map) = self.scope {
            return self.open_entry(map, key, key.len());
        }
        let is_named =
            |field: &Field| key == field.json_name.as_bytes() || key == field.name.as_bytes();
        self.field = self.encoder.find_field(is_named);
        match self.encoder.message() {
            _ if self.field.is_some() => Ok(()),
            message if *message != schema::GOOGLE_ANY => Err(Fault::unknown_field(message, key)),
            _ if key == b"@type" && self.expect == Expect::FirstKey => Ok(()),
            _ => Err(Fault::Expected("\"@type\" as the first key")),
        }
    }

    /// Starts a map entry whose key is the first `length` bytes of `text`.
    #[inline(always)]
    fn open_entry(&mut self, map: &'static Field, text: &[u8], length: usize) -> Result<(), Fault> {
        let FieldKind::Message(entry) = map.kind else { unreachable!("a map holds entries") };
        self.encoder.open_message(map, entry)?;
        self.encode(&entry.fields[0], Scalar::String(text, length))?;
        self.field = Some(&entry.fields[1]);
        Ok(())
    }
}

#[cold]
fn mismatch(field: &Field, is_collection: bool) -> Fault {
    if is_collection && field.label != Label::Map {
        Fault::Expected("'['")
    } else {
        Fault::expected_value(field.kind)
    }
}
