//! Graphs written a node to a line, in the format `name = Op input.. attr=value..`.
//!
//! An input may be written in place: `[?,3]` is a float placeholder (`*` for an unknown rank), and
//! `{1,2}`, `{1,2;3,4}` and `7` are int32 constants. An attr is a number, a flag, a type, `(1,2)`,
//! `[?,3]`, `<[1]/[2]>` for shapes, `f()` or text; `float*2` is a list of types. Every node has
//! the attrs `T`, `dtype` and `element_dtype`, as float unless it says otherwise.
//!
//! `def f a b -> x:output:0` begins a function with float arguments, which runs to the next `def`.
//! `a:[2,3]` is an argument that was traced with this shape, and `a:resource` is a handle.

use std::fmt::Write;

use graphdef_graph::{Graph, InputName, Tensor};
use graphdef_infer::{Inference, Mode, Options, infer};
use graphdef_proto::{GraphView, Shape, schema};

fn shape_text(shape: &str) -> String {
    let Ok(shape) = shape.parse::<Shape>() else { return "{ unknown_rank: true }".into() };
    let dims = shape.dims().unwrap().iter().map(|dim| format!("dim {{ size: {} }} ", dim.raw()));
    format!("{{ {}}}", dims.collect::<String>())
}

fn constant_text(values: &str) -> String {
    let items = values.trim_matches(['{', '}']).replace(';', ",");
    let (count, rows) = (items.split_terminator(',').count(), values.split(';').count());
    let shape = match rows {
        _ if !values.starts_with('{') => String::new(),
        1 => count.to_string(),
        _ => format!("{rows},{}", count / rows),
    };
    format!("tensor {{ dtype: DT_INT32 tensor_shape {} int_val: [{items}] }}", shape_text(&shape))
}

fn type_text(name: &str) -> Option<String> {
    let is_type = ["float", "int32", "int64"].contains(&name);
    is_type.then(|| format!("DT_{}", name.to_uppercase()))
}

fn attr_text(value: &str) -> String {
    let inner = value.get(1..value.len() - 1).unwrap_or_default();
    match value.as_bytes()[0] {
        b'(' => format!("list {{ i: [{inner}] }}"),
        b'[' | b'*' => format!("shape {}", shape_text(value)),
        b'{' => constant_text(value),
        b'<' => {
            let shapes =
                inner.split_terminator('/').map(|one| format!("shape {}", shape_text(one)));
            format!("list {{ {} }}", shapes.collect::<String>())
        }
        _ if value.parse::<i64>().is_ok() => format!("i: {value}"),
        _ if value.parse::<bool>().is_ok() => format!("b: {value}"),
        _ if let Some(name) = value.strip_suffix("()") => format!("func {{ name: '{name}' }}"),
        _ if let Some(dtype) = type_text(value) => format!("type: {dtype}"),
        _ if let Some((dtype, count)) = value.split_once('*') => {
            let types = vec![type_text(dtype).unwrap(); count.parse().unwrap()];
            format!("list {{ type: [{}] }}", types.join(","))
        }
        _ => format!("s: '{value}'"),
    }
}

fn write_node(text: &mut String, field: &str, line: &str) {
    let [name, "=", op, words @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("not a node: {line}");
    };
    let mut fields = format!("name: '{name}' op: '{op}' ");
    for (position, word) in
        ["T=float", "dtype=float", "element_dtype=float"].iter().chain(words).enumerate()
    {
        let own = format!("{name}.{position}");
        let input = match word.as_bytes()[0] {
            _ if let Some((key, value)) = word.split_once('=') => {
                write!(fields, "attr {{ key: '{key}' value {{ {} }} }} ", attr_text(value))
                    .unwrap();
                continue;
            }
            b'[' | b'*' => {
                write_node(text, field, &format!("{own} = Placeholder shape={word}"));
                &own
            }
            b'{' | b'-' | b'0'..=b'9' => {
                let dtype = "attr { key: 'dtype' value { type: DT_INT32 } }";
                let value = constant_text(word);
                let attrs = format!("{dtype} attr {{ key: 'value' value {{ {value} }} }}");
                writeln!(text, "{field} {{ name: '{own}' op: 'Const' {attrs} }}").unwrap();
                &own
            }
            _ => *word,
        };
        let port = if input == own && field == "node_def" { ":output:0" } else { "" };
        write!(fields, "input: '{input}{port}' ").unwrap();
    }
    writeln!(text, "{field} {{ {fields}}}").unwrap();
}

/// The serialized GraphDef.
pub fn build(program: &str) -> Vec<u8> {
    let mut sections = program
        .split("def ")
        .map(|section| section.lines().map(str::trim).filter(|line| !line.is_empty()));
    let mut text = String::new();
    sections.next().unwrap().for_each(|line| write_node(&mut text, "node", line));
    text += "versions { producer: 2000 } library {";
    for mut lines in sections {
        let (head, results) = lines.next().unwrap().split_once(" -> ").unwrap();
        let (name, arguments) = head.split_once(' ').unwrap();
        let arguments = arguments.split(' ').map(|one| one.split_once(':').unwrap_or((one, "")));
        text += "function { ";
        for (position, (_, shape)) in arguments.clone().enumerate() {
            if shape.starts_with('[') {
                let shapes = attr_text(&format!("<{shape}>"));
                let attr = format!("attr {{ key: '_output_shapes' value {{ {shapes} }} }}");
                write!(text, "arg_attr {{ key: {position} value {{ {attr} }} }} ").unwrap();
            }
        }
        write!(text, "signature {{ name: '{name}' ").unwrap();
        for (argument, kind) in arguments {
            let dtype = if kind == "resource" { "DT_RESOURCE" } else { "DT_FLOAT" };
            write!(text, "input_arg {{ name: '{argument}' type: {dtype} }} ").unwrap();
        }
        for position in 0..results.split(' ').count() {
            write!(text, "output_arg {{ name: 'out{position}' type: DT_FLOAT }} ").unwrap();
        }
        text += "} ";
        for (position, result) in results.split(' ').enumerate() {
            write!(text, "ret {{ key: 'out{position}' value: '{result}' }} ").unwrap();
        }
        lines.for_each(|line| write_node(&mut text, "node_def", line));
        text += "} ";
    }
    graphdef_text::parse(format!("{text}}}").as_bytes(), &schema::GRAPH_DEF).unwrap()
}

pub fn tensor(graph: &Graph, name: &str) -> Tensor {
    let parsed = InputName::parse(name);
    let port = if let InputName::Port(_, port) = parsed { port } else { 0 };
    graph.find(parsed.node()).unwrap().output(port)
}

/// The shapes of a node's outputs, or `conflict`.
pub fn describe(graph: &Graph, inference: &Inference, node: &str) -> String {
    let id = graph.find(node).unwrap();
    if inference.conflict(id).is_some() {
        return "conflict".into();
    }
    let shapes: Vec<_> =
        inference.outputs(id).iter().map(|output| output.shape.to_string()).collect();
    shapes.join(" ").replace("<unknown>", "*")
}

/// What is known of the node `y`, in sharp mode and in import mode.
pub fn shapes(program: &str) -> [String; 2] {
    let bytes = build(program);
    let graph = Graph::new(GraphView::new(&bytes));
    [Mode::Sharp, Mode::Import]
        .map(|mode| describe(&graph, &infer(&graph, &Options { mode, ..Options::default() }), "y"))
}
