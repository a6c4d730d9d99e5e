//! The grammar of JSON, over the tokens of the text format's lexer.

use graphdef_proto::schema::{self, Field, Kind as FieldKind, Label, Message};
use graphdef_proto::wire::WireType;
use serde_json::Value;

use super::values::{Encoded, Mapping, is_wrapper};
use crate::parse::{Encoder, Fault, Grammar, Kind, Number, Token, Tokens};

/// The text of a string that is gathered before it is encoded. No name or number is as long.
const PART_BYTES: usize = 64 << 10;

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
    Message,
    /// An `Any` and the message in it, which share one object.
    Payload,
    List(&'static Field),
    Map(&'static Field),
}

pub(crate) struct JsonGrammar {
    encoder: Encoder,
    mapping: Mapping,
    expect: Expect,
    scopes: Vec<Scope>,
    /// The field that the next value is for; `None` for an `Any`'s `@type`.
    field: Option<&'static Field>,
    /// What has been read and not encoded of a string that goes on in the next block.
    text: Vec<u8>,
    /// Whether the encoder has the first parts of that string.
    is_streaming: bool,
}

impl Grammar for JsonGrammar {
    const IS_JSON: bool = true;

    fn new(root: &'static Message) -> Self {
        JsonGrammar {
            encoder: Encoder::new(root),
            mapping: Mapping::new(),
            expect: Expect::Root,
            scopes: Vec::new(),
            field: None,
            text: Vec::new(),
            is_streaming: false,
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
        self.scopes.len()
    }

    fn take(&mut self, text: &[u8], tokens: &Tokens) -> Result<(), (usize, Fault)> {
        for (index, &token) in tokens.list.iter().enumerate() {
            let outcome = if token.kind.is_string() {
                self.text.extend_from_slice(tokens.string(text, token));
                if index + 1 == tokens.list.len() && tokens.ends_in_string() {
                    self.unfinished_string()
                } else {
                    self.finished_string()
                }
            } else {
                self.step(text, token)
            };
            outcome.map_err(|fault| (token.start as usize, fault))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Vec<u8>, Fault> {
        match self.expect {
            Expect::Nothing => self.encoder.finish(),
            _ => Err(Fault::EndsEarly { open: self.scopes.len() }),
        }
    }
}

impl JsonGrammar {
    fn step(&mut self, text: &[u8], token: Token) -> Result<(), Fault> {
        let sign = if token.kind == Kind::Punctuation { token.value as u8 } else { 0 };
        let list = self.list();
        match (self.expect, sign) {
            (Expect::Root, b'{') => self.enter(Scope::Message),
            (Expect::FirstKey | Expect::Comma, b'}') if list.is_none() => self.leave(),
            (Expect::FirstItem | Expect::Comma, b']') if list.is_some() => self.leave(),
            (Expect::Comma, b',') if list.is_some() => {
                (self.expect, self.field) = (Expect::Value, list)
            }
            (Expect::Comma, b',') => self.expect = Expect::Key,
            (Expect::Colon, b':') => self.expect = Expect::Value,
            (Expect::Value | Expect::FirstItem, b'{' | b'[') => self.open(sign)?,
            (Expect::Value | Expect::FirstItem, 0) => {
                self.scalar(literal(text, token).ok_or(Fault::Expected("a JSON value"))?)?
            }
            _ => return Err(self.unexpected()),
        }
        Ok(())
    }

    fn unexpected(&self) -> Fault {
        Fault::Expected(match self.expect {
            Expect::Root => "'{'",
            Expect::FirstKey | Expect::Key => "a key in quotes",
            Expect::Colon => "':'",
            Expect::FirstItem | Expect::Value => "a JSON value",
            Expect::Comma if self.list().is_some() => "',' or ']'",
            Expect::Comma => "',' or '}'",
            Expect::Nothing => "nothing after the object",
        })
    }

    fn list(&self) -> Option<&'static Field> {
        if let Some(&Scope::List(field)) = self.scopes.last() { Some(field) } else { None }
    }

    fn enter(&mut self, scope: Scope) {
        self.scopes.push(scope);
        self.expect = if self.list().is_some() { Expect::FirstItem } else { Expect::FirstKey };
    }

    fn leave(&mut self) {
        let messages = match self.scopes.pop() {
            _ if self.scopes.is_empty() => return self.expect = Expect::Nothing,
            Some(Scope::Message) => 1,
            Some(Scope::Payload) => 2,
            _ => 0,
        };
        for _ in 0..messages {
            self.encoder.close_message();
        }
        self.end_value();
    }

    fn end_value(&mut self) {
        if let Some(Scope::Map(_)) = self.scopes.last() {
            self.encoder.close_message();
        }
        self.expect = Expect::Comma;
    }

    /// The field of the next value, and whether that has to be the whole list or map.
    fn target(&self) -> Result<(&'static Field, bool), Fault> {
        let field = self.field.ok_or(Fault::Expected("a type URL"))?;
        Ok((field, field.is_repeated() && self.list().is_none()))
    }

    fn open(&mut self, bracket: u8) -> Result<(), Fault> {
        let (field, is_collection) = self.target()?;
        match (bracket, field.kind) {
            (b'{', _) if field.label == Label::Map => self.enter(Scope::Map(field)),
            (b'[', _) if is_collection && field.label != Label::Map => {
                self.enter(Scope::List(field))
            }
            (b'{', FieldKind::Message(message)) if !is_collection => {
                self.encoder.admit(field)?;
                self.encoder.open_message(field, message)?;
                self.enter(Scope::Message);
            }
            _ => return Err(mismatch(field, is_collection)),
        }
        Ok(())
    }

    fn key(&mut self, key: String) -> Result<(), Fault> {
        let message = self.encoder.message();
        self.field = match self.scopes.last() {
            Some(&Scope::Map(field @ &Field { kind: FieldKind::Message(entry), .. })) => {
                self.encoder.open_message(field, entry)?;
                self.encode(&entry.fields[0], key.into())?;
                Some(&entry.fields[1])
            }
            _ if *message == schema::GOOGLE_ANY
                && key == "@type"
                && self.expect == Expect::FirstKey =>
            {
                None
            }
            _ => Some(
                self.mapping.find_field(message, &key).ok_or_else(|| unknown_key(message, &key))?,
            ),
        };
        self.expect = Expect::Colon;
        Ok(())
    }

    fn scalar(&mut self, value: Value) -> Result<(), Fault> {
        if let (None, Value::String(url)) = (self.field, &value) {
            self.encoder.open_payload(url)?;
            self.scopes.pop();
            self.scopes.push(Scope::Payload);
        } else {
            let (field, is_collection) = self.target()?;
            match field.kind {
                _ if value.is_null()
                    && matches!(self.scopes.last(), Some(Scope::Message | Scope::Payload)) => {}
                FieldKind::Message(wrapper) if is_wrapper(wrapper) => {
                    self.encoder.admit(field)?;
                    self.encoder.open_message(field, wrapper)?;
                    self.encode(&wrapper.fields[0], value)?;
                    self.encoder.close_message();
                }
                kind if is_collection
                    || value.is_null()
                    || matches!(kind, FieldKind::Message(_)) =>
                {
                    return Err(mismatch(field, is_collection));
                }
                _ => self.encode(field, value)?,
            }
        }
        self.end_value();
        Ok(())
    }

    fn encode(&mut self, field: &'static Field, value: Value) -> Result<(), Fault> {
        self.encoder.admit(field)?;
        match self.mapping.read(self.encoder.message(), field, value)? {
            Encoded::Bits(bits) => self.encoder.number(field, bits),
            Encoded::Bytes(bytes) => self.encoder.string(field, &bytes, bytes.len()),
        }
        Ok(())
    }

    fn finished_string(&mut self) -> Result<(), Fault> {
        if std::mem::take(&mut self.is_streaming) {
            let (field, _) = self.target()?;
            self.stream(field, self.text.len())?;
            self.encoder.close_string(field)?;
            self.end_value();
            return Ok(());
        }
        let text = self.take_text(self.text.len())?;
        match self.expect {
            Expect::FirstKey | Expect::Key => self.key(text),
            Expect::FirstItem | Expect::Value => self.scalar(text.into()),
            _ => Err(self.unexpected()),
        }
    }

    /// Hands a long string to the encoder in parts, so that it is never held twice.
    fn unfinished_string(&mut self) -> Result<(), Fault> {
        if self.text.len() < PART_BYTES {
            return Ok(());
        }
        let (field, is_collection) = self.target().map_err(|_| Fault::LongKey)?;
        if !matches!(self.expect, Expect::FirstItem | Expect::Value) {
            return Err(Fault::LongKey);
        }
        if is_collection
            || field.wire_type != WireType::Bytes
            || matches!(field.kind, FieldKind::Message(_))
        {
            return Err(mismatch(field, is_collection));
        }
        if !std::mem::replace(&mut self.is_streaming, true) {
            self.encoder.admit(field)?;
            self.encoder.open_string(Some(field));
        }
        // Base64 comes in groups of four.
        self.stream(field, self.text.len() / 4 * 4)
    }

    fn stream(&mut self, field: &'static Field, length: usize) -> Result<(), Fault> {
        if !matches!(field.kind, FieldKind::Bytes) {
            self.encoder.extend_string(self.text.drain(..length).as_slice());
            return Ok(());
        }
        let base64 = self.take_text(length)?;
        if let Encoded::Bytes(bytes) =
            self.mapping.read(self.encoder.message(), field, base64.into())?
        {
            self.encoder.extend_string(&bytes);
        }
        Ok(())
    }

    fn take_text(&mut self, length: usize) -> Result<String, Fault> {
        str::from_utf8(self.text.drain(..length).as_slice())
            .map(str::to_owned)
            .map_err(|_| Fault::BadUtf8)
    }
}

fn literal(text: &[u8], token: Token) -> Option<Value> {
    Some(match token.kind {
        Kind::Number(Number::Decimal) => token.value.into(),
        Kind::Number(Number::NegativeDecimal) => match 0i64.checked_sub_unsigned(token.value) {
            Some(integer @ ..0) => integer.into(),
            _ => (-(token.value as f64)).into(),
        },
        Kind::Number(Number::Real) => {
            serde_json::Number::from_f64(f64::from_bits(token.value))?.into()
        }
        Kind::Word => serde_json::from_slice(token.word(text)).ok()?,
        _ => return None,
    })
}

fn mismatch(field: &Field, is_collection: bool) -> Fault {
    if is_collection && field.label != Label::Map {
        Fault::Expected("'['")
    } else {
        Fault::expected_value(field.kind)
    }
}

fn unknown_key(message: &Message, key: &str) -> Fault {
    if *message == schema::GOOGLE_ANY {
        Fault::Expected("\"@type\" as the first key")
    } else {
        Fault::unknown_field(message, key.as_bytes())
    }
}
