//! The functions of a module. A body is indexed when a pass first looks at it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use graphdef_analysis::Purities;
use graphdef_graph::{CallSite, Graph, Library, NodeId, is_concrete, possible_function_names};
use graphdef_ops::Purity;
use graphdef_proto::{DataType, FunctionView, NodeView, OpView};

use super::Body;

/// A function's position. The stored ones come first, in the order of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct FunctionId(pub usize);

#[derive(Clone)]
pub(crate) struct Function<'a> {
    /// The stored function that this is, or is a changed copy of.
    pub origin: usize,
    pub name: Cow<'a, str>,
    pub is_removed: bool,
    /// Whether the shapes that it was traced with no longer hold.
    pub forgets_shapes: bool,
    /// The arguments and results that have another type than they were stored with, by position.
    pub argument_types: Vec<(usize, DataType)>,
    pub result_types: Vec<(usize, DataType)>,
    /// Its position among the purities.
    purity_place: Option<usize>,
    pub(super) body: OnceLock<Arc<Body<'a>>>,
}

#[derive(Clone)]
pub(crate) struct Functions<'a> {
    outer: Arc<Graph<'a>>,
    pub(super) list: Vec<Function<'a>>,
    /// The names that the stored library does not have.
    new_names: HashMap<String, FunctionId>,
    purities: OnceLock<Arc<Purities>>,
}

impl<'a> Functions<'a> {
    pub(super) fn new(outer: Arc<Graph<'a>>) -> Self {
        let stored = outer.library().functions().iter().enumerate();
        let list = stored.map(|(origin, function)| Function {
            origin,
            name: function.name().into(),
            is_removed: false,
            forgets_shapes: false,
            argument_types: Vec::new(),
            result_types: Vec::new(),
            purity_place: Some(origin),
            body: OnceLock::new(),
        });
        let list = list.collect();
        Functions { outer, list, new_names: HashMap::default(), purities: OnceLock::new() }
    }

    /// The stored graph, whose library the functions come from.
    pub fn outer(&self) -> &Arc<Graph<'a>> {
        &self.outer
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Those that are not removed.
    pub fn ids(&self) -> Vec<FunctionId> {
        (0..self.list.len()).map(FunctionId).filter(|&id| !self[id].is_removed).collect()
    }

    pub fn find(&self, name: &str) -> Option<FunctionId> {
        let found = self.new_names.get(name).copied().or_else(|| self.stored_as(name));
        found.filter(|&id| self[id].name == name)
    }

    /// The function that had this name in the input.
    pub fn stored_as(&self, name: &str) -> Option<FunctionId> {
        self.outer.library().position(name).map(FunctionId)
    }

    /// For its signature and attrs. The name and the nodes in it may be out of date.
    pub fn view(&self, id: FunctionId) -> FunctionView<'a> {
        self.outer.library().functions()[self[id].origin]
    }

    pub fn body(&self, id: FunctionId) -> &Arc<Body<'a>> {
        self[id].body.get_or_init(|| Arc::new(self.body_of(self.view(id))))
    }

    /// A body for a function that need not be in the library.
    pub fn body_of<'b>(&self, function: FunctionView<'b>) -> Body<'b>
    where
        'a: 'b,
    {
        Body::new(Arc::new(Graph::of_function(&self.outer, function)))
    }

    pub fn body_mut(&mut self, id: FunctionId) -> &mut Body<'a> {
        self.body(id);
        Arc::make_mut(self[id].body.get_mut().expect("it was just opened"))
    }

    /// The op, device and attrs of each of its nodes, without indexing it.
    pub fn nodes(&self, id: FunctionId) -> Vec<NodeView<'_>> {
        match self[id].body.get() {
            Some(body) => body.ids().map(|id| body.node(id)).collect(),
            None => self.view(id).nodes().collect(),
        }
    }

    /// Whether its edges are known well enough to be changed and written again: each is one tensor,
    /// of an op whose outputs have known names.
    pub fn can_rewire(&self, id: FunctionId) -> bool {
        let is_known =
            |node: &NodeView| node.op().is_empty() || self.definition(node.op()).is_some();
        is_concrete(self.view(id)) && self.nodes(id).iter().all(is_known)
    }

    pub fn rename(&mut self, id: FunctionId, wanted: &str) {
        let is_free =
            |name: &String| self.stored_as(name).is_none() && !self.new_names.contains_key(name);
        // Numbered by position, so that many copies of one function take no search.
        let numbered = (id.0..).map(|number| format!("{wanted}_{number}"));
        let name =
            [wanted.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        self.new_names.insert(name.clone(), id);
        self[id].name = name.into();
    }

    /// Adds a function that differs from another only in its body and its name.
    pub fn add_variant(&mut self, of: FunctionId, wanted: &str, body: Body<'a>) -> FunctionId {
        self.list.push(Function { body: Arc::new(body).into(), ..self[of].clone() });
        let id = FunctionId(self.list.len() - 1);
        self.rename(id, wanted);
        id
    }

    /// What the outputs of an op or a function are called.
    pub fn definition(&self, op: &str) -> Option<OpView<'a>> {
        let function = self.find(op).map(|id| self.view(id).signature());
        function.or_else(|| self.outer.library().output_definition(op))
    }

    pub fn call_site<'b>(&self, body: &'b Body, id: NodeId) -> Option<CallSite<'b>> {
        if self.is_empty() {
            return None;
        }
        CallSite::of(body.node(id), self.find(body.op(id)).is_some())
    }

    /// The functions that a node names, in any way.
    pub fn named_by(&self, node: NodeView) -> Vec<FunctionId> {
        let mut named = Vec::new();
        if !self.is_empty() {
            possible_function_names(node, |name| named.extend(self.find(name)));
        }
        named
    }

    /// A variant counts as the function that it was made from, which does no less.
    pub fn purity(&self, node: NodeView) -> Purity {
        let purities = self.purities.get_or_init(|| Arc::new(Purities::new(self.outer.library())));
        purities.of_node(node, |name| self[self.find(name)?].purity_place)
    }

    /// Takes note of the effects that passes have removed. `library` is that of a fresh outline.
    pub fn refresh_purities(&mut self, library: &Library) {
        self.purities = Arc::new(Purities::new(library)).into();
        self.list.iter_mut().for_each(|it| it.purity_place = library.position(&it.name));
    }
}

impl<'a> std::ops::Index<FunctionId> for Functions<'a> {
    type Output = Function<'a>;

    fn index(&self, id: FunctionId) -> &Function<'a> {
        &self.list[id.0]
    }
}

impl<'a> std::ops::IndexMut<FunctionId> for Functions<'a> {
    fn index_mut(&mut self, id: FunctionId) -> &mut Function<'a> {
        &mut self.list[id.0]
    }
}
