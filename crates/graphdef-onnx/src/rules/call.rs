//! What a rule gets to see of a node.

use graphdef_infer::Facts;
use graphdef_ops::attr_or_default;
use graphdef_proto::{Attr, DataType, NodeView, OpView};

use super::Value;
use crate::error::{Reason, Result, require};
use crate::net::{Net, UNKNOWN, Val};

/// The sizes that inference has found, as the builder holds them.
pub(crate) fn dims_of(facts: &Facts) -> Option<Vec<i64>> {
    Some(facts.shape.dims()?.iter().map(|dim| dim.size().unwrap_or(UNKNOWN)).collect())
}

/// An axis, which counts from the end if it is negative.
pub(super) fn axis_in(axis: i64, rank: usize) -> Result<usize> {
    let axis = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(axis).ok().filter(|&axis| axis < rank).ok_or(Reason::Malformed)
}

/// A node with its inputs.
#[derive(Clone)]
pub(crate) struct Call<'c, 'n> {
    pub net: &'n Net<'n>,
    pub node: NodeView<'c>,
    pub definition: OpView<'c>,
    pub values: Vec<Value<'n>>,
    /// What is known of its outputs.
    pub results: &'c [Facts],
}

impl<'c, 'n> Call<'c, 'n> {
    pub fn op(&self) -> &'c str {
        self.node.op()
    }

    pub fn value(&self, index: usize) -> Result<&Value<'n>> {
        self.values.get(index).ok_or(Reason::Malformed)
    }

    pub fn input(&self, index: usize) -> Result<Val<'n>> {
        self.value(index)?.tensor()
    }

    /// The first inputs.
    pub fn inputs<const N: usize>(&self) -> Result<[Val<'n>; N]> {
        (0..N)
            .map(|index| self.input(index))
            .collect::<Result<Vec<_>>>()?
            .try_into()
            .or(Err(Reason::Malformed))
    }

    /// All inputs, of which there is at least one.
    pub fn all_inputs(&self) -> Result<Vec<Val<'n>>> {
        (0..self.values.len().max(1)).map(|index| self.input(index)).collect()
    }

    pub fn rank(&self, index: usize) -> Result<usize> {
        self.input(index)?.rank().ok_or(Reason::UnknownShape)
    }

    /// An input that must have this rank if the node is to run.
    pub fn ranked(&self, index: usize, rank: usize) -> Result<Val<'n>> {
        let input = self.input(index)?;
        require(input.rank().is_none_or(|own| own == rank), Reason::Malformed)?;
        Ok(if input.rank().is_some() { input } else { input.copy().with_rank(rank) })
    }

    /// An input of sizes or indices, as `int64`.
    pub fn indices(&self, index: usize) -> Result<Val<'n>> {
        Ok(self.input(index)?.cast(DataType::INT64))
    }

    pub fn ints(&self, index: usize) -> Result<Vec<i64>> {
        self.indices(index)?.ints().ok_or(Reason::NotConstant(index))
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        if let [only] = self.ints(index)?[..] { Ok(only) } else { Err(Reason::Malformed) }
    }

    /// The axis of input `of` that input `index` names.
    pub fn axis(&self, index: usize, of: usize) -> Result<usize> {
        axis_in(self.int(index)?, self.rank(of)?)
    }

    /// The axes of the first input that input `index` names, each once and in order.
    pub fn axes(&self, index: usize) -> Result<Vec<usize>> {
        self.sorted_axes(&self.ints(index)?)
    }

    pub fn sorted_axes(&self, axes: &[i64]) -> Result<Vec<usize>> {
        let mut axes =
            axes.iter().map(|&axis| axis_in(axis, self.rank(0)?)).collect::<Result<Vec<_>>>()?;
        axes.sort_unstable();
        axes.dedup();
        Ok(axes)
    }

    /// An attr, or its default.
    pub fn attr<T>(&self, name: &'static str, typed: fn(Attr<'c>) -> Option<T>) -> Result<T> {
        attr_or_default(self.definition, self.node, name).and_then(typed).ok_or(Reason::Attr(name))
    }

    /// Whether the op has this attr, and it is true.
    pub fn flag(&self, name: &'static str) -> bool {
        self.attr(name, Attr::bool) == Ok(true)
    }

    pub fn float(&self, name: &'static str) -> Result<f64> {
        self.attr(name, Attr::float).map(f64::from)
    }

    /// A list of integers; empty if the op has no such attr.
    pub fn list(&self, name: &'static str) -> Vec<i64> {
        self.attr(name, Attr::list).map(|list| list.ints().collect()).unwrap_or_default()
    }

    /// Whether `data_format` has the channels before the spatial axes.
    pub fn has_channels_first(&self) -> Result<bool> {
        match self.attr("data_format", Attr::str).unwrap_or("NHWC") {
            "NHWC" | "NDHWC" => Ok(false),
            "NCHW" | "NCDHW" => Ok(true),
            _ => Err(Reason::Attr("data_format")),
        }
    }

    /// The sizes of the first output, as far as they are known.
    pub fn result_dims(&self) -> Option<Vec<i64>> {
        dims_of(self.results.first()?)
    }

    pub fn result_type(&self) -> DataType {
        self.results.first().map(|facts| facts.dtype.base()).unwrap_or_default()
    }
}
