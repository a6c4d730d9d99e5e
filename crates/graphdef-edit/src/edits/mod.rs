//! Rewrites that keep a graph whole.

mod attrs;
mod bind;
mod prefix;
mod reshape;

use std::borrow::Cow;

use graphdef_analysis::{NameError, resolve};
use graphdef_graph::{Graph, InputName, NodeId};
use graphdef_proto::{GraphView, Printable, Shape};

use crate::writing::Rewrite;
use crate::{EditError, Editor, verify};

/// One rewrite. Names are those of nodes, with or without `:0`.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Puts all nodes, frames and shared state under a name scope.
    Prefix(String),
    /// Gives the node with the first name the second.
    Rename(String, String),
    /// Sets a placeholder's shape, and drops the recorded shapes that depend on it.
    Shape(String, Shape),
    /// Gives a placeholder or constant this value, and removes the branches that it rules out.
    Bind(String, String),
    StripDefaultAttrs,
    AddDefaultAttrs,
    ClearDevices,
    AddShapes,
}

impl Editor<'_> {
    /// Applies the edits in order. Only the final graph is checked, so one may mend what the one
    /// before it broke.
    pub fn apply(&mut self, edits: &[Edit]) -> Result<(), EditError> {
        let original = Graph::new(GraphView::new(&self.bytes));
        let Some((first, rest)) = edits.split_first() else { return Ok(()) };
        let mut bytes = first.apply(&original, &mut self.notes)?;
        for edit in rest {
            bytes = edit.apply(&Graph::new(GraphView::new(&bytes)), &mut self.notes)?;
        }
        verify::adds_no_error(&original, &bytes, |name| {
            edits.iter().fold(name.to_owned(), |name, edit| edit.renames(name))
        })?;
        self.bytes = Cow::Owned(bytes);
        Ok(())
    }
}

impl Edit {
    fn apply(&self, graph: &Graph, notes: &mut Vec<String>) -> Result<Vec<u8>, EditError> {
        let written = match self {
            Edit::Prefix(scope) => prefix::prefix(graph, scope),
            Edit::Rename(old, new) => return rename(graph, node_named(graph, old)?, new),
            Edit::Shape(name, shape) => {
                reshape::set_shape(graph, node_named(graph, name)?, shape, notes)?
            }
            Edit::Bind(name, value) => {
                return bind::bind(graph, node_named(graph, name)?, value, notes);
            }
            Edit::StripDefaultAttrs => attrs::strip_defaults(graph),
            Edit::AddDefaultAttrs => attrs::add_defaults(graph),
            Edit::ClearDevices => attrs::clear_devices(graph),
            Edit::AddShapes => attrs::add_shapes(graph),
        };
        Ok(written.to_vec())
    }

    fn renames(&self, name: String) -> String {
        match self {
            Edit::Prefix(scope) => prefix::as_prefix(scope) + &name,
            Edit::Rename(old, new) if without_port(old) == name => without_port(new).to_owned(),
            _ => name,
        }
    }
}

fn without_port(name: &str) -> &str {
    match InputName::parse(name) {
        InputName::Port(node, 0) => node,
        _ => name,
    }
}

fn node_named(graph: &Graph, name: &str) -> Result<NodeId, NameError> {
    graph.find(name).map_or_else(|| resolve(graph, name).map(|endpoint| endpoint.node()), Ok)
}

fn rename(graph: &Graph, id: NodeId, name: &str) -> Result<Vec<u8>, EditError> {
    let name = without_port(name);
    if graph.find(name).is_some_and(|other| other != id) {
        return Err(EditError::Refused(format!("a node is named '{}' already", Printable(name))));
    }
    let mut rewrite = Rewrite::keeping_all(graph);
    rewrite.rename(id, name.to_owned());
    Ok(rewrite.write().to_vec())
}
