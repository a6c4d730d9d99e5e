//! The editing core. Whatever an edit does not touch keeps its bytes.

mod lift;
mod names;
mod patch;
mod rewrite;
pub(crate) mod values;
mod walk;

pub(crate) use lift::{inlined, lifted};
pub(crate) use names::FreshNames;
pub(crate) use patch::Patch;
pub(crate) use rewrite::Rewrite;
pub(crate) use walk::{map_fields, map_functions, patch_function, patch_nodes};
