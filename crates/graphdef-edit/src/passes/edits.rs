//! A list of edits, as a user gives them.

use graphdef_graph::NodeId;
use graphdef_proto::Shape;
use graphdef_tensor::Array;

use super::attrs::{add_default_attrs, clear_devices, strip_default_attrs};
use super::bind::{bind, parse_value, require_fit};
use super::constants::replace_constants;
use super::naming::{input_named, without_port};
use super::signatures::{rename_key, set_tags};
use crate::{EditError, Module, Note};

/// One edit. Names are those of nodes, with or without `:0`.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Puts all nodes, frames and shared state under a name scope.
    Prefix(String),
    /// Gives the node with the first name the second.
    Rename(String, String),
    /// Sets a placeholder's shape.
    Shape(String, Shape),
    /// Gives a placeholder or constant this value, and removes the branches that it rules out.
    Bind(String, String),
    /// The same, for a value that already has its type and shape.
    BindArray(String, Array<'static>),
    /// Replaces each call by the nodes of its function.
    Inline,
    /// Gives the constants of these names other values.
    Weights(Vec<(String, Array<'static>)>),
    /// Gives the signatures' input or output with the first key the second.
    RenameKey(String, String),
    /// Gives the MetaGraphDef these tags instead of its own.
    SetTags(Vec<String>),
    /// Removes the attrs that have their default value, for older runtimes.
    StripDefaultAttrs,
    /// Adds the default attrs, as `import_graph_def` does.
    AddDefaultAttrs,
    /// Removes every node's device.
    ClearDevices,
    /// Records the inferred shapes in `_output_shapes`.
    AddShapes,
}

/// Applies the edits in order. `notes` also gets those of the edits before a refusal.
pub fn apply(module: &mut Module, edits: &[Edit], notes: &mut Vec<Note>) -> Result<(), EditError> {
    let mut batch = Batch::default();
    for edit in edits {
        // A bound value may remove the node that has a name.
        let frees_no_name = |name| module.main().find(without_port(name)).is_none();
        let can_wait = match edit {
            Edit::Rename(_, new) => frees_no_name(new),
            Edit::Shape(..) | Edit::Bind(..) | Edit::BindArray(..) => true,
            _ => false,
        };
        if !can_wait {
            batch.finish(module, notes)?;
        }
        match edit {
            Edit::Prefix(scope) => super::prefix(module, scope),
            Edit::Rename(old, new) => super::rename(module, old, new)?,
            Edit::Shape(name, shape) => {
                batch.shapes.push((input_named(module, name)?, shape.clone()))
            }
            Edit::Bind(name, text) => {
                let id = input_named(module, name)?;
                let shape = batch.shapes.iter().rev().find(|(other, _)| *other == id);
                batch.values.push((id, parse_value(module, id, text, shape.map(|(_, it)| it))?));
            }
            Edit::BindArray(name, value) => {
                let id = input_named(module, name)?;
                let shape = batch.shapes.iter().rev().find(|(other, _)| *other == id);
                require_fit(&module.main, id, value, shape.map(|(_, it)| it))?;
                batch.values.push((id, value.clone()));
            }
            Edit::Inline => notes.extend(super::inline(module)?),
            Edit::Weights(arrays) => replace_constants(module, arrays.clone())?,
            Edit::RenameKey(old, new) => rename_key(module, old, new)?,
            Edit::SetTags(tags) => set_tags(module, tags)?,
            Edit::StripDefaultAttrs => strip_default_attrs(module),
            Edit::AddDefaultAttrs => add_default_attrs(module),
            Edit::ClearDevices => clear_devices(module),
            Edit::AddShapes => super::add_shapes(module),
        }
    }
    batch.finish(module, notes)
}

/// Shapes and values wait for one another, since setting any number takes one walk over the graph.
#[derive(Default)]
struct Batch {
    shapes: Vec<(NodeId, Shape)>,
    values: Vec<(NodeId, Array<'static>)>,
}

impl Batch {
    fn finish(&mut self, module: &mut Module, notes: &mut Vec<Note>) -> Result<(), EditError> {
        let Batch { shapes, values } = std::mem::take(self);
        if !shapes.is_empty() {
            notes.extend(super::set_input_shapes(module, &shapes)?);
        }
        if !values.is_empty() {
            let bound = bind(module, values)?;
            let is_bound = |name: &str| {
                bound.iter().any(|note| matches!(note, Note::Bound { node, .. } if node == name))
            };
            notes.retain(|note| !matches!(note, Note::FixedReshape(it) if is_bound(&it.constant)));
            notes.extend(bound);
        }
        Ok(())
    }
}
