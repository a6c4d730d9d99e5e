use graphdef_graph::Graph;
use graphdef_infer::{Options, infer, infer_body};
use graphdef_proto::GraphView;

use crate::notation::{build, describe, shapes};

const LIBRARY: &str = "
    def same a -> a
    def doubled a -> t:output:0
    t = Tile a {2,1}
    def square a -> m:product:0
    m = MatMul a a
    def endless a -> again:out0:0
    again = endless a";

fn with_library(node: &str) -> [String; 2] {
    shapes(&format!("y = {node} Tin=float*1 Tout=float*1 {LIBRARY}"))
}

#[test]
fn calls_give_what_their_bodies_do() {
    assert_eq!(with_library("PartitionedCall [2,3] f=doubled()"), ["[4,3]", "[4,3]"]);
    assert_eq!(with_library("doubled [?,3]"), ["[?,3]", "[?,3]"]);
    assert_eq!(with_library("square [2,3]"), ["conflict", "conflict"]);
    assert_eq!(with_library("square [2,2] _disable_call_shape_inference=true"), ["[2,2]", "*"]);
}

#[test]
fn a_missing_or_endless_function_is_unknown() {
    assert_eq!(with_library("PartitionedCall [2] f=absent()"), ["*", "*"]);
    assert_eq!(with_library("endless [2]"), ["*", "*"]);
}

#[test]
fn constants_pass_into_calls() {
    let program = "y = fill {2,3}\ndef fill sizes -> f:output:0\nf = Fill sizes 0";
    assert_eq!(shapes(program), ["[2,3]", "[2,3]"]);
}

#[test]
fn branches_are_joined() {
    let node = "If [] [2,3] then_branch=same() else_branch=doubled()";
    assert_eq!(with_library(node), ["[?,3]", "*"]);
    assert_eq!(with_library(&format!("{node} output_shapes=<[?,?]>")), ["[?,3]", "[?,?]"]);
}

#[test]
fn a_while_keeps_what_holds_in_every_iteration() {
    let node = |body| format!("While [2,3] T=float*1 cond=same() body={body}() output_shapes=<*>");
    assert_eq!(with_library(&node("same")), ["[2,3]", "*"]);
    assert_eq!(with_library(&node("doubled")), ["[?,3]", "*"]);
}

#[test]
fn a_body_is_inferred_alone_or_for_its_caller() {
    let bytes = build(&format!("y = While [2,3] T=float*1 cond=same() body=doubled() {LIBRARY}"));
    let graph = Graph::new(GraphView::new(&bytes));
    let body = Graph::of_function(&graph, graph.library().find("doubled").unwrap());
    assert_eq!(describe(&body, &infer(&body, &Options::default()), "t"), "[?,?]");
    let arguments =
        infer(&graph, &Options::default()).call_arguments(&graph, graph.find("y").unwrap());
    assert_eq!(describe(&body, &infer_body(&body, &arguments), "t"), "[?,3]");
}
