//! Makes a variable that a model writes an input, and its last value an output.

use foldhash::HashSet;
use graphdef_graph::{Consumer, Flow, NodeId, Tensor};
use graphdef_ops::{Passing, Purity, passing, shares_memory};
use graphdef_proto::build::attr;
use graphdef_proto::{Attr, Shape};

use super::super::declared::declared_type;
use super::super::inline::in_running_order;
use super::handles::{Plain, make_plain};
use crate::{EditError, Module, NewNode};

pub(super) struct Exposed {
    pub input: NodeId,
    pub next: NodeId,
}

/// What an op does to the whole of a variable.
#[derive(Clone, Copy)]
enum Write {
    Replace,
    /// This op gives the new value, from the old one and the operand.
    Update(&'static str),
}

impl Write {
    fn of(op: &str) -> Option<Write> {
        match op.strip_suffix("VariableOp").unwrap_or(op) {
            "Assign" => Some(Write::Replace),
            "AssignAdd" => Some(Write::Update("AddV2")),
            "AssignSub" => Some(Write::Update("Sub")),
            _ => None,
        }
    }
}

/// `nodes` are the top-level nodes that declare the variable. Each use gets the value of the last
/// write that it waits for, so the writes must wait for one another and run exactly once.
pub(super) fn expose(
    module: &mut Module,
    name: &str,
    nodes: &[NodeId],
) -> Result<Exposed, EditError> {
    let may_not_run_once = may_not_run_once(module);
    let Module { main: body, functions, .. } = &mut *module;
    let refusal =
        |node: &str| EditError::TangledState { variable: name.to_owned(), node: node.to_owned() };
    let &input = nodes.first().ok_or_else(|| refusal(name))?;
    let (dtype, is_ref) = (declared_type(body, input), body.op(input) != "VarHandleOp");
    let shape = body.node(input).attr("shape").and_then(Attr::shape).map(|it| it.to_shape());
    let shape = shape
        .filter(|it| body.op(input) != "Variable" || it.rank() != Some(0))
        .unwrap_or(Shape::UNKNOWN);

    let mut aliases: HashSet<Tensor> = nodes.iter().map(|id| id.output(0)).collect();
    // An Identity of a ref follows the writes, unless one of them gives the variable new memory.
    let may_resize = |id| {
        body.op(id) == "Assign"
            && body.node(id).attr("validate_shape").and_then(Attr::bool) == Some(false)
    };
    let keeps_memory = !body.ids().any(may_resize);
    // The other nodes whose outputs lie in a ref's memory, such as a Reshape or a Switch.
    let mut views = HashSet::default();
    // For each node, how many of the writes it waits for.
    let mut versions = vec![0; body.id_count()];
    let (mut values, mut readers) = (vec![input], Vec::new());
    for id in in_running_order(body, body.ids().collect()) {
        let version =
            body.forward_sources(id).filter_map(|source| versions.get(source.index())).max();
        let version = version.copied().unwrap_or(0);
        versions[id.index()] = version;
        let data = Vec::from_iter(body.data_inputs(id));
        if let Some(view) = data.iter().map(|it| it.node).find(|it| views.contains(it)) {
            if versions[view.index()] < version {
                return Err(refusal(&body.name(view)));
            }
            views.extend(shares_memory(body.op(id)).then_some(id));
        }
        let slots = Vec::from_iter(
            (0..).zip(&data).filter(|(_, it)| aliases.contains(it)).map(|(slot, _)| slot),
        );
        if slots.is_empty() {
            continue;
        }
        let op = body.op(id);
        if passing(op) == Some(Passing::Unchanged)
            && (!is_ref || op == "RefIdentity" || keeps_memory && shares_memory(op))
            && data.len() == 1
        {
            aliases.insert(id.output(0));
            readers.push((id, slots, version));
            continue;
        }
        let write = Write::of(op);
        match write.filter(|_| slots[0] == 0 && data.len() == 2) {
            Some(write) if !may_not_run_once[id.index()] && version + 1 == values.len() => {
                let current = values[version].output(0);
                let operand = if slots.len() == 2 { current } else { data[1] };
                let new = match write {
                    Write::Update(op) => {
                        NewNode::new(op).with("T", attr::dtype(dtype)).reading([current, operand])
                    }
                    Write::Replace => NewNode::identity(dtype).reading([operand]),
                };
                body.replace(id, new.reading(Vec::from_iter(body.control_inputs(id))));
                versions[id.index()] = values.len();
                values.push(id);
                aliases.extend(is_ref.then_some(id.output(0)));
            }
            // A branch, a loop or a function could read it between two writes, or write it.
            _ if write.is_some()
                || body.flow(id) != Flow::Plain && (!is_ref || op.starts_with("Ref"))
                || functions.purity(body.node(id)) == Purity::Acts && takes_state(op, is_ref) =>
            {
                return Err(refusal(&body.name(id)));
            }
            _ => {
                views.extend((is_ref && shares_memory(op)).then_some(id));
                readers.push((id, slots, version));
            }
        }
    }

    // What nothing reads is fetched, and then holds the last value.
    let is_unread = |id| body.uses(id).iter().all(|(_, edge)| edge.tensor().is_none());
    let shared = readers.iter().map(|it| it.0).filter(|&id| is_ref && shares_memory(body.op(id)));
    let mut stale = shared.filter(|&id| versions[id.index()] + 1 < values.len() && is_unread(id));
    if let Some(id) = stale.next() {
        return Err(refusal(&body.name(id)));
    }

    body.replace(input, NewNode::placeholder(dtype, &shape));
    nodes[1..]
        .iter()
        .for_each(|&twin| body.replace(twin, NewNode::identity(dtype).reading([input.output(0)])));
    // Each reader gets a node of its own, so that only its edge counts as a former handle.
    let mut handles = Vec::new();
    for (node, slots, version) in readers {
        let name = format!("{}/value", body.name(node));
        let value = body.add_like(
            &name,
            NewNode::identity(dtype).reading([values[version].output(0)]),
            Some(node),
        );
        slots
            .into_iter()
            .for_each(|slot| body.set_input(Consumer { node, slot }, value.output(0).into()));
        handles.push((value, Plain { name: name.into(), dtype, shape: shape.clone(), is_ref }));
    }
    let last = NewNode::identity(dtype).reading(values.last().map(|id| id.output(0)));
    let next = body.add_like(&format!("{name}/next"), last, None);
    make_plain(module, [(None, handles)].into_iter().collect())?;
    Ok(Exposed { input, next })
}

/// Whether an op that acts gets the variable itself. A ref that an op takes as a value is only read.
fn takes_state(op: &str, is_ref: bool) -> bool {
    !is_ref
        || graphdef_ops::lookup(op)
            .is_some_and(|it| it.definition().inputs().any(|input| input.is_ref()))
}

/// For each node, whether it is in a version 1 branch or loop.
fn may_not_run_once(module: &Module) -> Vec<bool> {
    let outline = module.outline();
    let graph = outline.graph();
    let branches = graphdef_analysis::Branches::of(&graph);
    graph.ids().map(|id| branches.holds(id) || graph.frames().of_node(id).is_some()).collect()
}
