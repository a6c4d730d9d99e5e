//! What the tools that edit a graph have in common.

use anyhow::Result;
use graphdef_edit::{EditError, Editor, Port};
use graphdef_graph::InputName;
use graphdef_io::Container;
use graphdef_proto::MetaGraphView;

use crate::Outcome;
use crate::destination::Destination;
use crate::input::Opened;
use crate::run::note;
use crate::table::Table;

/// Runs `edit` on the input's graph and writes the result. The ports that it returns go to stderr.
pub(crate) fn edit_and_write(
    opened: &Opened,
    destination: &Destination,
    edit: impl FnOnce(&mut Editor, Option<MetaGraphView>) -> Result<Vec<Port>, EditError>,
) -> Result<Outcome> {
    opened.require_weights()?;
    let selection = opened.unwrap()?;
    let mut editor = Editor::new(selection.graph);
    let result = edit(&mut editor, selection.meta_graph);
    editor.notes().iter().for_each(|text| note(format_args!("{opened}: {text}")));
    let ports = result.map_err(|error| opened.refusal(error))?;
    destination.write_binary(Container::GraphDef, editor.output(), opened)?;
    if !ports.is_empty() {
        note(format_args!("the new graph has\n{}", port_table(&ports).text("  ").trim_end()));
    }
    Ok(Outcome::Done)
}

fn port_table(ports: &[Port]) -> Table {
    let mut table = Table::default();
    for port in ports {
        let side = if port.is_input { "input" } else { "output" };
        let remark = port.remark.as_deref().unwrap_or_default();
        if matches!(InputName::parse(&port.tensor), InputName::Port(..)) {
            table.row(&[&side, &port.tensor, &port.dtype, &port.shape, &remark]);
        } else {
            table.row(&[&"target", &port.tensor, &"", &"", &remark]);
        }
    }
    table
}
