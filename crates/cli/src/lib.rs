//! The command-line tools. Each binary calls [`main`] with one type from [`tools`].
//!
//! To work with graphs from Rust, use the `graphdef` crate instead.

#![warn(missing_docs)]

mod arrays;
mod attr_text;
mod conversion;
mod destination;
mod editing;
mod freeze_options;
mod input;
mod inputs;
mod json;
mod progress;
mod run_options;
mod shape_option;
mod shell;
mod signature_option;
mod table;
mod tool;
pub mod tools;
mod view;
mod wording;

pub use tool::{Outcome, Tool, main};

/// The values of a repeatable option, as the library takes them.
fn strs(values: &[String]) -> Vec<&str> {
    values.iter().map(String::as_str).collect()
}

/// Runs the examples of the library's manual, whose paths start at the top of the repository.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct LibraryManual;
