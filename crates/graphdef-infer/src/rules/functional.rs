//! Ops that run functions. Import follows plain calls; sharp mode follows branches and loops too.

use std::sync::Arc;

use graphdef_proto::FuncView;

use super::prelude::*;
use crate::Facts;
use crate::context::Returned;
use crate::failure::Failure;

/// Rounds after which a While's state is taken not to settle. Each but the last loses a fact.
const MAX_ROUNDS: usize = 8;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "PartitionedCall" | "StatefulPartitionedCall" => |c| call(c, c.attr_func("f")?.name()),
        "If" | "StatelessIf" | "_If" => |c| {
            let branches = [c.attr_func("then_branch")?, c.attr_func("else_branch")?];
            choose(c, &branches, truth(c.input(0)).map(|is_true| usize::from(!is_true)))
        },
        "Case" | "StatelessCase" => |c| {
            let branches: Vec<_> = c.attr_list("branches").funcs().collect();
            // An index out of range takes the last branch.
            let last = branches.len().saturating_sub(1);
            let taken = scalar_value(c.input(0))
                .map(|index| usize::try_from(index).map_or(last, |index| index.min(last)));
            choose(c, &branches, taken)
        },
        "While" | "StatelessWhile" => while_loop,
        "_While" => while_loop,
        "For" => |c| repeat(c, 3, &[Facts::new(DataType::INT32, Shape::scalar())]),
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
    call(c, c.op.name())
}

fn arguments(c: &Context, first: usize) -> Vec<Facts> {
    c.inputs.iter().skip(first).map(|&input| input.clone()).collect()
}

fn run(c: &mut Context, name: &str, arguments: Vec<Facts>) -> Option<Arc<Returned>> {
    c.calls
        .call(name, arguments, c.stale)
        .filter(|returned| returned.results.len() == c.outputs.len())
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

/// Refines the outputs with the attr `output_shapes`, which may be empty.
fn apply_declared(c: &mut Context) -> Result {
    let declared = c.attr_shapes("output_shapes")?;
    let (given, outputs) = (declared.len(), c.outputs.len());
    require!(
        given == 0 || given == outputs,
        "output_shapes has {given} shapes for {outputs} outputs"
    );
    if !c.stale {
        for (output, declared) in c.outputs.iter_mut().zip(declared) {
            output.shape = output.shape.merge(&declared).map_err(Failure::of_record)?;
        }
    }
    Ok(())
}

/// The value of an integer or boolean scalar.
fn scalar_value(facts: &Facts) -> Option<i64> {
    let value = facts.value.as_ref().filter(|_| facts.shape.rank() == Some(0))?;
    value.ints()?.first().copied()
}

fn truth(predicate: &Facts) -> Option<bool> {
    scalar_value(predicate).map(|value| value != 0)
}

/// The outputs are what all branches share. If only one can be `taken`, only its conflicts count.
fn choose(c: &mut Context, branches: &[FuncView], taken: Option<usize>) -> Result {
    if !c.sharp {
        return apply_declared(c);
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
    apply_declared(c)
}

/// Runs a loop's condition, if it has one, and says whether the body may follow.
fn may_go_on(c: &mut Context, state: &[Facts]) -> bool {
    let Ok(condition) = c.attr_func("cond") else { return true };
    let Some(returned) = c.calls.call(condition.name(), state.to_vec(), c.stale) else {
        return true;
    };
    c.reports.extend(returned.report);
    returned.results.first().and_then(truth) != Some(false)
}

fn while_loop(c: &mut Context) -> Result {
    if !c.sharp && c.attr_list("output_shapes").shapes().next().is_none() {
        return c.output_each(c.inputs.iter().map(|input| input.shape.clone()));
    }
    repeat(c, 0, &[])?;
    apply_declared(c)
}

/// Sets the outputs to what holds of the state in every iteration. The state starts as the inputs
/// from `first` on, and the body takes `leading` before it.
fn repeat(c: &mut Context, first: usize, leading: &[Facts]) -> Result {
    if !c.sharp {
        return Ok(());
    }
    let body = c.attr_func("body")?.name();
    let mut state = arguments(c, first);
    let mut is_entered = true;
    for round in 0..MAX_ROUNDS {
        let returned = run(c, body, [leading, &state].concat());
        let next = returned.as_ref().map(|returned| join_all(&state, &returned.results));
        let is_settled = next.as_ref() == Some(&state);
        if is_entered && (round == 0 || is_settled) {
            is_entered = may_go_on(c, &state);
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
