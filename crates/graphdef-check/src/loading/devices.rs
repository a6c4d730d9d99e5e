//! What keeps a model from running on a machine that has only CPUs.

use foldhash::{HashMap, HashSet};
use graphdef_graph::Graph;
use graphdef_proto::{Attr, FunctionView};

use crate::finding::Findings;
use crate::rules::device_type;
use crate::subject::Subject;
use crate::{Code, Finding};

pub(super) fn check<'a>(subject: &Subject<'_, 'a>) -> Vec<Finding<'a>> {
    let mut found: Vec<_> =
        subject.scopes().map(|scope| (scope, subject.findings_in(scope, in_scope))).collect();
    found.retain(|(_, findings)| !findings.is_empty());
    if found.iter().any(|(scope, _)| scope.is_some()) {
        let runs = functions_on_cpu(subject);
        found.retain(|(scope, _)| scope.is_none_or(|function| runs[function]));
    }
    found.into_iter().flat_map(|(_, findings)| findings).collect()
}

/// A session places every node of its graph, also those that no fetch needs.
fn in_scope(findings: &mut Findings) {
    let (graph, release) = (findings.graph, findings.options.release());
    let lacks_kernel = |op: &str| {
        graphdef_ops::lookup(op)
            .is_some_and(|known| known.is_in(release) && !known.runs_on_cpu(release))
    };
    for id in graph.nodes_with_op(lacks_kernel) {
        let message =
            format!("op '{}' has no kernel for the CPU in TensorFlow {release}", graph.op(id));
        findings.at(id, Code::NoCpuKernel, message);
    }
    let mut is_cpu: HashMap<&str, bool> = HashMap::default();
    for id in graph.ids().filter(|&id| graph.has_device(id)) {
        let device = graph.node(id).device();
        let is_other = |name: &str| {
            !["CPU", "XLA_CPU", "*", ""].iter().any(|cpu| cpu.eq_ignore_ascii_case(name))
        };
        if !*is_cpu.entry(device).or_insert_with(|| !device_type(device).is_some_and(is_other)) {
            findings.add(Some(id), false, Code::PinnedDevice, format!("pinned to '{device}'"));
        }
    }
}

/// For each function, whether it may run where there is no GPU. Of the functions that implement one
/// interface, as a Keras LSTM's plain and cuDNN forms do, Grappler calls the one for the device.
fn functions_on_cpu(subject: &Subject) -> Vec<bool> {
    let library = subject.graph.library();
    let mut for_cpu: HashMap<&[u8], Vec<usize>> = HashMap::default();
    for (position, &function) in library.functions().iter().enumerate() {
        if let Some(name) = interface(function).filter(|_| !prefers_gpu(function)) {
            for_cpu.entry(name).or_default().push(position);
        }
    }
    let callees = |graph: &Graph| {
        graph.ids().flat_map(|id| graph.library().callees(graph.node(id))).collect::<Vec<_>>()
    };
    let mut pending = callees(subject.graph);
    pending.extend(subject.exported_functions());
    let (mut runs, mut replaced) = (vec![false; subject.bodies.len()], HashSet::default());
    while let Some(position) = pending.pop() {
        let function = library.functions()[position];
        match interface(function).and_then(|name| for_cpu.get_key_value(name)) {
            Some((name, twins)) if prefers_gpu(function) => {
                pending.extend(replaced.insert(name).then_some(twins).into_iter().flatten());
            }
            _ if !std::mem::replace(&mut runs[position], true) => {
                pending.extend(callees(&subject.bodies[position]))
            }
            _ => {}
        }
    }
    runs
}

fn interface(function: FunctionView<'_>) -> Option<&[u8]> {
    function.attr("api_implements")?.bytes()
}

fn prefers_gpu(function: FunctionView) -> bool {
    function.attr("api_preferred_device").and_then(Attr::bytes) == Some(b"GPU")
}
