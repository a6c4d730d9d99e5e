//! Text or JSON to wire bytes.
//!
//! The text is read in blocks, which are lexed in parallel. Their tokens then pass in order through
//! the grammar to the encoder, so only a few blocks of text are held at any time.

mod blocks;
mod encoder;
mod error;
mod grammar;
mod json;
mod lex;
mod literal;
mod text;
mod token;
mod values;

use std::io::{self, Read};

use graphdef_proto::limits;
use graphdef_proto::schema::Message;

use crate::pipeline::{self, Then};
use blocks::{BLOCK_SIZE, Block, Blocks};
use error::Fault;
pub use error::{ParseError, TextError};
pub(crate) use grammar::Grammar;
pub(crate) use json::JsonGrammar;
use lex::Tokens;
pub(crate) use text::TextGrammar;
use token::Mode;

/// The most that a token adds to the output, beyond its own text and any that was carried over to it.
const BYTES_PER_TOKEN: usize = 16;

/// Encodes UTF-8 text as a message of type `root`, the way TensorFlow would serialize it: fields by
/// number, lists packed, map entries in the order of the text. The result needs no
/// [`graphdef_proto::check`].
pub fn parse(mut input: impl Read + Send, root: &'static Message) -> Result<Vec<u8>, ParseError> {
    parse_with(&mut input, root, ParseOptions::default()).map(|parsed| parsed.bytes)
}

/// What [`parse_with`] gives.
#[derive(Debug, Default)]
pub struct Parsed {
    /// The serialized message.
    pub bytes: Vec<u8>,
    /// Whether a string has `\?`, `\X41` or `\u005c`, which Python reads otherwise than C++ and we.
    pub has_disputed_escape: bool,
}

/// What is known of an input to [`parse_with`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions {
    /// It is in protobuf's JSON mapping.
    pub json: bool,
    /// It is sure to end, as a file is, and so is exempt from [`limits::IDLE_TEXT_BYTES`].
    pub finite: bool,
}

/// [`parse`], with options.
pub fn parse_with(
    input: &mut (dyn Read + Send),
    root: &'static Message,
    options: ParseOptions,
) -> Result<Parsed, ParseError> {
    let idle_limit = if options.finite { u64::MAX } else { limits::IDLE_TEXT_BYTES };
    let parse =
        if options.json { parse_in_blocks::<JsonGrammar> } else { parse_in_blocks::<TextGrammar> };
    parse(input, root, BLOCK_SIZE, idle_limit)
}

pub(crate) fn parse_in_blocks<G: Grammar>(
    input: &mut (dyn Read + Send),
    root: &'static Message,
    block_size: usize,
    idle_limit: u64,
) -> Result<Parsed, ParseError> {
    let mut blocks = Blocks::new(input, block_size);
    let mut parser = Parser {
        grammar: G::new(root),
        mode: Mode::Between,
        lines: 0,
        columns: 0,
        idle_bytes: 0,
        idle_limit,
        parsed: Parsed::default(),
    };
    pipeline::run(
        |job: &mut Job| {
            job.read_error = blocks.read_into(&mut job.block).err();
            if job.block.is_last { Then::Stop } else { Then::More }
        },
        |job| job.tokens.lex(&job.block, job.block.likely_mode, G::IS_JSON),
        |job| match job.read_error.take() {
            Some(error) => Err(ParseError::Read(error)),
            None => parser
                .take(job)
                .map_err(|(offset, fault)| parser.locate(job.block.text(), offset, fault)),
        },
    )?;
    Ok(parser.parsed)
}

#[derive(Default)]
struct Job {
    block: Block,
    read_error: Option<io::Error>,
    tokens: Tokens,
}

/// The stage that sees the blocks in order.
struct Parser<G> {
    grammar: G,
    /// What the blocks so far end in.
    mode: Mode,
    /// The lines that they hold, and the length of their unfinished last one.
    lines: u64,
    columns: u64,
    /// The text since the output last grew.
    idle_bytes: u64,
    idle_limit: u64,
    parsed: Parsed,
}

impl<G: Grammar> Parser<G> {
    fn take(&mut self, Job { block, tokens, .. }: &mut Job) -> Result<(), (usize, Fault)> {
        if block.likely_mode != self.mode {
            tokens.lex(block, self.mode, G::IS_JSON);
        }
        let text = block.text();
        let before = self.grammar.encoder().len();
        self.grammar
            .encoder()
            .reserve(2 * BLOCK_SIZE + BYTES_PER_TOKEN * tokens.list.len())
            .map_err(|fault| (0, fault))?;
        let outcome = self.grammar.take(block.padded_text(), tokens);
        outcome.map_err(|(offset, fault)| {
            (offset, blame_truncation(block, offset, fault, &self.grammar))
        })?;
        if let Some(fault) = tokens.fault.take() {
            return Err(fault);
        }
        if block.is_last {
            let encoded = if tokens.ends_in_string() {
                Err(Fault::EndsInString)
            } else {
                self.grammar.finish()
            };
            self.parsed.bytes = encoded.map_err(|fault| (text.trim_ascii_end().len(), fault))?;
            self.parsed.has_disputed_escape = self.grammar.has_disputed_escape();
            return Ok(());
        }
        self.idle_bytes = if self.grammar.encoder().len() > before {
            0
        } else {
            self.idle_bytes + text.len() as u64
        };
        if self.idle_bytes > self.idle_limit {
            return Err((0, Fault::Endless));
        }
        self.mode = tokens.end_mode;
        self.lines += tokens.newlines;
        self.columns = match tokens.newlines {
            0 => self.columns + text.len() as u64,
            _ => last_line(text).len() as u64,
        };
        Ok(())
    }

    #[cold]
    fn locate(&mut self, text: &[u8], offset: usize, fault: Fault) -> ParseError {
        let (before, after) = text.split_at(offset);
        let newlines = memchr::memchr_iter(b'\n', before).count() as u64;
        ParseError::Text(Box::new(TextError {
            fault,
            line: self.lines + newlines + 1,
            column: if newlines == 0 { self.columns } else { 0 }
                + count_characters(last_line(before))
                + 1,
            node: self.grammar.encoder().node_name().map(str::to_owned),
            field: self.grammar.current_field().map(|field| field.name),
            excerpt: TextError::excerpt(last_line(before), after),
        }))
    }
}

/// A word that does not fit and that the text ends in, inside a message, was most likely cut short.
#[cold]
fn blame_truncation(block: &Block, offset: usize, fault: Fault, grammar: &impl Grammar) -> Fault {
    let is_last_word =
        block.is_last && block.text()[offset..].iter().all(|&byte| crate::vector::is_word(byte));
    if is_last_word && grammar.open_brackets() > 0 {
        Fault::EndsEarly { open: grammar.open_brackets() }
    } else {
        fault
    }
}

fn last_line(text: &[u8]) -> &[u8] {
    &text[memchr::memrchr(b'\n', text).map_or(0, |newline| newline + 1)..]
}

fn count_characters(text: &[u8]) -> u64 {
    text.iter().filter(|&&byte| byte as i8 >= -0x40).count() as u64
}
