//! The fused cells. They are spelled out as plain ones are, so a loop over one can become an LSTM or
//! a GRU.

use super::matmul::matmul;
use super::{Call, Outputs, Rule, many};
use crate::error::Result;
use crate::net::Val;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "LSTMBlockCell" => |c| lstm(c),
        "GRUBlockCell" => |c| {
            let h = c.ranked(1, 2)?;
            let [reset, update] = sums(c, h, [2, 4])?.map(|it| it.map("Sigmoid"));
            let [candidate] = sums(c, h * reset, [3, 5])?.map(|it| it.map("Tanh"));
            many([reset, update, candidate, update * h + (h.like(1) - update) * candidate])
        },
        _ => return None,
    })
}

/// What goes into each gate, given the positions of the weights and the bias among the inputs.
fn sums<'n, const N: usize>(
    c: &Call<'_, 'n>,
    state: Val<'n>,
    [weights, bias]: [usize; 2],
) -> Result<[Val<'n>; N]> {
    let all = matmul(Val::concat(&[c.ranked(0, 2)?, state], 1), c.ranked(weights, 2)?)
        + c.ranked(bias, 1)?;
    let parts = if N == 1 { vec![all] } else { all.split(1, &[all.dim(1) / N as i64; N]) };
    Ok(std::array::from_fn(|gate| parts[gate]))
}

fn lstm<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let [_, old, _, _, peep_input, peep_forget, peep_output] = c.inputs()?;
    let [input, candidate, forget, output] = sums(c, c.ranked(2, 2)?, [3, 7])?;
    let gate = |sum: Val<'n>, memory: Val<'n>, peephole| {
        (if c.flag("use_peephole") { sum + memory * peephole } else { sum }).map("Sigmoid")
    };
    let (input, candidate) = (gate(input, old, peep_input), candidate.map("Tanh"));
    let (forget, clip) =
        (gate(forget + c.float("forget_bias")?, old, peep_forget), c.float("cell_clip")?);
    let new = input * candidate + forget * old;
    let new = if clip > 0.0 { new.min(clip).max(-clip) } else { new };
    let (output, squashed) = (gate(output, new, peep_output), new.map("Tanh"));
    many([input, new, forget, output, candidate, squashed, output * squashed])
}
