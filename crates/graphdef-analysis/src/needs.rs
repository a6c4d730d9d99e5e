//! What must be fed, kept or run first for some fetches to be computed.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Edge, Graph, NodeId, NodeSet, Tensor};
use graphdef_ops::{
    Purity, State, declares, is_immutable_table, is_placeholder, is_stack_pop, is_variable, purity,
};

use crate::fillers::Fillers;
use crate::handles::{Handles, Held, Scope, Source};
use crate::{Branches, Endpoint, Purities};

/// How the fetches are to be computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Run {
    /// By `Session.run` on the graph as it is, which follows every control edge.
    Session,
    /// By a graph that is cut down to them. A control edge from a node whose output is fed then
    /// comes from the feed, and one that only waits for a computation without effects is dropped.
    Cut,
}

/// A target to run once, before the first fetch.
#[derive(Clone, Copy, Debug)]
pub struct Initializer {
    /// The node to run.
    pub node: NodeId,
    /// A table or an iterator.
    pub fills: State,
}

/// What a run needs beyond its feeds. Each list is in the order of the file.
#[derive(Debug)]
pub struct Needs<'a> {
    /// The nodes that run, the initializers and theirs included.
    pub nodes: NodeSet,
    /// Those without a default, which the fetches or their initializers read.
    pub placeholders: Vec<Tensor>,
    /// What must run once before the fetches.
    pub initializers: Vec<Initializer>,
    /// Those that must be initialized or restored, with one node for each.
    pub variables: Vec<NodeId>,
    /// The tables whose content is in the checkpoint.
    pub restored_tables: Vec<&'a str>,
    /// The tables, here or in a function, that nothing fills, so that every look-up fails.
    pub empty_tables: Vec<&'a str>,
    /// The nodes that pop from a stack to which nothing that runs pushes.
    pub starved_pops: Vec<NodeId>,
    /// The feeds that nothing reads.
    pub unused_feeds: BTreeSet<Tensor>,
}

impl<'a> Needs<'a> {
    /// Takes time linear in the graph and its functions.
    pub fn of(graph: &Graph<'a>, feeds: &[Tensor], fetches: &[Endpoint], run: Run) -> Self {
        let handles = Handles::new(graph);
        let mut walk = Walk::new(graph, &handles, feeds, run);
        for &fetch in fetches {
            match fetch {
                Endpoint::Tensor(tensor) => walk.follow(tensor.into()),
                Endpoint::Target(id) if is_placeholder(graph.op(id)) => {
                    walk.follow(id.output(0).into())
                }
                Endpoint::Target(id) => walk.pending.push(id),
            }
        }
        walk.finish();
        walk.into_needs(feeds)
    }
}

struct Walk<'w, 'g, 'a> {
    graph: &'g Graph<'a>,
    handles: &'w Handles<'g, 'a>,
    run: Run,
    fed: HashSet<Tensor>,
    fed_nodes: NodeSet,
    read_feeds: HashSet<Tensor>,
    nodes: NodeSet,
    functions: Vec<bool>,
    pending: Vec<NodeId>,
    /// The sources of control edges that a cut may drop.
    awaited: Vec<NodeId>,
    /// The tables and iterators that are used, each with a node that declares it.
    held: Vec<(Held<'a>, Scope, NodeId)>,
    fillers: Option<Fillers<'w, 'g, 'a>>,
    initializers: Vec<Initializer>,
    variable_nodes: Option<HashMap<Held<'a>, NodeId>>,
}

impl<'w, 'g, 'a> Walk<'w, 'g, 'a> {
    fn new(graph: &'g Graph<'a>, handles: &'w Handles<'g, 'a>, feeds: &[Tensor], run: Run) -> Self {
        Walk {
            graph,
            handles,
            run,
            fed: feeds.iter().copied().collect(),
            fed_nodes: NodeSet::of(graph, feeds.iter().map(|feed| feed.node)),
            read_feeds: HashSet::default(),
            nodes: NodeSet::empty(graph),
            functions: vec![false; graph.library().functions().len()],
            pending: Vec::new(),
            awaited: Vec::new(),
            held: Vec::new(),
            fillers: None,
            initializers: Vec::new(),
            variable_nodes: None,
        }
    }

    #[inline]
    fn follow(&mut self, edge: Edge) {
        let Some(source) = edge.source() else { return };
        let is_fed = self.fed_nodes.contains(source);
        match (edge.tensor(), self.run) {
            (Some(tensor), _) if is_fed && self.fed.contains(&tensor) => {
                self.read_feeds.insert(tensor);
            }
            (None, Run::Session) if is_fed && is_placeholder(self.graph.op(source)) => {
                self.read_feeds.insert(source.output(0));
            }
            (None, Run::Cut) => self.awaited.extend(Some(source).filter(|_| !is_fed)),
            _ => self.pending.push(source),
        }
    }

    fn finish(&mut self) {
        let graph = self.graph;
        let (mut waits, mut reading_waits) = (None, Vec::new());
        let (mut has_writer, mut judged, mut seen) = (false, 0, HashSet::default());
        let mut added = Vec::new();
        loop {
            while let Some(id) = self.pending.pop() {
                if self.nodes.insert(id) {
                    added.push(id);
                    graph.edges(id).iter().for_each(|&edge| self.follow(edge));
                    self.note_state(id);
                }
            }
            self.awaited.retain(|&id| !self.nodes.contains(id));
            if !self.awaited.is_empty() || !reading_waits.is_empty() {
                let waits = waits.get_or_insert_with(|| Waits::of(self));
                for id in std::mem::take(&mut self.awaited) {
                    match waits.stakes[id.index()] {
                        Purity::Acts => self.pending.push(id),
                        Purity::Reads => reading_waits.push(id),
                        Purity::Pure => {}
                    }
                }
                // Waiting for a read matters as soon as anything may write.
                has_writer |= added.drain(..).any(|id| waits.purities[id.index()] == Purity::Acts);
                if has_writer {
                    self.pending.append(&mut reading_waits);
                }
            }
            // A filler that a fetch runs itself is no initializer, so these come last.
            while self.pending.is_empty() && judged < self.held.len() {
                let (held, ..) = self.held[judged];
                judged += 1;
                if seen.insert(held) {
                    self.add_initializers(held);
                }
            }
            if self.pending.is_empty() {
                return;
            }
        }
    }

    /// Notes the tables and iterators that a node declares, itself or in its functions.
    fn note_state(&mut self, id: NodeId) {
        let (graph, library) = (self.graph, self.graph.library());
        let is_filled = |op: &str| matches!(declares(op), Some(State::Table | State::Iterator));
        if is_filled(graph.op(id)) {
            self.held.extend(Held::declared_by(graph, None, id).map(|held| (held, None, id)));
        }
        if is_variable(graph.op(id)) {
            self.need_first_declaration(Held::declared_by(graph, None, id));
        }
        let mut pending = library.callees(graph.node(id));
        while let Some(position) = pending.pop() {
            if std::mem::replace(&mut self.functions[position], true) {
                continue;
            }
            let function = library.functions()[position];
            pending.extend(function.nodes().flat_map(|node| library.callees(node)));
            if function.nodes().any(|node| declares(node.op()).is_some()) {
                let (scope, body) = (Some(position), self.handles.graph(Some(position)));
                for id in body.nodes_with_op(is_variable) {
                    self.need_first_declaration(Held::declared_by(body, scope, id));
                }
                let declared = body.nodes_with_op(is_filled);
                self.held.extend(
                    declared
                        .filter_map(|id| Some((Held::declared_by(body, scope, id)?, scope, id))),
                );
            }
        }
    }

    /// Of the nodes that share a variable, the first is the one that gets initialized or restored.
    fn need_first_declaration(&mut self, variable: Option<Held<'a>>) {
        let graph = self.graph;
        let first = self.variable_nodes.get_or_insert_with(|| {
            let nodes = Vec::from_iter(graph.nodes_with_op(is_variable)).into_iter().rev();
            nodes.filter_map(|id| Some((Held::declared_by(graph, None, id)?, id))).collect()
        });
        self.pending.extend(variable.and_then(|variable| first.get(&variable)));
    }

    fn fillers(&mut self) -> &mut Fillers<'w, 'g, 'a> {
        self.fillers.get_or_insert_with(|| Fillers::new(self.handles))
    }

    fn is_filled_in_the_run(&mut self, held: Held<'a>) -> bool {
        let fillers = self.fillers.get_or_insert_with(|| Fillers::new(self.handles));
        fillers.of(held).iter().any(|&(scope, id)| match scope {
            Some(function) => self.functions[function],
            None => self.nodes.contains(id),
        })
    }

    fn add_initializers(&mut self, held: Held<'a>) {
        if matches!(held, Held::Private { scope: Some(_), .. }) && self.is_filled_in_the_run(held) {
            return;
        }
        for node in self.fillers().take(held) {
            if !self.nodes.contains(node) {
                self.initializers.push(Initializer { node, fills: held.state() });
                self.pending.push(node);
            }
        }
    }

    fn into_needs(mut self, feeds: &[Tensor]) -> Needs<'a> {
        let (graph, handles) = (self.graph, self.handles);
        let (mut restored_tables, mut empty_tables) = (Vec::new(), Vec::new());
        let mut held = std::mem::take(&mut self.held);
        held.retain(|(held, ..)| held.state() == State::Table);
        held.sort_by_key(|&(_, scope, id)| (scope, id));
        let mut seen = HashSet::default();
        for (table, scope, id) in held.into_iter().filter(|&(table, ..)| seen.insert(table)) {
            let (fillers, holder) = (self.fillers(), handles.graph(scope));
            let may_be_filled = fillers.fills_unknown
                || fillers.given_away.contains(&table)
                || !fillers.of(table).is_empty();
            if fillers.restored.contains(&table) {
                restored_tables.push(holder.name(id));
            } else if !may_be_filled && is_immutable_table(holder.op(id)) {
                empty_tables.push(holder.name(id));
            }
        }
        let nodes = self.nodes.clone();
        let needed_with =
            |test: fn(&str) -> bool| graph.nodes_with_op(test).filter(|&id| nodes.contains(id));
        let starved_pops = needed_with(is_stack_pop).filter(|&id| {
            let stack = graph.data_input(id, 0).map(|handle| handles.source(None, handle));
            matches!(stack, Some(Source::Held(stack))
                if !self.is_filled_in_the_run(stack) && !self.fillers().fills_unknown)
        });
        let starved_pops = starved_pops.collect();
        self.initializers.sort_by_key(|initializer| initializer.node);
        self.initializers.dedup_by_key(|initializer| initializer.node);
        let mut distinct = HashSet::default();
        Needs {
            placeholders: needed_with(|op| is_placeholder(op) && op != "PlaceholderWithDefault")
                .map(|id| id.output(0))
                .collect(),
            variables: Vec::from_iter(
                needed_with(is_variable)
                    .filter(|&id| distinct.insert(Held::declared_by(graph, None, id))),
            ),
            unused_feeds: feeds.iter().copied().filter(|f| !self.read_feeds.contains(f)).collect(),
            initializers: self.initializers,
            nodes: self.nodes,
            restored_tables,
            empty_tables,
            starved_pops,
        }
    }
}

/// What it would cost not to wait for each node.
struct Waits {
    purities: Vec<Purity>,
    /// The worst that the node or any before it does. An edge from inside a branch or a loop says
    /// whether and how often its target runs, so it counts as acting.
    stakes: Vec<Purity>,
}

impl Waits {
    fn of(walk: &Walk) -> Self {
        let graph = walk.graph;
        let (library, functions) = (graph.library(), Purities::new(graph.library()));
        let by_op = Vec::from_iter(graph.op_names().iter().map(|op| purity(op)));
        let purity_of = |id| match library.functions() {
            [] => by_op[graph.op_id(id).index()],
            _ => functions.of_node(graph.node(id), |name| library.position(name)),
        };
        let purities: Vec<Purity> = graph.ids().map(purity_of).collect();
        let mut stakes = vec![Purity::Pure; graph.len()];
        let is_cut = |edge: Edge| match edge.tensor() {
            Some(tensor) => walk.fed.contains(&tensor),
            None => edge.source().is_some_and(|source| walk.fed_nodes.contains(source)),
        };
        for least in [Purity::Reads, Purity::Acts] {
            let mut after = NodeSet::empty(graph);
            after.grow(graph.ids().filter(|&id| purities[id.index()] >= least), |id| {
                let uses = graph.consumers(id).iter();
                uses.filter(|&&used| !is_cut(graph.edge_of(used))).map(|used| used.node)
            });
            after.iter().for_each(|id| stakes[id.index()] = least);
        }
        let branches = Branches::of(graph);
        for id in graph.ids() {
            if branches.holds(id) || graph.frames().of_outputs(id).is_some() {
                stakes[id.index()] = Purity::Acts;
            }
        }
        Waits { purities, stakes }
    }
}
