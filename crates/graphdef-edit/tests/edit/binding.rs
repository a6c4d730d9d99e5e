use graphdef_edit::passes::Edit;
use graphdef_edit::{EditError, Module};
use graphdef_proto::GraphView;
use graphdef_tensor::Array;

use crate::text::*;

fn one_and_two() -> [String; 2] {
    [function("one() -> f32 c:output:0", "c = 1.0"), function("two() -> f32 c:output:0", "c = 2.0")]
}

const IF: &str = "then_branch=@one else_branch=@two Tin=[] Tout=[f32]";

#[test]
fn a_resolved_case_stays_inside_the_branch_that_holds_it() {
    let bytes = graph(
        "p = Placeholder() dtype=bool shape=<>
         n = Placeholder() dtype=i32 shape=<>
         x = Placeholder() dtype=f32 shape=<>
         index = Switch(n, p) T=i32
         case = StatelessCase(index:1) branches=[@one;@two] Tin=[] Tout=[f32]
         other = Switch(x, p) T=f32
         y = Merge(case, other) T=f32 N=2",
        &one_and_two(),
    );
    let bytes = bound(&bytes, "n", "1");
    assert!(!has_op(&bytes, "StatelessCase"));
    for (p, expected) in [(false, 7f32), (true, 2.0)] {
        assert_eq!(
            y(&bytes, &[("p", Array::scalar(p)), ("x", Array::scalar(7f32))]),
            Array::scalar(expected)
        );
    }
}

#[test]
fn a_predicate_with_elements_is_true_unless_it_is_a_scalar() {
    let of_shape = |shape| {
        graph(
            &format!(
                "p = Placeholder() dtype=bool shape={shape}\ny = StatelessIf(p) Tcond=bool {IF}"
            ),
            &one_and_two(),
        )
    };
    assert_eq!(y(&bound(&of_shape("<1>"), "p", "[false]"), &[]), Array::scalar(1f32));
    assert_eq!(y(&bound(&of_shape("<>"), "p", "false"), &[]), Array::scalar(2f32));
}

#[test]
fn arithmetic_on_the_value_decides_too() {
    let lines = format!(
        "k = Placeholder() dtype=i32 shape=<>\none = 1\nzero = 0
         rest = Sub(one, k) T=i32\np = Greater(rest, zero) T=i32\ny = StatelessIf(p) Tcond=bool {IF}"
    );
    for (k, expected) in [("0", 1f32), ("1", 2.0)] {
        let bytes = bound(&graph(&lines, &one_and_two()), "k", k);
        assert_eq!(y(&bytes, &[]), Array::scalar(expected));
        assert!(!has_op(&bytes, "StatelessIf") && !has_op(&bytes, "Greater"));
    }
}

#[test]
fn a_function_keeps_the_effect_that_no_result_needs() {
    let callee = function(
        "f(p: bool, v: res) -> f32 merge:output:0",
        "c = 1.0\nadd = AssignAddVariableOp(v, c:output:0) dtype=f32
         switch = Switch(c:output:0, p) T=f32\nmerge = Merge(switch:output_false:0, switch:output_true:0) T=f32 N=2",
    );
    let bytes = graph(
        "p = Placeholder() dtype=bool shape=<>\nv = VarHandleOp() dtype=f32 shape=<> shared_name='v'\ny = f(p, v)",
        &[callee],
    );
    let bytes = bound(&bytes, "p", "true");
    assert!(!has_op(&bytes, "Switch"));
    assert_eq!(outcome(&bytes, &[]).variables, [Array::scalar(1f32)]);
}

#[test]
fn an_effect_that_only_a_dead_branch_waited_for_still_runs() {
    let bytes = graph(
        "p = Placeholder() dtype=bool shape=<>\nv = VariableV2() dtype=f32 shape=<>\nc = 3.0
         add = AssignAdd(v, c) T=f32\ntaken = Switch(c, p) T=f32\nuntaken = Switch(add, p) T=f32
         y = Merge(untaken, taken:1) T=f32 N=2",
        &[],
    );
    let after = outcome(&bound(&bytes, "p", "true"), &[]);
    assert_eq!(
        (after.results, after.variables),
        (vec![Array::scalar(3f32)], vec![Array::scalar(3f32)])
    );
}

#[test]
fn an_optional_input_stays_so_that_it_can_be_bound_later() {
    let bytes = graph(
        "p = Placeholder() dtype=bool shape=<>\nhalf = 0.5\nc = 4.0
         keep = PlaceholderWithDefault(half) dtype=f32 shape=<>
         kept = Switch(keep, p) T=f32\nplain = Switch(c, p) T=f32\ny = Merge(plain, kept:1) T=f32 N=2",
        &[],
    );
    assert_eq!(y(&bound(&bound(&bytes, "p", "false"), "keep", "1"), &[]), Array::scalar(4f32));
}

#[test]
fn a_conditional_in_a_loops_body_is_resolved() {
    let mut functions = one_and_two().to_vec();
    functions.push(function(
        "cond(x: f32, p: bool) -> bool less:z:0",
        "c = 5.0\nless = Less(x, c:output:0) T=f32",
    ));
    let body =
        format!("step = StatelessIf(p) Tcond=bool {IF}\nsum = AddV2(x, step:output:0) T=f32");
    functions.push(function("body(x: f32, p: bool) -> f32 sum:z:0, bool p", &body));
    let bytes = graph(
        "p = Placeholder() dtype=bool shape=<>\nx = 0.0\ny = While(x, p) T=[f32;bool] cond=@cond body=@body",
        &functions,
    );
    for (p, expected) in [("true", 5f32), ("false", 6.0)] {
        let bytes = bound(&bytes, "p", p);
        assert!(!has_op(&bytes, "StatelessIf"));
        assert_eq!(y(&bytes, &[]), Array::scalar(expected));
    }
}

/// `f0` to `f{count}`, each of which calls the next `width` times. The last has a conditional.
fn calls(count: usize, width: usize) -> Vec<u8> {
    let mut functions = one_and_two().to_vec();
    functions.extend((0..count).map(|level| {
        let lines: String =
            (0..width).map(|call| format!("c{call} = f{}(p)\n", level + 1)).collect();
        function(&format!("f{level}(p: bool) -> f32 c0:r0:0"), &lines)
    }));
    functions.push(function(
        &format!("f{count}(p: bool) -> f32 c:output:0"),
        &format!("c = StatelessIf(p) Tcond=bool {IF}"),
    ));
    graph("p = Placeholder() dtype=bool shape=<>\ny = f0(p)", &functions)
}

#[test]
fn a_long_chain_of_calls_is_no_recursion() {
    let bytes = bound(&calls(150, 1), "p", "false");
    assert!(!has_op(&bytes, "StatelessIf"));
    assert_eq!(y(&bytes, &[]), Array::scalar(2f32));
}

#[test]
fn calls_that_multiply_are_refused_at_the_limit() {
    let (result, _) = apply(&calls(40, 50), &[Edit::Bind("p".into(), "true".into())]);
    assert!(matches!(result, Err(EditError::TooManyNodes { limit: 500_000 })));
}

#[test]
fn the_errors_that_are_left_are_listed() {
    let bytes =
        graph("p = Placeholder() dtype=bool shape=<>\nc = 1.0\nset = Assign(c, c) T=f32", &[]);
    let mut module = Module::new(GraphView::new(&bytes), None);
    graphdef_edit::passes::apply(
        &mut module,
        &[Edit::Bind("p".into(), "0".into())],
        &mut Vec::new(),
    )
    .unwrap();
    let errors = module.write().unwrap().errors;
    assert_eq!(Vec::from_iter(errors.iter().map(|fault| fault.node.as_deref())), [Some("set")]);
}
