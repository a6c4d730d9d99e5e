//! The loops of a graph and of its functions, of both kinds.

use foldhash::HashMap;
use graphdef_ops::{Passing, is_while};
use graphdef_proto::{Attr, FunctionView};

use crate::{Flow, FrameId, Graph, NodeId, Origins, Tensor};

/// Where a loop is in the graph or function body that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopSite {
    /// A version 1 loop of Enter, Merge, Switch and Exit nodes.
    Frame(FrameId),
    /// A version 2 loop: one node with `cond` and `body` functions.
    While(NodeId),
}

/// One loop.
#[derive(Debug)]
pub struct Loop<'a> {
    /// The frame's or the While's name; `name@function` if two loops would share it.
    pub name: String,
    /// Its frame or its While, in the graph that holds it.
    pub site: LoopSite,
    /// The function that holds it, if it is not at the top level.
    pub function: Option<FunctionView<'a>>,
    /// The position of the loop that it runs in, also through calls.
    pub parent: Option<usize>,
    /// How many loops it runs in.
    pub depth: usize,
    /// Its nodes with those of nested frames; for a While, itself and the nodes of its functions.
    pub nodes: usize,
    /// Values that each iteration hands to the next.
    pub carried: usize,
    /// Values from outside that stay the same in all iterations.
    pub captured: usize,
}

impl Loop<'_> {
    /// `v1` or `v2`.
    pub fn kind(&self) -> &'static str {
        match self.site {
            LoopSite::Frame(_) => "v1",
            LoopSite::While(_) => "v2",
        }
    }
}

impl<'a> Graph<'a> {
    /// All loops: those at the top level, then those in each function.
    pub fn loops(&self) -> Vec<Loop<'a>> {
        let functions = self.library().functions();
        let mut finder = Finder {
            loops: Vec::new(),
            whiles: HashMap::default(),
            calls: vec![Vec::new(); functions.len() + 1],
        };
        let holders: Vec<bool> = self.library().map_all(holds_loop);
        let follows_calls = holders.contains(&true);
        finder.search(self, functions.len(), follows_calls);
        for (position, &function) in functions.iter().enumerate().filter(|_| follows_calls) {
            if holders[position] {
                finder.search(&Graph::of_function(self, function), position, true);
            } else {
                let callees = function.nodes().flat_map(|node| self.library().callees(node));
                finder.calls[position].extend(callees.map(|callee| (callee, None)));
            }
        }
        finder.nest(self);
        finder.loops
    }

    /// For each argument of a While's body, whether the body returns it unchanged.
    pub fn unchanged_arguments(&self) -> Vec<bool> {
        let mut origins = Origins::new(Passing::Unchanged);
        let is_argument = |(position, tensor): (usize, Option<Tensor>)| {
            let origin = tensor.map(|tensor| origins.of(self, tensor));
            origin.and_then(|origin| self.argument_index(origin.node)) == Some(position)
        };
        self.returns().into_iter().enumerate().map(is_argument).collect()
    }

    /// Whether an Enter brings in a value that no iteration changes.
    pub fn is_constant_enter(&self, id: NodeId) -> bool {
        self.node(id).attr("is_constant").and_then(Attr::bool) == Some(true)
    }
}

/// Whether the function's own nodes include a loop.
pub fn holds_loop(function: FunctionView) -> bool {
    function.nodes().any(|node| is_loop_op(node.op()))
}

/// Whether a node of this op is a loop, or leads into one.
pub fn is_loop_op(op: &str) -> bool {
    is_while(op) || Flow::of(op) == Flow::Enter
}

struct Finder<'a> {
    loops: Vec<Loop<'a>>,
    /// Node count and captured values of each function that a While uses, by its address.
    whiles: HashMap<*const u8, (usize, usize)>,
    /// For each function, and last the top level: the callees, and the loop that each call is in.
    calls: Vec<Vec<(usize, Option<usize>)>>,
}

impl<'a> Finder<'a> {
    fn search(&mut self, graph: &Graph<'a>, holder: usize, follows_calls: bool) {
        let first = self.loops.len();
        self.add_frames(graph);
        let enclosing = |id| graph.frames().of_node(id).map(|frame| first + frame.index());
        let mut while_at = HashMap::default();
        for id in graph.nodes_with_op(is_while) {
            while_at.insert(id, self.loops.len());
            self.add_while(graph, id, enclosing(id));
        }
        for id in graph.ids().filter(|_| follows_calls) {
            let inside = while_at.get(&id).copied().or_else(|| enclosing(id));
            self.calls[holder].extend(
                graph.library().callees(graph.node(id)).into_iter().map(|callee| (callee, inside)),
            );
        }
    }

    fn add_frames(&mut self, graph: &Graph<'a>) {
        let (frames, first) = (graph.frames(), self.loops.len());
        self.loops.extend(frames.ids().map(|frame| Loop {
            name: frames[frame].name.clone(),
            site: LoopSite::Frame(frame),
            function: graph.function(),
            parent: frames[frame].parent.map(|parent| first + parent.index()),
            depth: 0,
            nodes: 0,
            carried: 0,
            captured: 0,
        }));
        for (id, frame) in graph.ids().filter_map(|id| Some((id, frames.of_node(id)?))) {
            let found = &mut self.loops[first + frame.index()];
            found.nodes += 1;
            if graph.flow(id) == Flow::Enter {
                *(if graph.is_constant_enter(id) {
                    &mut found.captured
                } else {
                    &mut found.carried
                }) += 1;
            }
        }
        for position in (first..self.loops.len()).rev() {
            if let Some(parent) = self.loops[position].parent {
                self.loops[parent].nodes += self.loops[position].nodes;
            }
        }
    }

    fn add_while(&mut self, graph: &Graph<'a>, id: NodeId, parent: Option<usize>) {
        let callees = graph.call_site(id).map(|site| site.callees()).unwrap_or_default();
        let [(cond_nodes, _), (body_nodes, captured)] = [0, 1].map(|position| {
            let function = callees.get(position).and_then(|f| graph.library().find(f.name()));
            let Some(function) = function else { return (0, 0) };
            *self.whiles.entry(function.bytes().as_ptr()).or_insert_with(|| {
                let unchanged = Graph::of_function(graph, function).unchanged_arguments();
                (
                    function.nodes().count(),
                    unchanged.into_iter().filter(|&unchanged| unchanged).count(),
                )
            })
        });
        self.loops.push(Loop {
            name: graph.name(id).to_owned(),
            site: LoopSite::While(id),
            function: graph.function(),
            parent,
            depth: 0,
            nodes: 1 + cond_nodes + body_nodes,
            carried: graph.data_inputs(id).count().saturating_sub(captured),
            captured,
        });
    }

    /// Gives each function the loop of the first call that reaches it, which cannot form a cycle.
    fn nest(&mut self, graph: &Graph) {
        let top = self.calls.len() - 1;
        let holder_of = |found: &Loop| {
            found
                .function
                .and_then(|function| graph.library().position(function.name()))
                .unwrap_or(top)
        };
        let mut held = vec![Vec::new(); top + 1];
        let mut name_counts: HashMap<String, usize> = HashMap::default();
        for (position, found) in self.loops.iter().enumerate() {
            held[holder_of(found)].push(position);
            *name_counts.entry(found.name.clone()).or_default() += 1;
        }
        let mut is_called = vec![false; top + 1];
        self.calls.iter().flatten().for_each(|&(callee, _)| is_called[callee] = true);
        let mut roots: Vec<usize> = (0..=top).collect();
        roots.sort_by_key(|&holder| (holder == top, !is_called[holder]));
        let mut pending: Vec<(usize, Option<usize>)> =
            roots.into_iter().map(|holder| (holder, None)).collect();
        let mut is_visited = vec![false; top + 1];
        while let Some((holder, outer)) = pending.pop() {
            if std::mem::replace(&mut is_visited[holder], true) {
                continue;
            }
            for &position in &held[holder] {
                let parent = self.loops[position].parent.or(outer);
                self.loops[position].parent = parent;
                self.loops[position].depth =
                    parent.map_or(0, |parent| self.loops[parent].depth + 1);
            }
            pending.extend(
                self.calls[holder].iter().map(|&(callee, inside)| (callee, inside.or(outer))),
            );
        }
        for found in &mut self.loops {
            if let Some(function) = found.function.filter(|_| name_counts[&found.name] > 1) {
                found.name = format!("{}@{}", found.name, function.name());
            }
        }
    }
}
