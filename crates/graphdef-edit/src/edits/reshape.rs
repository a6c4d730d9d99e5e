//! Gives an input another shape.

use graphdef_graph::{Graph, NodeId, NodeSet};
use graphdef_infer::{Options, infer};
use graphdef_ops::{is_branching, is_constant, is_placeholder, is_while};
use graphdef_proto::attr_names::OUTPUT_SHAPES;
use graphdef_proto::wire::{self, Rope};
use graphdef_proto::{Attr, Dim, FunctionView, NodeView, Printable, Shape};

use crate::EditError;
use crate::writing::{Patch, Rewrite, map_fields, map_functions, patch_function, values};

pub(super) fn set_shape<'a>(
    graph: &Graph<'a>,
    input: NodeId,
    shape: &Shape,
    notes: &mut Vec<String>,
) -> Result<Rope<'a>, EditError> {
    if !is_placeholder(graph.op(input)) {
        return Err(EditError::not_a_placeholder(graph, input));
    }
    let old = infer(graph, &Options::default()).tensor(input.output(0)).shape.clone();
    // What was recorded stays true if the new shape only fills in unknown dimensions.
    let only_narrows = old.dims().is_none_or(|old| {
        old.len() == shape.dims().map_or(usize::MAX, <[Dim]>::len)
            && old
                .iter()
                .zip(shape.dims().unwrap_or_default())
                .all(|(old, new)| old == new || *old == Dim::UNKNOWN)
    });
    let affected = graph.downstream([input]);
    if let (Some([old, ..]), Some([new, ..])) = (old.dims(), shape.dims())
        && let Some(batch) = old.size().filter(|_| old != new)
    {
        notes.extend(stale_reshapes(graph, &affected, batch));
    }

    let rewrite = Rewrite::keeping_all(graph);
    let nodes = rewrite.nodes(|id, patch| {
        if affected.contains(id) {
            forget_shapes(graph.node(id), !only_narrows, patch);
        }
        if id == input {
            patch.set("shape", values::shape(shape));
        }
    });
    let library = graph.library();
    let called =
        library.needed_by(affected.iter().filter(|_| !only_narrows).map(|id| graph.node(id)));
    let is_called = |function: FunctionView| {
        library.position(function.name()).is_some_and(|position| called[position])
    };
    let library = map_functions(library.view(), |function| {
        if is_called(function) { without_shapes(function) } else { function.bytes().into() }
    });
    Ok(rewrite.complete(nodes, library))
}

/// `declared_too` also drops the shapes that a While, If or Case declares for its results.
fn forget_shapes<'a>(node: NodeView<'a>, declared_too: bool, patch: &mut Patch<'a>) {
    if node.attr(OUTPUT_SHAPES).is_some() {
        patch.remove(OUTPUT_SHAPES);
    }
    if declared_too && (is_while(node.op()) || is_branching(node.op())) {
        patch.set("output_shapes", values::shapes([]));
    }
}

fn without_shapes(function: FunctionView<'_>) -> Rope<'_> {
    let forget = |node| {
        let mut patch = Patch::default();
        forget_shapes(node, true, &mut patch);
        patch
    };
    let is_recorded = |entry| [OUTPUT_SHAPES, "_input_shapes"].contains(&wire::string(entry, 1));
    patch_function(function, forget, |number, entry, out| match number {
        FunctionView::ATTR => is_recorded(entry),
        FunctionView::ARG_ATTR => {
            let mut changed = map_fields(entry, |number, attrs, out| {
                out.put_message(number, &mut map_fields(attrs, |_, entry, _| is_recorded(entry)));
                true
            });
            out.put_message(number, &mut changed);
            true
        }
        _ => false,
    })
}

/// A note for each constant that begins a Reshape's shape with the old batch size.
fn stale_reshapes(graph: &Graph, affected: &NodeSet, batch: i64) -> Vec<String> {
    /// Through a few identities, Enters and packs.
    const STEPS: usize = 4;
    let mut seen = NodeSet::empty(graph);
    let note_for = |reshape: NodeId| {
        let mut source = graph.data_input(reshape, 1)?.node;
        for _ in 0..STEPS {
            if matches!(graph.op(source), "Identity" | "Enter" | "Pack" | "ConcatV2") {
                source = graph.data_input(source, 0)?.node;
            }
        }
        let tensor = graph
            .node(source)
            .attr("value")
            .and_then(Attr::tensor)
            .filter(|_| is_constant(graph.op(source)))?;
        let sizes: Vec<i64> = tensor.ints()?.take(16).collect();
        (sizes.first() == Some(&batch) && seen.insert(source)).then(|| {
            let (constant, reshape) = (Printable(graph.name(source)), Printable(graph.name(reshape)));
            let rest: String = sizes[1..].iter().map(|size| format!(",{size}")).collect();
            let remedy = if sizes.contains(&-1) { "N" } else { "-1" };
            format!(
                "'{constant}' = [{batch}{rest}] still holds the old batch size for Reshape '{reshape}'; \
                 change it with --bind {constant}={remedy}{rest}"
            )
        })
    };
    graph
        .nodes_with_op(|op| op == "Reshape")
        .filter(|&id| affected.contains(id))
        .filter_map(note_for)
        .collect()
}
