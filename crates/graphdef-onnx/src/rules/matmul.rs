//! Products of matrices.

use graphdef_proto::Attr;

use super::{Call, Outputs, Rule, one};
use crate::error::{Reason, Result, require};
use crate::net::{Attribute, UNKNOWN, Val, types};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "MatMul" => |c| {
            let left = swapped_if(c.flag("transpose_a"), c.ranked(0, 2)?)?;
            let right = swapped_if(c.flag("transpose_b"), c.ranked(1, 2)?)?;
            let (left, right) = without_transpose(left, right).unwrap_or((left, right));
            one(matmul(left, right))
        },
        "BatchMatMul" | "BatchMatMulV2" | "BatchMatMulV3" => |c| {
            let [mut left, mut right] = c.inputs()?;
            if c.op() == "BatchMatMulV3" {
                [left, right] = [left, right].map(|it| it.cast(types::widened(c.result_type())));
            }
            one(matmul(swapped_if(c.flag("adj_x"), left)?, swapped_if(c.flag("adj_y"), right)?))
        },
        "Einsum" => |c| einsum(c),
        _ => return None,
    })
}

pub(super) fn matmul<'n>(left: Val<'n>, right: Val<'n>) -> Val<'n> {
    let dims = left
        .rank()
        .filter(|_| right.rank() == Some(2))
        .and_then(|rank| left.dims_but(rank.checked_sub(1)?, right.size(1)));
    left.apply("MatMul", &[right], vec![])
        .with_dims(dims)
        .with_rank(left.rank().zip(right.rank()).map(|(a, b)| a.max(b)))
}

pub(super) fn swapped_if(swaps: bool, x: Val) -> Result<Val> {
    if !swaps {
        return Ok(x);
    }
    let rows = x.rank().ok_or(Reason::UnknownShape)?.checked_sub(2).ok_or(Reason::Malformed)?;
    Ok(x.transposed(&Vec::from_iter((0..rows).chain([rows + 1, rows]))))
}

/// A dense layer can take a flattened image with its channels first, if its weights are reordered.
fn without_transpose<'n>(flat: Val<'n>, weights: Val<'n>) -> Option<(Val<'n>, Val<'n>)> {
    let (planes, _) =
        flat.operands("Reshape")?[0].planar().filter(|_| weights.constant().is_some())?;
    let (channels, length, width) = (planes.size(1)?, weights.size(0)?, weights.size(1)?);
    let area = planes.dims()?[2..]
        .iter()
        .try_fold(1i64, |area, &size| area.checked_mul(size).filter(|_| size > 0))?;
    (area.checked_mul(channels)? == length).then(|| {
        let reordered = weights.reshape_to(&[area, channels, width]).transposed(&[1, 0, 2]);
        (planes.reshape_to(&[UNKNOWN, length]), reordered.reshape_to(&[length, width]))
    })
}

/// A tensor with a label for each axis. Those of an ellipsis are numbers, counted from its end.
struct Term<'n> {
    val: Val<'n>,
    labels: Vec<u32>,
}

fn labels(text: &str, hidden: usize) -> Vec<u32> {
    let letters =
        |text: &str| Vec::from_iter(text.chars().map(|letter| u32::from(letter) + (1 << 16)));
    match text.split_once("...") {
        Some((before, after)) => {
            [letters(before), (0..hidden as u32).rev().collect(), letters(after)].concat()
        }
        None => letters(text),
    }
}

impl<'n> Term<'n> {
    fn axes(&self, labels: &[u32]) -> Vec<usize> {
        labels.iter().filter_map(|label| self.labels.iter().position(|own| own == label)).collect()
    }

    /// Takes the diagonal where a label stands twice, and sums over the labels that are not needed.
    fn keeping(mut self, is_needed: impl Fn(&u32) -> bool) -> Self {
        let mut distinct = self.labels.clone();
        distinct.sort_unstable();
        distinct.dedup();
        if distinct.len() < self.labels.len() {
            let letter =
                |label| char::from(b'a' + (distinct.partition_point(|it| it < label) % 26) as u8);
            let [from, to] = [&self.labels, &distinct]
                .map(|labels| String::from_iter(labels.iter().map(letter)));
            if distinct.len() > 26 {
                self.val.net.fail(Reason::Attr("equation"));
            }
            let diagonal = self.val.apply(
                "Einsum",
                &[],
                vec![("equation", Attribute::Text(format!("{from}->{to}")))],
            );
            self = Term { val: diagonal.with_rank(distinct.len()), labels: distinct };
        }
        let (labels, summed): (Vec<u32>, Vec<u32>) =
            self.labels.iter().partition(|label| is_needed(label));
        Term { val: self.val.sum(&self.axes(&summed), false), labels }
    }

    /// A stack of matrices, whose rows and columns each stand for several labels.
    fn as_matrices(&self, batch: &[u32], rows: &[u32], columns: &[u32]) -> Val<'n> {
        let moved = self.val.transposed(&self.axes(&[batch, rows, columns].concat()));
        if rows.len() == 1 && columns.len() == 1 {
            return moved;
        }
        let merged =
            [rows, columns].map(|labels| self.val.net.product(&self.val.sizes(self.axes(labels))));
        moved.reshape(
            self.val.net.vector(&[&self.val.sizes(self.axes(batch))[..], &merged].concat()),
        )
    }
}

/// As a MatMul between transposes, which every runtime has and does fast.
fn einsum<'n>(c: &Call<'_, 'n>) -> Outputs<'n> {
    let (inputs, output) =
        c.attr("equation", Attr::str)?.split_once("->").ok_or(Reason::Attr("equation"))?;
    let (mut terms, mut most_hidden) = (Vec::new(), 0);
    for (index, text) in inputs.split(',').enumerate() {
        let hidden = c.rank(index)?.saturating_sub(labels(text, 0).len());
        terms.push(Term { val: c.input(index)?, labels: labels(text, hidden) });
        require(terms[index].labels.len() == c.rank(index)?, Reason::Malformed)?;
        most_hidden = most_hidden.max(hidden);
    }
    let output = labels(output, most_hidden);
    let result = match (terms.pop(), terms.pop(), terms.pop()) {
        (Some(only), None, _) => only.keeping(|label| output.contains(label)),
        (Some(right), Some(left), None) => {
            let left = left.keeping(|label| output.contains(label) || right.labels.contains(label));
            let right =
                right.keeping(|label| output.contains(label) || left.labels.contains(label));
            contract(&left, &right, &output)
        }
        _ => return Err(Reason::Malformed),
    };
    let order = result.axes(&output);
    require(
        order.len() == output.len()
            && (0..result.labels.len()).all(|it| order.contains(&it))
            && order.len() == result.labels.len(),
        Reason::Malformed,
    )?;
    one(result.val.transposed(&order))
}

fn contract<'n>(left: &Term<'n>, right: &Term<'n>, output: &[u32]) -> Term<'n> {
    let (shared, rows): (Vec<u32>, Vec<u32>) =
        left.labels.iter().partition(|it| right.labels.contains(it));
    let (batch, summed): (Vec<u32>, Vec<u32>) = shared.iter().partition(|it| output.contains(it));
    let columns = Vec::from_iter(right.labels.iter().copied().filter(|it| !shared.contains(it)));
    // Against a plain matrix, the leading axes can stay as they are.
    let (stacked, merged) =
        rows.split_at(if batch.is_empty() { rows.len().saturating_sub(1) } else { 0 });
    let leading = [&batch, stacked].concat();
    let mut val = matmul(
        left.as_matrices(&leading, merged, &summed),
        right.as_matrices(&batch, &summed, &columns),
    );
    if merged.len() != 1 || columns.len() != 1 {
        let sizes = [
            val.sizes(0..batch.len()),
            left.val.sizes(left.axes(&rows)),
            right.val.sizes(right.axes(&columns)),
        ];
        val = val.reshape(val.net.vector(&sizes.concat()));
    }
    Term { val, labels: [batch, rows, columns].concat() }
}
