//! What the text format and JSON each have to spell. The walk over the message is the same for both.

use graphdef_proto::schema::{Field, Kind, Message};

use super::losses::JsonLosses;
use crate::any::Expanded;
use crate::vector;

/// Output under construction.
#[derive(Default)]
pub(super) struct Page {
    pub text: Vec<u8>,
    pub for_terminal: bool,
    pub cursor: Cursor,
    pub losses: JsonLosses,
    /// The name of a field whose string is not UTF-8, which JSON cannot hold.
    pub not_utf8: Option<&'static str>,
}

/// All that a piece of JSON has to know of the pieces before it. Lines of text stand alone.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    /// That of the open object's braces.
    pub indent: usize,
    /// The field that the open object showed last. Its list or map has not been closed.
    pub previous: Option<&'static Field>,
}

/// Fields to print: the bytes of a `message` that lies `depth` levels below the root.
#[derive(Clone, Copy)]
pub(super) struct Content<'a> {
    pub bytes: &'a [u8],
    pub message: &'static Message,
    pub depth: usize,
}

/// Spells fields, which come by ascending number, each with the `depth` of the message that it is
/// in. A string without a field is the bytes of an unknown one.
pub(super) trait Syntax: Default + Send {
    /// Whether an `Any` that holds another `Any` can be shown opened up.
    const NESTS_ANY: bool;

    fn page(&mut self) -> &mut Page;

    fn open_root(&mut self) {}
    fn close_root(&mut self) {}

    /// Starts a value of `field`, and returns what goes before `close`. `None` if it is whole.
    fn open<'a>(
        &mut self,
        depth: usize,
        field: &'static Field,
        value: Content<'a>,
    ) -> Option<Content<'a>>;
    fn close(&mut self, depth: usize, field: &'static Field);

    /// Starts the message in an `Any`.
    fn open_payload(&mut self, depth: usize, any: &Expanded);
    fn close_payload(&mut self, depth: usize);

    fn open_string(&mut self, depth: usize, field: Option<&'static Field>);
    fn characters(&mut self, field: Option<&'static Field>, bytes: &[u8]);
    fn close_string(&mut self, field: Option<&'static Field>);

    /// A number of any kind, given as its bits on the wire.
    fn number(&mut self, depth: usize, field: &'static Field, bits: u64);
    /// The values of a packed run.
    fn run(&mut self, depth: usize, field: &'static Field, values: &[u8]);

    #[inline(always)]
    fn string(&mut self, depth: usize, field: Option<&'static Field>, bytes: &[u8]) {
        self.open_string(depth, field);
        self.characters(field, bytes);
        self.close_string(field);
    }
}

impl Page {
    #[inline(always)]
    pub fn word(&mut self, word: &str) {
        self.text.extend_from_slice(word.as_bytes());
    }

    /// Starts a line of the text format with any words.
    pub fn line(&mut self, depth: usize, words: &[&str]) {
        self.indented(b"", 2 * depth, b"");
        words.iter().for_each(|word| self.word(word));
    }

    /// Writes `prefix`, so many spaces and `suffix`.
    #[inline(always)]
    pub fn indented<const P: usize, const S: usize>(
        &mut self,
        prefix: &[u8; P],
        indent: usize,
        suffix: &[u8; S],
    ) {
        if indent > 48 {
            return self.joined(&[prefix, &vec![b' '; indent], suffix]);
        }
        vector::append(&mut self.text, &[b' '; 64], |line| {
            line[..P].copy_from_slice(prefix);
            line[P + indent..][..S].copy_from_slice(suffix);
            P + indent + S
        });
    }

    /// Writes a field's name, whose first bytes are `head`, and `suffix`.
    #[inline(always)]
    pub fn name<const S: usize>(&mut self, name: &str, head: &[u8; 16], suffix: &[u8; S]) {
        if name.len() > head.len() {
            return self.joined(&[name.as_bytes(), suffix]);
        }
        vector::append(&mut self.text, &[0; 24], |room| {
            room[..16].copy_from_slice(head);
            room[name.len()..][..S].copy_from_slice(suffix);
            name.len() + S
        });
    }

    #[cold]
    fn joined(&mut self, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.text.extend_from_slice(part));
    }

    /// Writes a few fixed characters.
    #[inline(always)]
    pub fn signs<const S: usize>(&mut self, signs: &[u8; S]) {
        vector::append(&mut self.text, signs, |_| S);
    }

    /// Writes the digits of an integer or an enum's number, or `true` or `false`.
    #[inline(always)]
    pub fn integer(&mut self, kind: Kind, bits: u64) {
        let mut digits = itoa::Buffer::new();
        match kind {
            Kind::Bool => self.word(if bits == 0 { "false" } else { "true" }),
            Kind::Sint64 => self.word(digits.format((bits >> 1) as i64 ^ -((bits & 1) as i64))),
            _ if bits < 10 => self.text.push(b'0' + bits as u8),
            Kind::Int32 | Kind::Enum(_) => self.word(digits.format(bits as i32)),
            Kind::Uint32 => self.word(digits.format(bits as u32)),
            Kind::Int64 => self.word(digits.format(bits as i64)),
            _ => self.word(digits.format(bits)),
        }
    }
}
