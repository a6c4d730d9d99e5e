//! Takes loops out of a graph, or a graph out of its loops.

mod captured;
mod extract;
mod iteration;
mod loop_free;
mod plain_tensors;
mod slots;
mod weights;

use graphdef_graph::{Callee, Flow, Graph, Loop, LoopSite, NodeId, NodeSet, nearest_names};
use graphdef_infer::{Options, infer};
use graphdef_ops::is_while;
use graphdef_proto::build::NodeChange;
use graphdef_proto::wire::Rope;
use graphdef_proto::{FunctionView, NodeView};

pub use loop_free::{LoopFreePart, largest_loop_free_part};
pub use weights::give_loops_weights;

use super::inline::{Budget, Graft, with_callee};
use crate::{EditError, Module, NewNode, Report};

/// What to make of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopForm {
    /// Its nodes, with a Placeholder in place of each Enter. It imports, but cannot run, and so is
    /// written with [`Module::write_unchecked`].
    Nodes,
    /// Its nodes, with a Placeholder before each Enter.
    Runnable,
    /// One iteration.
    Body,
}

/// Keeps only the loop called `name`, or all top-level loops. The report has the inputs and
/// outputs of a [`LoopForm::Body`].
pub fn extract_loops(
    module: &mut Module,
    name: Option<&str>,
    form: LoopForm,
) -> Result<Report, EditError> {
    let mut outline = module.outline();
    let mut site = None;
    if name.is_some() || form == LoopForm::Body {
        let graph = outline.graph();
        let loops = graph.loops();
        let chosen = &loops[choose_loop(&loops, name)?];
        site = Some(chosen.site);
        if let Some(function) = chosen.function {
            let member = lift(module, &graph, function, chosen)?;
            drop(loops);
            drop(graph);
            outline = module.outline();
            site = Some(match (site, outline.graph().frames().of_node(member)) {
                (Some(LoopSite::Frame(_)), Some(frame)) => LoopSite::Frame(frame),
                _ => LoopSite::While(member),
            });
        }
    }
    let graph = outline.graph();
    match (form, site) {
        (LoopForm::Body, Some(site)) => iteration::one_iteration(module, &graph, site),
        _ => {
            extract::keep_loops(module, &graph, site, form == LoopForm::Runnable).map(Report::from)
        }
    }
}

/// Makes a function's nodes the top level, with a Placeholder for each argument. Returns the While
/// or one of the Enters of `chosen` among them.
fn lift(
    module: &mut Module,
    outer: &Graph,
    function: FunctionView,
    chosen: &Loop,
) -> Result<NodeId, EditError> {
    let graph = Graph::of_function(outer, function);
    let inference = infer(&graph, &Options::default());
    let member = match chosen.site {
        LoopSite::While(id) => Some(id),
        LoopSite::Frame(frame) => graph.ids().find(|&id| graph.frames().of_node(id) == Some(frame)),
    };
    let Module { main, functions, .. } = module;
    main.clear();
    let arguments = graph.ids().take_while(|&id| graph.argument_index(id).is_some()).map(|id| {
        main.add(graph.name(id), NewNode::stand_in(inference.tensor(id.output(0))), None).output(0)
    });
    let arguments = Vec::from_iter(arguments);
    let (mut call, mut bytes) = (NodeChange::default(), Rope::default());
    call.op = Some(function.name().into());
    call.write(NodeView::default(), &mut bytes);
    let graft = Graft { arguments: &arguments, keeps_recorded_shapes: true, ..Graft::default() };
    let copied =
        with_callee(functions, Callee::AsOp(NodeView::new(&bytes.to_vec())), false, |callable| {
            graft.copy(callable, main, &mut Budget::new(functions))?;
            Ok(member.and_then(|member| main.find(graph.name(member))))
        });
    let closed = |reason| EditError::ClosedLoop { name: chosen.name.clone(), reason };
    copied.map_err(closed)?.and_then(|member: Option<NodeId>| member.ok_or(EditError::NoLoops))
}

/// The position of the loop with this name or, without one, of the only loop.
pub fn choose_loop(loops: &[Loop], name: Option<&str>) -> Result<usize, EditError> {
    let mut names = loops.iter().map(|found| found.name.as_str());
    match (name, loops) {
        (_, []) => Err(EditError::NoLoops),
        (None, [_]) => Ok(0),
        (None, _) => Err(EditError::SeveralLoops { names: names.map(str::to_owned).collect() }),
        (Some(name), _) => names.clone().position(|other| other == name).ok_or_else(|| {
            let nearest = nearest_names(name, &mut names).into_iter().map(str::to_owned).collect();
            EditError::UnknownLoop { name: name.to_owned(), nearest }
        }),
    }
}

/// The nodes of the loop at `site` or, without one, of all loops.
fn members(graph: &Graph, site: Option<LoopSite>) -> NodeSet {
    let frames = graph.frames();
    let mut is_chosen = vec![site.is_none(); frames.ids().len()];
    for frame in frames.ids() {
        let is_nested = frames[frame].parent.is_some_and(|parent| is_chosen[parent.index()]);
        is_chosen[frame.index()] |= is_nested || site == Some(LoopSite::Frame(frame));
    }
    let framed =
        graph.ids().filter(|&id| frames.of_node(id).is_some_and(|frame| is_chosen[frame.index()]));
    let whiles = graph
        .nodes_with_op(is_while)
        .filter(|&id| site.is_none_or(|site| site == LoopSite::While(id)));
    NodeSet::of(graph, framed.chain(whiles))
}

/// What enters a loop. The type is the Enter's own, which holds even after an unknown op.
fn entry_facts(
    graph: &Graph,
    inference: &graphdef_infer::Inference,
    enter: NodeId,
) -> graphdef_infer::Facts {
    debug_assert_eq!(graph.flow(enter), Flow::Enter);
    let facts = inference.tensor(enter.output(0));
    let dtype =
        graph.node(enter).attr("T").and_then(|it| it.data_type()).unwrap_or(facts.dtype).base();
    let dtype = if graph.op(enter) == "RefEnter" { dtype.to_ref() } else { dtype };
    graphdef_infer::Facts { dtype, ..facts.clone() }
}
