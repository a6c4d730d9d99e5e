use graphdef_graph::Graph;
use graphdef_infer::{Options, infer};
use graphdef_proto::{DataType, GraphView};

use crate::notation::{build, shapes, tensor};

#[test]
fn rules_give_the_listed_shapes() {
    let cases = include_str!("rules.txt").lines().filter_map(|line| line.split_once(" => "));
    let mut failures = Vec::new();
    for (nodes, expected) in cases {
        let (setup, last) = nodes.rsplit_once(" & ").unwrap_or(("", nodes));
        let found = shapes(&format!("{}\ny = {last}", setup.replace(" & ", "\n")));
        let (sharp, import) = expected.split_once(" import: ").unwrap_or((expected, expected));
        if found != [sharp, import] {
            failures.push(format!("{nodes}: {found:?}, not {expected}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn types_come_from_attrs_and_their_defaults() {
    let bytes = build("v = VariableV2 shape=[2]\nu = Unique v\nc = Custom v");
    let graph = Graph::new(GraphView::new(&bytes));
    let inference = infer(&graph, &Options::default());
    let types =
        ["v", "u:0", "u:1", "u:2", "c"].map(|name| inference.tensor(tensor(&graph, name)).dtype);
    let (float, unknown) = (DataType::FLOAT, DataType::INVALID);
    assert_eq!(types, [float.to_ref(), float, DataType::INT32, unknown, unknown]);
    let counts = ["u", "c"].map(|name| inference.output_count(graph.find(name).unwrap()));
    assert_eq!(counts, [Some(2), None]);
}

#[test]
fn an_empty_placeholder_shape_is_unknown_in_old_graphs() {
    let mut bytes = build("y = Placeholder shape=[]");
    bytes.extend(b"\x22\x02\x08\x15");
    let bytes = graphdef_proto::check(&bytes, &graphdef_proto::schema::GRAPH_DEF).unwrap();
    let graph = Graph::new(GraphView::new(&bytes));
    assert_eq!(graph.versions().producer, 21);
    assert_eq!(infer(&graph, &Options::default()).tensor(tensor(&graph, "y")).shape.rank(), None);
}

#[test]
fn costs_are_counted_or_unknown() {
    let flops = |node: &str| {
        let bytes = build(&format!("y = {node}\ndef f a -> m:product:0\nm = MatMul a a"));
        let graph = Graph::new(GraphView::new(&bytes));
        let cost = infer(&graph, &Options::default()).total_cost();
        (cost.unknown_ops == 0).then_some(cost.flops)
    };
    assert_eq!(flops("MatMul [2,3] [3,5]"), Some(2 * 2 * 3 * 5));
    assert_eq!(
        flops("Conv2D [1,8,8,3] [3,3,3,4] strides=(1,2,2,1) padding=SAME"),
        Some(2 * (4 * 4 * 4) * 27)
    );
    assert_eq!(flops("Einsum [2,3] [3,5] N=2 equation=ab,bc->ac"), Some(60));
    assert_eq!(flops("f [4,4]"), Some(128));
    assert_eq!(flops("Reshape [?,4] {-1}"), Some(0));
    for unknown in ["MatMul [?,3] [3,5]", "Cholesky [3,3]", "Custom [3]"] {
        assert_eq!(flops(unknown), None, "{unknown}");
    }
}
