//! The summary for scripts: one line a file.

use std::collections::BTreeMap;
use std::io;

use graphdef_graph::{InputKind, SignatureTensor, Tensor, Weight};
use graphdef_ops::{is_constant, is_variable};
use serde::Serialize;

use super::facts::Summary;
use crate::json::{self, TypeAndShape};

#[derive(Serialize)]
struct Line<'s> {
    file: &'s str,
    container: String,
    encoding: String,
    tags: Vec<&'s str>,
    producer: i32,
    nodes: usize,
    functions: usize,
    inputs: Vec<Port<'s>>,
    outputs: Vec<Port<'s>>,
    signatures: BTreeMap<&'s str, Signature<'s>>,
    /// By role.
    other_ends: BTreeMap<&'static str, usize>,
    constants: usize,
    variables: usize,
    identities: usize,
    control_edges: usize,
    loops: usize,
    conditionals: usize,
    constant_parameters: u128,
    constant_bytes: u128,
    variable_parameters: u128,
    variable_bytes: u128,
    flops: u64,
    ops_of_unknown_cost: u64,
    scopes: Vec<Scope<'s>>,
    devices: &'s BTreeMap<&'s str, usize>,
    ops: BTreeMap<&'s str, usize>,
    invalid_inputs: Vec<InvalidInput<'s>>,
}

#[derive(Serialize)]
struct Port<'s> {
    tensor: String,
    op: Option<&'s str>,
    #[serde(flatten)]
    type_and_shape: TypeAndShape,
    /// Its key in a signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<&'s str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    optional: bool,
    /// What it serves, if it is no likely output or none needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
}

#[derive(Serialize)]
struct Signature<'s> {
    inputs: Vec<Port<'s>>,
    outputs: Vec<Port<'s>>,
}

#[derive(Serialize)]
struct Scope<'s> {
    name: &'s str,
    nodes: usize,
    parameters: u128,
    bytes: u128,
    file_bytes: u64,
    flops: u64,
    ops_of_unknown_cost: u64,
}

#[derive(Serialize)]
struct InvalidInput<'s> {
    node: &'s str,
    input: &'s str,
}

pub(super) fn write(out: &mut Vec<u8>, summary: &Summary, all: bool) -> io::Result<()> {
    let Summary { opened, graph, meta_graph, inference, interface, census, .. } = summary;
    let Weight { parameters: constant_parameters, bytes: constant_bytes } = census.all_constants();
    let mut other_ends = BTreeMap::new();
    interface
        .other_ends
        .iter()
        .for_each(|(_, role)| *other_ends.entry(role.name()).or_default() += 1);
    let signatures = interface.signatures.iter().map(|signature| {
        let [inputs, outputs] = [&signature.inputs, &signature.outputs]
            .map(|side| side.iter().map(|entry| signature_port(summary, entry)).collect());
        (signature.key.as_str(), Signature { inputs, outputs })
    });
    let scopes = summary.scopes("").into_iter().map(|scope| Scope {
        name: scope.name,
        nodes: scope.nodes,
        parameters: scope.weight.parameters,
        bytes: scope.weight.bytes,
        file_bytes: scope.file_bytes,
        flops: scope.cost.flops,
        ops_of_unknown_cost: scope.cost.unknown_ops,
    });
    let cost = inference.total_cost();
    let line = Line {
        file: &opened.name,
        container: opened.model.container().to_string(),
        encoding: opened.model.encoding().to_string(),
        tags: meta_graph.iter().flat_map(|meta_graph| meta_graph.tags()).collect(),
        producer: graph.versions().producer,
        nodes: graph.len(),
        functions: graph.library().functions().len(),
        inputs: inputs(summary, all),
        outputs: outputs(summary, all),
        signatures: signatures.collect(),
        other_ends,
        constants: census.count(is_constant),
        variables: census.count(is_variable),
        identities: census.count(|op| op == "Identity"),
        control_edges: census.control_edges,
        loops: summary.loops,
        conditionals: summary.conditionals,
        constant_parameters,
        constant_bytes,
        variable_parameters: census.variables.parameters,
        variable_bytes: census.variables.bytes,
        flops: cost.flops,
        ops_of_unknown_cost: cost.unknown_ops,
        scopes: scopes.collect(),
        devices: &census.devices,
        ops: census.ranked_ops(true).into_iter().collect(),
        invalid_inputs: summary
            .invalid_inputs
            .iter()
            .map(|&(id, input)| InvalidInput { node: graph.name(id), input })
            .collect(),
    };
    json::write_line(out, &line)
}

fn inputs<'s>(summary: &'s Summary, all: bool) -> Vec<Port<'s>> {
    let entries =
        by_tensor(summary.interface.signatures.iter().flat_map(|signature| &signature.inputs));
    let ports = summary.inputs(all).map(|input| Port {
        optional: input.kind == InputKind::Optional,
        role: input.only_for.map(|role| role.name()),
        ..port(summary, input.tensor, entries.get(&input.tensor).copied())
    });
    ports.collect()
}

fn outputs<'s>(summary: &'s Summary, all: bool) -> Vec<Port<'s>> {
    let interface = &summary.interface;
    let entries = by_tensor(interface.signatures.iter().flat_map(|signature| &signature.outputs));
    let likely =
        interface.outputs.iter().map(|tensor| port(summary, *tensor, entries.get(tensor).copied()));
    let others = interface.other_ends.iter().filter(|_| all).map(|&(id, role)| {
        let mut port = Port { role: Some(role.name()), ..port(summary, id.output(0), None) };
        // A target has no tensor to name.
        if summary.inference.output_count(id) == Some(0) {
            port.tensor = summary.graph.name(id).to_owned();
        }
        port
    });
    likely.chain(others).collect()
}

/// The first entry that names each tensor.
fn by_tensor<'s>(
    entries: impl DoubleEndedIterator<Item = &'s SignatureTensor>,
) -> BTreeMap<Tensor, &'s SignatureTensor> {
    entries.rev().filter_map(|entry| Some((entry.tensor?, entry))).collect()
}

fn port<'s>(summary: &'s Summary, tensor: Tensor, entry: Option<&'s SignatureTensor>) -> Port<'s> {
    let (dtype, shape) =
        entry.map_or_else(|| summary.type_and_shape(tensor), |entry| summary.declared(entry));
    Port {
        tensor: summary.graph.tensor_name(tensor).to_string(),
        op: Some(summary.graph.op(tensor.node)),
        type_and_shape: TypeAndShape::new(dtype, shape),
        key: entry.map(|entry| entry.key.as_str()),
        optional: false,
        role: None,
    }
}

fn signature_port<'s>(summary: &'s Summary, entry: &'s SignatureTensor) -> Port<'s> {
    let type_and_shape = TypeAndShape::new(entry.dtype, &entry.shape);
    let missing = Port {
        tensor: entry.name.clone(),
        op: None,
        type_and_shape,
        key: Some(&entry.key),
        optional: false,
        role: None,
    };
    entry.tensor.map_or(missing, |tensor| port(summary, tensor, Some(entry)))
}
