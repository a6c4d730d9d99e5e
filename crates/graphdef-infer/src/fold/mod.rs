//! Evaluates the small tensors that shapes are computed from.
//!
//! A fold runs after the op's shape rule, so the shape of its output is settled. An element may be
//! unknown: the Shape of `[?,3]` is still good for its second element.

mod arithmetic;
mod indices;
mod movement;

use std::sync::Arc;

use graphdef_proto::{Dim, Shape};

use crate::algebra::{ShapeAlgebra, count, shape};
use crate::context::{Context, Ints};
use crate::facts::Facts;
use crate::rules::Rule;
use crate::value::{MAX_FOLDED, Number, Numbers, Reach, Value};

/// Sets the values of a node's outputs; `None` if it cannot.
type Evaluate = fn(&mut Context) -> Option<()>;

/// What TensorFlow's import makes of the op when an input is not wholly constant.
#[derive(Clone, Copy, PartialEq)]
enum Partial {
    Nothing,
    /// The op needs only its input's shape.
    Measures,
    /// As above, but the result serves only as a shape.
    MeasuresForShapes,
    /// The op passes on the known elements of a vector.
    KeepsElements,
    /// As above, and it can pick one known dimension from a Shape op's output.
    Picks,
}

#[derive(Clone, Copy)]
pub(crate) struct Fold {
    evaluate: Evaluate,
    partial: Partial,
}

impl Fold {
    pub fn find(op: &str) -> Option<Fold> {
        let partial = match op {
            "Shape" | "Size" | "Rank" => Partial::Measures,
            "ShapeN" | "VariableShape" => Partial::MeasuresForShapes,
            "Pack" | "Concat" | "ConcatV2" | "Cast" => Partial::KeepsElements,
            "StridedSlice" | "Unpack" => Partial::Picks,
            _ => Partial::Nothing,
        };
        let evaluate =
            indices::fold(op).or_else(|| movement::fold(op)).or_else(|| arithmetic::fold(op))?;
        Some(Fold { evaluate, partial })
    }

    #[inline]
    pub fn apply(self, c: &mut Context, rule: Option<Rule>) {
        if !matches!(self.partial, Partial::Measures | Partial::MeasuresForShapes)
            && c.inputs.iter().all(|input| input.value.is_none())
        {
            return;
        }
        if c.sharp {
            (self.evaluate)(c);
            return;
        }
        let hides_shape =
            |input: &&Facts| input.value.as_ref().is_some_and(|value| value.shape != input.shape);
        match rule.filter(|_| c.inputs.iter().any(hides_shape)) {
            Some(rule) => self.evaluate_with_true_shapes(c, rule),
            None => drop((self.evaluate)(c)),
        }
        self.limit_to_import(c);
    }

    /// Import can evaluate tensors whose shape it does not know, such as a ListDiff's outputs.
    fn evaluate_with_true_shapes(self, c: &mut Context, rule: Rule) {
        let true_to_value = |&input: &&Facts| {
            let shape = input.value.as_ref().map_or(&input.shape, |value| &value.shape);
            Facts { shape: shape.clone(), ..input.clone() }
        };
        let inputs: Vec<Facts> = c.inputs.iter().map(true_to_value).collect();
        let mut outputs = c.outputs.to_vec();
        let mut twin = Context {
            inputs: &inputs.iter().collect::<Vec<_>>(),
            outputs: &mut outputs,
            calls: &mut *c.calls,
            reports: &mut *c.reports,
            assignments: &mut *c.assignments,
            values_read: Default::default(),
            callee: None,
            ..*c
        };
        if rule(&mut twin).is_ok() {
            (self.evaluate)(&mut twin);
        }
        c.outputs.iter_mut().zip(outputs).for_each(|(own, twin)| own.value = twin.value);
    }

    fn limit_to_import(self, c: &mut Context) {
        let reach_of = |input: usize| c.input(input).value.as_ref().map(|value| value.reach);
        let is_constant = (0..c.inputs.len()).all(|input| reach_of(input) == Some(Reach::Anywhere));
        let slices_a_shape = self.partial == Partial::Picks
            && reach_of(0) == Some(Reach::ShapeOutput)
            && c.inputs
                .iter()
                .skip(1)
                .all(|index| index.value.as_ref().is_some_and(|value| value.is_literal));
        for output in c.outputs.iter_mut() {
            let Some(mut value) = output.value.take() else { continue };
            let reach = match (self.partial, value.shape.rank()) {
                _ if is_constant && value.is_complete() => Reach::Anywhere,
                (Partial::Measures, _) if value.is_complete() => Reach::Anywhere,
                (Partial::Measures, _) => Reach::ShapeOutput,
                (_, Some(0)) if slices_a_shape => Reach::Anywhere,
                (Partial::MeasuresForShapes | Partial::KeepsElements | Partial::Picks, Some(1)) => {
                    Reach::ShapeOnly
                }
                _ => continue,
            };
            Arc::make_mut(&mut value).reach = reach;
            output.value = Some(value);
        }
    }
}

/// A small input of known shape, whose elements may be unknown.
struct Operand<'c> {
    dims: &'c [Dim],
    numbers: &'c [Number],
}

impl<'c> Operand<'c> {
    fn of(value: &'c Value) -> Option<Self> {
        Some(Operand { dims: value.shape.dims()?, numbers: value.numbers()? })
    }

    /// The element at these coordinates. As in broadcasting, surplus leading ones are ignored, and
    /// so is any for a dimension of 1.
    fn broadcast_at(&self, at: &[i64]) -> Option<Number> {
        let own = &at[at.len().checked_sub(self.dims.len())?..];
        self.at(own.iter().zip(self.dims).map(|(&at, dim)| if dim.raw() == 1 { 0 } else { at }))
    }

    fn at(&self, at: impl IntoIterator<Item = i64>) -> Option<Number> {
        let offset = at.into_iter().zip(self.dims).try_fold(0i64, |offset, (at, dim)| {
            let row = offset.checked_mul(dim.raw()).filter(|_| (0..dim.raw()).contains(&at));
            row?.checked_add(at)
        });
        self.numbers.get(offset? as usize).copied()
    }
}

/// The coordinates of each element of a small shape, in row-major order.
fn coordinates(shape: &Shape) -> Option<impl Iterator<Item = Ints> + use<'_>> {
    let (dims, size) = (shape.dims()?, small_size(shape)?);
    Some((0..size as i64).map(move |mut offset| {
        let mut at = Ints::from_elem(0, dims.len());
        for (coordinate, dim) in at.iter_mut().zip(dims).rev() {
            *coordinate = offset % dim.raw();
            offset /= dim.raw();
        }
        at
    }))
}

#[inline]
fn small_size(shape: &Shape) -> Option<usize> {
    shape.element_count().filter(|&size| size <= MAX_FOLDED as u64).map(|size| size as usize)
}

impl<'c> Context<'c> {
    fn operand(&self, input: usize) -> Option<Operand<'c>> {
        static UNKNOWNS: [Number; MAX_FOLDED] = [Number::Unknown; MAX_FOLDED];
        let Facts { shape, value, .. } = self.input(input);
        match value {
            Some(value) => Operand::of(value),
            None => Some(Operand { dims: shape.dims()?, numbers: &UNKNOWNS[..small_size(shape)?] }),
        }
    }

    fn small_vector(&self, input: usize) -> Option<Ints> {
        let is_small_vector =
            |shape: &Shape| shape.rank() == Some(1) && small_size(shape).is_some();
        self.ints(input)
            .filter(|_| self.value(input).is_some_and(|value| is_small_vector(&value.shape)))
    }

    /// Gives an output a value, element by element, if it is small.
    fn fill(
        &mut self,
        port: usize,
        mut element: impl FnMut(&[i64]) -> Option<Number>,
    ) -> Option<()> {
        let shape = self.outputs.get(port)?.shape.clone();
        let numbers = coordinates(&shape)?.map(|at| element(&at)).collect::<Option<_>>()?;
        self.set_value(port, shape, numbers)
    }

    /// Gives an output these elements, in the shape that its rule found.
    fn emit(&mut self, port: usize, numbers: impl IntoIterator<Item = Number>) -> Option<()> {
        let mut numbers = numbers.into_iter();
        self.fill(port, |_| numbers.next())
    }

    /// Gives an output a vector whose length depends on the data.
    fn emit_vector(&mut self, port: usize, ints: impl IntoIterator<Item = i64>) -> Option<()> {
        let numbers: Numbers = ints.into_iter().map(Number::Int).collect();
        self.set_value(port, shape([count(numbers.len())]), numbers)
    }

    fn set_value(&mut self, port: usize, shape: Shape, numbers: Numbers) -> Option<()> {
        let output = self.outputs.get_mut(port)?;
        if self.sharp {
            output.shape = output.shape.merge(&shape).ok()?;
        }
        if numbers.is_empty() || numbers.iter().any(|&number| number != Number::Unknown) {
            output.value = Some(Arc::new(Value::new(shape, numbers)));
        }
        Some(())
    }

    /// Says that the first output is a scalar that counts something.
    pub fn set_count(&mut self, count: Dim) {
        self.set_value(0, Shape::scalar(), Numbers::from_elem(count.size().into(), 1));
    }
}
