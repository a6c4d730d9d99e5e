//! Tests across the printers and parsers, with blocks and pieces small enough to end anywhere.

mod errors;
mod grammar;
mod json;
mod marks;
mod printing;
mod properties;
mod random;
mod repeats;

use graphdef_proto::schema::{GRAPH_DEF, Message};
use graphdef_proto::{check, wire};

use crate::{ParseError, ParseOptions, PrintOptions, parse, parse_with, print};

const KEEP_ORDER: PrintOptions =
    PrintOptions { keep_order: true, brief: false, for_terminal: false };

fn encode(text: &str, root: &'static Message) -> Vec<u8> {
    parse(text.as_bytes(), root).unwrap_or_else(|error| panic!("{error}"))
}

fn parse_json(mut json: &[u8], root: &'static Message) -> Result<Vec<u8>, ParseError> {
    parse_with(&mut json, root, ParseOptions { json: true, finite: true })
        .map(|parsed| parsed.bytes)
}

fn text_with(bytes: &[u8], root: &'static Message, options: PrintOptions) -> String {
    let mut text = Vec::new();
    print(&check(bytes, root).unwrap(), root, options, &mut text, &|_| {}).unwrap();
    String::from_utf8(text).unwrap()
}

/// The text, with each run of white space as one space.
fn one_line(bytes: &[u8], root: &'static Message) -> String {
    text_with(bytes, root, PrintOptions::default()).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn refusal(text: &str) -> String {
    parse(text.as_bytes(), &GRAPH_DEF).expect_err(text).to_string()
}

fn field(number: u32, payload: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    wire::put_bytes(&mut bytes, number, payload);
    bytes
}
