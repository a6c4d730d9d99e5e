//! Fused recurrent cells and layers.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "GRUBlockCell" => |c| c.signature("[n,?] [?,h] -> [n,h]"),
        "GRUBlockCellGrad" => |c| c.signature("[n,x] [?,h] [?,g] -> [n,x] [n,h] [n,h] [n,g]"),
        "LSTMBlockCell" => |c| c.signature("[n,?] [?,h] -> [n,h]"),
        "LSTMBlockCellGrad" => |c| {
            let ([batch, _], [_, units]) = (c.dims(0)?, c.dims(1)?);
            c.signature("[n,?] [?,h] -> [n,h] _ [h]")?;
            c.set(1, shape([batch, units.times(Dim::new(4))]));
            Ok(())
        },
        "BlockLSTM" | "BlockLSTMV2" => |c| {
            let ([steps, batch, _], [biases]) = (c.dims(1)?, c.dims(8)?);
            c.output_all(shape([steps, batch, biases.over_exactly(4)?]))
        },
        "BlockLSTMGrad" | "BlockLSTMGradV2" => |c| {
            let ranks = [3, 2, 2, 2, 1, 1, 1, 1].into_iter().zip(1..);
            let shapes: Result<Vec<_>> =
                ranks.map(|(rank, input)| c.shape(input).with_rank(rank)).collect();
            c.output_each(shapes?)
        },
        "CudnnRNN" | "CudnnRNNV2" => |c| cudnn(c, 1),
        "CudnnRNNV3" => |c| {
            c.dims::<1>(4)?;
            cudnn(c, 2)
        },
        "CudnnRNNBackprop" | "CudnnRNNBackpropV2" | "CudnnRNNBackpropV3" => {
            |c| c.signature("-> &0 &1 &2 &3")
        }
        "CudnnRNNParamsSize" => |c| c.signature("[] [] [] -> [1]"),
        "CudnnRNNCanonicalToParams" | "CudnnRNNCanonicalToParamsV2" => |c| c.signature("-> [?]"),
        "CudnnRNNParamsToCanonical" => |c| canonical(c, "num_params"),
        "CudnnRNNParamsToCanonicalV2" => |c| canonical(c, "num_params_weights"),
        _ => return None,
    })
}

/// An LSTM's cell state is shaped like this input.
fn cudnn(c: &mut Context, cell_input: usize) -> Result {
    let ([steps, batch, _], hidden, [_]) = (c.dims(0)?, c.dims::<3>(1)?, c.dims(3)?);
    let directions = if c.attr_str("direction")? == "bidirectional" { 2 } else { 1 };
    let output = shape([steps, batch, hidden[2].times(Dim::new(directions))]);
    let cell = match c.attr_str("rnn_mode")? {
        "lstm" => c.shape(cell_input).with_rank(3).map(|_| c.shape(cell_input).clone())?,
        _ => Shape::scalar(),
    };
    c.output_each([output, c.shape(1).clone(), cell])
}

fn canonical(c: &mut Context, weights_attr: &str) -> Result {
    c.dims::<1>(3)?;
    let weights = c.attr_count(weights_attr)?;
    c.output_each((0..).map(|port| of_rank(Some(if port < weights { 2 } else { 1 }))))
}
