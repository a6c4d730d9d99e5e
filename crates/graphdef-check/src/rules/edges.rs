//! Each node's name and inputs.

use graphdef_graph::{Graph, InputName, NodeId, Tensor};
use graphdef_proto::DataType;
use graphdef_proto::wording::counted;

use super::device;
use super::types::fits;
use super::typing::Typings;
use crate::Code;
use crate::finding::Findings;

pub(super) fn check(findings: &mut Findings, typings: &Typings) {
    let (graph, options) = (findings.graph, findings.options);
    // Two nodes of one name in a function are an error of the library.
    let is_reported = |&&id: &&NodeId| {
        graph.function().is_none()
            || graph.find(graph.name(id)).and_then(|id| graph.argument_index(id)).is_some()
    };
    for &id in graph.duplicates().iter().filter(is_reported) {
        findings.at(id, Code::DuplicateName, "an earlier node has this name");
    }
    let chunks = graph.map_chunks(|ids| {
        let mut findings = Findings::new(graph, options);
        ids.for_each(|id| check_node(&mut findings, typings, id));
        findings.list
    });
    findings.list.extend(chunks.into_iter().flatten());
}

#[inline]
fn check_node(findings: &mut Findings, typings: &Typings, id: NodeId) {
    let (graph, typing) = (findings.graph, typings.node(id));
    if !is_valid_name(graph.name(id), graph.function().is_some())
        && graph.argument_index(id).is_none()
    {
        let rule = "a name has only letters, digits and ._/- and does not begin with one of _/-";
        findings.at(id, Code::InvalidName, rule);
    }
    for (code, message) in &typing.faults {
        findings.at(id, *code, message);
    }
    if typing.has_bad_device && !device::is_colocated(graph.node(id)) {
        findings.at(
            id,
            Code::InvalidDevice,
            format!("'{}' is not a device", graph.node(id).device()),
        );
    }
    let edges = graph.edges(id);
    if !edges.is_sorted_by_key(|edge| edge.is_control()) {
        findings.at(id, Code::InputOrder, "a data input follows a control input");
    }
    let needs_spelling =
        graph.function().is_some() || edges.iter().any(|edge| edge.source().is_none());
    let is_countable = !needs_spelling || check_spelling(findings, typings, id);
    let mut expected = typing.inputs.as_ref().filter(|_| is_countable);
    let count = graph.data_inputs(id).count();
    if let Some(types) = expected.take_if(|types| types.len() != count) {
        let (op, needed) = (graph.op(id), types.len());
        findings.at(
            id,
            Code::InputCount,
            format!("{op} takes {} here, not {count}", counted(needed, "data input")),
        );
    }
    for (position, input) in graph.data_inputs(id).enumerate() {
        let Some(input) = input else { continue };
        let wanted = expected.and_then(|types| types.get(position)).unwrap_or(DataType::INVALID);
        let actual = typings.tensor(input);
        if !actual.is_some_and(|actual| fits(actual, wanted)) {
            let (code, message) = mismatch(graph, typings, input, wanted);
            findings.at(id, code, format!("input {position} {message}"));
        }
    }
}

fn mismatch(graph: &Graph, typings: &Typings, input: Tensor, wanted: DataType) -> (Code, String) {
    let (name, op) = (graph.tensor_name(input), graph.op(input.node));
    match typings.tensor(input) {
        None => {
            let count = typings.node(input.node).outputs.as_ref().map_or(0, |types| types.len());
            (
                Code::InvalidPort,
                format!("is '{name}', and that {op} has {}", counted(count, "output")),
            )
        }
        Some(actual) => {
            let code = match (wanted.base(), actual.base()) {
                (wanted, _) if wanted == actual => Code::RefMismatch,
                (DataType::RESOURCE, _) | (_, DataType::RESOURCE) => Code::ResourceMismatch,
                _ => Code::TypeMismatch,
            };
            (code, format!("must be {wanted}, and '{name}' ({op}) is {actual}"))
        }
    }
}

/// Reports the inputs that name nothing. Returns whether each data input is one tensor.
fn check_spelling(findings: &mut Findings, typings: &Typings, id: NodeId) -> bool {
    let graph = findings.graph;
    let mut is_countable = true;
    for (&edge, input) in graph.edges(id).iter().zip(graph.node(id).inputs()) {
        match edge.source() {
            None => {
                findings.at(
                    id,
                    Code::UnknownInput,
                    format!("input '{input}' names no node or output"),
                );
                is_countable &= edge.is_control() || !input.starts_with('^');
            }
            Some(_) if graph.function().is_none() || edge.is_control() => {}
            Some(source) if !is_spelled_for_function(graph, source, input) => {
                let message =
                    format!("input '{input}' must be written {}:OUTPUT:INDEX", graph.name(source));
                findings.at(id, Code::UnknownInput, message);
            }
            // Without an index, an input of a function body stands for a whole list.
            Some(source) => {
                let is_single =
                    typings.node(source).outputs.as_ref().is_some_and(|types| types.len() == 1);
                is_countable &= is_single || matches!(InputName::parse(input), InputName::Port(..));
            }
        }
    }
    is_countable
}

/// In a function body only an argument is named without one of its op's output arguments.
pub(super) fn is_spelled_for_function(graph: &Graph, source: NodeId, input: &str) -> bool {
    let is_argument = graph.argument_index(source).is_some();
    is_argument != matches!(InputName::parse_in_function(input), InputName::Output { .. })
}

#[inline]
fn is_valid_name(name: &str, may_be_internal: bool) -> bool {
    let opens = |byte: u8| {
        byte.is_ascii_alphanumeric() | (byte == b'.') | (may_be_internal & (byte == b'_'))
    };
    let continues = |byte: u8| opens(byte) | matches!(byte, b'_' | b'/' | b'-');
    let is_piece = |piece: &[u8]| {
        piece.first().is_some_and(|&first| opens(first))
            && piece.iter().fold(true, |valid, &byte| valid & continues(byte))
    };
    is_piece(name.as_bytes()) || name.as_bytes().split(|&byte| byte == b'>').all(is_piece)
}
