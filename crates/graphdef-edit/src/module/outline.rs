//! A module as the read-only analyses see it.

use std::sync::{Arc, OnceLock};

use graphdef_graph::Graph;
use graphdef_proto::{GraphView, MetaGraphView};

use super::{Form, Module};

/// What a module's [`Graph`] is made from. It does not follow later changes.
///
/// Its nodes have the ids of the module's, with a nameless NoOp for each id that is no node. Where
/// a weight would have to be copied, it has a tensor of that type and shape that cannot be read.
pub struct Outline<'a> {
    stored: Arc<Graph<'a>>,
    meta_graph: Option<MetaGraphView<'a>>,
    /// `None` while the module is as it was stored.
    bytes: Option<Vec<u8>>,
}

impl<'a> Module<'a> {
    /// Costs nothing before the first change, and time linear in the nodes after it.
    pub fn outline(&self) -> Outline<'a> {
        let is_stored = !self.is_touched() && self.main.id_count() == self.main.stored().len();
        let bytes = (!is_stored).then(|| self.serialize(Form::ById).0.into_vec());
        Outline { stored: self.functions.outer().clone(), meta_graph: self.meta_graph, bytes }
    }

    /// An outline of the functions alone.
    pub(crate) fn library_outline(&self) -> Outline<'a> {
        let bytes =
            self.has_touched_functions().then(|| self.serialize(Form::Library).0.into_vec());
        Outline { stored: self.functions.outer().clone(), meta_graph: self.meta_graph, bytes }
    }

    pub(crate) fn is_touched(&self) -> bool {
        self.main.is_touched() || self.has_touched_functions()
    }

    pub(super) fn has_touched_functions(&self) -> bool {
        let library = self.functions.outer().library();
        self.functions.list.iter().any(|function| {
            function.is_removed
                || function.forgets_shapes
                || function.name != library.functions()[function.origin].name()
                || OnceLock::get(&function.body).is_some_and(|body| body.is_touched())
        })
    }
}

impl Outline<'_> {
    /// Indexes the outline, unless the module was as it is stored.
    pub fn graph(&self) -> Arc<Graph<'_>> {
        match &self.bytes {
            Some(bytes) => Arc::new(Graph::in_container(GraphView::new(bytes), self.meta_graph)),
            None => self.stored.clone(),
        }
    }
}
