//! The fused LSTM and GRU cells, and greedy CTC decoding.

use graphdef_proto::DataType;
use graphdef_tensor::Array;

use super::join::{concat, stack, unstack};
use super::matmul::product_of;
use super::tokens::sparse_rows;
use super::{Kernel, Outputs, add};
use crate::context::{Context, index_in, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};

const MISFIT: &str = "the inputs, the state and the weights do not fit each other";
/// Which quarter of the weights belongs to the input gate, the candidate and the forget gate.
const ICFO: [usize; 3] = [0, 1, 2];
const IFCO: [usize; 3] = [0, 2, 1];

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "LSTMBlockCell" => |c| {
            let inputs = [c.input(0)?, c.input(1)?, c.input(2)?];
            lstm_step(c, inputs, ICFO, c.attrs.float("forget_bias")?)
        },
        "BlockLSTM" => |c| lstm(c, ICFO, c.attrs.float("forget_bias")?),
        "BlockLSTMV2" => |c| lstm(c, IFCO, 0.0),
        "GRUBlockCell" => |c| gru_step(c),
        "CTCGreedyDecoder" => |c| decode_greedily(c),
        _ => return None,
    })
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// `[x, state] * weights + bias`, which holds `count` gates for each element of the state.
fn gates(c: &Context, [x, state, weights, bias]: [&Array; 4], count: usize) -> Result<Vec<f32>> {
    let &[_, width @ (1..)] = state.dims() else { return Err(KernelError::Invalid(MISFIT)) };
    require(weights.rank() == 2 && weights.dims()[1..] == *bias.dims(), MISFIT)?;
    require(bias.len() / count == width && bias.len() % count == 0, MISFIT)?;
    let joined = concat(c, &[x.clone(), state.clone()], 1)?;
    Ok(load(&add(c, &product_of(c, [&joined, weights], [false; 2])?, bias)?)?.into_owned())
}

/// One array like `state` for each of the results that every cell has.
fn separated<const N: usize>(cells: &[[f32; N]], state: &Array) -> Outputs<'static> {
    let part = |index: usize| cells.iter().map(|cell| cell[index]).collect();
    (0..N).map(|index| store(part(index), state.dtype(), state.dims())).collect()
}

/// The node's last five inputs are the weights, three peepholes and the bias.
fn lstm_step(
    c: &Context,
    [x, memory, state]: [&Array; 3],
    order: [usize; 3],
    forget_bias: f64,
) -> Outputs<'static> {
    let first = c.inputs.len().saturating_sub(5);
    let sums = gates(c, [x, state, c.input(first)?, c.input(first + 4)?], 4)?;
    require(memory.dims() == state.dims(), MISFIT)?;
    let (width, clip) = (state.dims()[1], c.attrs.float("cell_clip")? as f32);
    let peephole = |index| match c.attrs.flag("use_peephole")? {
        true if c.unread(first + index)?.dims() != [width] => Err(KernelError::Invalid(MISFIT)),
        true => load::<f32>(c.input(first + index)?),
        false => Ok(vec![0.0; width].into()),
    };
    let (peepholes, memory) = ([peephole(1)?, peephole(2)?, peephole(3)?], load::<f32>(memory)?);
    let cells = memory.iter().enumerate().map(|(at, &old)| {
        let sum = |quarter: usize| sums[(at / width * 4 + quarter) * width + at % width];
        let peep = |index: usize| peepholes[index][at % width];
        let (input, candidate) = (sigmoid(sum(order[0]) + old * peep(0)), sum(order[1]).tanh());
        let forget = sigmoid(sum(order[2]) + forget_bias as f32 + old * peep(1));
        let new = input * candidate + forget * old;
        let new = if clip > 0.0 { new.clamp(-clip, clip) } else { new };
        let output = sigmoid(sum(3) + new * peep(2));
        [input, new, forget, output, candidate, new.tanh(), output * new.tanh()]
    });
    separated(&Vec::from_iter(cells), state)
}

/// The steps after the stated length are zero.
fn lstm(c: &Context, order: [usize; 3], forget_bias: f64) -> Outputs<'static> {
    let (length, sequence) = (size(c.int(0)?)?, c.input(1)?);
    require(sequence.rank() == 3 && length <= sequence.dims()[0], MISFIT)?;
    let (mut memory, mut state) = (c.input(2)?.clone(), c.input(3)?.clone());
    c.reserve(state.dtype(), &[14, sequence.dims()[0], state.len()])?;
    let mut outputs = vec![Vec::new(); 7];
    for x in &unstack(c, sequence, 0)?[..length] {
        let results = lstm_step(c, [x, &memory, &state], order, forget_bias)?;
        (memory, state) = (results[1].clone(), results[6].clone());
        outputs.iter_mut().zip(results).for_each(|(steps, result)| steps.push(result));
    }
    let zeros = Array::zeros(state.dtype(), state.dims())?;
    outputs.iter_mut().for_each(|steps| steps.resize(sequence.dims()[0], zeros.clone()));
    outputs.iter().map(|steps| stack(c, steps, 0)).collect()
}

fn gru_step(c: &Context) -> Outputs<'static> {
    let (x, state) = (c.input(0)?, c.input(1)?);
    let sums = gates(c, [x, state, c.input(2)?, c.input(4)?], 2)?;
    let (width, old) = (state.dims()[1], load::<f32>(state)?);
    let gate = |at: usize, half: usize| sigmoid(sums[(at / width * 2 + half) * width + at % width]);
    let reset = old.iter().enumerate().map(|(at, old)| old * gate(at, 0)).collect();
    let reset = store(reset, state.dtype(), state.dims())?;
    let candidates = gates(c, [x, &reset, c.input(3)?, c.input(5)?], 1)?;
    let cells = candidates.into_iter().map(f32::tanh).enumerate().map(|(at, candidate)| {
        [gate(at, 0), gate(at, 1), candidate, gate(at, 1) * (old[at] - candidate) + candidate]
    });
    separated(&Vec::from_iter(cells), state)
}

fn decode_greedily(c: &Context) -> Outputs<'static> {
    let (logits, lengths) = (c.input(0)?, c.sizes(1)?);
    let &[steps @ (1..), batch, classes @ (1..)] = logits.dims() else {
        return Err(KernelError::Invalid("the logits are empty or misshapen"));
    };
    require(
        lengths.len() == batch && lengths.iter().all(|&it| it <= steps),
        "the lengths do not fit",
    )?;
    let (blank, merges) = (c.attrs.int("blank_index")?, c.attrs.flag("merge_repeated")?);
    let blank = index_in(if blank < 0 { blank + classes as i64 } else { blank }, classes)?;
    let (values, mut labels, mut counts, mut losses) =
        (load::<f64>(logits)?, vec![], vec![], vec![]);
    for (example, length) in lengths.into_iter().enumerate() {
        let (start, mut previous, mut loss) = (labels.len(), blank, 0.0);
        for row in values.chunks(classes).skip(example).step_by(batch).take(length) {
            let best =
                (1..classes).fold(0, |best, next| if row[next] > row[best] { next } else { best });
            labels.extend((best != blank && !(merges && best == previous)).then_some(best as i64));
            (previous, loss) = (best, loss - row[best]);
        }
        counts.push(labels.len() - start);
        losses.push(loss);
    }
    let ([indices, shape], count) = (sparse_rows(&counts)?, labels.len());
    Ok(vec![
        indices,
        store(labels, DataType::INT64, &[count])?,
        shape,
        store(losses, logits.dtype(), &[batch, 1])?,
    ])
}
