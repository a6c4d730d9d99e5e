//! What the tools that edit a graph have in common.

mod wording;

use anyhow::Result;
use graphdef_edit::{EditError, Module, Note, Port, Report, Side};
use graphdef_io::Container;
use graphdef_proto::Printable;

use crate::Outcome;
use crate::destination::Destination;
use crate::input::Opened;
use crate::run::{note, warning};
use crate::table::Table;

/// Whether a result has to pass the check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gate {
    Check,
    /// For a graph that is only for reading, and broken on purpose.
    Skip,
}

/// Runs `edit` on the input's graph and writes the result. What it reports goes to stderr, the
/// notes even if it is refused.
pub(crate) fn edit_and_write(
    opened: &Opened,
    destination: &Destination,
    gate: Gate,
    edit: impl FnOnce(&mut Module, &mut Report) -> Result<(), EditError>,
) -> Result<Outcome> {
    opened.require_weights()?;
    let selection = opened.unwrap()?;
    let (mut module, mut report) =
        (Module::new(selection.graph, selection.meta_graph), Report::default());
    let result = edit(&mut module, &mut report);
    say_notes(opened, &report.notes);
    result.map_err(|error| refusal(opened, &error, &report.notes))?;
    let graph = match gate {
        Gate::Skip => module.write_unchecked(),
        Gate::Check => {
            let written = module.write().map_err(|error| refusal(opened, &error, &report.notes))?;
            // Binding a flag is how a frozen graph is mended, so whether that worked is news.
            let was_bound = report.notes.iter().any(|note| matches!(note, Note::Bound { .. }));
            if was_bound && !written.errors.is_empty() {
                warning(format_args!("{opened}: {}", wording::errors_left(&written.errors)));
            }
            written.graph
        }
    };
    destination.write_binary(Container::GraphDef, graph, opened)?;
    say_ports(&report.ports);
    // Freeing a large module takes longer than ending the process.
    std::mem::forget(module);
    Ok(Outcome::Done)
}

pub(crate) fn say_notes(opened: &Opened, notes: &[Note]) {
    notes
        .iter()
        .for_each(|it| note(format_args!("{opened}: {}", Printable(&wording::of_note(it)))));
}

/// `notes` are those of the edits that led to the error.
pub(crate) fn refusal(opened: &Opened, error: &EditError, notes: &[Note]) -> anyhow::Error {
    opened.refusal(wording::of_error(error, notes))
}

pub(crate) fn say_ports(ports: &[Port]) {
    let mut table = Table::default();
    for port in ports {
        let remark = port.remark.as_ref().map(wording::of_remark);
        match port.side {
            Side::Target => table.row(&[
                &"target",
                &port.tensor,
                &"",
                &"",
                &remark.as_deref().unwrap_or("a target"),
            ]),
            side => {
                let side = if side == Side::Input { "input" } else { "output" };
                table.row(&[
                    &side,
                    &port.tensor,
                    &port.dtype,
                    &port.shape,
                    &remark.unwrap_or_default(),
                ])
            }
        }
    }
    if !ports.is_empty() {
        note(format_args!("the new graph has\n{}", table.text("  ").trim_end()));
    }
}
