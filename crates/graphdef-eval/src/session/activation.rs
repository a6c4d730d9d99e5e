//! One run of a plan: its slots, and TensorFlow's rules for dead values.

use std::mem::take;

use graphdef_graph::{CallSite, Flow, Graph, NodeId};
use graphdef_ops::shares_memory;
use graphdef_proto::Attr;
use graphdef_tensor::Array;

use super::plan::{Action, Input, NodeStep, Plan, Step};
use super::{Place, RunError, Watcher};
use crate::KernelError;
use crate::context::Attrs;
use crate::error::{Result, require};
use crate::stateful::{State, Value};

/// What an edge carries in one iteration.
#[derive(Clone, Default)]
enum Token<'a> {
    /// Nothing arrives, so whatever waits for it never runs.
    #[default]
    Absent,
    /// It comes from a branch that was not taken. Whatever reads it is dead too.
    Dead,
    /// A control edge from a node that ran.
    Done,
    Live(Value<'a>),
}

pub(super) struct Activation<'p, 'a> {
    graph: &'p Graph<'a>,
    plan: &'p Plan<'a>,
    bindings: Vec<(&'a str, Attr<'a>)>,
    slots: Vec<Token<'a>>,
    /// A block and its next step, for the body and each version 1 loop that is running.
    cursors: Vec<(usize, usize)>,
}

/// Why an activation stopped.
pub(super) enum Pause<'p, 'a> {
    /// It goes on once [`Activation::deliver`] has the node's results.
    Call(&'p NodeStep<'a>, &'p CallSite<'a>, Vec<Value<'a>>),
    Return(Vec<Value<'a>>),
}

impl<'p, 'a> Activation<'p, 'a> {
    pub fn new(
        graph: &'p Graph<'a>,
        plan: &'p Plan<'a>,
        bindings: Vec<(&'a str, Attr<'a>)>,
        arguments: Vec<Value<'a>>,
    ) -> Self {
        let mut slots = vec![Token::Absent; plan.slots];
        plan.arguments
            .iter()
            .zip(arguments)
            .for_each(|(&at, value)| slots[at] = Token::Live(value));
        Activation { graph, plan, bindings, slots, cursors: vec![(0, 0)] }
    }

    pub fn place(&self, id: NodeId) -> Box<Place> {
        Place::of(self.graph, id)
    }

    pub fn attrs(&self, node: &NodeStep<'a>) -> Attrs<'_, 'a> {
        Attrs {
            node: self.graph.node(node.id),
            definition: node.definition,
            bindings: &self.bindings,
        }
    }

    pub fn advance(
        &mut self,
        state: &mut State<'a>,
        watcher: &mut Watcher<'_, 'a>,
    ) -> Result<Pause<'p, 'a>, RunError> {
        let plan = self.plan;
        while let Some((block, next)) = self.cursors.pop() {
            let Some(step) = plan.blocks[block].steps.get(next) else {
                self.end_iteration(block, state)?;
                continue;
            };
            self.cursors.push((block, next + 1));
            match step {
                Step::Loop { block } => self.cursors.push((*block, 0)),
                Step::Node(node) => {
                    if let Some(call) = self.visit(node, state, watcher)? {
                        return Ok(call);
                    }
                }
            }
        }
        let results = plan.results.iter().map(|&(slot, id)| match &self.slots[slot] {
            Token::Live(value) => Ok(value.clone()),
            _ => Err(RunError::Dead(self.place(id))),
        });
        Ok(Pause::Return(results.collect::<Result<_, _>>()?))
    }

    /// A loop goes on while any NextIteration is live. A dead one sends nothing.
    fn end_iteration(&mut self, index: usize, state: &mut State) -> Result<(), RunError> {
        let block = &self.plan.blocks[index];
        let mut goes_on = false;
        for &(written, read) in &block.carried {
            if let live @ Token::Live(_) = take(&mut self.slots[written]) {
                (self.slots[read], goes_on) = (live, true);
            }
        }
        match block.enter.filter(|_| goes_on) {
            Some(enter) if !state.count_iteration() => {
                return Err(RunError::Iterations(self.place(enter), state.limits.iterations));
            }
            Some(_) => self.cursors.push((index, 0)),
            None => block.captured.iter().for_each(|&slot| self.slots[slot] = Token::Absent),
        }
        Ok(())
    }

    fn read(&mut self, input: Input) -> Token<'a> {
        let slot = &mut self.slots[input.slot];
        if input.is_last_use { take(slot) } else { slot.clone() }
    }

    fn visit(
        &mut self,
        node: &'p NodeStep<'a>,
        state: &mut State<'a>,
        watcher: &mut Watcher<'_, 'a>,
    ) -> Result<Option<Pause<'p, 'a>>, RunError> {
        let graph = self.graph;
        let failed = |error| RunError::Failed(Place::of(graph, node.id), error);
        if let Action::Flow { flow: Flow::Merge, keeps_refs } = node.action {
            return self.merge(node, keeps_refs, state).map(|()| None).map_err(failed);
        }
        let (mut values, mut is_absent, mut is_dead) = (Vec::new(), false, false);
        for &input in &node.inputs {
            match self.read(input) {
                Token::Absent => is_absent = true,
                Token::Dead => is_dead = true,
                Token::Done => {}
                Token::Live(value) => values.push(value),
            }
        }
        if is_absent || (is_dead && !matches!(node.action, Action::Trigger)) {
            self.skip(node, if is_absent { Token::Absent } else { Token::Dead });
            return Ok(None);
        }
        let is_shared =
            values.iter().any(|value| value.memory().is_some()) && shares_memory(graph.op(node.id));
        let memories = Vec::from_iter(values.iter().filter(|_| is_shared).map(Value::memory));
        let attrs = self.attrs(node);
        let outputs = match &node.action {
            Action::Call(site) => {
                return Ok(Some(Pause::Call(node, site, state.read_all(values).map_err(failed)?)));
            }
            &Action::Flow { flow, keeps_refs } => {
                return self
                    .route(node, flow, keeps_refs, values, state)
                    .map(|()| None)
                    .map_err(failed);
            }
            Action::Placeholder => return Err(RunError::NotFed(self.place(node.id))),
            Action::Pure(kernel) => state.run_pure(*kernel, attrs, values),
            Action::Stateful(kernel) => state.run_stateful(*kernel, attrs, values),
            Action::Constant => attrs.get("value", Attr::tensor).and_then(|tensor| {
                Ok(vec![state.hold(Array::decode(tensor, state.free_bytes())?)?])
            }),
            Action::Trigger => Ok(Vec::new()),
            Action::Missing => Err(KernelError::NoKernel),
        };
        let mut outputs = outputs.map_err(failed)?;
        for (output, port) in outputs.iter().zip(0..) {
            if output
                .array()
                .is_ok_and(|array| watcher(graph, node.id.output(port), array).is_break())
            {
                return Err(RunError::Stopped(self.place(node.id)));
            }
        }
        for (output, memory) in outputs.iter_mut().zip(memories) {
            *output = output.clone().lying_in(memory);
        }
        self.deliver(node, &outputs).map(|()| None).map_err(failed)
    }

    /// An Exit that was live in an earlier iteration keeps its value.
    fn skip(&mut self, node: &NodeStep, token: Token<'a>) {
        for &(_, slot) in &node.outputs {
            if matches!(self.slots[slot], Token::Absent | Token::Dead) {
                self.slots[slot] = token.clone();
            }
        }
    }

    pub fn deliver(&mut self, node: &NodeStep, outputs: &[Value<'a>]) -> Result<()> {
        self.emit(node, |port| outputs.get(port).cloned().map(Token::Live))
    }

    fn emit(&mut self, node: &NodeStep, output: impl Fn(usize) -> Option<Token<'a>>) -> Result<()> {
        for &(port, slot) in &node.outputs {
            let token = port.map_or(Some(Token::Done), |port| output(port as usize));
            let token = token.ok_or(KernelError::Invalid("an output that it lacks is read"))?;
            let earlier = std::mem::replace(&mut self.slots[slot], token);
            require(!matches!(earlier, Token::Live(_)), "it is live in two iterations")?;
        }
        Ok(())
    }

    fn route(
        &mut self,
        node: &NodeStep,
        flow: Flow,
        keeps_refs: bool,
        values: Vec<Value<'a>>,
        state: &State<'a>,
    ) -> Result<()> {
        let pass = |value| if keeps_refs { Ok(value) } else { state.share(value) };
        let values = values.into_iter().map(pass).collect::<Result<Vec<_>>>()?;
        match (flow, &values[..]) {
            // The Switch itself is live whichever way it goes, and so are its control edges.
            (Flow::Switch, [value, predicate]) => {
                let predicate = state.read(predicate.clone())?;
                let flags = predicate.array().ok().filter(|array| array.rank() == 0);
                let flags = flags.and_then(Array::values::<bool>);
                let flags = flags.ok_or(KernelError::Invalid("the predicate is not one bool"))?;
                let taken = usize::from(flags[0]);
                let token =
                    |port| if port == taken { Token::Live(value.clone()) } else { Token::Dead };
                self.emit(node, |port| (port < 2).then(|| token(port)))
            }
            (_, [_]) if flow != Flow::Switch => self.deliver(node, &values),
            _ => Err(KernelError::Invalid("it has the wrong number of inputs")),
        }
    }

    /// A Merge waits for its control inputs, but does not mind if they are dead. It is dead if all
    /// its data inputs are, or one from an Enter is.
    fn merge(&mut self, node: &NodeStep, keeps_refs: bool, state: &State<'a>) -> Result<()> {
        let (mut live, mut waits, mut all_dead, mut dead_enter) = (None, false, true, false);
        for (position, &input) in node.inputs.iter().enumerate() {
            match self.read(input) {
                token if input.is_control => waits |= matches!(token, Token::Absent),
                Token::Live(value) => live = live.or(Some((value, position as i32))),
                Token::Dead => dead_enter |= input.is_from_enter,
                _ => all_dead = false,
            }
        }
        match live {
            Some((value, position)) if !waits => {
                let value = if keeps_refs { value } else { state.share(value)? };
                return self.deliver(node, &[value, state.given(Array::scalar(position))]);
            }
            None if !waits && (all_dead || dead_enter) => self.skip(node, Token::Dead),
            _ => self.skip(node, Token::Absent),
        }
        Ok(())
    }
}
