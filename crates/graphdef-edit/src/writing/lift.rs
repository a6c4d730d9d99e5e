//! Turns a function body into top-level nodes.

use graphdef_graph::{Edge, Flow, Graph};
use graphdef_infer::Inference;
use graphdef_proto::wire::Rope;
use graphdef_proto::{Attr, DataType};

use super::{Patch, Rewrite, values};

/// A plan that makes `body` a graph of its own, with a Placeholder for each argument.
pub(crate) fn lifted<'g, 'a>(body: &'g Graph<'a>, inference: &Inference) -> Rewrite<'g, 'a> {
    let mut rewrite = Rewrite::keeping_all(body);
    for id in body.ids().take_while(|&id| body.argument_index(id).is_some()) {
        rewrite.patch(id, Patch::stand_in(inference.tensor(id.output(0)), false));
    }
    rewrite
}

/// A function body, ready to stand in for a call.
pub(crate) struct Inlined<'a> {
    pub nodes: Rope<'a>,
    /// The results, then the control inputs for the side effects.
    pub outputs: Vec<String>,
}

/// The nodes of `body` under `scope`, reading `arguments`. Each runs only after `gate`, a control
/// input, so that all stay in the call's frame and branch. `None` if the call does not fit.
pub(crate) fn inlined<'a>(
    body: &Graph<'a>,
    scope: &str,
    arguments: Vec<(String, DataType)>,
    gate: Option<String>,
) -> Option<Inlined<'a>> {
    let function = body.function()?;
    if function.signature().inputs().count() != arguments.len()
        || function.signature().attrs().next().is_some()
    {
        return None;
    }
    let mut rewrite = Rewrite::keeping_all(body).with_prefix(format!("{scope}/"));
    for (id, (input, dtype)) in body.ids().zip(arguments) {
        rewrite
            .patch(id, Patch::identity(dtype).with_inputs([input].into_iter().chain(gate.clone())));
    }
    let results = body.returns().into_iter().map(|tensor| rewrite.input(tensor?.into()));
    let effects =
        function.control_returns().map(|(_, node)| rewrite.input(Edge::new(body.find(node), None)));
    let outputs = results.chain(effects).collect::<Option<_>>()?;
    let nodes = rewrite.nodes(|id, patch| {
        if patch.inputs.is_none() {
            patch.inputs = gate.clone().map(|gate| vec![gate]);
        }
        if let Some(frame) = body
            .node(id)
            .attr("frame_name")
            .and_then(Attr::str)
            .filter(|_| body.flow(id) == Flow::Enter)
        {
            patch.set("frame_name", values::string(format!("{scope}/{frame}")));
        }
    });
    Some(Inlined { nodes, outputs })
}
