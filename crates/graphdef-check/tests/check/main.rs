//! Tests through the public interface, in one binary so that they link once.

mod effects;
mod rules;
mod sizes;

use graphdef_check::{Finding, Options, check};
use graphdef_graph::Graph;
use graphdef_io::Model;

/// What `read` makes of each finding in a model given as text.
fn findings<T>(text: &str, options: &Options, read: impl Fn(&Finding) -> T) -> Vec<T> {
    let model = Model::from_bytes(text.to_owned()).unwrap();
    let selection = model.select(None).unwrap();
    check(&Graph::new(selection.graph), selection.meta_graph, options).iter().map(read).collect()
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
