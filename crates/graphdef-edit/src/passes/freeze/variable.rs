//! What makes two nodes declare the same variable, and which variables a module writes.

use foldhash::HashSet;
use graphdef_analysis::{Handles, Held, Source};
use graphdef_graph::NodeId;
use graphdef_ops::{Purity, State, purity};
use graphdef_proto::{Attr, DataType};

use crate::{Body, Module};

/// A variable as the runtime finds it. Several nodes may declare one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variable {
    container: Vec<u8>,
    name: Vec<u8>,
}

impl Variable {
    pub fn declared_by(body: &Body, id: NodeId) -> Variable {
        let node = body.node(id);
        let container = node.attr("container").and_then(Attr::bytes).unwrap_or_default();
        // An anonymous one goes by a name that no other can have.
        let name = Held::shared_name(node)
            .map_or_else(|| format!("^{}", body.name(id)).into(), <[u8]>::to_vec);
        Variable { container: container.to_vec(), name }
    }

    /// How the analyses name it.
    pub fn as_held(&self) -> Held<'_> {
        Held::Shared { state: State::Variable, container: &self.container, name: &self.name }
    }

    fn of_held(held: Held) -> Option<Variable> {
        let Held::Shared { container, name, state: State::Variable } = held else { return None };
        Some(Variable { container: container.to_vec(), name: name.to_vec() })
    }
}

/// The variables that any node of the module, also in a function, may change.
pub(super) fn written_variables(module: &Module) -> HashSet<Variable> {
    let outline = module.outline();
    let graph = outline.graph();
    let (handles, library) = (Handles::new(&graph), graph.library());
    let scopes = || [None].into_iter().chain((0..library.functions().len()).map(Some));
    let (mut pending, mut callers) = (Vec::new(), vec![Vec::new(); library.functions().len()]);
    for scope in scopes() {
        let body = handles.graph(scope);
        for id in body.calling_nodes() {
            let Some(site) = body.call_site(id) else { continue };
            let called =
                site.callees().into_iter().filter_map(|callee| library.position(callee.name()));
            called.for_each(|callee| callers[callee].push((scope, id, site.first_argument())));
        }
        let may_write = |op: &str| graphdef_ops::lookup(op).is_some() && purity(op) == Purity::Acts;
        for id in body.nodes_with_op(may_write).filter(|&id| body.call_site(id).is_none()) {
            let types = body
                .op_definition(id)
                .into_iter()
                .flat_map(|op| graphdef_ops::input_types(op, body.node(id)));
            let types = types.map_while(|types| types).flat_map(|types| types.iter());
            let handles = body
                .data_inputs(id)
                .zip(types)
                .filter(|(_, dtype)| dtype.is_ref() || *dtype == DataType::RESOURCE);
            pending.extend(handles.filter_map(|(handle, _)| Some((scope, handle?))));
        }
    }
    let (mut written, mut seen) = (HashSet::default(), HashSet::default());
    while let Some((scope, handle)) = pending.pop() {
        match (handles.source(scope, handle), scope) {
            (Source::Held(held), _) => written.extend(Variable::of_held(held)),
            (Source::Argument(position), Some(function)) if seen.insert((function, position)) => {
                let passed = callers[function].iter().filter_map(|&(outer, call, first)| {
                    Some((outer, handles.graph(outer).data_input(call, first + position)?))
                });
                pending.extend(passed);
            }
            _ => {}
        }
    }
    written
}
