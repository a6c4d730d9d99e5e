use graphdef_graph::Graph;
use graphdef_infer::{Options, infer};
use graphdef_proto::GraphView;

use crate::control_flow::loop_variable;
use crate::notation::{build, shapes};

const LIBRARY: &str = "
    def same a -> a
    def square a -> m:product:0
    m = MatMul a a
    def twice a -> a
    m = MatMul a a
    r = Relu a _output_shapes=<[9]>
    def outer a -> c:output:0
    c = If [] a Tout=float*1 then_branch=same() else_branch=square()";

/// Each conflict as `function/node kind`.
fn conflicts(program: &str) -> Vec<String> {
    let bytes = build(&format!("{program}{LIBRARY}"));
    let inference = infer(&Graph::new(GraphView::new(&bytes)), &Options::default());
    let keys = inference.all_conflicts().iter().map(|conflict| conflict.key());
    keys.map(|(function, node, kind)| format!("{}/{node} {kind:?}", function.unwrap_or("")))
        .collect()
}

#[test]
fn every_conflict_of_a_body_is_listed_once() {
    let program = "x = twice [2,3]\ny = twice [2,4]\nz = MatMul [2] [2]";
    assert_eq!(conflicts(program), ["/z Inputs", "twice/m Inputs", "twice/r Recorded"]);
    assert_eq!(conflicts("y = square [2,2]"), [""; 0]);
}

#[test]
fn branches_are_searched_unless_they_cannot_run() {
    assert_eq!(conflicts("y = outer [2,3]"), ["square/m Inputs"]);
    let branch =
        |on| format!("y = If {on} [2,3] Tout=float*1 then_branch=square() else_branch=same()");
    assert_eq!(conflicts(&branch(1)), ["square/m Inputs"]);
    assert_eq!(conflicts(&branch(0)), [""; 0]);
}

#[test]
fn a_declared_shape_that_the_branches_contradict_is_a_recorded_conflict() {
    let program =
        "y = If [] [2] Tout=float*1 then_branch=same() else_branch=same() output_shapes=<[3]>";
    assert_eq!(conflicts(program), ["/y Recorded"]);
}

#[test]
fn a_while_is_searched_with_the_shapes_that_enter_it() {
    let looped =
        |cond, body| conflicts(&format!("y = While [2,3] T=float*1 cond={cond}() body={body}()"));
    assert_eq!(looped("same", "square"), ["square/m Inputs"]);
    assert_eq!(looped("square", "same"), ["square/m Inputs"]);
    assert_eq!(looped("same", "outer"), ["square/m Inputs"]);
    assert_eq!(looped("same", "same"), [""; 0]);
}

#[test]
fn a_version_1_loop_is_searched_with_the_shapes_that_enter_it() {
    let program = loop_variable("y", "[8,5]", "m") + "m = MatMul y.in:1 [4,4]";
    assert_eq!(conflicts(&program), ["/m Inputs"]);
    assert_eq!(shapes(&program)[0], "*");
}

#[test]
fn what_follows_a_loop_is_not_judged_by_its_first_iteration() {
    let program = loop_variable("a", "[1]", "longer")
        + &loop_variable("b", "a", "fixed")
        + "longer = Tile a.in:1 {2}\ny = Reshape a {4}\nfixed = Reshape b.in:1 {4}";
    assert_eq!(conflicts(&program), [""; 0]);
}
