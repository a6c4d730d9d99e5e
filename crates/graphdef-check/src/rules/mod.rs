//! What TensorFlow's import refuses, and what it lets through to fail later.

mod attrs;
mod built_functions;
mod calls;
mod constants;
mod device;
mod edges;
mod flow;
mod library;
mod op_types;
mod results;
mod types;
mod typing;

use foldhash::HashSet;
use graphdef_analysis::may_exist;
use graphdef_graph::{Graph, InputName, Signature};
use graphdef_infer::{ConflictKind, Inference, Mode, infer};
use graphdef_ops::Release;
use graphdef_ops::is_call;
use graphdef_proto::{INIT_OP_SIGNATURE, MetaGraphView};
use rayon::prelude::*;

pub(crate) use device::device_type;
pub(crate) use op_types::op_types;

use crate::code::Class;
use crate::finding::Findings;
use crate::{Code, Finding, Options, Severity};
use typing::Typings;

/// A smaller graph is not worth starting threads for.
const PARALLEL_NODES: usize = 4096;
/// A smaller library is not worth starting threads for.
const PARALLEL_LIBRARY_BYTES: usize = 256 << 10;

/// Applies every rule to a graph and to the bodies of its functions.
pub(crate) fn apply<'a>(
    graph: &Graph<'a>,
    bodies: &[Graph<'a>],
    options: &Options,
) -> Vec<Finding<'a>> {
    let (list, inference) = all_but_shapes(graph, bodies, options);
    let mut findings = Findings { list, ..Findings::new(graph, options) };
    shapes(&mut findings, &inference);
    findings.list
}

/// Also returns what import infers, which has the conflicts of shapes.
pub(crate) fn all_but_shapes<'a>(
    graph: &Graph<'a>,
    bodies: &[Graph<'a>],
    options: &Options,
) -> (Vec<Finding<'a>>, Inference) {
    let mut findings = Findings::new(graph, options);
    versions(&mut findings);
    library::check(&mut findings, bodies);
    let infer_shapes =
        || infer(graph, &graphdef_infer::Options { mode: Mode::Import, ..Default::default() });
    let (of_nodes, inference) = if graph.len() >= PARALLEL_NODES {
        graphdef_proto::threads::start();
        rayon::join(|| check_nodes(graph, options, false), infer_shapes)
    } else {
        (check_nodes(graph, options, false), infer_shapes())
    };
    findings.list.extend(of_nodes);
    let is_built = built_functions::find(&mut findings, bodies);
    let check_body = |(body, is_built)| check_nodes(body, options, is_built);
    if graph.library().view().bytes().len() >= PARALLEL_LIBRARY_BYTES {
        graphdef_proto::threads::start();
        findings.list.par_extend(bodies.par_iter().zip(is_built).flat_map_iter(check_body));
    } else {
        findings.list.extend(bodies.iter().zip(is_built).flat_map(check_body));
    }
    (findings.list, inference)
}

fn check_nodes<'a>(graph: &Graph<'a>, options: &Options, is_built_body: bool) -> Vec<Finding<'a>> {
    let mut findings = Findings::new(graph, options);
    findings.list = op_types(graph, options);
    let typings = Typings::of(graph, options.release());
    edges::check(&mut findings, &typings);
    flow::check(&mut findings);
    results::check(&mut findings, &typings);
    if is_built_body {
        promote(&mut findings, &typings);
    }
    results::check_control(&mut findings);
    findings.list
}

fn shapes(findings: &mut Findings, inference: &Inference) {
    // A conflict at a node that has another error is most likely a consequence of that one.
    let errors = findings.list.iter().filter(|finding| finding.severity == Severity::Error);
    let faulty: HashSet<&str> = errors
        .filter(|finding| finding.function.is_none())
        .filter_map(|finding| finding.node)
        .collect();
    let graph = findings.graph;
    for (id, message) in inference.conflicts().filter(|&(id, _)| !faulty.contains(graph.name(id))) {
        let code = inference.conflict_kind(id).map_or(Code::ShapeConflict, code_of);
        // After 1.15 this op's spare outputs became empty, which is why its old graphs fail since.
        if code == Code::OutputShapes
            && findings.options.release() == Release::V1_15
            && graph.op(id).starts_with("FusedBatchNormGrad")
        {
            continue;
        }
        findings.at(id, code, format!("{}: {message}", graph.op(id)));
    }
}

pub(crate) fn code_of(conflict: ConflictKind) -> Code {
    match conflict {
        ConflictKind::Inputs => Code::ShapeConflict,
        ConflictKind::Recorded => Code::OutputShapes,
    }
}

fn versions(findings: &mut Findings) {
    let (versions, release) = (findings.graph.versions(), findings.options.release());
    let (own, needed) = (release.graph_version(), versions.min_consumer);
    let message = if versions.producer < 0 {
        format!("the producer version is {}", versions.producer)
    } else if needed > own {
        format!("needs GraphDef version {needed}, and TensorFlow {release} has {own}")
    } else if versions.bad_consumers.contains(&own) {
        format!("rules out GraphDef version {own}, which TensorFlow {release} has")
    } else {
        return;
    };
    findings.overall(Code::GraphVersion, message);
}

/// The tensors of a MetaGraph's signatures that its graph lacks.
pub(crate) fn signatures<'a>(
    graph: &Graph<'a>,
    meta_graph: MetaGraphView,
    options: &Options,
) -> Vec<Finding<'a>> {
    let mut findings = Findings::new(graph, options);
    // A loader fails on a missing init op, which is an error of its own.
    let signatures = Signature::all_in(graph, meta_graph).into_iter();
    for signature in signatures.filter(|signature| signature.key != INIT_OP_SIGNATURE) {
        for entry in signature.inputs.iter().chain(&signature.outputs) {
            let is_target = InputName::parse(&entry.name) == InputName::Bare(&entry.name);
            if !entry.tensor.is_some_and(|tensor| is_target || may_exist(graph, tensor)) {
                let (key, name) = (&signature.key, &entry.name);
                let message = format!("signature '{key}' names '{name}', which is not a tensor");
                findings.overall(Code::BrokenSignature, message);
            }
        }
    }
    findings.list
}

/// Makes errors of the findings in a function that keep import from building it.
fn promote(findings: &mut Findings, typings: &Typings) {
    let graph = findings.graph;
    for finding in &mut findings.list {
        let is_fatal = match finding.code {
            // Building reads only the attrs that give types, and the function of a call.
            Code::MissingAttr | Code::InvalidAttr => {
                let node = finding.node.and_then(|name| graph.find(name));
                node.is_some_and(|id| typings.node(id).outputs.is_none() || is_call(graph.op(id)))
            }
            Code::RemovedOp => false,
            Code::UnboundAttr | Code::FunctionResult => true,
            code => code.class() == Class::Import,
        };
        if is_fatal {
            finding.severity = Severity::Error;
        }
    }
}
