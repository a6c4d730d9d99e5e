use graphdef_graph::Graph;
use graphdef_infer::{Options, infer};
use graphdef_proto::GraphView;

use crate::notation::{build, describe, tensor};

/// The shapes of `y` when `x` has this shape.
fn with_input(program: &str, shape: &str) -> String {
    let bytes = build(program);
    let graph = Graph::new(GraphView::new(&bytes));
    let input_shapes = vec![(tensor(&graph, "x"), shape.parse().unwrap())];
    describe(&graph, &infer(&graph, &Options { input_shapes, ..Options::default() }), "y")
}

#[test]
fn recorded_shapes_go_stale_only_after_a_real_change() {
    let program = "x = Placeholder shape=[?,3]\nc = Custom x _output_shapes=<[?,6]>\ny = Relu c";
    assert_eq!(with_input(program, "8,3"), "[?,6]");
    assert_eq!(with_input(program, "8,4"), "*");
}

#[test]
fn recorded_shapes_off_the_changed_path_stay() {
    let program = "x = Placeholder shape=[1,1]
                   c = Custom _output_shapes=<[6]>
                   y = AddV2 x c _output_shapes=<[1,6]>";
    assert_eq!(with_input(program, "8,1"), "[8,6]");
}

#[test]
fn shapes_recorded_in_functions_go_stale_too() {
    let program = "x = Placeholder shape=[1]
                   y = f x
                   def f a -> r:activations:0
                   r = Relu a _output_shapes=<[1]>";
    assert_eq!(with_input(program, "8"), "[8]");
}

#[test]
fn finds_the_shape_that_a_constant_decides() {
    let bytes = build(
        "rows = Const dtype=int32 value={2}
         sizes = ConcatV2 rows {3} 0 N=2 T=int32
         y = Reshape [?] sizes
         offset = Const dtype=int32 value={2}
         sum = AddV2 offset offset T=int32",
    );
    let graph = Graph::new(GraphView::new(&bytes));
    let inference = infer(&graph, &Options::default());
    assert_eq!(inference.shape_decided_by(&graph, tensor(&graph, "rows")), graph.find("y"));
    assert_eq!(inference.shape_decided_by(&graph, tensor(&graph, "offset")), None);
}
