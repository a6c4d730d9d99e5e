//! Outputs, which appear whole or not at all, and never destroy what they cannot give back.

mod file;
mod folder;
mod log;
mod reads;
mod rule;
mod target;
#[cfg(test)]
mod tests;
mod unfinished;

pub use file::Output;
pub use folder::FolderOutput;
pub use log::add_to_log;
pub use reads::Reads;
pub use rule::{Content, Loss, OutputError};
pub use unfinished::remove_unfinished_on_signals;
