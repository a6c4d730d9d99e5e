//! Transcodes between protobuf's wire format and TensorFlow's text format or protobuf's JSON, with
//! no message in between.
//!
//! ```
//! use graphdef_proto::schema::GRAPH_DEF;
//!
//! let bytes = graphdef_text::parse(&b"node { op: 'NoOp' name: 'x' }"[..], &GRAPH_DEF)?;
//! assert_eq!(bytes, b"\x0a\x09\x0a\x01x\x12\x04NoOp");
//!
//! let mut text = Vec::new();
//! graphdef_text::print(&bytes, &GRAPH_DEF, Default::default(), &mut text, &|_| {})?;
//! assert_eq!(text, b"node {\n  name: \"x\"\n  op: \"NoOp\"\n}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod any;
mod base64;
mod marks;
mod parse;
mod pipeline;
mod print;
#[cfg(test)]
mod tests;
mod vector;

pub use parse::{ParseError, ParseOptions, Parsed, TextError, parse, parse_with};
pub use print::{JsonLosses, PrintOptions, print, print_json};
