//! Einsum, as sums over single inputs followed by one batch of matrix products.

use graphdef_proto::Attr;
use graphdef_tensor::{Array, Dims};

use super::matmul::product_of;
use super::reduction::{Reducer, reduce};
use super::slice::transpose;
use super::{Kernel, Outputs, one};
use crate::assembly::copy;
use crate::context::{Context, reshaped};
use crate::error::{KernelError, Result, require};
use crate::walk::View;

/// A letter's byte, or, counting down from -1, an axis of the ellipsis from its end.
type Label = isize;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    (op == "Einsum").then_some(einsum)
}

/// The labels of a subscript whose ellipsis stands for `hidden` axes.
fn labels(subscript: &str, hidden: usize) -> Vec<Label> {
    let letters = |text: &str| text.bytes().map(Label::from).collect::<Vec<_>>();
    match subscript.split_once("...") {
        Some((head, tail)) => {
            [letters(head), (-(hidden as isize)..0).collect(), letters(tail)].concat()
        }
        None => letters(subscript),
    }
}

struct Term<'a> {
    array: Array<'a>,
    labels: Vec<Label>,
}

impl<'a> Term<'a> {
    fn axis(&self, label: Label) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    /// 1 for a label that the term lacks.
    fn size(&self, label: Label) -> usize {
        self.axis(label).map_or(1, |axis| self.array.dims()[axis])
    }

    /// Takes the diagonal along repeated labels, and sums over those that are not `needed`.
    fn reduced(self, c: &Context, needed: &[Label]) -> Result<Term<'a>> {
        let whole = View::whole(self.array.dims());
        let (mut view, mut labels) = (View::whole(&[]), Vec::new());
        for ((&label, &size), &stride) in self.labels.iter().zip(&whole.dims).zip(&whole.strides) {
            if let Some(axis) = labels.iter().position(|&seen| seen == label) {
                require(view.dims[axis] == size, "a label has two sizes")?;
                view.strides[axis] += stride;
            } else {
                labels.push(label);
                view.dims.push(size);
                view.strides.push(stride);
            }
        }
        let mut array =
            if labels == self.labels { self.array } else { copy(c, &self.array, &view)? };
        let summed: Vec<bool> = labels.iter().map(|label| !needed.contains(label)).collect();
        if summed.contains(&true) {
            let kept = view.dims.iter().zip(&summed).filter(|(_, summed)| !**summed);
            let dims: Dims = kept.map(|(&size, _)| size).collect();
            array = reshaped(&reduce(c, &array, &summed, Reducer::Sum)?, &dims)?;
            labels.retain(|label| needed.contains(label));
        }
        Ok(Term { array, labels })
    }

    fn arranged(&self, c: &Context, order: &[Label]) -> Result<Array<'a>> {
        let axes: Dims = order.iter().filter_map(|&label| self.axis(label)).collect();
        transpose(c, &self.array, &axes)
    }

    /// A matrix for each position in `batch`.
    fn matrices(&self, c: &Context, [batch, rows, columns]: [&[Label]; 3]) -> Result<Array<'a>> {
        let mut dims: Dims = batch.iter().map(|&label| self.size(label)).collect();
        dims.extend([rows, columns].map(|group| group.iter().map(|&l| self.size(l)).product()));
        reshaped(&self.arranged(c, &[batch, rows, columns].concat())?, &dims)
    }
}

fn einsum<'a>(c: &Context<'_, 'a>) -> Outputs<'a> {
    let equation = c.attrs.get("equation", Attr::str)?;
    let (inputs, output) = equation.split_once("->").ok_or(KernelError::Attr("equation"))?;
    require(inputs.split(',').count() == c.inputs.len(), "the equation has other inputs")?;
    let (mut terms, mut widest) = (Vec::new(), 0);
    for (index, subscript) in inputs.split(',').enumerate() {
        let array = c.input(index)?.clone();
        let hidden = array.rank().saturating_sub(labels(subscript, 0).len());
        let labels = labels(subscript, hidden);
        require(labels.len() == array.rank(), "an input does not fit its subscript")?;
        widest = widest.max(hidden);
        terms.push(Term { array, labels });
    }
    require(widest == 0 || output.contains("..."), "the output lacks the ellipsis")?;
    let output = labels(output, widest);
    for (position, &label) in output.iter().enumerate() {
        require(terms.iter().any(|term| term.axis(label).is_some()), "a label is in no input")?;
        if output[..position].contains(&label) {
            return Err(KernelError::Unsupported("the output repeats a label"));
        }
    }
    let result = match (terms.pop(), terms.pop(), terms.is_empty()) {
        (Some(only), None, _) => only.reduced(c, &output)?,
        (Some(right), Some(left), true) => contract(c, left, right, &output)?,
        _ => return Err(KernelError::Invalid("it takes one or two inputs")),
    };
    one(result.arranged(c, &output))
}

fn contract(c: &Context, left: Term, right: Term, output: &[Label]) -> Result<Term<'static>> {
    let left = left.reduced(c, &[output, &right.labels].concat())?;
    let right = right.reduced(c, &[output, &left.labels].concat())?;
    let is_shared = |label| label < 0 || (left.axis(label).and(right.axis(label))).is_some();
    let among = |labels: &[Label], test: &dyn Fn(Label) -> bool| {
        Vec::from_iter(labels.iter().copied().filter(|&label| test(label)))
    };
    let mut letters = among(&left.labels, &|label| label >= 0 && is_shared(label)).into_iter();
    require(letters.all(|label| left.size(label) == right.size(label)), "a label has two sizes")?;
    let batch = among(output, &is_shared);
    let inner = among(&left.labels, &|label| !output.contains(&label));
    let [rows, columns] = [&left, &right].map(|term| among(&term.labels, &|l| !is_shared(l)));
    let a = left.matrices(c, [&batch, &rows, &inner])?;
    let b = right.matrices(c, [&batch, &inner, &columns])?;
    let product = product_of(c, [&a, &b], [false; 2])?;
    let mut dims = Dims::from_slice(&product.dims()[..batch.len()]);
    dims.extend(rows.iter().map(|&l| left.size(l)).chain(columns.iter().map(|&l| right.size(l))));
    Ok(Term { array: reshaped(&product, &dims)?, labels: [batch, rows, columns].concat() })
}
