//! Protobuf's JSON mapping.
//!
//! prost-reflect maps every name and value. The nesting around them is walked here, because its
//! own messages are held whole, order their maps anew in each run and have no bound on depth.

mod grammar;
mod numbers;
mod print;
mod values;

pub(crate) use grammar::JsonGrammar;
pub use print::{JsonLosses, print_json};
