//! The two formats of TensorFlow's summarize_graph, line for line, without their faults.

use std::io::{self, Write};

use graphdef_graph::{Census, Graph, InputName, NodeId, NodeSet};
use graphdef_proto::{Attr, DataType, Printable, Shape, ShapeView};

use super::arguments::raw_sizes;
use crate::{Outcome, shell};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// Today's summarize_graph
    Tf,
    /// The original, of 2016
    #[value(name = "tf-2016")]
    Tf2016,
}

pub(super) fn write(
    out: &mut Vec<u8>,
    graph: &Graph,
    path: &str,
    format: Format,
) -> io::Result<Outcome> {
    let is_current = format == Format::Tf;
    let is_eligible =
        |op: &str| !is_current || !matches!(op, "Const" | "Assign" | "NoOp" | "Placeholder");
    let find_ends = || {
        let inputs: Vec<NodeId> = graph.nodes_with_op(|op| op == "Placeholder").collect();
        (inputs, unconsumed(graph, is_eligible), Vec::from_iter(graph.dangling_inputs()))
    };
    let ((inputs, outputs, invalid_inputs), census) = graph.join(find_ends, || Census::of(graph));
    let variables: Vec<NodeId> =
        graph.nodes_with_op(|op| matches!(op, "Variable" | "VariableV2")).collect();

    let declaration = |out: &mut Vec<u8>, id| write_declaration(out, graph, id, format);
    write_list(out, &inputs, "possible inputs", "inputs", declaration)?;
    if is_current {
        write_list(out, &variables, "variables", "variables", declaration)?;
    }
    write_list(out, &outputs, "possible outputs", "outputs", |out, id| {
        write!(out, "(name={}, op={}) ", Printable(graph.name(id)), Printable(graph.op(id)))
    })?;
    if is_current {
        let [constant, variable] = [census.constants, census.variables]
            .map(|weight| format!("{} ({})", weight.parameters, short(weight.parameters)));
        write!(out, "Found {constant} const parameters, {variable} variable parameters")?;
    } else {
        let [constants, variables, identities] =
            ["Const", "Variable", "Identity"].map(|wanted| census.count(|op| op == wanted));
        write!(out, "Found {constants} consts, {variables} variables, {identities} identities")?;
    }
    writeln!(out, ", and {} control_edges", census.control_edges)?;
    for (device, count) in &census.devices {
        writeln!(out, "{count} nodes assigned to device '{}'", Printable(device))?;
    }

    let mut outcome = Outcome::Done;
    for (id, input) in invalid_inputs {
        writeln!(
            out,
            "Invalid input {} for node {}",
            Printable(InputName::parse(input).node()),
            Printable(graph.name(id))
        )?;
        outcome = Outcome::Findings;
    }
    if outcome == Outcome::Done {
        let ops: Vec<String> = census
            .ranked_ops(is_current)
            .iter()
            .map(|(op, count)| format!("{count} {}", Printable(op)))
            .collect();
        writeln!(out, "Op types used: {}", ops.join(", "))?;
        if is_current {
            write_benchmark_hint(out, graph, path, &[inputs, variables].concat(), &outputs)?;
        }
    }
    Ok(outcome)
}

fn unconsumed(graph: &Graph, is_eligible: impl Fn(&str) -> bool) -> Vec<NodeId> {
    let mut consumed = NodeSet::of(graph, graph.ids().flat_map(|id| graph.sources(id)));
    for &duplicate in graph.duplicates() {
        if graph.find(graph.name(duplicate)).is_some_and(|first| consumed.contains(first)) {
            consumed.insert(duplicate);
        }
    }
    graph.nodes_with_op(is_eligible).filter(|&id| !consumed.contains(id)).collect()
}

fn write_list(
    out: &mut Vec<u8>,
    nodes: &[NodeId],
    found: &str,
    spotted: &str,
    item: impl Fn(&mut Vec<u8>, NodeId) -> io::Result<()>,
) -> io::Result<()> {
    if nodes.is_empty() {
        return writeln!(out, "No {spotted} spotted.");
    }
    write!(out, "Found {} {found}: ", nodes.len())?;
    nodes.iter().try_for_each(|&id| item(out, id))?;
    writeln!(out)
}

fn declared_type(graph: &Graph, id: NodeId) -> DataType {
    graph.node(id).attr("dtype").and_then(Attr::data_type).unwrap_or_default()
}

fn declared_shape(graph: &Graph, id: NodeId) -> Option<Shape> {
    graph
        .node(id)
        .attr("shape")
        .map(|shape| shape.shape().map_or(Shape::scalar(), ShapeView::to_shape))
}

/// As `DataTypeString` spells it.
pub(super) fn cpp_type(dtype: DataType) -> String {
    match dtype.cpp_name() {
        Some(name) if dtype.is_ref() => format!("{name}_ref"),
        Some(name) => name.to_owned(),
        None if dtype == DataType::INVALID => "INVALID".to_owned(),
        None => format!("unknown dtype enum ({})", dtype.0),
    }
}

fn write_declaration(
    out: &mut Vec<u8>,
    graph: &Graph,
    id: NodeId,
    format: Format,
) -> io::Result<()> {
    let dtype = declared_type(graph, id);
    let shape = match (declared_shape(graph, id), format) {
        (None, Format::Tf) => "None".to_owned(),
        (Some(shape), _) if format == Format::Tf || shape.rank().is_some() => shape.to_string(),
        _ => "[]".to_owned(),
    };
    write!(
        out,
        "(name={}, type={}({}), shape={shape}) ",
        Printable(graph.name(id)),
        cpp_type(dtype),
        dtype.0
    )
}

fn write_benchmark_hint(
    out: &mut Vec<u8>,
    graph: &Graph,
    path: &str,
    inputs: &[NodeId],
    outputs: &[NodeId],
) -> io::Result<()> {
    let joined = |nodes: &[NodeId], separator, spell: &dyn Fn(NodeId) -> String| {
        nodes.iter().map(|&id| spell(id)).collect::<Vec<_>>().join(separator)
    };
    let name = |id| graph.name(id).to_owned();
    let value = |text: &str| if text.is_empty() { String::new() } else { shell::quoted(text) };
    writeln!(out, "To use with tensorflow/tools/benchmark:benchmark_model try these arguments:")?;
    writeln!(
        out,
        "bazel run tensorflow/tools/benchmark:benchmark_model -- --graph={} --show_flops --input_layer={} \
         --input_layer_type={} --input_layer_shape={} --output_layer={}",
        value(path),
        value(&joined(inputs, ",", &name)),
        value(&joined(inputs, ",", &|id| cpp_type(declared_type(graph, id)))),
        joined(inputs, ":", &|id| raw_sizes(&declared_shape(graph, id).unwrap_or_default())),
        value(&joined(outputs, ",", &name)),
    )
}

/// As `HumanReadableNum` writes it: `999`, `12.35k`, `1000.00k`, `1E+15`.
fn short(count: u128) -> String {
    if count < 1000 {
        return count.to_string();
    }
    if count >= 10u128.pow(15) {
        let scientific = format!("{:.2e}", count as f64);
        let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
        return format!("{}E+{exponent}", digits.trim_end_matches('0').trim_end_matches('.'));
    }
    let steps = count.ilog10() / 3;
    format!(
        "{:.2}{}",
        (count / 1000u128.pow(steps - 1)) as f64 / 1000.0,
        ["k", "M", "B", "T"][steps as usize - 1]
    )
}

#[cfg(test)]
mod tests {
    use super::short;

    #[test]
    fn short_numbers_are_tensorflows() {
        let counts = [999, 12_345, 999_999, 25_610_000, 10u128.pow(15), 1_234 * 10u128.pow(15)];
        assert_eq!(counts.map(short), ["999", "12.35k", "1000.00k", "25.61M", "1E+15", "1.23E+18"]);
    }
}
