//! Finds the loops that are an LSTM or a GRU, by the formula that their body computes.
//!
//! No name or attr is trusted, so this serves every release of Keras and TensorFlow's own cells. A
//! loop that does anything more, such as masking, stays a Loop.

use graphdef_proto::DataType as T;

use super::round::{Carried, Round};
use crate::net::{Attribute, Val};

/// A gate is a few ops deep.
const DEEPEST_GATE: usize = 8;

/// A sum of products with constant matrices, plus a constant vector.
struct Affine<'n> {
    terms: Vec<(Val<'n>, Val<'n>)>,
    bias: Val<'n>,
}

impl<'n> Affine<'n> {
    fn of(x: Val<'n>, depth: usize) -> Option<Self> {
        let depth = depth.checked_sub(1)?;
        if let Some(&[left, weights]) = x.operands("MatMul").as_deref() {
            weights.constant().filter(|it| it.rank() == 2 && left.rank() == Some(2))?;
            let is_joined = left
                .made_by("Concat")
                .is_some_and(|it| matches!(it.attribute("axis"), Some(Attribute::Int(1))));
            let parts = left.operands("Concat").filter(|_| is_joined).unwrap_or(vec![left]);
            let (mut terms, mut start) = (Vec::new(), 0);
            for &part in &parts {
                let end = start + if is_joined { part.size(1)? } else { weights.size(0)? };
                terms.push((part, weights.slice(0, std::mem::replace(&mut start, end), end, 1)));
            }
            return Some(Affine {
                terms,
                bias: weights.zero().expand(x.net.ints(&[weights.size(1)?])),
            });
        }
        if let Some((whole, start, end)) = columns(x) {
            let Affine { terms, bias } = Affine::of(whole, depth)?;
            let terms = terms
                .into_iter()
                .map(|(input, weights)| (input, weights.slice(1, start, end, 1)))
                .collect();
            return Some(Affine { terms, bias: bias.slice(0, start, end, 1) });
        }
        either_way(x, "Add", |left, right| {
            let mut sum = Affine::of(left, depth)?;
            if let Some(constant) = right.constant() {
                let fits = constant.rank() <= 2
                    && constant.dims().iter().rev().skip(1).all(|&size| size == 1);
                let bias = (fits && [1, sum.bias.size(0)?].contains(&(constant.len() as i64)))
                    .then(|| right.reshape_to(&[-1]))?;
                return Some(Affine { bias: sum.bias + bias, ..sum });
            }
            let more = Affine::of(right, depth).filter(|it| it.bias.size(0) == sum.bias.size(0))?;
            sum.terms.extend(more.terms);
            Some(Affine { bias: sum.bias + more.bias, ..sum })
        })
    }

    /// What goes into this activation.
    fn before(op: &str, x: Val<'n>) -> Option<Self> {
        Affine::of(x.operands(op)?[0], DEEPEST_GATE)
    }

    /// If it has just two terms, one of which takes `state`: the other's input, and both matrices.
    fn over(self, state: Val<'n>) -> Option<Gate<'n>> {
        let [first, second] = self.terms[..] else { return None };
        let ((input, kernel), (_, recurrent)) =
            [(first, second), (second, first)].into_iter().find(|it| it.1.0 == state)?;
        Some(Gate {
            input,
            kernel,
            recurrent,
            biases: [self.bias, self.bias.zero().expand(self.bias.shape())],
        })
    }
}

/// The matrix that `x` is some columns of, and their range.
fn columns(x: Val<'_>) -> Option<(Val<'_>, i64, i64)> {
    if let Some(node) =
        x.made_by("Split").filter(|it| matches!(it.attribute("axis"), Some(Attribute::Int(1))))
    {
        let (inputs, port) =
            (x.operands("Split")?, node.outputs.iter().position(|&it| it == x.id)?);
        let sizes = inputs[1].ints()?;
        let start = sizes[..port].iter().sum();
        return Some((inputs[0], start, start + sizes[port]));
    }
    let inputs = x.operands("Slice")?;
    let [start, end, 1, 1] =
        inputs[1..].iter().map(|it| it.ints()?.pop()).collect::<Option<Vec<_>>>()?[..]
    else {
        return None;
    };
    Some((inputs[0], start, end))
}

/// Tries both orders of the operands of `op`.
fn either_way<'n, R>(
    x: Val<'n>,
    op: &str,
    matches: impl Fn(Val<'n>, Val<'n>) -> Option<R>,
) -> Option<R> {
    let [left, right] = x.operands(op)?[..] else { return None };
    matches(left, right).or_else(|| matches(right, left))
}

/// What `x` is the product of with `factor`.
fn cofactor<'n>(x: Val<'n>, factor: Val<'n>) -> Option<Val<'n>> {
    either_way(x, "Mul", |left, right| (left == factor).then_some(right))
}

struct Gate<'n> {
    input: Val<'n>,
    kernel: Val<'n>,
    recurrent: Val<'n>,
    /// For the input and for the state.
    biases: [Val<'n>; 2],
}

struct Cell<'n> {
    op: &'static str,
    /// In ONNX's order.
    gates: Vec<Gate<'n>>,
    /// The output first.
    states: Vec<Carried<'n>>,
    resets_after: bool,
}

fn lstm<'n>(h: Carried<'n>, round: &Round<'n>) -> Option<Cell<'n>> {
    let gate = |op, x| Affine::before(op, x)?.over(h.current);
    either_way(h.next, "Mul", |output, squashed| {
        let memory = squashed.operands("Tanh")?[0];
        let c = *round.carried.iter().find(|it| it.next == memory)?;
        either_way(memory, "Add", |kept, added| {
            let (input, candidate) = either_way(added, "Mul", |input, candidate| {
                gate("Sigmoid", input).zip(gate("Tanh", candidate))
            })?;
            let gates = vec![
                input,
                gate("Sigmoid", output)?,
                gate("Sigmoid", cofactor(kept, c.current)?)?,
                candidate,
            ];
            Some(Cell { op: "LSTM", gates, states: vec![h, c], resets_after: false })
        })
    })
}

fn gru(h: Carried<'_>) -> Option<Cell<'_>> {
    let gate = |x| Affine::before("Sigmoid", x)?.over(h.current);
    let (update, candidate) = either_way(h.next, "Add", |kept, added| {
        let update = cofactor(kept, h.current)?;
        either_way(added, "Mul", |rest, candidate| {
            let [whole, part] = rest.operands("Sub")?[..] else { return None };
            (whole.number() == Some(1.0) && whole.rank() == Some(0) && part == update)
                .then_some((update, candidate))
        })
    })?;
    let reset_before = || {
        let sum = Affine::before("Tanh", candidate)?;
        let (gated, reset) =
            sum.terms.iter().find_map(|&(input, _)| Some((input, cofactor(input, h.current)?)))?;
        Some((gate(reset)?, sum.over(gated)?, false))
    };
    let reset_after = || {
        either_way(candidate.operands("Tanh")?[0], "Add", |own, gated| {
            either_way(gated, "Mul", |reset, recalled| {
                let (own, recalled) =
                    (Affine::of(own, DEEPEST_GATE)?, Affine::of(recalled, DEEPEST_GATE)?);
                let (&[(input, kernel)], &[(state, recurrent)]) =
                    (&own.terms[..], &recalled.terms[..])
                else {
                    return None;
                };
                let candidate =
                    Gate { input, kernel, recurrent, biases: [own.bias, recalled.bias] };
                (state == h.current).then_some((gate(reset)?, candidate, true))
            })
        })
    };
    let (reset, candidate, resets_after) = reset_before().or_else(reset_after)?;
    Some(Cell {
        op: "GRU",
        gates: vec![gate(update)?, reset, candidate],
        states: vec![h],
        resets_after,
    })
}

/// The number of iterations, if the loop only counts up to limits from outside.
fn trips<'n>(round: &Round<'n>) -> Option<Val<'n>> {
    let (mut pending, mut limits) = (vec![round.goes_on], Vec::new());
    while let Some(test) = pending.pop().filter(|_| limits.len() + pending.len() < DEEPEST_GATE) {
        if let Some(both) = test.operands("And") {
            pending.extend(both);
            continue;
        }
        let [count, limit] = test.operands("Less")?[..] else { return None };
        round.carried.iter().find(|it| it.next == count && it.counts())?;
        limits.push(
            Some(limit).filter(|it| is_outer(*it, round) && it.rank() == Some(0))?.cast(T::INT64),
        );
        if pending.is_empty() {
            return Some(limits.into_iter().reduce(Val::min)?.max(0));
        }
    }
    None
}

fn is_outer(x: Val, round: &Round) -> bool {
    x.id < round.first_inner || x.constant().is_some()
}

/// The last value of each tensor that the loop carries, if one op of ONNX can compute them all.
pub(super) fn fuse<'n>(round: &Round<'n>) -> Option<Vec<Val<'n>>> {
    let cell = round.carried.iter().find_map(|&h| lstm(h, round).or_else(|| gru(h)))?;
    let (net, input, h) = (round.goes_on.net, cell.gates[0].input, cell.states[0]);
    let [sequence, index] = input.operands("Gather")?[..] else { return None };
    let (width, units) = (cell.gates[0].kernel.size(0)?, cell.gates[0].recurrent.size(0)?);
    let fits = |it: &Gate<'n>| {
        it.input == input
            && it.kernel.dims() == Some(vec![width, units])
            && it.recurrent.dims() == Some(vec![units; 2])
    };
    let is_row = matches!(input.made_by("Gather")?.attribute("axis"), Some(Attribute::Int(0)))
        && round.is_counter(index);
    if !(is_row
        && is_outer(sequence, round)
        && input.dtype() == T::FLOAT
        && cell.gates.iter().all(fits))
    {
        return None;
    }

    let trips = trips(round)?;
    let stacked = |part: &dyn Fn(&Gate<'n>) -> Val<'n>| {
        Val::concat(&Vec::from_iter(cell.gates.iter().map(part)), 0).unsqueeze([0])
    };
    let biases = Val::concat(&[0, 1].map(|side| stacked(&|it| it.biases[side])), 1);
    let weights = [
        stacked(&|it| it.kernel.transposed(&[1, 0])),
        stacked(&|it| it.recurrent.transposed(&[1, 0])),
        biases,
    ];
    let state_shape = net.vector(&[net.int(1), sequence.dim(1), net.int(units)]);
    let firsts = Vec::from_iter(cell.states.iter().map(|it| it.first.expand(state_shape)));
    let given = [sequence.slice(0, 0, trips, 1)]
        .into_iter()
        .chain(weights)
        .map(Some)
        .chain([None])
        .chain(firsts.iter().copied().map(Some));
    let mut attributes = vec![("hidden_size", Attribute::Int(units))];
    attributes.extend(cell.resets_after.then_some(("linear_before_reset", Attribute::Int(1))));
    let results =
        net.node(cell.op, &Vec::from_iter(given), attributes, &vec![T::FLOAT; 1 + firsts.len()]);
    let outputs = results[0]
        .with_dims(vec![trips.number().map_or(-1, |it| it as i64), 1, -1, units])
        .squeeze(&[1]);

    let last = |it: &Carried<'n>| match (
        it.write,
        cell.states.iter().position(|state| state.current == it.current),
    ) {
        (Some([index, element]), _) if element == h.next && round.is_counter(index) => {
            Some(outputs)
        }
        (Some([index, element]), _) if element == h.next && index.number() == Some(0.0) => {
            Some(outputs.tail(0, -1))
        }
        (None, Some(state)) if trips.number().is_some_and(|it| it > 0.0) => {
            Some(results[1 + state].squeeze(&[0]))
        }
        (None, Some(state)) => {
            Some(results[1 + state].unless(trips.equal(0), firsts[state]).squeeze(&[0]))
        }
        (None, None) if it.counts() => Some(trips.cast(it.first.dtype())),
        (None, None) if it.next == it.current => Some(it.first),
        _ => None,
    };
    round.carried.iter().map(last).collect()
}
