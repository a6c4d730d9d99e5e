//! Which variable, table, iterator or stack a handle names, also across calls.

use std::cell::OnceCell;

use foldhash::HashMap;
use graphdef_graph::{CallSite, Flow, Graph, NodeId, Tensor};
use graphdef_ops::{Passing, State, declares};
use graphdef_proto::{Attr, NodeView};

/// How many calls deep a returned handle is followed.
const DEEPEST_CALL: usize = 64;

/// A function's position in the library, or `None` for the top level.
pub type Scope = Option<usize>;

/// One piece of state. Two nodes that declare the same one give equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant's comment says what its fields mean")]
pub enum Held<'a> {
    /// The runtime finds it by name.
    Shared { state: State, container: &'a [u8], name: &'a [u8] },
    /// It belongs to the one node that declares it.
    Private { state: State, scope: Scope, node: NodeId },
}

impl<'a> Held<'a> {
    /// What a node declares, if anything.
    pub fn declared_by(graph: &Graph<'a>, scope: Scope, id: NodeId) -> Option<Self> {
        declares(graph.op(id)).and_then(|_| Held::of_node(graph.node(id), scope, id))
    }

    /// [`Held::declared_by`], for a node that need not be in a [`Graph`].
    pub fn of_node(node: NodeView<'a>, scope: Scope, id: NodeId) -> Option<Self> {
        let state = declares(node.op())?;
        Some(match Held::shared_name(node) {
            Some(name) => {
                let container = node.attr("container").and_then(Attr::bytes).unwrap_or_default();
                Held::Shared { state, container, name }
            }
            None => Held::Private { state, scope, node: id },
        })
    }

    /// The name by which other nodes can find the state that this node declares.
    pub fn shared_name(node: NodeView<'a>) -> Option<&'a [u8]> {
        let goes_by_node = || {
            matches!(node.op(), "Variable" | "VariableV2")
                || node.attr("use_node_name_sharing").and_then(Attr::bool) == Some(true)
        };
        match node.attr("shared_name").and_then(Attr::bytes).unwrap_or_default() {
            graphdef_ops::ANONYMOUS_NAME => None,
            [] if node.op() != "VarHandleOp" => goes_by_node().then(|| node.name().as_bytes()),
            // All variable handles without a name are one variable.
            name => Some(name),
        }
    }

    /// Which kind of state it is.
    pub fn state(self) -> State {
        let (Held::Shared { state, .. } | Held::Private { state, .. }) = self;
        state
    }
}

/// Where a handle comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source<'a> {
    /// State that a node declares.
    Held(Held<'a>),
    /// The argument at this position of the function that uses it.
    Argument(usize),
    /// A placeholder, a custom op, or a choice between two handles.
    Unknown,
}

/// Follows handles back to what they name. Function bodies are indexed when they are first needed.
#[derive(Debug)]
pub struct Handles<'g, 'a> {
    graph: &'g Graph<'a>,
    bodies: Vec<OnceCell<Body<'a>>>,
    known: std::cell::RefCell<HashMap<(Scope, Tensor), Source<'a>>>,
}

#[derive(Debug)]
struct Body<'a> {
    graph: Graph<'a>,
    results: Vec<Option<Tensor>>,
}

/// One step back from a handle.
enum Step<'a> {
    To(Tensor),
    End(Source<'a>),
}

impl<'g, 'a> Handles<'g, 'a> {
    /// Prepares to follow the handles of a graph and of its functions.
    pub fn new(graph: &'g Graph<'a>) -> Self {
        let bodies = graph.library().functions().iter().map(|_| OnceCell::new()).collect();
        Handles { graph, bodies, known: Default::default() }
    }

    /// The graph itself, or the body of one of its functions.
    pub fn graph(&self, scope: Scope) -> &Graph<'a> {
        scope.map_or(self.graph, |position| &self.body(position).graph)
    }

    fn body(&self, position: usize) -> &Body<'a> {
        self.bodies[position].get_or_init(|| {
            let graph = Graph::of_function(self.graph, self.graph.library().functions()[position]);
            Body { results: graph.returns(), graph }
        })
    }

    /// What a tensor of that scope names.
    pub fn source(&self, scope: Scope, handle: Tensor) -> Source<'a> {
        self.follow(scope, handle, 0)
    }

    fn follow(&self, scope: Scope, mut handle: Tensor, depth: usize) -> Source<'a> {
        let mut path = Vec::new();
        let source = loop {
            if let Some(&known) = self.known.borrow().get(&(scope, handle)) {
                break known;
            }
            // This also ends a cycle.
            self.known.borrow_mut().insert((scope, handle), Source::Unknown);
            path.push((scope, handle));
            match self.step(scope, handle, depth).filter(|_| depth < DEEPEST_CALL) {
                Some(Step::To(earlier)) => handle = earlier,
                Some(Step::End(source)) => break source,
                None => break Source::Unknown,
            }
        };
        self.known.borrow_mut().extend(path.into_iter().map(|step| (step, source)));
        source
    }

    fn step(&self, scope: Scope, handle: Tensor, depth: usize) -> Option<Step<'a>> {
        let (graph, id) = (self.graph(scope), handle.node);
        if let Some(passed) = graph.passed_input(handle, Passing::Routed) {
            return Some(Step::To(passed));
        }
        if let Some(position) = graph.argument_index(id) {
            return Some(Step::End(Source::Argument(position)));
        }
        if let Some(held) = Held::declared_by(graph, scope, id) {
            return Some(Step::End(Source::Held(held)));
        }
        if depth >= DEEPEST_CALL {
            return None;
        }
        let choices: Vec<Step> = if graph.flow(id) == Flow::Merge {
            // A loop hands its handles around unchanged.
            let forward = graph.edges(id).iter().filter(|&&edge| !graph.is_back_edge(edge, id));
            forward.filter_map(|edge| edge.tensor()).map(Step::To).collect()
        } else {
            let site = graph.call_site(id)?;
            let argument = |position| graph.data_input(id, site.first_argument() + position);
            let returned = |name: &str| {
                let position = graph.library().position(name)?;
                let result = (*self.body(position).results.get(handle.port as usize)?)?;
                match self.follow(Some(position), result, depth + 1) {
                    Source::Argument(position) => argument(position).map(Step::To),
                    other => Some(Step::End(other)),
                }
            };
            match site {
                CallSite::While { body, .. } => {
                    vec![Step::To(argument(handle.port as usize)?), returned(body.name())?]
                }
                _ => site.callees().iter().map(|f| returned(f.name())).collect::<Option<_>>()?,
            }
        };
        if choices.len() == 1 {
            return choices.into_iter().next();
        }
        let mut sources = choices.into_iter().map(|choice| match choice {
            Step::To(earlier) => self.follow(scope, earlier, depth + 1),
            Step::End(source) => source,
        });
        let first = sources.next()?;
        sources.all(|other| other == first).then_some(Step::End(first))
    }
}
