//! Follows known values through a body, and resolves the conditionals that they decide.
//!
//! One walk visits each node after its inputs and rewrites it at once, so the work is linear in the
//! nodes, those of opened calls included.

mod calls;
mod switches;
mod unused;
mod values;

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use graphdef_graph::{Flow, NodeId, NodeSet, Tensor};
use graphdef_ops::Purity;

use self::calls::Variants;
use self::values::Known;
use super::inline::{Budget, Opener};
use super::upstream::own_purity;
use crate::module::Functions;
use crate::{Body, EditError, Module, Note, Resolved};

/// What was decided in all the bodies of a module.
#[derive(Default)]
pub(super) struct Decided {
    /// For each cause.
    pub resolved: Vec<Resolved>,
    pub removed_ops: BTreeMap<String, usize>,
    pub notes: Vec<Note>,
}

/// Resolves the conditionals whose predicate is computed from one of the constants `causes`. Other
/// constant predicates are not this edit's to judge.
pub(super) fn decide(module: &mut Module, causes: &[NodeId]) -> Result<Decided, EditError> {
    let mut kept = module.pinned_nodes();
    kept.extend(causes);
    decide_in(&mut module.main, &mut module.functions, causes, &kept)
}

/// [`decide`] in one body. `kept` stay unless they are in a branch that is ruled out.
pub(super) fn decide_in<'a>(
    body: &mut Body<'a>,
    functions: &mut Functions<'a>,
    causes: &[NodeId],
    kept: &[NodeId],
) -> Result<Decided, EditError> {
    let mut shared = Shared {
        budget: Budget::new(functions),
        variants: Variants::new(functions),
        functions,
        decided: Decided {
            resolved: vec![Resolved::default(); causes.len()],
            ..Decided::default()
        },
    };
    let mut walk = Walk::new(body, &mut shared, 0);
    walk.causes = causes.iter().copied().zip(0..).collect();
    walk.run(kept)?;
    Ok(shared.decided)
}

struct Shared<'s, 'a> {
    functions: &'s mut Functions<'a>,
    budget: Budget,
    variants: Variants,
    decided: Decided,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mark {
    #[default]
    Unseen,
    /// Its inputs are being visited.
    Waiting,
    Live,
    /// It never runs, because of this cause.
    Dead(usize),
}

#[derive(Clone, Default)]
struct State {
    mark: Mark,
    /// Live nodes which, once they have run, show that every effect before this node has happened.
    /// An effect runs even if only a dead branch waits for it.
    effects: Option<Rc<[NodeId]>>,
}

struct Walk<'w, 's, 'a> {
    body: &'w mut Body<'a>,
    shared: &'w mut Shared<'s, 'a>,
    /// How many functions deep the body is.
    depth: usize,
    causes: HashMap<NodeId, usize>,
    states: Vec<State>,
    values: HashMap<Tensor, Known<'a>>,
    opener: Opener,
    /// The nodes from before the walk that act or follow one that does, around loops too.
    after_effects: NodeSet,
    first_new: usize,
    loop_heads: Vec<NodeId>,
    /// The nodes that have lost a user, and the resolved Switches.
    loosened: Vec<NodeId>,
    plumbing: Vec<NodeId>,
    has_resolved: bool,
}

impl<'w, 's, 'a> Walk<'w, 's, 'a> {
    fn new(body: &'w mut Body<'a>, shared: &'w mut Shared<'s, 'a>, depth: usize) -> Self {
        let has_loops = body.ids().any(|id| body.flow(id) == Flow::NextIteration);
        let acts =
            |&id: &NodeId| has_loops && own_purity(body, shared.functions, id) == Purity::Acts;
        Walk {
            after_effects: body.downstream(body.ids().filter(acts)),
            first_new: body.id_count(),
            body,
            shared,
            depth,
            causes: HashMap::default(),
            states: Vec::new(),
            values: HashMap::default(),
            opener: Opener::default(),
            loop_heads: Vec::new(),
            loosened: Vec::new(),
            plumbing: Vec::new(),
            has_resolved: false,
        }
    }

    /// `kept` stay even if nothing uses them any more.
    fn run(&mut self, kept: &[NodeId]) -> Result<(), EditError> {
        let (mut next, mut pending) = (0, Vec::new());
        while next < self.body.id_count() {
            pending.push(NodeId::at(next));
            next += 1;
            while let Some(&id) = pending.last() {
                self.states.resize(self.body.id_count(), State::default());
                match self.states[id.index()].mark {
                    Mark::Unseen if self.body.contains(id) => {
                        self.states[id.index()].mark = Mark::Waiting;
                        let is_unseen =
                            |source: &NodeId| self.states[source.index()].mark == Mark::Unseen;
                        pending.extend(self.body.forward_sources(id).filter(is_unseen));
                    }
                    // A call that is opened goes back to `Unseen`, since it has new inputs.
                    Mark::Waiting => self.states[id.index()].mark = self.visit(id)?,
                    _ => drop(pending.pop()),
                }
            }
        }
        for id in std::mem::take(&mut self.loop_heads) {
            self.resolve_merge(id)?;
        }
        self.remove_unused(kept);
        Ok(())
    }

    fn visit(&mut self, id: NodeId) -> Result<Mark, EditError> {
        self.inherit_effects(id);
        match (self.body.flow(id), self.dead_input(id)) {
            (Flow::Merge, _) => return self.visit_merge(id),
            (_, Some(_)) if self.body.op(id) == "ControlTrigger" => self.keep_trigger(id),
            (_, Some(cause)) => return Ok(self.kill(id, cause)),
            (Flow::Switch, None) => self.resolve_switch(id),
            (_, None) if self.resolve_call(id)? => return Ok(Mark::Unseen),
            (_, None) => {}
        }
        self.evaluate(id);
        self.stand_for_effects(id);
        Ok(Mark::Live)
    }

    fn cause_of_death(&self, id: NodeId) -> Option<usize> {
        match self.states.get(id.index())?.mark {
            Mark::Dead(cause) => Some(cause),
            _ => None,
        }
    }

    fn dead_input(&self, id: NodeId) -> Option<usize> {
        self.body.edges(id).iter().find_map(|edge| self.cause_of_death(edge.source()?))
    }

    fn kill(&mut self, id: NodeId, cause: usize) -> Mark {
        self.loosened.extend(self.body.sources(id));
        self.remove(id);
        Mark::Dead(cause)
    }

    fn remove(&mut self, id: NodeId) {
        let body = &self.body;
        let op = if body.is_stored(id) { body.stored().op(id) } else { body.op(id) };
        *self.shared.decided.removed_ops.entry(op.to_owned()).or_default() += 1;
        self.body.remove(id);
    }

    fn count(&mut self, cause: usize) -> &mut Resolved {
        self.has_resolved = true;
        &mut self.shared.decided.resolved[cause]
    }

    fn effects_of(&self, sources: impl Iterator<Item = NodeId>) -> Option<Rc<[NodeId]>> {
        let mut sets =
            sources.filter_map(|source| self.states.get(source.index())?.effects.as_ref());
        let first = sets.next()?;
        let others: Vec<_> = sets.filter(|&other| !Rc::ptr_eq(first, other)).collect();
        if others.is_empty() {
            return Some(first.clone());
        }
        let mut all: Vec<NodeId> =
            others.into_iter().chain([first]).flat_map(|set| set.to_vec()).collect();
        all.sort_unstable();
        all.dedup();
        Some(all.into())
    }

    fn inherit_effects(&mut self, id: NodeId) {
        let sources = self.body.edges(id).iter().filter_map(|edge| edge.source());
        self.states[id.index()].effects = self.effects_of(sources);
    }

    /// A live node stands for the effects before it if it has one itself, if they are in another
    /// loop than its users, or if they are many.
    fn stand_for_effects(&mut self, id: NodeId) {
        const MOST_LISTED: usize = 8;
        let inherited = self.states[id.index()].effects.as_ref().map_or(0, |effects| effects.len());
        let crosses_frames = matches!(self.body.flow(id), Flow::Enter | Flow::Exit);
        if inherited > MOST_LISTED
            || (inherited > 0 && crosses_frames)
            || own_purity(self.body, self.shared.functions, id) == Purity::Acts
        {
            self.states[id.index()].effects = Some([id].into());
        }
    }
}
