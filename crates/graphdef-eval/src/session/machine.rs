//! Calls, version 2 conditionals and version 2 loops, on a stack of our own.

use graphdef_graph::{CallSite, Callee};

use super::activation::{Activation, Pause};
use super::plan::NodeStep;
use super::program::Program;
use super::{RunError, Watcher};
use crate::error::{KernelError, Result, require};
use crate::stateful::{State, Value};
use crate::{case_branch, truth};

/// An activation that waits for a function.
struct Caller<'p, 'a> {
    activation: Activation<'p, 'a>,
    node: &'p NodeStep<'a>,
    site: &'p CallSite<'a>,
    /// The state of a loop, while its condition runs.
    tested: Option<Vec<Value<'a>>>,
}

enum Next<'a> {
    Call(Callee<'a>, Vec<Value<'a>>),
    Deliver(Vec<Value<'a>>),
}

pub(super) fn run<'a>(
    program: &Program<'_, 'a>,
    state: &mut State<'a>,
    feeds: Vec<Value<'a>>,
    watcher: &mut Watcher<'_, 'a>,
) -> Result<Vec<Value<'a>>, RunError> {
    let mut current = Activation::new(program.graph, &program.main, Vec::new(), feeds);
    let mut callers: Vec<Caller> = Vec::new();
    loop {
        let (mut caller, next) = match current.advance(state, watcher)? {
            Pause::Call(node, site, inputs) => {
                let mut caller = Caller { activation: current, node, site, tested: None };
                let next = caller.begin(inputs);
                (caller, next)
            }
            Pause::Return(results) => {
                drop(current);
                let Some(mut caller) = callers.pop() else { return Ok(results) };
                let next = state.read_all(results).and_then(|results| caller.resume(results));
                (caller, next)
            }
        };
        let id = caller.node.id;
        let failed = |caller: &Caller, error| RunError::Failed(caller.activation.place(id), error);
        current = match next.map_err(|error| failed(&caller, error))? {
            Next::Deliver(outputs) => {
                let delivered = caller.activation.deliver(caller.node, &outputs);
                delivered.map_err(|error| failed(&caller, error))?;
                caller.activation
            }
            Next::Call(..) if callers.len() >= state.limits.call_depth => {
                return Err(RunError::CallDepth(caller.activation.place(id), callers.len()));
            }
            Next::Call(..) if caller.tested.is_none() && !state.count_iteration() => {
                let place = caller.activation.place(id);
                return Err(RunError::Iterations(place, state.limits.iterations));
            }
            Next::Call(callee, arguments) => {
                let called = caller.call(program, callee, arguments);
                let called = called.map_err(|error| failed(&caller, error))?;
                callers.push(caller);
                called
            }
        };
    }
}

impl<'p, 'a> Caller<'p, 'a> {
    fn begin(&mut self, mut inputs: Vec<Value<'a>>) -> Result<Next<'a>> {
        require(inputs.len() >= self.site.first_argument(), "an input is missing")?;
        let callee = match *self.site {
            CallSite::Direct(callee) => callee,
            CallSite::If { then_branch, else_branch } => {
                if truth(inputs.remove(0).array()?)? {
                    then_branch
                } else {
                    else_branch
                }
            }
            CallSite::Case(ref branches) => {
                branches[case_branch(inputs.remove(0).array()?, branches.len())?]
            }
            CallSite::While { cond, .. } => {
                self.tested = Some(inputs.clone());
                cond
            }
        };
        Ok(Next::Call(callee, inputs))
    }

    fn resume(&mut self, results: Vec<Value<'a>>) -> Result<Next<'a>> {
        let CallSite::While { body, .. } = *self.site else { return Ok(Next::Deliver(results)) };
        match (self.tested.take(), &results[..]) {
            (None, _) => self.begin(results),
            (Some(tested), [verdict]) if truth(verdict.array()?)? => Ok(Next::Call(body, tested)),
            (Some(tested), [_]) => Ok(Next::Deliver(tested)),
            _ => Err(KernelError::Invalid("its condition must have one result")),
        }
    }

    fn call(
        &self,
        program: &'p Program<'_, 'a>,
        callee: Callee<'a>,
        arguments: Vec<Value<'a>>,
    ) -> Result<Activation<'p, 'a>> {
        let (body, plan) = &program.functions[callee.name()];
        require(arguments.len() == plan.arguments.len(), "the function takes other arguments")?;
        let attrs = self.activation.attrs(self.node);
        let declared =
            body.function().into_iter().flat_map(|function| function.signature().attrs());
        let bindings = declared.filter_map(|attr| {
            let value = callee.attr(attr.name()).or(attr.default_value())?;
            Some((attr.name(), attrs.resolve(value)?))
        });
        Ok(Activation::new(body, plan, bindings.collect(), arguments))
    }
}
