//! Shapes and handle data that the graph's writer recorded in attrs.

use std::sync::Arc;

use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::{Attr, DataType, FunctionView, ListView, NodeView, Shape, ShapeView};

use crate::algebra::ShapeAlgebra;
use crate::context::valid_shape;
use crate::facts::{Facts, Handle};
use crate::failure::{Failure, Result};

const HANDLE_TYPES: &str = "_handle_dtypes";
const HANDLE_SHAPES: &str = "_handle_shapes";

/// A node's `_output_shapes`. Import ignores the attr if it is not a list of shapes.
#[inline]
pub(crate) fn output_shapes(node: NodeView<'_>) -> Option<ListView<'_>> {
    let list = node.attr(OUTPUT_SHAPES)?.list()?;
    (list.shapes().next().is_some() || list.items().next().is_none()).then_some(list)
}

/// Merges recorded shapes into the outputs. An output that disagrees keeps its own shape.
pub(crate) fn refine_shapes(outputs: &mut [Facts], recorded: ListView) -> Result {
    let (mut shapes, mut outcome) = (recorded.shapes(), Ok(()));
    for (port, output) in outputs.iter_mut().enumerate() {
        let Some(recorded) = shapes.next() else {
            return Err(conflict!("{OUTPUT_SHAPES} has no shape for output {port}"));
        };
        match valid_shape(recorded).and_then(|recorded| output.shape.merge(&recorded)) {
            Ok(merged) => output.shape = merged,
            Err(Failure::Conflict(reason)) if outcome.is_ok() => {
                outcome = Err(conflict!("{OUTPUT_SHAPES} does not fit output {port}: {reason}"));
            }
            Err(_) => {}
        }
    }
    outcome
}

/// Like [`refine_shapes`], but a record that is wrong about one output refines none.
#[inline]
pub(crate) fn refine_all_or_none(outputs: &mut [Facts], recorded: ListView) -> Result {
    if outputs.len() > 1 {
        refine_shapes(&mut outputs.to_vec(), recorded)?;
    }
    refine_shapes(outputs, recorded)
}

/// Whether the first recorded shape contradicts one of these.
pub(crate) fn rules_out_any<'s>(
    recorded: ListView,
    mut shapes: impl Iterator<Item = &'s Shape>,
) -> bool {
    let first = recorded.shapes().next().and_then(|shape| valid_shape(shape).ok());
    first.is_some_and(|first| shapes.any(|shape| shape.merge(&first).is_err()))
}

#[inline]
pub(crate) fn lacks_handle(facts: &Facts) -> bool {
    matches!(facts.dtype, DataType::RESOURCE | DataType::VARIANT) && facts.handle.is_none()
}

fn handle<'a>(components: impl Iterator<Item = (DataType, ShapeView<'a>)>) -> Option<Arc<Handle>> {
    let components =
        components.map(|(dtype, shape)| (dtype, valid_shape(shape).unwrap_or_default()));
    Some(Handle::new(components)).filter(|handle| !handle.components.is_empty()).map(Arc::new)
}

/// The handle data in `_handle_dtypes` and `_handle_shapes`.
pub(crate) fn recorded_handle<'a>(attr: impl Fn(&str) -> Option<Attr<'a>>) -> Option<Arc<Handle>> {
    handle(attr(HANDLE_TYPES)?.list()?.types().zip(attr(HANDLE_SHAPES)?.list()?.shapes()))
}

/// What a function says of each of its arguments.
pub fn declared_arguments(function: FunctionView) -> Vec<Facts> {
    let mut input_shapes =
        function.attr("_input_shapes").and_then(Attr::list).unwrap_or_default().shapes();
    let mut attrs: Vec<_> = function.arg_attrs().collect();
    attrs.sort_by_key(|&(position, ..)| position);
    let mut attrs = attrs.as_slice();
    let declared = (0..).zip(function.signature().inputs()).map(|(position, argument)| {
        let own;
        (own, attrs) = attrs.split_at(attrs.partition_point(|&(of, ..)| of == position));
        let attr = |name: &str| own.iter().find(|attr| attr.1 == name).map(|attr| attr.2);
        let dtype = argument.fixed_type().unwrap_or_default();
        let recorded = attr(OUTPUT_SHAPES).and_then(|shapes| shapes.list()?.shapes().next());
        // For a resource, some writers record the shape of the variable instead of the handle's.
        let shape = recorded.or(input_shapes.next()).filter(|_| dtype != DataType::RESOURCE);
        Facts {
            handle: handle(argument.handle_data()).or_else(|| recorded_handle(attr)),
            ..Facts::new(dtype, shape.and_then(|shape| valid_shape(shape).ok()).unwrap_or_default())
        }
    });
    declared.collect()
}

/// Whether what a call passes is sure to be like what the function was traced with. Only then do
/// the shapes that its body records hold.
pub(crate) fn is_as_traced(passed: &Facts, declared: &Facts) -> bool {
    let holds_as_traced = match (&passed.handle, &declared.handle) {
        (Some(passed), Some(traced)) if declared.dtype == DataType::RESOURCE => {
            passed.first_shape().implies(traced.first_shape())
        }
        _ => true,
    };
    holds_as_traced && passed.shape.implies(&declared.shape)
}
