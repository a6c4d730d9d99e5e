//! What the tools that write a model have in common: they save it and say what happened.

use std::path::Path;

use anyhow::Result;
use graphdef::{Edit, Edited, Note, Port, SavedModel, Warning};
use graphdef_proto::Printable;

use crate::Outcome;
use crate::arrays::array_file;
use crate::destination::Destination;
use crate::input::Opened;
use crate::tool::{note, warning};
use crate::wording::edits;

/// Saves a graph whose notes have been said.
pub(crate) fn save_graph(
    opened: &Opened,
    edited: Edited,
    destination: &Destination,
) -> Result<Outcome> {
    let warnings = opened.explain(edited.save(destination.target()))?;
    say_saved(opened, edited.notes(), &warnings, edited.ports());
    Ok(end_with(edited))
}

pub(crate) fn save_saved_model(
    opened: &Opened,
    model: SavedModel,
    folder: &Path,
) -> Result<Outcome> {
    let warnings = opened.explain(model.save(folder))?;
    say_saved(opened, model.notes(), &warnings, model.ports());
    Ok(end_with(model))
}

/// Freeing a large result takes longer than ending the process.
pub(crate) fn end_with<T>(result: T) -> Outcome {
    std::mem::forget(result);
    Outcome::Done
}

/// The result of a job, once its notes are on stderr. A job that is refused has notes too.
pub(crate) fn with_notes<T>(
    opened: &Opened,
    result: graphdef::Result<T>,
    notes: impl Fn(&T) -> &[Note],
) -> Result<T> {
    match &result {
        Ok(done) => say_notes(opened, notes(done)),
        Err(graphdef::Error::Edit { notes, .. }) => say_notes(opened, notes),
        Err(_) => {}
    }
    opened.explain(result)
}

pub(crate) fn say_notes(opened: &Opened, notes: &[Note]) {
    for it in notes {
        note(format_args!("{opened}: {}", Printable(&edits::of_note(it))));
    }
}

pub(crate) fn say_saved(opened: &Opened, notes: &[Note], warnings: &[Warning], ports: &[Port]) {
    // Binding a flag is how a frozen graph is mended, so whether that worked is news.
    let was_bound = notes.iter().any(|note| matches!(note, Note::Bound { .. }));
    for it in warnings {
        match it {
            Warning::VariablesWithoutValues => opened.note_missing_weights(),
            Warning::CannotImport(faults) if was_bound => {
                warning(format_args!("{opened}: {}", edits::errors_left(faults)));
            }
            Warning::CannotImport(_) => {}
            Warning::TooLarge(_) => warning(it),
        }
    }
    if !ports.is_empty() {
        note(edits::of_ports(ports));
    }
}

pub(crate) fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a name, then =, then a value")?;
    Ok((name.into(), value.into()))
}

/// The edit for `--bind NAME=VALUE`, where the value may be `@FILE`.
pub(crate) fn binding(name: &str, value: &str) -> Result<Edit> {
    Ok(match value.strip_prefix('@') {
        Some(path) => Edit::BindArray(name.into(), array_file(Path::new(path))?.array(name)?),
        None => Edit::Bind(name.into(), value.into()),
    })
}
