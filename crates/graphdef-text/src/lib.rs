//! Transcodes between protobuf's wire format and TensorFlow's text format, with no message in between.
//!
//! ```
//! use graphdef_proto::schema::GRAPH_DEF;
//!
//! let bytes = graphdef_text::parse(&b"node { op: 'NoOp' name: 'x' }"[..], &GRAPH_DEF)?;
//! assert_eq!(bytes, b"\x0a\x09\x0a\x01x\x12\x04NoOp");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod any;
mod float;
mod json;
mod marks;
mod parse;
mod pipeline;
mod print;
mod spans;
#[cfg(test)]
mod tests;
mod vector;

pub use json::{JsonLosses, print_json};
pub use parse::{ParseError, TextError, parse, parse_json};
pub use print::{PrintOptions, print};
