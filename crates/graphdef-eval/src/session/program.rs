//! The plans of a run and of every function that it may call.

use foldhash::HashMap;
use graphdef_graph::{Graph, NodeId, Tensor};
use graphdef_proto::{FunctionView, OpView};

use super::plan::{Action, Plan};
use super::{Place, RunError};

pub(super) struct Program<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub main: Plan<'a>,
    pub functions: HashMap<&'a str, (Graph<'a>, Plan<'a>)>,
}

impl<'g, 'a> Program<'g, 'a> {
    pub fn new(
        graph: &'g Graph<'a>,
        feeds: &[Tensor],
        fetches: &[Tensor],
        targets: &[NodeId],
    ) -> Result<Self, RunError> {
        let main = Plan::new(graph, feeds, fetches, targets)?;
        let (mut missing, mut pending, mut functions) =
            (Vec::new(), Vec::new(), HashMap::default());
        survey(graph, &main, &mut missing, &mut pending)?;
        while let Some((function, caller)) = pending.pop() {
            if !functions.contains_key(function.name()) {
                let body = Graph::of_function(graph, function);
                let plan = plan_function(&body, function, caller)?;
                survey(&body, &plan, &mut missing, &mut pending)?;
                functions.insert(function.name(), (body, plan));
            }
        }
        if missing.is_empty() {
            Ok(Program { graph, main, functions })
        } else {
            Err(RunError::MissingOps(missing))
        }
    }
}

/// Lists the nodes that cannot run, and the functions that the others call.
fn survey<'a>(
    graph: &Graph<'a>,
    plan: &Plan<'a>,
    missing: &mut Vec<Place>,
    called: &mut Vec<(FunctionView<'a>, Box<Place>)>,
) -> Result<(), RunError> {
    for node in plan.nodes() {
        let place = || Place::of(graph, node.id);
        match &node.action {
            Action::Missing => missing.push(*place()),
            Action::Call(site) => {
                for callee in site.callees() {
                    let absent = || RunError::Malformed(place(), "calls no function of the graph");
                    called.push((graph.library().find(callee.name()).ok_or_else(absent)?, place()));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Besides what its results need, a function runs its control outputs and its stateful nodes.
fn plan_function<'a>(
    body: &Graph<'a>,
    function: FunctionView<'a>,
    caller: Box<Place>,
) -> Result<Plan<'a>, RunError> {
    let malformed = |reason| RunError::Malformed(caller.clone(), reason);
    let signature = function.signature();
    let mut declared = signature.inputs().chain(signature.outputs());
    if declared.any(|arg| arg.number_attr().or(arg.type_list_attr()).is_some()) {
        return Err(malformed("calls a function with a list argument, which is not implemented"));
    }
    let results: Option<Vec<Tensor>> = body.returns().into_iter().collect();
    let controls: Option<Vec<NodeId>> =
        function.control_returns().map(|(_, node)| body.find(node)).collect();
    let (Some(results), Some(mut targets)) = (results, controls) else {
        return Err(malformed("calls a function that returns a node it does not have"));
    };
    let (arguments, nodes): (Vec<NodeId>, Vec<NodeId>) =
        body.ids().partition(|&id| body.argument_index(id).is_some());
    let is_stateful = |&id: &NodeId| body.op_definition(id).is_none_or(OpView::is_stateful);
    targets.extend(nodes.into_iter().filter(is_stateful));
    let arguments: Vec<Tensor> = arguments.into_iter().map(|id| id.output(0)).collect();
    Plan::new(body, &arguments, &results, &targets)
}
