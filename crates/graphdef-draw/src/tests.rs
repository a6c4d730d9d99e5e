//! Pictures of graphs that are too large to draw as they are.

use graphdef_io::Model;

use super::*;

fn picture(text: String, options: Options) -> String {
    let model = Model::from_bytes(text).unwrap();
    let graph = Graph::new(model.select(None).unwrap().graph);
    draw(&graph, &Interface::of(&graph, None), &options).unwrap()
}

/// A placeholder `n0` and a chain of nodes after it.
fn chain(length: usize, name: impl Fn(usize) -> String) -> String {
    let name = |at| if at == 0 { "n0".to_owned() } else { name(at) };
    let link = |at| format!("node {{ name: '{}' op: 'Relu' input: '{}' }}", name(at), name(at - 1));
    (1..length)
        .fold("node { name: 'n0' op: 'Placeholder' }".to_owned(), |text, at| text + &link(at))
}

/// How many nodes each box stands for.
fn box_sizes(dot: &str) -> Vec<usize> {
    let boxes = dot.lines().filter(|line| line.contains("tooltip="));
    let size = |line: &str| {
        line.split_once(" nodes")?.0.rsplit("\\n").next()?.replace(',', "").parse().ok()
    };
    boxes.map(|line| size(line).unwrap_or(1)).collect()
}

#[test]
fn a_flat_graph_becomes_runs_that_hold_every_node() {
    let sizes = box_sizes(&picture(chain(5000, |at| format!("n{at}")), Options::default()));
    assert!((30..=MOST_BOXES).contains(&sizes.len()), "{}", sizes.len());
    assert_eq!(sizes.iter().sum::<usize>(), 5000);
}

#[test]
fn scopes_open_until_there_is_enough_to_see() {
    let layered = || chain(1202, |at| format!("model/layer{}/op{at}", (at - 1) / 40));
    let sizes = |options| box_sizes(&picture(layered(), options));
    assert_eq!(sizes(Options::default()), [&[1][..], &[40; 30], &[1]].concat());
    assert_eq!(sizes(Options { depth: Some(1), ..Options::default() }), [1, 1200, 1]);
    // The scope's nodes, and a neighbour at each end.
    assert_eq!(sizes(Options { part: Part::Scope("model/layer3"), ..Options::default() }), [1; 42]);
    let around = Options { part: Part::Around("model/layer0/op20:0"), depth: Some(3), all: false };
    assert_eq!(sizes(around), [1; 7]);
}

#[test]
fn a_dense_graph_is_folded_until_its_edges_fit() {
    let node = |at: usize| {
        let inputs: Vec<String> =
            (at.saturating_sub(15)..at).map(|input| format!("n{input}")).collect();
        format!("node {{ name: 'n{at}' op: 'AddN' input: {inputs:?} }}")
    };
    let dot = picture((0..140).map(node).collect(), Options::default());
    assert!((10..=MOST_EDGES).contains(&dot.matches(" -> ").count()));
}

#[test]
fn what_no_output_needs_is_counted_or_drawn_on_request() {
    let text =
        || chain(100, |at| format!("n{at}")) + "node { name: 'save/all' op: 'NoOp' input: '^n1' }";
    assert!(picture(text(), Options::default()).contains("1 node that no output needs\\nsave: 1"));
    assert!(picture(text(), Options { all: true, ..Options::default() }).contains("save/all"));
}
