//! The command-line tools. Each binary calls [`main`] with one type from [`tools`].
//!
//! To work with graphs from Rust, use the `graphdef-*` crates instead.

mod arrays;
mod attr_text;
mod conversion;
mod destination;
mod editing;
mod freeze_options;
mod input;
mod json;
mod many;
mod progress;
mod run;
mod running;
mod shape_option;
mod shell;
mod signature_option;
mod table;
pub mod tools;
mod view;

pub use run::{Outcome, Tool, main};
