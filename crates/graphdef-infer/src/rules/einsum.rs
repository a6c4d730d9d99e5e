//! Einsum.

use super::prelude::*;

const ELLIPSIS: &str = "...";

pub(super) fn rule(op: &str) -> Option<Rule> {
    matches!(op, "Einsum" | "XlaEinsum").then_some(einsum)
}

/// What the inputs say about each label and about the ellipsis.
struct Labels {
    dims: [Option<Dim>; 128],
    /// `None` if no input has an ellipsis.
    broadcast: Option<Shape>,
}

/// The labels before and after a term's ellipsis; `None` for the second if it has none.
fn split(term: &str) -> Result<(&str, Option<&str>)> {
    let (before, after) = match term.split_once(ELLIPSIS) {
        Some((before, after)) => (before, Some(after)),
        None => (term, None),
    };
    let mut labels = before.bytes().chain(after.unwrap_or_default().bytes());
    require!(labels.all(|label| label.is_ascii_alphabetic()), "the equation has an invalid label");
    Ok((before, after))
}

fn bind<'c>(c: &Context<'c>) -> Result<(Labels, &'c str)> {
    let Some((terms, output)) = c.attr_str("equation")?.split_once("->") else {
        return Err(conflict!("the equation must have one '->'"));
    };
    let (given, inputs) = (terms.split(',').count(), c.inputs.len());
    require!(given == inputs && inputs <= 2, "the equation has {given} terms for {inputs} inputs");
    let mut labels = Labels { dims: [None; 128], broadcast: None };
    for (term, input) in terms.split(',').zip(c.inputs) {
        let (before, after) = split(term)?;
        let named = before.len() + after.map_or(0, str::len);
        let input = match after {
            Some(_) => input.shape.at_least(named)?.clone(),
            None => input.shape.with_rank(named)?,
        };
        let from_end = (1..).map(|back: i64| -back).zip(after.unwrap_or_default().bytes().rev());
        for (axis, label) in (0..).zip(before.bytes()).chain(from_end) {
            let bound = &mut labels.dims[usize::from(label)];
            *bound = Some(bound.unwrap_or(Dim::UNKNOWN).merge(input.dim(axis))?);
        }
        if let Some(after) = after {
            let run = input.without_last(after.len()).part(before.len()..);
            labels.broadcast =
                Some(labels.broadcast.unwrap_or_else(Shape::scalar).broadcast(&run)?);
        }
    }
    Ok((labels, output))
}

fn einsum(c: &mut Context) -> Result {
    let (labels, output) = bind(c)?;
    let (before, after) = split(output)?;
    let named = |term: &str| -> Result<Shape> {
        let missing = || conflict!("the output has a label that no input has");
        term.bytes().map(|label| labels.dims[usize::from(label)].ok_or_else(missing)).collect()
    };
    let run = labels.broadcast.clone().unwrap_or_else(Shape::scalar);
    let Some(after) = after else {
        let is_empty = run.rank().is_none_or(|rank| rank == 0);
        require!(is_empty, "the output needs an ellipsis for the dimensions {run}");
        return c.output(named(before)?);
    };
    c.output(named(before)?.concat(&run).concat(&named(after)?))
}

/// How many products an Einsum sums.
pub(crate) fn multiplications(c: &Context) -> Option<u64> {
    let (labels, _) = bind(c).ok()?;
    let named: Shape = labels.dims.into_iter().flatten().collect();
    named.concat(&labels.broadcast.unwrap_or_else(Shape::scalar)).element_count()
}
