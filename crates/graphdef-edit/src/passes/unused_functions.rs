//! Removes the functions that nothing can call.

use foldhash::HashSet;

use crate::Module;
use crate::module::FunctionId;

/// Which functions to keep although no node needs them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spare {
    Drop,
    /// Those that the input did not need either, which are not this edit's to remove.
    KeepAsStored,
}

/// Returns how many went.
pub(super) fn drop_unused_functions(module: &mut Module, spare: Spare) -> usize {
    if module.functions.is_empty() {
        return 0;
    }
    let mut roots = module.pinned_functions();
    if spare == Spare::KeepAsStored {
        let stored = module.main.stored();
        let were_needed = stored.library().needed_by(stored.ids().map(|id| stored.node(id)));
        roots.extend((0..were_needed.len()).filter(|&at| !were_needed[at]).map(FunctionId));
    }
    let needed = needed_functions(module, module.main.ids(), roots);
    let mut unused = module.functions.ids();
    unused.retain(|id| !needed.contains(id));
    unused.iter().for_each(|&id| module.functions[id].is_removed = true);
    unused.iter().filter(|&&id| module.functions[id].origin == id.0).count()
}

/// `roots`, and all that they or these top-level nodes may run.
pub(super) fn needed_functions(
    module: &Module,
    nodes: impl Iterator<Item = graphdef_graph::NodeId>,
    mut roots: Vec<FunctionId>,
) -> HashSet<FunctionId> {
    let functions = &module.functions;
    roots.extend(nodes.flat_map(|id| functions.named_by(module.main.node(id))));
    if roots.is_empty() {
        return HashSet::default();
    }
    let outline = module.library_outline();
    let graph = outline.graph();
    let position = |id: FunctionId| graph.library().position(&functions[id].name);
    let reached = graph.library().reached_from(roots.into_iter().filter_map(position).collect());
    functions.ids().into_iter().filter(|&id| position(id).is_some_and(|at| reached[at])).collect()
}
