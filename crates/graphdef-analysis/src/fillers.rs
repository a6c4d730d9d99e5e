//! The nodes that give tables, iterators and stacks their content.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Graph, NodeId, NodeSet};
use graphdef_ops::{filled_input, is_restore};

use crate::handles::{Handles, Held, Scope, Source};

pub(crate) struct Fillers<'h, 'g, 'a> {
    handles: &'h Handles<'g, 'a>,
    /// The filling ops, and the calls that hand a handle on to one.
    by_held: HashMap<Held<'a>, Vec<(Scope, NodeId)>>,
    /// What a saver restores, with the same op that fills a constant table.
    pub restored: HashSet<Held<'a>>,
    /// What a custom op is given, and may fill.
    pub given_away: HashSet<Held<'a>>,
    /// Whether something is filled through a handle that could not be followed.
    pub fills_unknown: bool,
    /// For each function, the nodes that name it.
    callers: OnceCell<Vec<Vec<(Scope, NodeId)>>>,
    /// The functions whose callers [`Fillers::take`] has given out.
    climbed: HashSet<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    Fills,
    Restores,
    Custom,
}

impl<'h, 'g, 'a> Fillers<'h, 'g, 'a> {
    pub fn new(handles: &'h Handles<'g, 'a>) -> Self {
        let mut fillers = Fillers {
            handles,
            by_held: HashMap::default(),
            restored: HashSet::default(),
            given_away: HashSet::default(),
            fills_unknown: false,
            callers: OnceCell::new(),
            climbed: HashSet::default(),
        };
        let mut pending = Vec::new();
        for scope in scopes(handles.graph(None)) {
            let graph = handles.graph(scope);
            for id in graph.nodes_with_op(|op| filled_input(op).is_some()) {
                let input = filled_input(graph.op(id)).and_then(|at| graph.data_input(id, at));
                pending.extend(input.map(|handle| (scope, id, handle, Use::Fills)));
            }
            for id in graph.nodes_with_op(|op| graph.library().op_definition(op).is_none()) {
                let inputs = graph.data_inputs(id).flatten();
                pending.extend(inputs.map(|handle| (scope, id, handle, Use::Custom)));
            }
        }
        let mut after_restore: HashMap<Scope, NodeSet> = HashMap::default();
        let mut seen = HashSet::default();
        while let Some((scope, id, handle, mut usage)) = pending.pop() {
            let graph = handles.graph(scope);
            let restoring = after_restore
                .entry(scope)
                .or_insert_with(|| graph.downstream(graph.nodes_with_op(is_restore)));
            if usage == Use::Fills && restoring.contains(id) {
                usage = Use::Restores;
            }
            match (handles.source(scope, handle), usage) {
                (Source::Held(held), Use::Fills) => {
                    fillers.by_held.entry(held).or_default().push((scope, id))
                }
                (Source::Held(held), Use::Restores) => drop(fillers.restored.insert(held)),
                (Source::Held(held), Use::Custom) => drop(fillers.given_away.insert(held)),
                (Source::Argument(position), _) if seen.insert((scope, position, usage)) => {
                    for &(outer, call) in scope.into_iter().flat_map(|f| fillers.callers(f)) {
                        let caller = handles.graph(outer);
                        let first = caller.call_site(call).map(|site| site.first_argument());
                        let passed = first.and_then(|at| caller.data_input(call, at + position));
                        pending.extend(passed.map(|handle| (outer, call, handle, usage)));
                    }
                }
                (Source::Argument(_), _) => {}
                (Source::Unknown, _) => fillers.fills_unknown |= usage != Use::Custom,
            }
        }
        fillers
    }

    fn callers(&self, function: usize) -> &[(Scope, NodeId)] {
        let callers = self.callers.get_or_init(|| {
            let top = self.handles.graph(None);
            let mut callers = vec![Vec::new(); top.library().functions().len()];
            for scope in scopes(top) {
                let graph = self.handles.graph(scope);
                for id in graph.ids() {
                    for callee in graph.library().callees(graph.node(id)) {
                        callers[callee].push((scope, id));
                    }
                }
            }
            callers
        });
        &callers[function]
    }

    /// Every node that fills it, in any scope.
    pub fn of(&self, held: Held<'a>) -> &[(Scope, NodeId)] {
        self.by_held.get(&held).map_or(&[], Vec::as_slice)
    }

    /// The top-level nodes that fill it, themselves or in a function, less some that were given
    /// out before.
    pub fn take(&mut self, held: Held<'a>) -> Vec<NodeId> {
        let (mut pending, mut found) = (self.of(held).to_vec(), Vec::new());
        while let Some((scope, id)) = pending.pop() {
            match scope {
                None => found.push(id),
                Some(function) if self.climbed.insert(function) => {
                    pending.extend(self.callers(function))
                }
                Some(_) => {}
            }
        }
        found
    }
}

fn scopes(graph: &Graph) -> impl Iterator<Item = Scope> + use<> {
    [None].into_iter().chain((0..graph.library().functions().len()).map(Some))
}
