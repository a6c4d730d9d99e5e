//! Makes the signatures, the saver, the assets and the object graph follow the edits of a graph.

use graphdef_graph::{Graph, InputName, NodeId};
use graphdef_infer::{Options, infer};
use graphdef_proto::build::MetaGraphChange;
use graphdef_proto::types::TensorInfo;
use graphdef_proto::types::tensor_info::Encoding;
use graphdef_proto::{MetaGraphView, Place, Reference};

use super::Module;
use super::body::Presence;
use crate::EditError;

/// The collections in which Python keeps its records of version 1 conditionals and loops.
const CONTEXTS: [&str; 2] = ["cond_context", "while_context"];

/// What an edit did to a top-level node that a caller of the model may notice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Redefined {
    /// An input takes fewer shapes than before.
    Narrowed,
    /// An input takes shapes that it did not take before.
    Resized,
    /// It is a constant with a new value.
    Value,
}

/// What the edits made of a name in the MetaGraphDef.
enum Fate {
    /// It named nothing before either.
    Unrelated,
    Named(String),
    Removed,
}

impl<'a> Module<'a> {
    /// Opens a MetaGraphDef's graph so that both can be written again: no pass drops what the
    /// MetaGraphDef names.
    pub fn in_container(meta_graph: MetaGraphView<'a>) -> Self {
        let module = Module::new(meta_graph.graph().unwrap_or_default(), Some(meta_graph));
        Module { keeps_container: true, ..module }
    }

    /// The MetaGraphDef without its graph, as [`graphdef_proto::build::saved_model`] takes it.
    /// Refused if some part of it cannot follow the edits.
    pub fn write_container(&self) -> Result<Vec<u8>, EditError> {
        let stored = self.meta_graph.unwrap_or_default();
        self.check_object_graph(stored)?;
        let mut change = MetaGraphChange::default();
        for (key, signature) in stored.signatures() {
            change.signatures.insert(key.to_owned(), signature);
        }
        change.signatures.extend(self.container.signatures.clone());
        let has_changed_signatures =
            self.follow_redefinitions(&mut change) || !self.container.signatures.is_empty();
        if !has_changed_signatures {
            change.signatures.clear();
        }
        change.tags.clone_from(&self.container.tags);
        change.object_graph.clone_from(&self.container.object_graph);
        // Python reads them back by name, and needs them only to differentiate.
        let is_stale =
            |it: &Reference| it.place == Place::ControlFlowContext && self.has_changed(it.name);
        if stored.references().iter().any(is_stale) {
            change.collections.extend(CONTEXTS.map(|key| (key.to_owned(), None)));
        }
        let changed = change.write(stored);

        let mut lost = None;
        let renamed =
            MetaGraphView::new(&changed).map_names(|reference| match self.fate_of(reference) {
                Fate::Unrelated => None,
                Fate::Named(name) => Some(name),
                Fate::Removed => {
                    lost.get_or_insert_with(|| reference.name.to_owned());
                    None
                }
            });
        lost.map_or_else(|| Ok(renamed.to_vec()), |name| Err(EditError::NamedByContainer { name }))
    }

    fn stored_node(&self, name: &str) -> Option<NodeId> {
        self.main.stored().find(InputName::parse(name).node())
    }

    fn has_changed(&self, name: &str) -> bool {
        self.stored_node(name).is_some_and(|id| self.main.presence[id.index()] != Presence::Present)
    }

    fn fate_of(&self, reference: Reference) -> Fate {
        if reference.place.names_function() {
            let Some(id) = self.functions.stored_as(reference.name) else { return Fate::Unrelated };
            return if self.functions[id].is_removed {
                Fate::Removed
            } else {
                Fate::Named(self.functions[id].name.to_string())
            };
        }
        let Some(id) = self.stored_node(reference.name) else { return Fate::Unrelated };
        let name = InputName::parse(reference.name);
        let has_lost_port =
            matches!(name, InputName::Port(_, 1..)) && self.main.op(id).ends_with("Identity");
        if !self.main.contains(id) || has_lost_port {
            return Fate::Removed;
        }
        Fate::Named(name.with_node(&self.main.name(id)).to_string())
    }

    /// Drops the inputs that are constants now, and states the shapes anew. Returns whether it did.
    fn follow_redefinitions(&self, change: &mut MetaGraphChange) -> bool {
        if self.redefined.is_empty() {
            return false;
        }
        let outline = self.outline();
        let (graph, stored): (&Graph, _) = (&outline.graph(), self.main.stored());
        let inference = infer(graph, &Options::default());
        let tensor = |info: &TensorInfo| match &info.encoding {
            Some(Encoding::Name(name)) => stored.resolve(name).tensor(),
            _ => None,
        };
        let affected = graph.downstream(self.redefined.iter().map(|&(id, _)| id));
        let bound = self.redefined.iter().filter(|(_, how)| *how == Redefined::Value);
        let bound: foldhash::HashSet<NodeId> = bound.map(|&(id, _)| id).collect();
        let is_bound = |id| bound.contains(&id);
        for signature in change.signatures.values_mut() {
            signature.inputs.retain(|_, info| !tensor(info).is_some_and(|it| is_bound(it.node)));
            signature.defaults.retain(|key, _| signature.inputs.contains_key(key));
            for info in signature.inputs.values_mut().chain(signature.outputs.values_mut()) {
                if let Some(tensor) = tensor(info).filter(|it| affected.contains(it.node)) {
                    info.tensor_shape = Some(inference.tensor(tensor).shape.to_proto());
                }
            }
        }
        true
    }

    /// `tf.saved_model.load` runs the object graph's own functions, and of the top-level nodes reads
    /// only the constants that it names.
    fn check_object_graph(&self, stored: MetaGraphView) -> Result<(), EditError> {
        if !stored.has_object_graph() || self.redefined.is_empty() {
            return Ok(());
        }
        let references =
            stored.references().into_iter().filter(|it| it.place == Place::ObjectConstant);
        let read: foldhash::HashSet<NodeId> =
            references.filter_map(|it| self.stored_node(it.name)).collect();
        let is_missed =
            |&&(id, how): &&(NodeId, Redefined)| how != Redefined::Narrowed && !read.contains(&id);
        match self.redefined.iter().find(is_missed) {
            Some(&(id, _)) => Err(EditError::ObjectGraph { name: self.main.name(id).into() }),
            None => Ok(()),
        }
    }
}
