//! The nodes that a caller may feed or fetch, which no pass may take away.

use foldhash::HashSet;
use graphdef_analysis::{Endpoint, resolve};
use graphdef_graph::{Interface, NodeId};
use graphdef_ops::{is_constant, is_placeholder, is_restore, is_variable};

use crate::{Body, EditError, Module};

#[derive(Clone, Default)]
pub(super) struct Protected {
    /// They keep their names and values. Inputs and outputs are among them.
    pub kept: HashSet<NodeId>,
    /// They may have another value than the graph gives them.
    pub fed: HashSet<NodeId>,
    /// Those that were asked for.
    pub outputs: Vec<NodeId>,
    /// The nodes of which only the first tensor was asked for, and those of which another was.
    pub first_port_only: HashSet<NodeId>,
    pub later_ports: HashSet<NodeId>,
}

impl Protected {
    pub fn of(module: &Module, outputs: &[String]) -> Result<Protected, EditError> {
        let (body, mut protected) = (&module.main, Protected::default());
        if let Some(id) = malformed_node(body) {
            return Err(EditError::Malformed { node: body.name(id).into() });
        }
        let outline = module.outline();
        let graph = outline.graph();
        let signatures = module.signatures();
        let mut fetched = Vec::new();
        for name in outputs {
            match resolve(&graph, name)? {
                Endpoint::Tensor(tensor) => fetched.push(tensor),
                Endpoint::Target(id) => protected.outputs.push(id),
            }
        }
        if outputs.is_empty() {
            let signed = signatures.iter().flat_map(|it| &it.outputs).filter_map(|it| it.tensor);
            fetched.extend(signed.filter(|tensor| body.contains(tensor.node)));
        }
        let interface = Interface::of(&graph, None);
        protected.outputs.extend(fetched.iter().map(|tensor| tensor.node));
        for tensor in if protected.outputs.is_empty() { &interface.outputs } else { &fetched } {
            protected.kept.insert(tensor.node);
            let set = if tensor.port == 0 {
                &mut protected.first_port_only
            } else {
                &mut protected.later_ports
            };
            set.insert(tensor.node);
        }
        protected.first_port_only.retain(|id| !protected.later_ports.contains(id));
        let signed = signatures.iter().flat_map(|it| &it.inputs).filter_map(|it| it.tensor);
        let signed = signed.filter(|_| outputs.is_empty());
        let inputs = interface.inputs.iter().map(|input| input.tensor).chain(signed);
        protected.fed.extend(inputs.map(|tensor| tensor.node));
        for id in body.ids() {
            // A saver is given its file by feeding a constant, and so is many an old model its image.
            let op = body.op(id);
            let takes_file =
                is_restore(op) || matches!(op, "DecodeJpeg" | "DecodePng" | "DecodeImage");
            let file = body.data_inputs(id).next().filter(|_| takes_file);
            protected.fed.extend(file.map(|it| it.node).filter(|&it| is_constant(body.op(it))));
            protected.fed.extend(is_placeholder(op).then_some(id));
            // A variable gets its value by name, and other handles may share it.
            let stays = graph.consumers(id).is_empty() || is_variable(op);
            protected.kept.extend(stays.then_some(id));
        }
        if module.keeps_container() {
            protected.kept.extend(module.pinned_nodes());
        }
        protected.kept.extend(protected.fed.iter().chain(&protected.outputs));
        Ok(protected)
    }

    pub fn require_present(&self, body: &Body) -> Result<(), EditError> {
        let gone = self.outputs.iter().find(|&&id| !body.contains(id));
        gone.map_or(Ok(()), |&id| Err(EditError::RuledOut { tensor: body.name(id).into() }))
    }
}

/// A node that lacks an input, is in a cycle or shares its name. No rewrite is safe around one.
pub(super) fn malformed_node(body: &Body) -> Option<NodeId> {
    let stored = body.stored();
    let lacks_input = |&id: &NodeId| {
        body.edges(id).iter().any(|edge| edge.source().is_none_or(|it| body.is_missing(it)))
    };
    let dangling =
        stored.dangling_inputs().map(|(id, _)| id).chain(body.caller()).filter(lacks_input);
    let mut suspects =
        dangling.chain(stored.order().cyclic().iter().chain(stored.duplicates()).copied());
    suspects.find(|&id| body.contains(id) || Some(id) == body.caller())
}
