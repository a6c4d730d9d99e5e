//! Ops that run functions. Import follows plain calls; sharp mode follows branches and loops too.

use std::sync::Arc;

use graphdef_graph::{CallSite, Callee};
use graphdef_ops::{is_branching, is_call, is_while};

use super::prelude::*;
use crate::Facts;
use crate::context::Returned;
use crate::failure::Failure;

/// Rounds after which a While's state is taken not to settle. Each but the last loses a fact.
const MAX_ROUNDS: usize = 8;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        _ if is_call(op) || is_branching(op) || is_while(op) => |c| call_site(c, false),
        "_While" => |c| match c.sharp {
            true => repeat(c, None, c.attr_func("body")?.name(), 0, &[]),
            false => unchanged_each(c),
        },
        "For" => |c| {
            let index = Facts::new(DataType::INT32, Shape::scalar());
            repeat(c, None, c.attr_func("body")?.name(), 3, &[index])
        },
        "MapDefun" => |c| {
            let mapped = c.attr_list("Targuments").types().count();
            let mut batch = Dim::UNKNOWN;
            for input in 0..mapped {
                batch = batch.merge(c.shape(input).at_least(1)?.dim(0))?;
            }
            declared_each(c, "output_shapes")?;
            c.outputs.iter_mut().for_each(|one| one.shape = shape([batch]).concat(&one.shape));
            Ok(())
        },
        "SymbolicGradient" => |c| {
            require!(c.inputs.len() >= c.outputs.len(), "there are more outputs than inputs");
            c.output_each(c.inputs.iter().map(|input| match (input.dtype, &input.handle) {
                (DataType::RESOURCE, Some(handle)) => handle.first_shape().clone(),
                (DataType::RESOURCE, None) => Shape::UNKNOWN,
                _ => input.shape.clone(),
            }))
        },
        _ => return None,
    })
}

/// The rule for a node whose op is the name of a function.
pub(crate) fn function_as_op(c: &mut Context) -> Result {
    call_site(c, true)
}

fn call_site(c: &mut Context, op_is_function: bool) -> Result {
    let site = CallSite::of(c.node, op_is_function).ok_or(Failure::Malformed)?;
    let (functions, selector) = (site.callees(), Facts::scalar_int(c.input(0)));
    match site {
        CallSite::Direct(callee) => return call(c, callee.name()),
        CallSite::If { .. } => choose(c, &functions, selector.map(|value| usize::from(value == 0))),
        CallSite::Case(_) => {
            let last = functions.len().saturating_sub(1);
            let branch = |index| usize::try_from(index).map_or(last, |index| index.min(last));
            choose(c, &functions, selector.map(branch));
        }
        CallSite::While { .. }
            if !c.sharp && c.attr_list("output_shapes").shapes().next().is_none() =>
        {
            return unchanged_each(c);
        }
        CallSite::While { cond, body } => repeat(c, Some(cond.name()), body.name(), 0, &[])?,
    }
    apply_declared(c, &functions)
}

fn unchanged_each(c: &mut Context) -> Result {
    c.output_each(c.inputs.iter().map(|input| input.shape.clone()))
}

fn arguments(c: &Context, first: usize) -> Vec<Facts> {
    c.inputs.iter().skip(first).map(|&input| input.clone()).collect()
}

/// Infers a function whose results are the node's outputs.
fn run(c: &mut Context, name: &str, arguments: Vec<Facts>) -> Option<Arc<Returned>> {
    let returned = run_any(c, name, arguments)?;
    c.doubts_records |= c.sharp && returned.is_stale;
    (returned.results.len() == c.outputs.len()).then_some(returned)
}

/// Infers a function whose last arguments are the node's last inputs.
fn run_any(c: &mut Context, name: &str, arguments: Vec<Facts>) -> Option<Arc<Returned>> {
    let (count, inputs) = (arguments.len(), c.inputs.len());
    let returned = c.calls.call(name, arguments, c.stale)?;
    for (argument, shape) in &returned.assignments {
        let input = (argument + inputs).checked_sub(count);
        c.assignments.extend(input.map(|input| (input, shape.clone())));
    }
    Some(returned)
}

fn set_all(c: &mut Context, results: &[Facts]) {
    results.iter().enumerate().for_each(|(port, result)| c.set_facts(port, result));
}

fn join_all(left: &[Facts], right: &[Facts]) -> Vec<Facts> {
    left.iter().zip(right).map(|(left, right)| left.join(right)).collect()
}

fn call(c: &mut Context, name: &str) -> Result {
    if !c.sharp && c.flag("_disable_call_shape_inference") {
        return Ok(());
    }
    let mut passed = arguments(c, 0);
    passed.iter_mut().for_each(|argument| argument.value = c.usable_value(argument));
    let Some(returned) = run(c, name, passed) else { return Ok(()) };
    set_all(c, &returned.results);
    if !c.sharp {
        c.outputs.iter_mut().for_each(|output| output.value = None);
    }
    c.reports.extend(returned.report);
    c.callee = Some(returned);
    Ok(())
}

/// Deals with the attr `output_shapes`, which may be empty. Import believes it, but nothing checks
/// it at run time, and `tf.gradients` overwrites it with the shapes of one branch or of the body.
/// So sharp mode takes it for the outputs only for want of the `functions`.
fn apply_declared(c: &mut Context, functions: &[Callee]) -> Result {
    let declared = c.attr_shapes("output_shapes")?;
    let (given, outputs) = (declared.len(), c.outputs.len());
    require!(
        given == 0 || given == outputs,
        "output_shapes has {given} shapes for {outputs} outputs"
    );
    if c.stale {
        return Ok(());
    }
    let is_believed = !c.sharp || !functions.iter().any(|one| c.calls.exists(one.name()));
    for (output, declared) in c.outputs.iter_mut().zip(declared) {
        c.doubts_records |= !is_believed && !output.shape.implies(&declared);
        let merged = output.shape.merge(&declared).map_err(Failure::of_record)?;
        if is_believed {
            output.shape = merged;
        }
    }
    Ok(())
}

/// The outputs are what all branches share. If only one can be `taken`, only its conflicts count.
fn choose(c: &mut Context, branches: &[Callee], taken: Option<usize>) {
    if !c.sharp {
        return;
    }
    let mut outcomes = Vec::new();
    for (position, branch) in branches.iter().enumerate() {
        let outcome = run(c, branch.name(), arguments(c, 1));
        if taken.is_none_or(|taken| taken == position) {
            c.reports.extend(outcome.as_ref().and_then(|returned| returned.report));
        }
        outcomes.push(outcome);
    }
    let outcomes: Option<Vec<_>> = outcomes.into_iter().collect();
    if let Some((first, rest)) = outcomes.as_deref().and_then(<[_]>::split_first) {
        let joined =
            rest.iter().fold(first.results.clone(), |all, one| join_all(&all, &one.results));
        set_all(c, &joined);
    }
}

/// Runs a loop's condition, and says whether the body may follow.
fn may_go_on(c: &mut Context, condition: &str, state: &[Facts]) -> bool {
    let Some(returned) = run_any(c, condition, state.to_vec()) else {
        return true;
    };
    c.reports.extend(returned.report);
    returned.results.first().and_then(Facts::scalar_int) != Some(0)
}

/// A While's `output_shapes` are a record of its body's results, though not of the state that
/// enters. `None` if they cannot be believed.
fn as_declared(body: &Returned, shapes: &[Shape]) -> Option<Vec<Facts>> {
    if body.is_stale || shapes.len() != body.results.len() {
        return None;
    }
    let refined = body.results.iter().zip(shapes).map(|(result, shape)| {
        Some(Facts { shape: result.shape.merge(shape).ok()?, ..result.clone() })
    });
    refined.collect()
}

/// Sets the outputs to what holds of the state in every iteration. The state starts as the inputs
/// from `first` on, and the body takes `leading` before it.
fn repeat(
    c: &mut Context,
    condition: Option<&str>,
    body: &str,
    first: usize,
    leading: &[Facts],
) -> Result {
    if !c.sharp {
        return Ok(());
    }
    let mut state = arguments(c, first);
    let mut is_entered = true;
    let mut declared = c.attr_shapes("output_shapes").ok().filter(|_| !c.stale);
    for round in 0..MAX_ROUNDS {
        let returned = run(c, body, [leading, &state].concat());
        let next = returned.as_ref().map(|returned| {
            let refined = declared.as_ref().and_then(|shapes| as_declared(returned, shapes));
            if refined.is_none() {
                declared = None;
            }
            join_all(&state, refined.as_ref().unwrap_or(&returned.results))
        });
        let is_settled = next.as_ref() == Some(&state);
        if is_entered && (round == 0 || is_settled) {
            is_entered = condition.is_none_or(|condition| may_go_on(c, condition, &state));
            c.reports.extend(returned.and_then(|returned| returned.report).filter(|_| is_entered));
        }
        let Some(next) = next else { break };
        if is_settled {
            set_all(c, &state);
            break;
        }
        state = next;
    }
    Ok(())
}
