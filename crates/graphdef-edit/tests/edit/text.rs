//! A short notation for graphs, and running them.
//!
//! A line is `name = Op(inputs) attr=value ...`. A value is a type (`f32`), a number, a list, a
//! `'string'`, a `@function`, a `<shape>`, or `$placeholder`. `name = 1.5` is a constant.

use graphdef_edit::passes::{self, Edit};
use graphdef_edit::{EditError, Module, Note};
use graphdef_graph::Graph;
use graphdef_proto::{GraphView, schema};
use graphdef_tensor::Array;
use graphdef_testing::{Outcome, run};

fn dtype(text: &str) -> Option<&'static str> {
    let all = [
        ("f32", "DT_FLOAT"),
        ("i32", "DT_INT32"),
        ("i64", "DT_INT64"),
        ("bool", "DT_BOOL"),
        ("res", "DT_RESOURCE"),
        ("var", "DT_VARIANT"),
    ];
    all.into_iter().find(|(short, _)| *short == text).map(|(_, long)| long)
}

fn dims(text: &str) -> String {
    text.split_terminator(',')
        .map(|size| format!("dim {{ size: {} }} ", size.replace('?', "-1")))
        .collect()
}

fn value(text: &str) -> String {
    let inner = || &text[1..text.len() - 1];
    match text.chars().next().unwrap() {
        '[' => format!(
            "list {{ {} }}",
            Vec::from_iter(inner().split_terminator(';').map(value)).join(" ")
        ),
        '<' => format!("shape {{ {} }}", dims(inner())),
        '\'' => format!("s: {text}"),
        '@' => format!("func {{ name: '{}' }}", &text[1..]),
        '$' => format!("placeholder: '{}'", &text[1..]),
        _ if text == "true" || text == "false" => format!("b: {text}"),
        _ if text.contains('.') => format!("f: {text}"),
        _ => dtype(text).map_or_else(|| format!("i: {text}"), |dtype| format!("type: {dtype}")),
    }
}

fn constant(text: &str) -> String {
    let (dtype, field) =
        if text.contains('.') { ("DT_FLOAT", "float_val") } else { ("DT_INT32", "int_val") };
    let shape = if text.starts_with('[') {
        dims(&text.split(',').count().to_string())
    } else {
        String::new()
    };
    format!(
        "op: 'Const' attr {{ key: 'dtype' value {{ type: {dtype} }} }}
         attr {{ key: 'value' value {{ tensor {{ dtype: {dtype} tensor_shape {{ {shape} }} {field}: {text} }} }} }}"
    )
}

pub fn nodes(field: &str, lines: &str) -> String {
    let node = |line: &str| {
        let (name, rest) = line.trim().split_once(" = ").unwrap();
        let (head, rest) = rest.split_once('(').unwrap_or((rest, ")"));
        let (inputs, attrs) = rest.split_once(')').unwrap();
        let op = if head.starts_with(char::is_alphabetic) {
            format!("op: '{head}'")
        } else {
            constant(head)
        };
        let inputs: String =
            inputs.split_terminator(", ").map(|input| format!("input: '{input}' ")).collect();
        let attrs = attrs.split_whitespace().map(|attr| attr.split_once('=').unwrap());
        let attrs: String = attrs
            .map(|(key, text)| format!("attr {{ key: '{key}' value {{ {} }} }} ", value(text)))
            .collect();
        format!("{field} {{ name: '{name}' {op} {inputs} {attrs} }}\n")
    };
    lines.lines().filter(|line| !line.trim().is_empty()).map(node).collect()
}

/// `signature` is `name(x: f32) -> f32 tensor, f32 tensor`.
pub fn function(signature: &str, lines: &str) -> String {
    let (name, rest) = signature.split_once('(').unwrap();
    let (arguments, results) = rest.split_once(") -> ").unwrap();
    let arguments = arguments.split_terminator(", ").map(|it| it.split_once(": ").unwrap());
    let mut head: String = arguments
        .map(|(name, it)| format!("input_arg {{ name: '{name}' type: {} }} ", dtype(it).unwrap()))
        .collect();
    let mut returns = String::new();
    for (index, (kind, tensor)) in
        results.split(", ").map(|it| it.split_once(' ').unwrap()).enumerate()
    {
        head += &format!("output_arg {{ name: 'r{index}' type: {} }} ", dtype(kind).unwrap());
        returns += &format!("ret {{ key: 'r{index}' value: '{tensor}' }} ");
    }
    format!(
        "function {{ signature {{ name: '{name}' {head} is_stateful: true }} {} {returns} }}\n",
        nodes("node_def", lines)
    )
}

pub fn graph(lines: &str, functions: &[String]) -> Vec<u8> {
    let text = format!(
        "{} library {{ {} }} versions {{ producer: 2474 }}",
        nodes("node", lines),
        functions.concat()
    );
    graphdef_text::parse(text.as_bytes(), &schema::GRAPH_DEF).unwrap()
}

pub fn apply(bytes: &[u8], edits: &[Edit]) -> (Result<Vec<u8>, EditError>, Vec<Note>) {
    let (mut module, mut notes) = (Module::new(GraphView::new(bytes), None), Vec::new());
    let result = passes::apply(&mut module, edits, &mut notes)
        .and_then(|()| Ok(module.write()?.graph.to_vec()));
    (result, notes)
}

pub fn bound(bytes: &[u8], name: &str, value: &str) -> Vec<u8> {
    apply(bytes, &[Edit::Bind(name.into(), value.into())]).0.unwrap()
}

/// Runs for `y`, with the variable `v` at 0.
pub fn outcome(bytes: &[u8], feeds: &[(&str, Array<'static>)]) -> Outcome {
    let feeds = Vec::from_iter(feeds.iter().map(|(name, value)| (name.to_string(), value.clone())));
    run(bytes, &[("v".into(), Array::scalar(0f32))], &feeds, &["y".into()]).unwrap()
}

pub fn y(bytes: &[u8], feeds: &[(&str, Array<'static>)]) -> Array<'static> {
    outcome(bytes, feeds).results.remove(0)
}

pub fn names(bytes: &[u8]) -> Vec<&str> {
    GraphView::new(bytes).nodes().map(|node| node.name()).collect()
}

/// In functions too.
pub fn has_op(bytes: &[u8], op: &str) -> bool {
    Graph::new(GraphView::new(bytes)).view().all_nodes().any(|node| node.op() == op)
}
