//! Graphs that run to another shape than they record, or than a hopeful reading gives.
//! `scripts/conformance/inference/unguaranteed.py` runs their like in TensorFlow.

use graphdef_graph::Graph;
use graphdef_infer::{Options, infer};
use graphdef_proto::GraphView;

use crate::control_flow::loop_variable;
use crate::notation::{build, shapes, tensor};

const LIBRARY: &str = "
    def same a -> a
    def doubled a -> t:output:0
    t = Tile a {2,1}
    def opaque a -> c:output:0
    c = PyFunc a Tout=float*1
    def traced a:[2,3] -> r:activations:0
    r = Relu a _output_shapes=<[2,3]>
    def promised a:[2,3] b:[5] -> c:output:0
    c = PyFunc a Tout=float*1 _output_shapes=<[9]>
    d = Neg b _output_shapes=<[5]>
    def setter v:resource a -> a
    w = AssignVariableOp v a
    def writer array:resource a -> a
    w = TensorArrayWriteV3 array 1 a a";

/// The shape of `y` in sharp mode, even if it has a conflict.
fn stated(program: &str) -> String {
    let bytes = build(&format!("{program}{LIBRARY}"));
    let graph = Graph::new(GraphView::new(&bytes));
    let inference = infer(&graph, &Options::default());
    inference.tensor(tensor(&graph, "y")).shape.to_string().replace("<unknown>", "*")
}

fn branch(other: &str, attrs: &str) -> String {
    format!("If [] [2,3] Tout=float*1 then_branch=same() else_branch={other}() {attrs}")
}

#[test]
fn output_shapes_may_be_those_of_one_branch_or_of_the_body() {
    let declared = "output_shapes=<[2,3]>";
    assert_eq!(stated(&format!("y = {}", branch("doubled", declared))), "[?,3]");
    assert_eq!(stated(&format!("y = {}", branch("opaque", declared))), "*");
    let program = "y = While [?,3] T=float*1 cond=same() body=traced() output_shapes=<[2,3]>";
    assert_eq!(stated(program), "[?,3]");
    assert_eq!(shapes(&format!("y = {}{LIBRARY}", branch("doubled", declared)))[1], "[2,3]");
}

#[test]
fn a_loop_has_its_output_shapes_if_it_is_entered_with_them() {
    let looped = |start, body| {
        stated(&format!(
            "y = While {start} T=float*1 cond=same() body={body}() output_shapes=<[2,3]>"
        ))
    };
    assert_eq!(looped("[2,3]", "opaque"), "[2,3]");
    assert_eq!(looped("[7,3]", "opaque"), "[?,3]");
    assert_eq!(looped("[2,3]", "doubled"), "[?,3]");
}

#[test]
fn what_was_derived_from_unproven_output_shapes_is_ignored() {
    let after = |other| {
        let node = branch(other, "output_shapes=<[2,3]> _output_shapes=<[2,3]>");
        stated(&format!("c = {node}\ny = Custom c _output_shapes=<[2,6]>"))
    };
    assert_eq!(after("doubled"), "*");
    assert_eq!(after("same"), "[2,6]");
}

#[test]
fn a_body_records_shapes_for_arguments_like_the_traced_ones() {
    let call = |input| {
        format!("c = traced {input} _output_shapes=<[2,3]>\ny = Neg c _output_shapes=<[2,3]>")
    };
    assert_eq!(stated(&call("[?,?]")), "[?,?]");
    assert_eq!(stated(&call("[7,5]")), "[7,5]");
    assert_eq!(stated("y = promised [2,3] [?]"), "[9]");
    assert_eq!(stated("y = promised [?,3] [5]"), "*");
}

#[test]
fn the_ops_win_over_a_record() {
    assert_eq!(stated("y = Neg [4,3] _output_shapes=<[2,3]>"), "[4,3]");
    assert_eq!(stated(&format!("y = {}", branch("same", "output_shapes=<[9]>"))), "[2,3]");
    let program =
        "n = Neg [4,?] _output_shapes=<[2,3]>\ny = Transpose n [2] _output_shapes=<[3,2]>";
    assert_eq!(stated(program), "[?,?]");
    assert_eq!(stated("y = IdentityN [?] [4] T=float*2 _output_shapes=<[2]/[2]>"), "[?]");
    assert_eq!(stated("y = Merge [2] [4] N=2 _output_shapes=<[2]/[]>"), "[?]");
}

#[test]
fn a_gap_in_a_list_takes_the_shape_that_its_reader_gives() {
    let read = |declared, expected| {
        stated(&format!(
            "sizes = Shape [?,3]
             empty = TensorListReserve {declared} 2
             list = TensorListSetItem empty 0 [4,3]
             y = TensorListGetItem list 1 {expected}"
        ))
    };
    assert_eq!(read("{-1,3}", "sizes"), "[?,3]");
    assert_eq!(read("sizes", "-1"), "[?,3]");
    assert_eq!(read("{-1,3}", "{7,3}"), "[?,3]");
    assert_eq!(read("{-1,3}", "{-1,3}"), "[4,3]");
    assert_eq!(read("-1", "-1"), "[4,3]");
}

#[test]
fn a_written_element_keeps_its_shape_whatever_is_expected() {
    let program = "list = TensorListFromTensor [2,?] -1\ny = TensorListGetItem list 0 {7}";
    assert_eq!(stated(program), "[?]");
    let program = "empty = TensorListReserve {2} 1
                   list = TensorListScatterIntoExistingList empty [1,?] {0}
                   y = TensorListGetItem list 0 -1";
    assert_eq!(stated(program), "[?]");
}

#[test]
fn a_loop_may_leave_a_list_empty() {
    let stacked = |expected| {
        stated(
            &(loop_variable("list", "empty", "longer")
                + &format!(
                    "empty = EmptyTensorList -1 -1
                 longer = TensorListPushBack list.in:1 [4,3]
                 y = TensorListStack list {expected}"
                )),
        )
    };
    assert_eq!(stacked("[2]"), "[?,?,?]");
    assert_eq!(stacked("-1"), "[?,4,3]");
}

const ARRAY: &str = "array = TensorArrayV3 2\nflow = TensorArrayWriteV3 array 0 [4,3] array:1\n";

#[test]
fn an_array_holds_what_is_written_past_its_flow() {
    let read = |others| stated(&format!("{ARRAY}{others}\ny = TensorArrayReadV3 array 1 flow ^w"));
    assert_eq!(read("w = NoOp"), "[4,3]");
    assert_eq!(read("w = TensorArrayWriteV3 array 1 [4,3] array:1"), "[4,3]");
    assert_eq!(read("w = TensorArrayWriteV3 array 1 [7,3] array:1"), "*");
    assert_eq!(read("alias = Identity array\nw = TensorArrayScatterV3 alias {1} [1,7] flow"), "*");
    assert_eq!(read("w = writer array [7]"), "*");
}

#[test]
fn a_flow_says_nothing_of_another_array() {
    let read =
        |other| stated(&format!("{ARRAY}other = {other}\ny = TensorArrayReadV3 other 0 flow"));
    assert_eq!(read("TensorArrayGradV3 array flow source=g"), "*");
    assert_eq!(read("TensorArrayGradWithShape array flow {5} source=g"), "*");
    assert_eq!(read("TensorArrayV3 1\nw = TensorArrayWriteV3 other 0 [7] other:1"), "*");
}

#[test]
fn a_ref_variable_has_the_shapes_that_it_is_assigned() {
    let read = |others: &str| {
        stated(&format!(
            "v = VariableV2 shape=[2,3] shared_name=v\ny = Neg v _output_shapes=<[2,3]>\n{others}"
        ))
    };
    assert_eq!(read("w = Assign v [5,3] validate_shape=false"), "[?,3]");
    assert_eq!(read("w = Assign v [?,3] validate_shape=true"), "[2,3]");
    assert_eq!(
        read("r = RestoreV2 [] [1] [1] dtypes=float*1\nw = Assign v r validate_shape=false"),
        "[2,3]"
    );
    assert_eq!(
        read("u = VariableV2 shape=[2,3] shared_name=v\nw = Assign u [5] validate_shape=false"),
        "*"
    );
}

#[test]
fn a_resource_variable_has_the_shapes_that_it_is_assigned() {
    let read = |others: &str| {
        stated(&format!(
            "v = VarHandleOp shape=[2,3]\ny = ReadVariableOp v\nn = Neg [?,3]\n{others}"
        ))
    };
    assert_eq!(read("w = AssignVariableOp v n"), "[?,3]");
    assert_eq!(read("w = setter v n"), "[?,3]");
    assert_eq!(read("w = AssignVariableOp v n validate_shape=true"), "[2,3]");
    assert_eq!(read("w = AssignVariableOp v [?,?]"), "[2,3]");
    let second = "u = VarHandleOp shape=[2,3]\nr = ReadVariableOp u";
    assert_eq!(
        read(&format!("{second}\na = AssignVariableOp u n\nb = AssignVariableOp v r")),
        "[?,3]"
    );
}

#[test]
fn a_long_chain_of_reshaped_variables_is_given_up_on() {
    let link = |at: usize| {
        format!(
            "v{at} = VariableV2 shape=[2]\nw{at} = Assign v{at} v{} validate_shape=false\n",
            at + 1
        )
    };
    let chain: String = (0..20).map(link).collect();
    assert_eq!(stated(&(chain + "v20 = Neg [3]\ny = Identity v0")), "*");
}

#[test]
fn patches_of_a_volume_have_rank_5_although_import_says_4() {
    let program =
        "y = ExtractVolumePatches [2,?,4,4,3] ksizes=(1,1,1,2,1) strides=(1,1,1,1,1) padding=SAME";
    assert_eq!(shapes(program), ["[2,?,4,4,6]", "[2,?,?,6]"]);
}

#[test]
fn a_default_is_no_constant() {
    assert_eq!(
        stated("sizes = PlaceholderWithDefault {2,3} shape=[2] dtype=int32\ny = Fill sizes []"),
        "[?,?]"
    );
}
