//! The functions that import builds, to infer the shapes of a call. It refuses the graph if one
//! cannot be built, and does not look into any other.

use graphdef_graph::{CallSite, Graph, NodeId};
use graphdef_proto::Attr;

use crate::Code;
use crate::finding::Findings;

/// The position of the function that import builds for this node. It builds none for loops and
/// conditionals.
pub(super) fn callee(graph: &Graph, id: NodeId) -> Option<usize> {
    let node = graph.node(id);
    if node.attr("_disable_call_shape_inference").and_then(Attr::bool) == Some(true) {
        return None;
    }
    let CallSite::Direct(callee) = graph.call_site(id)? else { return None };
    graph.library().position(callee.name())
}

fn calls(graph: &Graph) -> Vec<(NodeId, usize)> {
    graph.calling_nodes().filter_map(|id| Some((id, callee(graph, id)?))).collect()
}

/// Returns for each function whether import builds it, and reports the calls that never end.
pub(super) fn find<'a>(findings: &mut Findings<'_, 'a>, bodies: &[Graph<'a>]) -> Vec<bool> {
    let mut is_built = vec![false; bodies.len()];
    let mut is_open = vec![false; bodies.len()];
    let mut stack = vec![(None, calls(findings.graph).into_iter())];
    while let Some((caller, pending)) = stack.last_mut() {
        let caller: Option<usize> = *caller;
        match (pending.next(), caller) {
            (Some((id, callee)), Some(caller)) if is_open[callee] => {
                let mut own = Findings::new(&bodies[caller], findings.options);
                let name = findings.graph.library().functions()[callee].name();
                own.at(
                    id,
                    Code::RecursiveCall,
                    format!("calls '{name}' from within it, which crashes import"),
                );
                findings.list.append(&mut own.list);
            }
            (Some((_, callee)), _) if !is_built[callee] => {
                (is_built[callee], is_open[callee]) = (true, true);
                stack.push((Some(callee), calls(&bodies[callee]).into_iter()));
            }
            (Some(_), _) => {}
            (None, _) => {
                caller.into_iter().for_each(|caller| is_open[caller] = false);
                stack.pop();
            }
        }
    }
    is_built
}
