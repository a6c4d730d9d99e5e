//! What is wrong with a text, and where.

use std::{fmt, io};

use graphdef_proto::schema::{Enum, Kind, Message};
use graphdef_proto::{Printable, limits};

use super::token::MAX_WORD;
use crate::marks;

/// Why text or JSON could not be turned into wire bytes.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    /// The input could not be read.
    #[error(transparent)]
    Read(#[from] io::Error),
    /// The text itself is at fault.
    #[error(transparent)]
    Text(Box<TextError>),
}

/// A fault in a text and its place. It displays as a sentence, an excerpt and a pointer into that.
#[derive(Debug, thiserror::Error)]
pub struct TextError {
    pub(crate) fault: Fault,
    /// Counted from 1.
    pub line: u64,
    /// Counted from 1, in characters; but the start of a line longer than a block counts in bytes.
    pub column: u64,
    pub(crate) node: Option<String>,
    pub(crate) field: Option<&'static str>,
    /// The end of the line before the place, and its start from there on.
    pub(crate) excerpt: [String; 2],
}

impl TextError {
    /// The characters shown on each side of the place.
    const CONTEXT: usize = 40;

    /// Cuts an excerpt, safe for a terminal, from the text of a line on each side of a place.
    pub(crate) fn excerpt(before: &[u8], after: &[u8]) -> [String; 2] {
        let longest = 4 * (Self::CONTEXT + 2);
        let before = String::from_utf8_lossy(&before[before.len().saturating_sub(longest)..]);
        let after = String::from_utf8_lossy(&after[..after.len().min(longest)]);
        let (before, after) = (before.trim_start(), after.lines().next().unwrap_or_default());
        let before = match before.char_indices().nth_back(Self::CONTEXT) {
            Some((cut, _)) => format!("...{}", &before[cut..]),
            None => before.to_owned(),
        };
        let after = match after.char_indices().nth(Self::CONTEXT) {
            Some((cut, _)) => format!("{}...", &after[..cut]),
            None => after.to_owned(),
        };
        [before, after].map(|side| Printable(&side).to_string())
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if matches!(self.fault, Fault::Brief) {
            return write!(f, "{}", self.fault);
        }
        write!(f, "line {}, column {}", self.line, self.column)?;
        if let Some(node) = &self.node {
            write!(f, ", in node '{}'", shorten(node.as_bytes()))?;
        }
        if let Some(field) = self.field {
            write!(f, ", in field '{field}'")?;
        }
        write!(f, ": {}", self.fault)?;
        match &self.excerpt {
            [before, after] if before.is_empty() && after.is_empty() => Ok(()),
            [before, after] => {
                write!(f, "\n    {before}{after}\n    {:1$}^", "", before.chars().count())
            }
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("expected an integer from {0} to {1}")]
    NoIntegerIn(i64, u64),
    #[error("{0}")]
    Described(String),
    #[error("invalid base64: {0}")]
    BadBase64(#[from] base64::DecodeError),
    #[error("a key is too long")]
    LongKey,
    #[error("{}", if field == earlier { format!("'{field}' is given twice") } else { format!("'{field}' and '{earlier}' exclude each other") })]
    Repeated { field: &'static str, earlier: &'static str },
    #[error("this field takes one value, not a list")]
    ListOfSingular,
    #[error("'{0}' matches no opening bracket")]
    Unmatched(char),
    #[error("comments start with '#'")]
    SlashComment,
    #[error("unexpected {0}")]
    Stray(String),
    #[error("a name or number has {MAX_WORD} characters or more")]
    LongWord,
    #[error("the line ends inside a string; close it, or write a newline as \\n")]
    UnclosedString,
    #[error("not a valid escape; write a backslash as \\\\")]
    BadEscape,
    #[error("the string that ends here is not UTF-8")]
    BadUtf8,
    #[error("a '#@graphdef-tools' comment is damaged; deleting it drops only what it carries")]
    BadMark,
    #[error(
        "nothing may follow a '#@graphdef-tools' comment on its line, since TensorFlow would skip it"
    )]
    TextAfterMark,
    #[error("truncated: the text ends inside a string")]
    EndsInString,
    #[error("truncated: the text ends {}", match open { 0 => "inside a field".into(), 1 => "with 1 bracket open".into(), _ => format!("with {open} brackets open") })]
    EndsEarly { open: usize },
    #[error(
        "this is the output of pb2txt --brief, which leaves the weights out; use the model itself, or its text without --brief"
    )]
    Brief,
    #[error("messages nest deeper than the limit of {}", limits::NESTING)]
    TooDeep,
    #[error("too large: the text encodes more than the limit of {} GiB", limits::INPUT_BYTES >> 30)]
    TooLarge,
    #[error("endless input: the stream has passed the limit of {} MiB of text that encodes nothing", limits::IDLE_TEXT_BYTES >> 20)]
    Endless,
    #[error("too large: out of memory after encoding {} MiB", .0 >> 20)]
    OutOfMemory(usize),
}

impl Fault {
    #[cold]
    pub fn expected_value(kind: Kind) -> Self {
        Fault::Expected(match kind {
            Kind::Bool => "true or false",
            Kind::Float | Kind::Double => "a decimal number",
            Kind::String | Kind::UncheckedString | Kind::Bytes => "a quoted string",
            Kind::Enum(_) => "the name or number of a value",
            Kind::Message(_) => "'{'",
            _ => "an integer",
        })
    }

    #[cold]
    pub fn unknown_field(message: &Message, name: &[u8]) -> Self {
        match str::from_utf8(name) {
            Ok(marks::BRIEF_VALUES | marks::BRIEF_DIGEST) => Fault::Brief,
            _ if name.starts_with(b"/") => Fault::SlashComment,
            _ => Self::unknown(
                message.name,
                "field",
                name,
                message.fields.iter().map(|field| field.name),
            ),
        }
    }

    #[cold]
    pub fn unknown_value(values: &Enum, name: &[u8]) -> Self {
        Self::unknown(values.name, "value", name, values.values.iter().map(|value| value.1))
    }

    pub fn unknown_type(url: &str) -> Self {
        Fault::Described(format!(
            "'{}' is not a known type; give the Any as type_url and value instead",
            shorten(url.as_bytes())
        ))
    }

    fn unknown(
        owner: &str,
        what: &str,
        name: &[u8],
        known: impl Iterator<Item = &'static str>,
    ) -> Self {
        let name = shorten(name);
        let likeness = |known: &str| {
            strsim::normalized_damerau_levenshtein(&known.to_lowercase(), &name.to_lowercase())
        };
        let nearest = known.min_by(|a, b| likeness(b).total_cmp(&likeness(a)));
        let advice =
            nearest.map(|nearest| format!("; the nearest is '{nearest}'")).unwrap_or_default();
        Fault::Described(format!(
            "{} has no {what} '{name}'{advice}",
            owner.trim_start_matches("tensorflow.")
        ))
    }

    /// For a character that no token starts with, at the start of `text`.
    #[cold]
    pub fn stray(text: &[u8]) -> Self {
        Fault::Stray(
            match text.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()) {
                Some(letter) => format!("character {letter:?}"),
                None => format!("byte {:#04x}", text[0]),
            },
        )
    }
}

fn shorten(name: &[u8]) -> String {
    const LONGEST: usize = 200;
    let shown = String::from_utf8_lossy(&name[..name.len().min(LONGEST)]);
    format!("{}{}", Printable(&shown), if name.len() > LONGEST { "..." } else { "" })
}
