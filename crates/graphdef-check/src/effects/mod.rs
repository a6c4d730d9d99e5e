//! What running a graph can touch: files, folders, the network, Python and code of its own.

mod saver;
mod table;

use graphdef_graph::{Flow, Graph, NodeId, Tensor};
use graphdef_ops::{attr_or_default, is_constant};
use graphdef_proto::{Attr, FuncView, MetaGraphView};

use crate::finding::Findings;
use crate::{Code, Finding, Options};
use saver::Savers;
use table::{Effect, Place, Unless, effect_of};

/// Paths that one message quotes, and the bytes that it quotes of each.
const SHOWN_PATHS: usize = 3;
const SHOWN_PATH_BYTES: usize = 200;

/// Whether or not anything runs the node, or calls its function.
pub(crate) fn find<'a>(
    graph: &Graph<'a>,
    bodies: &[Graph<'a>],
    meta_graph: Option<MetaGraphView>,
    options: &Options,
) -> Vec<Finding<'a>> {
    let scopes: Vec<&Graph> = bodies.iter().chain([graph]).collect();
    let mut savers = None;
    let mut all = Vec::new();
    for position in [bodies.len()].into_iter().chain(0..bodies.len()) {
        let scope = scopes[position];
        let mut findings = Findings::new(scope, options);
        let feeds_assets =
            scope.function().is_none() && meta_graph.is_some_and(MetaGraphView::has_assets);
        for id in scope.nodes_with_op(|op| effect_of(op).is_some()) {
            let op = scope.op(id);
            if saver::is_checkpoint_op(op)
                && savers.get_or_insert_with(|| Savers::of(&scopes, meta_graph)).owns(position, id)
            {
                findings.at(id, Code::Saver, format!("{op} belongs to the model's own saver"));
            } else if let Some((code, message)) =
                effect_of(op).and_then(|effect| describe(scope, id, effect, feeds_assets))
            {
                findings.at(id, code, message);
            }
        }
        ops_in_attrs(&mut findings);
        all.append(&mut findings.list);
    }
    all
}

/// `None` if the node's constant settings make it harmless.
fn describe(
    graph: &Graph,
    id: NodeId,
    effect: Effect,
    feeds_assets: bool,
) -> Option<(Code, String)> {
    let values = place_values(graph, id, effect.place);
    // The loader may put the path of an asset in the place of any constant.
    let may_be_replaced = feeds_assets && matches!(effect.place, Place::Input(_));
    let is_harmless =
        |values: &Vec<&[u8]>| values.iter().all(|value| effect.unless.holds_for(value));
    if effect.unless != Unless::Never
        && !may_be_replaced
        && values.as_ref().is_some_and(is_harmless)
    {
        return None;
    }
    let values = values.unwrap_or_default();
    let code = effect.code_for(&values);
    let quote = |value: &&[u8]| {
        let cut = if value.len() > SHOWN_PATH_BYTES { "..." } else { "" };
        format!("'{}{cut}'", String::from_utf8_lossy(&value[..value.len().min(SHOWN_PATH_BYTES)]))
    };
    let mut quoted: Vec<String> = values.iter().take(SHOWN_PATHS).map(quote).collect();
    quoted.extend(
        (values.len() > SHOWN_PATHS).then(|| format!("{} more", values.len() - SHOWN_PATHS)),
    );
    let colon = if quoted.is_empty() { "" } else { ": " };
    Some((code, format!("{} {}{colon}{}", graph.op(id), deed(code), quoted.join(", "))))
}

fn deed(code: Code) -> &'static str {
    match code {
        Code::ReadsFile => "reads a file",
        Code::WritesFile => "writes a file",
        Code::ListsFolder => "lists a folder",
        Code::UsesNetwork => "uses the network",
        Code::CallsPython => "calls Python",
        _ => "runs code that cannot be checked",
    }
}

/// The paths or addresses that a node is given, if they are constant.
fn place_values<'a>(graph: &Graph<'a>, id: NodeId, place: Place) -> Option<Vec<&'a [u8]>> {
    let op = graphdef_ops::lookup(graph.op(id))?.definition();
    match place {
        Place::Nowhere => None,
        Place::Input(name) => {
            // No op has a list before its path, so the argument's position is the input's.
            let position = op.inputs().position(|arg| arg.name() == name)?;
            constant_strings(graph, graph.data_input(id, position)?)
        }
        Place::Attr(name) => match attr_or_default(op, graph.node(id), name)? {
            Attr::Bytes(value) => Some(vec![value]),
            Attr::List(values) => Some(values.strings().collect()),
            _ => None,
        },
    }
}

/// The distinct strings of a constant, seen through nodes that pass it on.
fn constant_strings<'a>(graph: &Graph<'a>, mut tensor: Tensor) -> Option<Vec<&'a [u8]>> {
    const LONGEST_CHAIN: usize = 16;
    const MOST_STRINGS: usize = 1 << 10;
    for _ in 0..LONGEST_CHAIN {
        let (id, op) = (tensor.node, graph.op(tensor.node));
        if is_constant(op) {
            let strings = graph.node(id).attr("value")?.tensor()?.strings()?;
            let mut strings: Vec<&[u8]> = strings.take(MOST_STRINGS).collect();
            let is_whole = strings.len() < MOST_STRINGS;
            strings.dedup();
            // Of a longer list only the beginning was seen, which proves nothing harmless.
            return (is_whole || strings.len() > 1).then_some(strings);
        }
        let passes_on =
            matches!(op, "Identity" | "Reshape" | "ExpandDims" | "Squeeze" | "StopGradient")
                || matches!(graph.flow(id), Flow::Enter | Flow::Switch);
        tensor = graph.data_input(id, 0).filter(|_| passes_on)?;
    }
    None
}

/// A `func` attr can name an op instead of a function, also inside another `func` attr.
fn ops_in_attrs(findings: &mut Findings) {
    let (graph, options) = (findings.graph, findings.options);
    let may_call = |op: &str| {
        let definition = graph.library().op_definition(op);
        graph.library().position(op).is_some()
            || definition.is_none_or(|op| op.attrs().any(|attr| attr.type_name().contains("func")))
    };
    for id in graph.nodes_with_op(may_call) {
        let attrs = graph.node(id).attrs();
        let mut pending: Vec<FuncView> = attrs.flat_map(|(_, value)| value.funcs()).collect();
        while let Some(func) = pending.pop() {
            pending.extend(func.attrs().flat_map(|(_, value)| value.funcs()));
            let name = func.name();
            if name.is_empty() || options.allowed_ops.contains(name) {
                continue;
            }
            if let Some(Effect { code, .. }) = effect_of(name) {
                findings.about_op(
                    id,
                    name,
                    code,
                    format!("is given the op {name}, which {}", deed(code)),
                );
            } else if options.deny_effects && graph.library().op_definition(name).is_none() {
                let message =
                    format!("'{name}' is called, and is neither a function nor a known op");
                findings.at(id, Code::UnknownOp, message);
            }
        }
    }
}
