//! Tests through the public interface, in one binary so that they link once.

mod effects;
mod gate;
mod loading;
mod rules;
mod sizes;

use std::path::Path;

use graphdef_check::{Code, Finding, Options, Severity, check, check_model};
use graphdef_graph::Graph;
use graphdef_io::Model;

/// What `read` makes of each finding in a model given as text.
fn findings<T>(text: &str, options: &Options, read: impl Fn(&Finding) -> T) -> Vec<T> {
    let model = Model::from_bytes(text.to_owned()).unwrap();
    let selection = model.select(None).unwrap();
    check(&Graph::new(selection.graph), selection.meta_graph, options).iter().map(read).collect()
}

const STRING: (&str, &str) = ("dtype", "type: DT_STRING");

/// The codes of the errors and warnings in a whole model.
fn failures(text: &str, options: &Options) -> Vec<Code> {
    failures_in(&Model::from_bytes(text.to_owned()).unwrap(), options)
}

/// [`failures`] for a folder with this `saved_model.pbtxt`, and what `fill` adds.
fn folder_failures(text: &str, options: &Options, fill: impl Fn(&Path)) -> Vec<Code> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("saved_model.pbtxt"), text).unwrap();
    fill(folder.path());
    failures_in(&Model::open(folder.path()).unwrap(), options)
}

fn failures_in(model: &Model, options: &Options) -> Vec<Code> {
    let findings =
        check_model(model, None, options).unwrap().into_iter().flat_map(|section| section.findings);
    findings
        .filter(|finding| finding.severity != Severity::Note)
        .map(|finding| finding.code)
        .collect()
}

fn saved_model(graph: &str, beside: &str) -> String {
    format!("meta_graphs {{ meta_info_def {{ tags: 'serve' }} graph_def {{ {graph} }} {beside} }}")
}

fn constant(name: &str, text: &str) -> String {
    let value = format!("tensor {{ dtype: DT_STRING string_val: '{text}' }}");
    node(name, "Const", &[], &[STRING, ("value", &value)])
}

fn fed(name: &str) -> String {
    node(name, "Placeholder", &[], &[STRING])
}

/// A node as text. Each attr is a name, and a value as text.
fn node(name: &str, op: &str, inputs: &[&str], attrs: &[(&str, &str)]) -> String {
    let attr = |(key, value): &(&str, &str)| format!("attr {{ key: '{key}' value {{ {value} }} }}");
    let attrs: String = attrs.iter().map(attr).collect();
    format!("node {{ name: '{name}' op: '{op}' input: {inputs:?} {attrs} }}\n")
}

/// A function as text, with one string argument `a`.
fn function(name: &str, nodes: &str) -> String {
    let nodes = nodes.replace("node {", "node_def {");
    format!(
        "function {{ signature {{ name: '{name}' input_arg {{ name: 'a' type: DT_STRING }} }} {nodes} }}"
    )
}

fn call(name: &str, function: &str, input: &str) -> String {
    let f = format!("func {{ name: '{function}' }}");
    let attrs = [("f", &f[..]), ("Tin", "list { type: DT_STRING }"), ("Tout", "list {}")];
    node(name, "StatefulPartitionedCall", &[input], &attrs)
}
