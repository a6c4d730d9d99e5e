//! The summary for scripts: one line a file.

use std::collections::BTreeMap;
use std::io;

use graphdef_analysis::summary::{self, Summary};
use graphdef_graph::{InputKind, SignatureTensor, Weight};
use serde::Serialize;

use super::model::{self, Model};
use crate::input::Opened;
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
    model: model::Json<'s>,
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

pub(super) fn write(
    out: &mut Vec<u8>,
    opened: &Opened,
    summary: &Summary,
    model: &Model,
    all: bool,
) -> io::Result<()> {
    let Summary { graph, meta_graph, interface, census, counts, .. } = summary;
    let Weight { parameters: constant_parameters, bytes: constant_bytes } = census.all_constants();
    let ports = |all: Vec<_>| all.into_iter().map(|it| port(summary, it)).collect();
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
    let cost = summary.cost();
    let line = Line {
        file: &opened.name,
        container: opened.stored().container().to_string(),
        encoding: opened.stored().encoding().to_string(),
        tags: meta_graph.iter().flat_map(|meta_graph| meta_graph.tags()).collect(),
        producer: graph.versions().producer,
        nodes: counts.nodes,
        functions: counts.functions,
        inputs: ports(summary.inputs(all)),
        outputs: ports(summary.outputs(all)),
        signatures: signatures.collect(),
        other_ends: summary
            .other_ends()
            .into_iter()
            .map(|(role, count)| (role.name(), count))
            .collect(),
        constants: counts.constants,
        variables: counts.variables,
        identities: counts.identities,
        control_edges: counts.control_edges,
        loops: counts.loops,
        conditionals: counts.conditionals,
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
        model: model.json(opened, summary),
    };
    json::write_line(out, &line)
}

fn port<'s>(summary: &'s Summary, port: summary::Port<'s>) -> Port<'s> {
    let (graph, id) = (summary.graph, port.tensor.node);
    // A target has no tensor to name.
    let is_target = port.role.is_some() && summary.inference.output_count(id) == Some(0);
    Port {
        tensor: if is_target {
            graph.name(id).to_owned()
        } else {
            graph.tensor_name(port.tensor).to_string()
        },
        op: Some(graph.op(id)),
        type_and_shape: TypeAndShape::new(port.dtype, port.shape),
        key: port.key,
        optional: port.kind == Some(InputKind::Optional),
        role: port.role.map(|role| role.name()),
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
    entry.tensor.map_or(missing, |tensor| port(summary, summary.port(tensor, Some(entry))))
}
