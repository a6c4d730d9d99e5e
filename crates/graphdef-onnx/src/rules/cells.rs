//! The fused cells. They are spelled out as plain ones are, so a loop over one can become an LSTM or
//! a GRU.

use super::matmul::matmul;
use super::{Call, Outputs, Rule, many};
use crate::error::Result;
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "LSTMBlockCell" => |c| many(lstm_step(c, [c.ranked(0, 2)?, c.input(1)?, c.ranked(2, 2)?])?),
        "BlockLSTM" | "BlockLSTMV2" => |c| lstm_sequence(c),
        "GRUBlockCell" => |c| {
            let (x, h) = (c.ranked(0, 2)?, c.ranked(1, 2)?);
            let [reset, update] = sums(c, [x, h], [2, 4])?.map(|it| it.map("Sigmoid"));
            let [candidate] = sums(c, [x, h * reset], [3, 5])?.map(|it| it.map("Tanh"));
            many([reset, update, candidate, update * h + (h.like(1) - update) * candidate])
        },
        _ => return None,
    })
}

/// What goes into each gate, given the positions of the weights and the bias among the inputs.
fn sums<'n, const N: usize>(
    c: &Call<'_, 'n>,
    input_and_state: [Val<'n>; 2],
    [weights, bias]: [usize; 2],
) -> Result<[Val<'n>; N]> {
    let all =
        matmul(Val::concat(&input_and_state, 1), c.ranked(weights, 2)?) + c.ranked(bias, 1)?;
    let parts = if N == 1 { vec![all] } else { all.split(1, &[all.dim(1) / N as i64; N]) };
    Ok(std::array::from_fn(|gate| parts[gate]))
}

/// The node's last five inputs are the weights, three peepholes and the bias.
fn lstm_step<'n>(c: &Call<'_, 'n>, [x, old, state]: [Val<'n>; 3]) -> Result<[Val<'n>; 7]> {
    let first = c.values.len().saturating_sub(5);
    let [input, second, third, output] = sums(c, [x, state], [first, first + 4])?;
    let (candidate, forget) = match c.op() {
        "BlockLSTMV2" => (third, second),
        _ => (second, third + c.float("forget_bias")?),
    };
    let gate = |sum: Val<'n>, memory: Val<'n>, peephole: usize| {
        let seen = memory * c.input(first + peephole)?;
        Ok((if c.flag("use_peephole") { sum + seen } else { sum }).map("Sigmoid"))
    };
    let (input, forget) = (gate(input, old, 1)?, gate(forget, old, 2)?);
    let (candidate, clip) = (candidate.map("Tanh"), c.float("cell_clip")?);
    let new = input * candidate + forget * old;
    let new = if clip > 0.0 { new.min(clip).max(-clip) } else { new };
    let (output, squashed) = (gate(output, new, 3)?, new.map("Tanh"));
    Ok([input, new, forget, output, candidate, squashed, output * squashed])
}

/// The steps after the stated length are zero.
fn lstm_sequence<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (length, sequence) = (c.indices(0)?.scalar(), c.ranked(1, 3)?);
    let first = [c.ranked(2, 2)?, c.ranked(3, 2)?];
    let (_, stacks) = c.net.counted_loop(length, first, |step, [memory, state]| {
        let results = lstm_step(c, [sequence.gather(0, step), memory, state])?;
        Ok(([results[1], results[6]], results.to_vec()))
    })?;
    let shape = c.net.vector(&[length, first[0].shape()]);
    let rest = [c.net.int(0), sequence.dim(0) - length];
    many(stacks.iter().map(|it| it.reshape(shape).with_rank(3).pad_axis(0, rest, it.zero())))
}
