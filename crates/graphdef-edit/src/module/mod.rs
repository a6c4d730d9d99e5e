//! The mutable form of a model.
//!
//! A [`Module`] is an overlay on the read-only index of its input, so opening one costs nothing and
//! whatever no pass touches is written back as the bytes that were read.

mod body;
mod changes;
mod container;
mod encodings;
mod functions;
mod names;
mod new_node;
mod node_map;
mod outline;
mod wiring;
mod write;

use std::sync::Arc;

use graphdef_graph::{Graph, InputName, NodeId, Signature};
use graphdef_proto::build::MetaGraphChange;
use graphdef_proto::wire::Rope;
use graphdef_proto::{GraphView, MetaGraphView};

pub use body::Body;
pub(crate) use container::Redefined;
pub(crate) use functions::{FunctionId, Functions};
pub use new_node::NewNode;
pub use outline::Outline;
pub(crate) use write::Form;

/// A model under edit: its main body, its functions, and the signatures, saver and assets that
/// refer to them.
#[derive(Clone)]
pub struct Module<'a> {
    pub(crate) main: Body<'a>,
    pub(crate) functions: Functions<'a>,
    /// Its names are those of the stored nodes, so it follows each node by id.
    meta_graph: Option<MetaGraphView<'a>>,
    /// Whether the MetaGraphDef is to be written too, so that all it names has to stay.
    keeps_container: bool,
    /// What passes have set in the MetaGraphDef itself.
    pub(crate) container: MetaGraphChange,
    pub(crate) redefined: Vec<(NodeId, Redefined)>,
    /// Whether a pass changed what flows through the graph, so that shapes may conflict anywhere.
    pub(crate) has_new_values: bool,
}

impl<'a> Module<'a> {
    /// Opens a graph to be written as a bare GraphDef. `meta_graph` is what holds it, if anything.
    pub fn new(graph: GraphView<'a>, meta_graph: Option<MetaGraphView<'a>>) -> Self {
        let stored = Arc::new(Graph::in_container(graph, meta_graph));
        Module {
            main: Body::new(stored.clone()),
            functions: Functions::new(stored),
            meta_graph,
            keeps_container: false,
            container: MetaGraphChange::default(),
            redefined: Vec::new(),
            has_new_values: false,
        }
    }

    /// The top-level nodes.
    pub fn main(&self) -> &Body<'a> {
        &self.main
    }

    /// The top-level nodes, for a pass of one's own.
    pub fn main_mut(&mut self) -> &mut Body<'a> {
        self.has_new_values = true;
        &mut self.main
    }

    /// The nodes of the function that has this name by now.
    pub fn function(&self, name: &str) -> Option<&Body<'a>> {
        Some(self.functions.body(self.functions.find(name)?))
    }

    /// What held the graph, with the names that the nodes had then.
    pub fn meta_graph(&self) -> Option<MetaGraphView<'a>> {
        self.meta_graph
    }

    /// The signatures that a client can call, `serving_default` first.
    pub fn signatures(&self) -> Vec<Signature> {
        let mut all = Signature::all_in(self.main.stored(), self.meta_graph.unwrap_or_default());
        all.retain(|signature| !signature.is_for_loader());
        all
    }

    /// The nodes that no pass may drop as unused, since the signatures, the saver, the assets or
    /// the collections name them.
    pub(crate) fn pinned_nodes(&self) -> Vec<NodeId> {
        let references = self.meta_graph.map(MetaGraphView::references).unwrap_or_default();
        let pinning = references.into_iter().filter(|reference| match reference.place {
            graphdef_proto::Place::SignatureInput { .. }
            | graphdef_proto::Place::SignatureOutput { .. } => true,
            graphdef_proto::Place::ControlFlowContext => false,
            place => self.keeps_container && !place.names_function(),
        });
        pinning.filter_map(|it| self.main.stored().find(InputName::parse(it.name).node())).collect()
    }

    /// The functions that the container names, if it is to be written.
    pub(crate) fn pinned_functions(&self) -> Vec<FunctionId> {
        let meta_graph = self.meta_graph.filter(|_| self.keeps_container);
        let references = meta_graph.map(MetaGraphView::references).unwrap_or_default();
        let named = references.into_iter().filter(|reference| reference.place.names_function());
        named.filter_map(|reference| self.functions.stored_as(reference.name)).collect()
    }

    pub(crate) fn keeps_container(&self) -> bool {
        self.keeps_container
    }

    /// The GraphDef as it stands, whether or not it would load. See [`Module::write`].
    pub fn write_unchecked(&self) -> Rope<'_> {
        self.serialize(Form::Whole).0
    }
}
