//! One graph under examination, with all that stands around it.

use graphdef_analysis::Scope;
use graphdef_graph::{Graph, NodeId};
use graphdef_io::{Model, SavedModelFolder};
use graphdef_proto::{MetaGraphView, Place, Reference};

use crate::finding::Findings;
use crate::{Finding, Options};

/// What holds a graph.
#[derive(Clone, Copy, Default)]
pub(crate) struct Holder<'g> {
    pub meta_graph: Option<MetaGraphView<'g>>,
    /// Whether loaders run the MetaGraph's restore and init ops, with its assets fed.
    pub is_saved_model: bool,
    pub folder: Option<&'g SavedModelFolder>,
    /// The way to the checkpoint.
    pub model: Option<&'g Model>,
}

pub(crate) struct Subject<'g, 'a> {
    pub graph: &'g Graph<'a>,
    /// In the order of the library.
    pub bodies: Vec<Graph<'a>>,
    pub holder: Holder<'g>,
    pub references: Vec<Reference<'g>>,
    pub options: &'g Options,
}

impl<'g, 'a> Subject<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, holder: Holder<'g>, options: &'g Options) -> Self {
        let bodies = graph.library().map_all(|function| Graph::of_function(graph, function));
        let meta_graph = holder.meta_graph.unwrap_or_default();
        let mut references = meta_graph.references();
        // Whatever follows the colon, Python may take it for a port.
        references.extend(meta_graph.collected_texts().filter_map(|(key, text)| {
            let (place, name) = (Place::Collection { key }, text.split(':').next()?);
            (graph.find(name).is_some() && !place.is_init_op()).then_some(Reference { place, name })
        }));
        Subject { graph, bodies, holder, references, options }
    }

    /// The top level, then each function.
    pub fn scopes(&self) -> impl Iterator<Item = Scope> + use<> {
        [None].into_iter().chain((0..self.bodies.len()).map(Some))
    }

    pub fn scope(&self, scope: Scope) -> &Graph<'a> {
        scope.map_or(self.graph, |position| &self.bodies[position])
    }

    /// What `rule` finds in one scope.
    pub fn findings_in(
        &self,
        scope: Scope,
        rule: impl FnOnce(&mut Findings<'_, 'a>),
    ) -> Vec<Finding<'a>> {
        let mut findings = Findings::new(self.scope(scope), self.options);
        rule(&mut findings);
        findings.list
    }

    /// The top-level nodes that the MetaGraph names, each with the place of its name.
    pub fn named_nodes(&self) -> impl Iterator<Item = (Place<'g>, NodeId)> {
        let of_nodes = self.references.iter().filter(|reference| !reference.place.names_function());
        of_nodes.filter_map(|named| Some((named.place, self.graph.resolve(named.name).source()?)))
    }

    /// Those of [`Subject::named_nodes`] whose place passes `test`.
    pub fn nodes_in(&self, test: impl Fn(Place) -> bool) -> impl Iterator<Item = NodeId> {
        self.named_nodes().filter(move |&(place, _)| test(place)).map(|(_, id)| id)
    }

    /// The functions that `tf.saved_model.load` makes callable.
    pub fn exported_functions(&self) -> impl Iterator<Item = usize> {
        let named = self.references.iter().filter(|named| named.place == Place::ObjectFunction);
        named.filter_map(|named| self.graph.library().position(named.name))
    }

    /// Whether the name is that of a function or a node of this graph.
    pub fn resolves(&self, reference: Reference) -> bool {
        match reference.place.names_function() {
            true => self.graph.library().position(reference.name).is_some(),
            false => self.graph.resolve(reference.name).source().is_some(),
        }
    }
}
