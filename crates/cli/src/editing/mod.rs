//! What the tools that edit a graph have in common.

mod wording;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use graphdef_edit::passes::Edit;
use graphdef_edit::{EditError, Module, Note, Port, Report, Side};
use graphdef_io::{Container, Model, save_model};
use graphdef_ops::is_variable;
use graphdef_proto::build::saved_model;
use graphdef_proto::wire::Rope;
use graphdef_proto::{MetaGraphView, Printable};

use crate::Outcome;
use crate::arrays::value_in_file;
use crate::destination::{Destination, warn_if_too_large};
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

/// An input under edit, and what the passes have reported.
pub(crate) struct Editing<'o> {
    opened: &'o Opened,
    pub module: Module<'o>,
    report: Report,
}

impl<'o> Editing<'o> {
    /// For a tool whose output is the graph without its container.
    pub fn of_graph(opened: &'o Opened) -> Result<Self> {
        opened.require_weights()?;
        let selection = opened.select()?;
        Ok(Editing {
            opened,
            module: Module::new(selection.graph, selection.meta_graph),
            report: Report::default(),
        })
    }

    /// For a tool whose output is a SavedModel like its input.
    pub fn of_saved_model(opened: &'o Opened) -> Result<Self> {
        opened.require_weights()?;
        let Some(meta_graph) = opened.select()?.meta_graph else {
            bail!(
                "{opened}: this is a bare graph, without signatures; graph2savedmodel makes a SavedModel of it"
            );
        };
        Ok(Editing { opened, module: Module::in_container(meta_graph), report: Report::default() })
    }

    /// Runs passes. Their notes go to stderr, even if they are refused.
    pub fn run<T>(
        &mut self,
        passes: impl FnOnce(&mut Module<'o>, &mut Report) -> Result<T, EditError>,
    ) -> Result<T> {
        let result = passes(&mut self.module, &mut self.report);
        say_notes(self.opened, &self.report.notes);
        result.map_err(|error| self.refusal(&error))
    }

    fn refusal(&self, error: &EditError) -> anyhow::Error {
        refusal(self.opened, error, &self.report.notes)
    }

    fn checked_graph(&self) -> Result<Rope<'_>> {
        let written = self.module.write().map_err(|error| self.refusal(&error))?;
        // Binding a flag is how a frozen graph is mended, so whether that worked is news.
        let was_bound = self.report.notes.iter().any(|note| matches!(note, Note::Bound { .. }));
        if was_bound && !written.errors.is_empty() {
            warning(format_args!("{}: {}", self.opened, wording::errors_left(&written.errors)));
        }
        Ok(written.graph)
    }

    pub fn write_graph(self, destination: &Destination, gate: Gate) -> Result<Outcome> {
        let body = self.module.main();
        if self.module.meta_graph().is_some() && body.ids().any(|id| is_variable(body.op(id))) {
            self.opened.note_missing_weights();
        }
        let graph =
            if gate == Gate::Check { self.checked_graph()? } else { self.module.write_unchecked() };
        destination.write_binary(Container::GraphDef, graph, self.opened)?;
        Ok(self.finish())
    }

    /// `container` is a new MetaGraphDef without its graph. Without one, the input's follows the
    /// edits, and its other MetaGraphs, its checkpoint and its assets are copied.
    pub fn write_saved_model(self, folder: &Path, container: Option<Vec<u8>>) -> Result<Outcome> {
        let (model, graph) = (&self.opened.model, self.checked_graph()?);
        let source = container.is_none().then_some(model);
        let container = container.map_or_else(|| self.module.write_container(), Ok);
        let container = container.map_err(|error| self.refusal(&error))?;
        let own = self.module.meta_graph().unwrap_or_default();
        let mut others = source.map(Model::meta_graphs).unwrap_or_default();
        others.retain(|other| !std::ptr::eq(other.bytes(), own.bytes()));
        let tags = BTreeSet::from_iter(MetaGraphView::new(&container).tags());
        if tags.is_empty() && model.folder().is_none() {
            bail!(
                "{}: a loader asks for tags, and this graph has none; give it some with --set-tags serve",
                self.opened
            );
        } else if others.iter().any(|other| BTreeSet::from_iter(other.tags()) == tags) {
            return Err(self.opened.refusal("another of its graphs has these tags already"));
        }
        let saved_model = saved_model(container, graph, &others);
        warn_if_too_large(&saved_model);
        save_model(folder, &saved_model, source)
            .with_context(|| Printable(&folder.to_string_lossy()).to_string())?;
        Ok(self.finish())
    }

    fn finish(self) -> Outcome {
        say_ports(&self.report.ports);
        // Freeing a large module takes longer than ending the process.
        std::mem::forget(self.module);
        Outcome::Done
    }
}

/// Runs `edit` on the input's graph, and writes the result as a GraphDef.
pub(crate) fn edit_and_write<'o>(
    opened: &'o Opened,
    destination: &Destination,
    gate: Gate,
    edit: impl FnOnce(&mut Module<'o>, &mut Report) -> Result<(), EditError>,
) -> Result<Outcome> {
    let mut editing = Editing::of_graph(opened)?;
    editing.run(edit)?;
    editing.write_graph(destination, gate)
}

pub(crate) fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a name, then =, then a value")?;
    Ok((name.into(), value.into()))
}

/// The edit for `--bind NAME=VALUE`, where the value may be in a file.
pub(crate) fn binding(name: String, value: String) -> Result<Edit> {
    Ok(match value_in_file(&name, &value)? {
        Some(array) => Edit::BindArray(name, array),
        None => Edit::Bind(name, value),
    })
}

pub(crate) fn say_notes(opened: &Opened, notes: &[Note]) {
    notes
        .iter()
        .for_each(|it| note(format_args!("{opened}: {}", Printable(&wording::of_note(it)))));
}

/// `notes` are those of the edits that led to the error.
pub(crate) fn refusal(opened: &Opened, error: &EditError, notes: &[Note]) -> anyhow::Error {
    let text = wording::of_error(error, notes);
    if error.is_unreadable_input() { anyhow!("{opened}: {text}") } else { opened.refusal(text) }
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
