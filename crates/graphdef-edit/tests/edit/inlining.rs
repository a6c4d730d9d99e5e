use graphdef_edit::passes::Edit;
use graphdef_edit::{EditError, Note, Unopened};
use graphdef_tensor::Array;

use crate::text::*;

fn inlined(bytes: &[u8]) -> Vec<u8> {
    apply(bytes, &[Edit::Inline]).0.unwrap()
}

#[test]
fn nodes_keep_the_names_that_their_author_gave() {
    let layer = function("layer(x: f32) -> f32 Neg:y:0", "Neg = Neg(x) T=f32");
    let model = function(
        "model(x: f32) -> f32 net/b/PartitionedCall_1:output:0",
        "net/a/PartitionedCall = PartitionedCall(x) f=@layer Tin=[f32] Tout=[f32]
         net/b/PartitionedCall_1 = PartitionedCall(net/a/PartitionedCall:output:0) f=@layer Tin=[f32] Tout=[f32]",
    );
    let call = "f=@model Tin=[f32] Tout=[f32]";
    let lines = format!(
        "x = 2.0\nStatefulPartitionedCall = StatefulPartitionedCall(x) {call}
         StatefulPartitionedCall_1 = StatefulPartitionedCall(StatefulPartitionedCall) {call}
         y = Identity(StatefulPartitionedCall_1) T=f32"
    );
    let bytes = inlined(&graph(&lines, &[layer, model]));
    let negations = Vec::from_iter(names(&bytes).into_iter().filter(|name| name.contains("Neg")));
    assert_eq!(negations, ["net/a/Neg", "net/b/Neg", "net/a/Neg_1", "net/b/Neg_1"]);
    assert_eq!(y(&bytes, &[]), Array::scalar(2f32));
}

#[test]
fn a_generic_function_with_a_list_is_made_concrete() {
    let body = nodes("node_def", "sum = AddN(xs) T=$T N=$N\nless = Sub(sum:sum, xs:1) T=$T");
    let generic = format!(
        "function {{ signature {{ name: 'Total' input_arg {{ name: 'xs' type_attr: 'T' number_attr: 'N' }}
            output_arg {{ name: 'y' type_attr: 'T' }} attr {{ name: 'T' type: 'type' }} attr {{ name: 'N' type: 'int' }} }}
            {body} ret {{ key: 'y' value: 'less:z' }} }}"
    );
    let bytes = inlined(&graph("a = 1\nb = 20\nc = 300\ny = Total(a, b, c) T=i32 N=3", &[generic]));
    assert!(!has_op(&bytes, "Total"));
    assert_eq!(y(&bytes, &[]), Array::scalar(301));
}

#[test]
fn an_effect_in_a_branch_that_is_not_taken_does_not_kill_the_result() {
    let callee = function(
        "f(p: bool, v: res) -> f32 c:output:0",
        "c = 1.0\nswitch = Switch(c:output:0, p) T=f32\nadd = AssignAddVariableOp(v, switch:output_true:0) dtype=f32",
    );
    let bytes = graph(
        "p = Placeholder() dtype=bool shape=<>\nv = VarHandleOp() dtype=f32 shape=<> shared_name='v'\ny = f(p, v)",
        &[callee],
    );
    for (p, value) in [(false, 0f32), (true, 1.0)] {
        let after = outcome(&inlined(&bytes), &[("p", Array::scalar(p))]);
        assert_eq!(
            (after.results, after.variables),
            (vec![Array::scalar(1f32)], vec![Array::scalar(value)])
        );
    }
}

#[test]
fn a_call_whose_ports_nobody_knows_stays() {
    let callee = function("f(x: f32) -> f32 custom:second:0", "custom = Custom(x)");
    let (result, notes) = apply(&graph("x = 1.0\ny = f(x)", &[callee]), &[Edit::Inline]);
    assert!(has_op(&result.unwrap(), "f"));
    assert!(
        matches!(&notes[1], Note::Unopened { reason: Unopened::CustomOp { op, .. }, .. } if op == "Custom")
    );
}

#[test]
fn recursion_is_refused_by_name() {
    let callee = function("f(x: f32) -> f32 again:r0:0", "again = f(x)");
    let (result, _) = apply(&graph("x = 1.0\ny = f(x)", &[callee]), &[Edit::Inline]);
    assert!(matches!(result, Err(EditError::Recursive { function }) if function == "f"));
}
