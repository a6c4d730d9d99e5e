//! Every way in which a function or a node can come to run, or to be fed.

use std::cell::OnceCell;

use graphdef_analysis::Scope;
use graphdef_graph::{Graph, InputName, NodeId, NodeSet};
use graphdef_proto::{Attr, FuncView, FunctionView, Place};

use crate::subject::Subject;

/// What an exemption rests on. There is none for a model in which some name cannot be followed.
pub(super) struct Uses {
    /// For each function, the nodes that mention it, once for each mention.
    callers: Vec<Vec<(Scope, NodeId)>>,
    /// For each function, whether something other than a node or the object graph can run it.
    runs_otherwise: Vec<bool>,
    pub is_exported: Vec<bool>,
    is_plain: Vec<OnceCell<bool>>,
    /// The top-level nodes at or after one that the MetaGraph names, and so may have fed.
    pub after_named: NodeSet,
}

impl Uses {
    /// `None` if a name leads nowhere for us, or to two nodes. It may lead somewhere for a loader:
    /// Python reads `saved:+0` as `saved:0`.
    pub fn of(subject: &Subject) -> Option<Uses> {
        let (graph, library) = (subject.graph, subject.graph.library());
        let is_inert =
            |place: Place| matches!(place, Place::ControlFlowContext | Place::FunctionAlias);
        let mut named = subject.references.iter().filter(|named| !is_inert(named.place));
        // A saver that was never built has empty names.
        if !named.all(|&named| named.name.is_empty() || subject.resolves(named))
            || !graph.duplicates().is_empty()
            || graph.dangling_inputs().next().is_some()
        {
            return None;
        }
        let count = subject.bodies.len();
        let mut callers = vec![Vec::new(); count];
        for scope in subject.scopes().filter(|_| count > 0) {
            let holder = subject.scope(scope);
            for id in holder.ids() {
                library
                    .callees(holder.node(id))
                    .into_iter()
                    .for_each(|f| callers[f].push((scope, id)));
            }
        }
        let mut is_exported = vec![false; count];
        subject.exported_functions().for_each(|position| is_exported[position] = true);
        Some(Uses {
            callers,
            runs_otherwise: runs_otherwise(graph),
            is_exported,
            is_plain: vec![OnceCell::new(); count],
            after_named: graph.downstream(subject.nodes_in(|place| !is_inert(place))),
        })
    }

    /// The calls of a function, if nothing else in the graph can run it and each gives it the
    /// node's own inputs, from the position that comes with the call.
    pub fn calls_of(
        &self,
        subject: &Subject,
        function: usize,
    ) -> Option<Vec<(Scope, NodeId, usize)>> {
        let name = subject.graph.library().functions()[function].name();
        let by_node = self.callers[function].chunk_by(|a, b| a == b);
        let call = |mentions: &[(Scope, NodeId)]| {
            let (scope, id) = mentions[0];
            let site = subject.scope(scope).call_site(id)?;
            let calls = site.callees().iter().filter(|callee| callee.name() == name).count();
            let is_loop = graphdef_ops::is_while(subject.scope(scope).op(id));
            (calls == mentions.len() && !is_loop && self.is_plain(subject, scope)).then_some((
                scope,
                id,
                site.first_argument(),
            ))
        };
        let is_followable =
            !self.runs_otherwise[function] && self.is_plain(subject, Some(function));
        by_node.map(call).collect::<Option<_>>().filter(|_| is_followable)
    }

    /// Whether each input in the scope is surely the one tensor that our index takes it for. In a
    /// function a name can stand for a whole list, or for both an argument and a node.
    pub fn is_plain(&self, subject: &Subject, scope: Scope) -> bool {
        let Some(position) = scope else { return true };
        *self.is_plain[position].get_or_init(|| {
            let body = &subject.bodies[position];
            let function = body.function().unwrap_or_default();
            let is_one_tensor = |input: &str| match InputName::parse(input) {
                InputName::Bare(name) => {
                    body.find(name).and_then(|id| body.argument_index(id)).is_some()
                }
                _ => true,
            };
            function
                .signature()
                .inputs()
                .all(|arg| arg.number_attr().or(arg.type_list_attr()).is_none())
                && body.duplicates().is_empty()
                && body.dangling_inputs().next().is_none()
                && function.nodes().all(|node| node.inputs().all(is_one_tensor))
        })
    }
}

/// For each function, whether it is a gradient, a default or an alternative of another, or shares
/// its name.
fn runs_otherwise(graph: &Graph) -> Vec<bool> {
    let library = graph.library();
    let mut names: Vec<&str> = library.view().gradients().map(|(_, gradient)| gradient).collect();
    names.extend(library.view().registered_gradient_functions());
    let mut runs = vec![false; library.functions().len()];
    for (position, &function) in library.functions().iter().enumerate() {
        // Grappler may call any function of one interface in the place of another.
        if function.attr("api_implements").is_some()
            || library.position(function.name()) != Some(position)
        {
            runs[position] = true;
            names.push(function.name());
        }
        names.extend(settings(function).filter_map(Attr::str));
        names.extend(functions_within(settings(function)));
    }
    names
        .into_iter()
        .filter_map(|name| library.position(name))
        .for_each(|position| runs[position] = true);
    runs
}

/// The values that a function holds outside its nodes.
pub(super) fn settings(function: FunctionView<'_>) -> impl Iterator<Item = Attr<'_>> {
    let defaults = function.signature().attrs().filter_map(|attr| attr.default_value());
    defaults.chain(function.attrs().map(|(_, value)| value))
}

/// The names in `func` values, and in the `func` values that those bind.
pub(super) fn functions_within<'a>(values: impl Iterator<Item = Attr<'a>>) -> Vec<&'a str> {
    let mut pending: Vec<FuncView> = values.flat_map(Attr::funcs).collect();
    let mut names = Vec::new();
    while let Some(func) = pending.pop() {
        pending.extend(func.attrs().flat_map(|(_, value)| value.funcs()));
        names.push(func.name());
    }
    names
}
