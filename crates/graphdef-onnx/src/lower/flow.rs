//! ONNX's If and Loop, for control flow of both versions.

use super::recurrent;
use super::round::{Carried, Round};
use crate::error::{Reason, Result, require};
use crate::net::{Net, Val};
use crate::rules::{List, Outputs, Value};

/// The tensors that carry a value out of a branch or through a loop.
fn parts<'n>(value: &Value<'n>) -> Vec<Val<'n>> {
    match value {
        Value::Tensor(val) => vec![*val],
        Value::Complex(parts) => parts.to_vec(),
        Value::List(list) => vec![list.items, list.length],
        Value::Table(_) | Value::Refused => Vec::new(),
    }
}

/// A value of the same kind, made of the next of `parts`.
fn rebuilt<'n>(value: &Value<'n>, parts: &mut impl Iterator<Item = Val<'n>>) -> Value<'n> {
    let mut next = |old: Val<'n>| parts.next().unwrap_or(old);
    match value {
        Value::Tensor(val) => Value::Tensor(next(*val)),
        Value::Complex(parts) => Value::Complex(parts.map(next)),
        Value::List(list) => {
            Value::List(list.changed(next(list.items), next(list.length).with_rank(0)))
        }
        other => other.clone(),
    }
}

fn require_alike<'n>(left: &[Value<'n>], right: &[Value<'n>]) -> Result<()> {
    require(!left.iter().chain(right).any(|it| matches!(it, Value::Refused)), Reason::Follows)?;
    let types = |value| Vec::from_iter(parts(value).into_iter().map(Val::dtype));
    let is_alike = |pair: (&Value<'n>, &Value<'n>)| match pair {
        (Value::Table(left), Value::Table(right)) => std::rc::Rc::ptr_eq(left, right),
        (left, right) => std::mem::discriminant(left) == std::mem::discriminant(right),
    };
    let holds = left.len() == right.len()
        && left.iter().zip(right).all(|it| is_alike(it) && types(it.0) == types(it.1));
    require(
        holds,
        Reason::Unsupported("it chooses between handles, or between values of two kinds"),
    )
}

/// `branch` builds the results for either value of the predicate.
pub(super) fn choose<'n>(predicate: Val<'n>, branch: impl Fn(bool) -> Outputs<'n>) -> Outputs<'n> {
    let net = predicate.net;
    if let Some(settled) = predicate.number() {
        return branch(settled != 0.0);
    }
    let [(then_nodes, chosen), (else_nodes, others)] =
        [true, false].map(|holds| net.apart(Vec::new(), || branch(holds)));
    let (mut chosen, others) = (chosen?, others?);
    require_alike(&chosen, &others)?;
    for pair in chosen.iter_mut().zip(&others) {
        if let (Value::List(list), Value::List(other)) = pair {
            list.element_shape = list.element_shape.filter(|&it| Some(it) == other.element_shape);
            list.grows |= other.grows;
            list.stays_uniform &= other.stays_uniform;
        }
    }
    let pairs = Vec::from_iter(chosen.iter().flat_map(parts).zip(others.iter().flat_map(parts)));
    let (left, right): (Vec<Val>, Vec<Val>) =
        pairs.iter().copied().filter(|(left, right)| left != right).unzip();
    let branches = vec![
        ("then_branch", net.subgraph(&[], then_nodes, &left)),
        ("else_branch", net.subgraph(&[], else_nodes, &right)),
    ];
    let mut results = net
        .node("If", &[Some(predicate)], branches, &Vec::from_iter(left.iter().map(|it| it.dtype())))
        .into_iter();
    let mut all = pairs
        .into_iter()
        .filter_map(|(left, right)| if left == right { Some(left) } else { results.next() });
    Ok(chosen.iter().map(|value| rebuilt(value, &mut all)).collect())
}

/// `state` has the first values, each with the sizes that hold in all iterations.
pub(super) fn repeat<'n>(
    net: &'n Net<'n>,
    state: Vec<(Value<'n>, Option<Vec<i64>>)>,
    test: impl Fn(&[Value<'n>]) -> Result<Val<'n>>,
    step: impl Fn(&[Value<'n>]) -> Outputs<'n>,
) -> Outputs<'n> {
    let first = Vec::from_iter(state.iter().map(|(value, _)| value.clone()));
    let (starts, first_inner) = (test(&first), net.next_id());
    let current = Vec::from_iter(state.into_iter().map(|(value, dims)| {
        let dims = dims.filter(|_| !matches!(value, Value::List(_)));
        rebuilt(
            &value,
            &mut parts(&value).into_iter().map(|part| net.input(part.dtype(), dims.clone())),
        )
    }));
    let (nodes, ends) =
        net.apart(Vec::new(), || step(&current).and_then(|next| Ok((test(&next)?, next))));
    let (starts, (goes_on, next)) = (starts?, ends?);
    require_alike(&first, &next)?;

    let mut carried = Vec::new();
    for ((first, current), next) in first.iter().zip(&current).zip(&next) {
        let mut write = match (first, current, next) {
            (
                Value::List(first),
                Value::List(current),
                Value::List(List { last_write: Some([before, index, element]), .. }),
            ) if first.is_blank() && *before == current.items => Some([*index, *element]),
            _ => None,
        };
        let triples = parts(first).into_iter().zip(parts(current)).zip(parts(next));
        carried.extend(triples.map(|((first, current), next)| Carried {
            first,
            current,
            next,
            write: write.take(),
        }));
    }
    let roots = carried.iter().flat_map(|it| it.write.unwrap_or([it.next; 2])).chain([goes_on]);
    let read = net.state.borrow().needed(roots.map(|it| it.id).collect(), first_inner);
    let is_any_read = carried.iter().any(|it| it.write.is_some() && read.contains(&it.current.id));
    carried.iter_mut().filter(|_| is_any_read).for_each(|it| it.write = None);

    let round = Round { carried, goes_on, first_inner };
    let last = recurrent::fuse(&round).unwrap_or_else(|| round.as_loop(starts, nodes));
    let mut last = round
        .carried
        .iter()
        .zip(last)
        .map(|(it, last)| if it.next == it.current { it.first } else { last });
    let mut results = Vec::from_iter(first.iter().map(|value| rebuilt(value, &mut last)));
    for value in &mut results {
        if let Value::List(list) = value {
            list.is_whole = list
                .items
                .size(0)
                .is_some_and(|rows| rows > 0 && list.length.number() == Some(rows as f64));
            list.is_uniform |= list.is_whole;
        }
    }
    Ok(results)
}
