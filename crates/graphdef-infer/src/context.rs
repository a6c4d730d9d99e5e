//! All that a rule can see of a node, and all that it can say.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use graphdef_ops::attr_or_default;
use graphdef_proto::{Attr, DataType, Dim, FuncView, ListView, NodeView, OpView, Shape, ShapeView};
use smallvec::SmallVec;

use crate::algebra::{DimAlgebra, MAX_RANK, ShapeAlgebra, of_rank};
use crate::conflict::{ReportId, Shown};
use crate::cost::Cost;
use crate::facts::{Facts, Handle, NO_FACTS};
use crate::failure::{Failure, Result};
use crate::value::{Number, Reach, Value};
use crate::variables::Assignments;

pub(crate) type Ints = SmallVec<[i64; 8]>;

/// What a function gives for some arguments.
#[derive(Debug)]
pub(crate) struct Returned {
    pub results: Vec<Facts>,
    /// Whether a result may differ from the one that the function was traced with.
    pub is_stale: bool,
    /// The arguments whose variables the body may give another shape.
    pub assignments: Assignments,
    pub cost: Cost,
    /// Those of its body, and of the functions that it calls.
    pub nodes: u32,
    /// The first conflict in the body, described for a reader of the call.
    pub conflict: Option<Shown>,
    /// All conflicts in the body and below it, if it has any.
    pub report: Option<ReportId>,
}

/// Infers function bodies for the rules of ops that call them.
pub(crate) trait Calls {
    fn exists(&self, name: &str) -> bool;
    /// `None` if the function is missing, calls itself, or is past a limit.
    fn call(&mut self, name: &str, arguments: Vec<Facts>, stale: bool) -> Option<Arc<Returned>>;
}

pub(crate) struct Context<'c> {
    pub node: NodeView<'c>,
    pub op: OpView<'c>,
    pub inputs: &'c [&'c Facts],
    /// Arrive with their types, and with unknown shapes.
    pub outputs: &'c mut [Facts],
    /// Whether rules may know more than TensorFlow's import does.
    pub sharp: bool,
    /// Whether the shapes recorded on this node rest on something that need not hold.
    pub stale: bool,
    /// Set by a rule to make the shapes recorded from this node on stale.
    pub doubts_records: bool,
    pub assignments: &'c mut Assignments,
    pub producer: i32,
    /// A bit for each of the first 32 inputs whose value a rule has used.
    pub values_read: Cell<u32>,
    pub calls: &'c mut dyn Calls,
    /// The body that a plain call runs.
    pub callee: Option<Arc<Returned>>,
    /// The conflicts of the bodies that this node may run.
    pub reports: &'c mut SmallVec<[ReportId; 2]>,
}

/// Inputs.
impl<'c> Context<'c> {
    /// An input that the node lacks is wholly unknown.
    #[inline]
    pub fn input(&self, input: usize) -> &'c Facts {
        self.inputs.get(input).copied().unwrap_or(&NO_FACTS)
    }

    #[inline]
    pub fn shape(&self, input: usize) -> &'c Shape {
        &self.input(input).shape
    }

    pub fn last_input(&self) -> usize {
        self.inputs.len().saturating_sub(1)
    }

    /// The dimensions of an input that must have rank `RANK`.
    #[inline]
    pub fn dims<const RANK: usize>(&self, input: usize) -> Result<[Dim; RANK]> {
        let shape = self.shape(input);
        let Some(dims) = shape.dims() else { return Ok([Dim::UNKNOWN; RANK]) };
        dims.try_into()
            .map_err(|_| conflict!("input {input} has shape {shape}, but must have rank {RANK}"))
    }

    /// Requires these inputs to be scalars.
    pub fn scalars(&self, mut inputs: Range<usize>) -> Result {
        inputs.end = inputs.end.min(self.inputs.len());
        inputs.try_for_each(|input| self.dims::<0>(input).map(drop))
    }

    /// The one shape that these inputs must all have.
    pub fn merged(&self, mut inputs: Range<usize>) -> Result<Shape> {
        inputs.try_fold(Shape::UNKNOWN, |merged, input| merged.merge(self.shape(input)))
    }

    pub fn handle(&self, input: usize) -> Option<&'c Handle> {
        self.input(input).handle.as_deref()
    }
}

/// The values of inputs.
impl<'c> Context<'c> {
    fn note_read(&self, input: usize) {
        let bit = 1u32.checked_shl(input as u32).unwrap_or(0);
        self.values_read.set(self.values_read.get() | bit);
    }

    /// An input's value. Only in sharp mode can some of its elements be unknown.
    pub fn value(&self, input: usize) -> Option<&'c Value> {
        let value = self.input(input).value.as_deref()?;
        self.note_read(input);
        (self.sharp || value.reach == Reach::Anywhere).then_some(value)
    }

    pub fn numbers(&self, input: usize) -> Option<&'c [Number]> {
        self.value(input)?.numbers()
    }

    /// The elements of an input, if all are known.
    pub fn ints(&self, input: usize) -> Option<Ints> {
        self.numbers(input)?.iter().map(|number| number.int()).collect()
    }

    /// The value of an input with one element.
    pub fn int(&self, input: usize) -> Option<i64> {
        if let [only] = self.numbers(input)? { only.int() } else { None }
    }

    /// The dimension that a scalar input gives.
    pub fn dim_from(&self, input: usize) -> Result<Dim> {
        if self.value(input).is_some() {
            self.dims::<0>(input)?;
        }
        let Some(size) = self.int(input) else { return Ok(Dim::UNKNOWN) };
        require!(size >= 0, "input {input} is a size, but has the value {size}");
        Ok(Dim::new(size))
    }

    /// The shape that a vector input gives, in which -1 is an unknown dimension.
    pub fn shape_from(&self, input: usize) -> Result<Shape> {
        let [length] = self.dims(input)?;
        let value = self.input(input).value.as_deref();
        let Some(sizes) = value.and_then(Value::numbers).filter(|sizes| sizes.len() <= MAX_RANK)
        else {
            return Ok(of_rank(length.to_usize()));
        };
        self.note_read(input);
        let dims = sizes.iter().map(|size| {
            let size = size.int().unwrap_or(-1);
            require!(size >= -1, "input {input} is a shape, but holds the size {size}");
            Ok(Dim::new(size))
        });
        dims.collect()
    }

    /// Like [`Self::shape_from`], but the scalar -1 stands for an unknown rank.
    pub fn partial_shape_from(&self, input: usize) -> Result<Shape> {
        match self.shape(input).at_most(1)?.rank() {
            Some(0) => {
                // Import refuses a scalar that it cannot read, although that may be -1 in every run.
                let is_marker = self.int(input).map_or(self.sharp, |value| value == -1);
                require!(
                    is_marker,
                    "input {input} is a scalar shape, which must be the constant -1"
                );
                Ok(Shape::UNKNOWN)
            }
            _ => self.shape_from(input),
        }
    }
}

/// Attrs, with their defaults.
impl<'c> Context<'c> {
    #[inline]
    pub fn attr(&self, name: &str) -> Option<Attr<'c>> {
        attr_or_default(self.op, self.node, name)
    }

    #[inline]
    fn typed_attr<T>(&self, name: &str, get: impl FnOnce(Attr<'c>) -> Option<T>) -> Result<T> {
        self.attr(name).and_then(get).ok_or(Failure::Malformed)
    }

    /// A `bool` attr; false if the op has none of this name.
    pub fn flag(&self, name: &str) -> bool {
        self.attr(name).and_then(Attr::bool).unwrap_or(false)
    }

    pub fn attr_int(&self, name: &str) -> Result<i64> {
        self.typed_attr(name, Attr::int)
    }

    /// An attr that counts something.
    pub fn attr_count(&self, name: &str) -> Result<usize> {
        let count = self.attr_int(name)?;
        usize::try_from(count).map_err(|_| conflict!("{name} is {count}, but must not be negative"))
    }

    pub fn attr_dim(&self, name: &str) -> Result<Dim> {
        self.attr_int(name).map(Dim::new)
    }

    pub fn attr_str(&self, name: &str) -> Result<&'c str> {
        self.typed_attr(name, Attr::str)
    }

    pub fn attr_type(&self, name: &str) -> Result<DataType> {
        self.typed_attr(name, Attr::data_type)
    }

    pub fn attr_func(&self, name: &str) -> Result<FuncView<'c>> {
        self.typed_attr(name, Attr::func)
    }

    /// A list attr; empty if the op has none of this name.
    pub fn attr_list(&self, name: &str) -> ListView<'c> {
        self.attr(name).and_then(Attr::list).unwrap_or_default()
    }

    pub fn attr_ints(&self, name: &str) -> Ints {
        self.attr_list(name).ints().collect()
    }

    /// A list attr that must have `length` items.
    pub fn attr_ints_of(&self, name: &str, length: usize) -> Result<Ints> {
        let items: Ints = self.typed_attr(name, Attr::list)?.ints().collect();
        require!(items.len() == length, "{name} must have {length} items, not {}", items.len());
        Ok(items)
    }

    pub fn attr_shape(&self, name: &str) -> Result<Shape> {
        valid_shape(self.typed_attr(name, Attr::shape)?)
    }

    pub fn attr_shapes(&self, name: &str) -> Result<Vec<Shape>> {
        self.attr_list(name).shapes().map(valid_shape).collect()
    }
}

/// Outputs. Setting one that the node lacks does nothing.
impl Context<'_> {
    #[inline]
    pub fn set(&mut self, port: usize, shape: Shape) {
        if let Some(output) = self.outputs.get_mut(port) {
            output.shape = shape;
        }
    }

    /// Sets the first output, as the last step of a rule.
    #[inline]
    pub fn output(&mut self, shape: Shape) -> Result {
        self.set(0, shape);
        Ok(())
    }

    /// Sets the outputs in order, as the last step of a rule.
    pub fn output_each(&mut self, shapes: impl IntoIterator<Item = Shape>) -> Result {
        self.outputs.iter_mut().zip(shapes).for_each(|(output, shape)| output.shape = shape);
        Ok(())
    }

    /// Gives all outputs one shape, as the last step of a rule.
    pub fn output_all(&mut self, shape: Shape) -> Result {
        self.output_each(std::iter::repeat(shape))
    }

    pub fn output_type(&self, port: usize) -> DataType {
        self.outputs.get(port).map_or(DataType::INVALID, |output| output.dtype)
    }

    pub fn set_handle(&mut self, port: usize, handle: Handle) {
        if let Some(output) = self.outputs.get_mut(port) {
            output.handle = Some(Arc::new(handle));
        }
    }

    pub fn pass_handle(&mut self, input: usize, port: usize) {
        let handle = &self.input(input).handle;
        if let Some(output) = self.outputs.get_mut(port) {
            output.handle.clone_from(handle);
        }
    }

    /// Says that an output is this very tensor. It keeps its own type if it has one.
    #[inline]
    pub fn set_facts(&mut self, port: usize, facts: &Facts) {
        let value = self.usable_value(facts);
        let Some(output) = self.outputs.get_mut(port) else { return };
        let dtype = if output.dtype == DataType::INVALID { facts.dtype } else { output.dtype };
        *output = Facts { dtype, shape: facts.shape.clone(), value, handle: facts.handle.clone() };
    }

    /// The value that an op can pass on.
    #[inline]
    pub fn usable_value(&self, facts: &Facts) -> Option<Arc<Value>> {
        facts.value.as_ref().filter(|value| self.sharp || value.reach == Reach::Anywhere).cloned()
    }
}

/// A shape from the file, if TensorFlow accepts it.
pub(crate) fn valid_shape(view: ShapeView) -> Result<Shape> {
    if view.unknown_rank() {
        require!(view.sizes().next().is_none(), "a shape of unknown rank must have no dimensions");
        return Ok(Shape::UNKNOWN);
    }
    let mut least = 0;
    let sizes = view.sizes().take(MAX_RANK + 1).inspect(|&size| least = least.min(size));
    let shape: Shape = sizes.map(Dim::new).collect();
    require!(least >= -1, "a shape has the dimension {least}, and the least allowed is -1");
    require!(shape.rank() <= Some(MAX_RANK), "a shape has more than {MAX_RANK} dimensions");
    Ok(shape)
}
