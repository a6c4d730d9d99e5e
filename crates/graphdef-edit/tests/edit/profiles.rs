//! Parameters, trip counts and FLOPs of opened models. Each figure follows from the formulas.

use graphdef_analysis::model::{Profile, Work, fold_layers};
use graphdef_edit::{Module, passes};
use graphdef_graph::{Graph, Interface};
use graphdef_infer::infer;
use graphdef_proto::GraphView;

use crate::text::*;

const X: &str = "x = Placeholder() dtype=f32 shape=<?,3>";

fn with_profile<T>(bytes: &[u8], read: impl FnOnce(Profile) -> T) -> T {
    let interface = Interface::of(&Graph::new(GraphView::new(bytes)), None);
    let mut module = Module::new(GraphView::new(bytes), None);
    passes::open_calls(&mut module, None).unwrap();
    let outline = module.outline();
    let graph = outline.graph();
    let subject = passes::subject(&module, &graph, None, &interface);
    read(Profile::of(&graph, &subject, &infer(&graph, &Default::default()), &[]))
}

#[test]
fn the_weights_of_a_function_count_once_and_its_work_for_each_call() {
    let layer = function(
        "layer(x: f32) -> f32 scaled:z:0",
        "w = [1.0,2.0,3.0]\nscaled = Mul(x, w:output:0) T=f32",
    );
    let bytes = graph(&format!("{X}\na = layer(x)\ny = layer(a)"), &[layer]);
    with_profile(&bytes, |profile| {
        assert_eq!((profile.parameters, profile.work.flops), (3, 6));
        assert!(profile.assumes_batch && profile.work.is_complete());
    });
}

/// A loop that negates three numbers while `test` holds of `i`, which `step` advances.
fn work_of_loop(start: &str, test: &str, step: &str) -> Work {
    let cond =
        function("cond(i: i32, x: f32) -> bool go:z:0", &format!("n = 10\ngo = {test} T=i32"));
    let body = function(
        "body(i: i32, x: f32) -> i32 next:z:0, f32 neg:y:0",
        &format!("three = 3\nnext = {step}(i, three:output:0) T=i32\nneg = Neg(x) T=f32"),
    );
    let lines = format!(
        "{X}\ni = {start}\nloop = While(i, x) T=[i32;f32] cond=@cond body=@body\ny = Identity(loop:1) T=f32"
    );
    with_profile(&graph(&lines, &[cond, body]), |profile| profile.work)
}

#[test]
fn a_loop_costs_its_body_times_its_trip_count() {
    for (start, test, step, trips) in [
        ("1", "Less(i, n:output:0)", "AddV2", 3),
        ("1", "LessEqual(i, n:output:0)", "AddV2", 4),
        ("12", "Less(i, n:output:0)", "AddV2", 0),
        ("17", "Greater(i, n:output:0)", "Sub", 3),
    ] {
        let work = work_of_loop(start, test, step);
        assert_eq!(work, Work { flops: 3 * trips, ..Work::default() }, "{start} {test} {step}");
    }
}

#[test]
fn a_loop_that_does_not_count_to_its_limit_makes_the_cost_incomplete() {
    for (start, step) in [("1", "Mul"), ("1", "Sub"), ("Placeholder() dtype=i32 shape=<>", "AddV2")]
    {
        let work = work_of_loop(start, "Less(i, n:output:0)", step);
        assert_eq!(
            work,
            Work { flops: 3, has_open_loop: true, ..Work::default() },
            "{start} {step}"
        );
    }
}

#[test]
fn layers_fold_by_their_names_and_keep_their_sums() {
    let (mut lines, mut last) = (X.to_owned(), "x".to_owned());
    for scope in ["block1_a", "block1_b", "block2_a", "block2_b"] {
        lines += &format!(
            "\nnet/{scope}/w = [1.0,2.0,3.0]\nnet/{scope}/mul = Mul({last}, net/{scope}/w) T=f32"
        );
        last = format!("net/{scope}/mul");
    }
    with_profile(&graph(&lines, &[]), |profile| {
        assert_eq!(profile.layers.len(), 4);
        let folded = fold_layers(&profile.layers, 3);
        let rows =
            Vec::from_iter(folded.iter().map(|it| (&it.name[..], it.parameters, it.work.flops)));
        assert_eq!(rows, [("net/block1*", 6, 6), ("net/block2*", 6, 6)]);
        assert_eq!(Vec::from_iter(folded[1].sources.clone()), [0]);
    });
}

/// `dense(x)` with a bias, whose variables are `{scope}/w` and `{scope}/b`.
fn dense(scope: &str, x: &str) -> String {
    format!(
        "{scope}/w = VariableV2() dtype=f32 shape=<3,3>\n{scope}/b = VariableV2() dtype=f32 shape=<3>
{scope}/MatMul = MatMul({x}, {scope}/w) T=f32\n{scope}/BiasAdd = BiasAdd({scope}/MatMul, {scope}/b) T=f32\n"
    )
}

fn trained(lines: &str, loss: &str) -> Vec<u8> {
    let step = format!("rate = 0.1\nstep = ApplyGradientDescent(a/w, rate, {loss}) T=f32");
    graph(&format!("{X}\naxis = 0\n{}{lines}\n{step}", dense("a", "x")), &[])
}

#[test]
fn the_last_layer_is_the_head_whatever_the_loss_looks_like() {
    let overlap = "Tanh = Tanh(b/BiasAdd) T=f32\nmul = Mul(Tanh, x) T=f32
Sum = Sum(mul, axis) T=f32\nsub = Sub(Sum, Sum) T=f32";
    let bytes = trained(&(dense("b", "a/BiasAdd") + overlap), "Sum");
    let graph = Graph::new(GraphView::new(&bytes));
    let results = Interface::of(&graph, None).results;
    assert_eq!(Vec::from_iter(results.iter().map(|it| graph.name(it.node))), ["Tanh"]);
}

#[test]
fn a_second_tower_on_the_same_weights_is_no_part_of_the_model() {
    let towers = "scores = Softmax(a/BiasAdd) T=f32
twin/MatMul = MatMul(x, a/w) T=f32\ntwin/scores = Softmax(twin/MatMul) T=f32";
    // A product, a bias and a softmax.
    assert_eq!(with_profile(&trained(towers, "a/BiasAdd"), |it| it.work.flops), 18 + 3 + 15);
}

#[test]
fn an_input_of_unknown_rank_is_one_row_of_the_product_that_reads_it() {
    let bytes = graph(&format!("x = Placeholder() dtype=f32\n{}", dense("a", "x")), &[]);
    with_profile(&bytes, |profile| {
        assert_eq!(profile.work, Work { flops: 18 + 3, ..Work::default() });
        assert!(profile.assumes_batch);
    });
}

#[test]
fn attention_is_one_layer_and_a_computed_size_is_none() {
    let parts = ["query", "key", "value"].map(|part| dense(&format!("net/attend/{part}"), "x"));
    let lines = format!(
        "{X}\n{}net/attend/AddN = AddN(net/attend/query/BiasAdd, net/attend/key/BiasAdd, net/attend/value/BiasAdd) T=f32 N=3
net/size/Shape = Shape(x) T=f32\nnet/flat/Reshape = Reshape(net/attend/AddN, net/size/Shape) T=f32\n{}",
        parts.concat(),
        dense("net/head", "net/flat/Reshape")
    );
    with_profile(&graph(&lines, &[]), |profile| {
        let rows = Vec::from_iter(profile.layers.iter().map(|it| (&it.name[..], it.parameters)));
        assert_eq!(rows, [("net/attend", 36), ("net/flat", 0), ("net/head", 12)]);
    });
}

#[test]
fn the_part_after_a_loop_is_advised_although_its_end_waits_for_the_loop() {
    let cond = function("cond(x: f32) -> bool go:y:0", "go = IsNan(x) T=f32");
    let body = function("body(x: f32) -> f32 neg:y:0", "neg = Neg(x) T=f32");
    let looped = "first = While(x) T=[f32] cond=@cond body=@body
second = While(first) T=[f32] cond=@cond body=@body";
    let lines =
        format!("{X}\n{looped}\n{}y = Identity(a/BiasAdd, ^first) T=f32", dense("a", "second"));
    let bytes = graph(&lines, &[cond, body]);
    let graph = Graph::new(GraphView::new(&bytes));
    let part = passes::largest_loop_free_part(&graph, &Interface::of(&graph, None)).unwrap();
    assert_eq!((part.parameters, graph.name(part.from[0].node)), (12, "second"));
}

#[test]
fn calls_that_multiply_are_refused_before_one_is_opened() {
    let level = |at: usize| {
        let calls = format!("a = f{0}(x)\nb = f{0}(a:r0:0)", at + 1);
        function(&format!("f{at}(x: f32) -> f32 b:r0:0"), &calls)
    };
    let mut functions = Vec::from_iter((0..70).map(level));
    functions.push(function("f70(x: f32) -> f32 neg:y:0", "neg = Neg(x) T=f32"));
    let bytes = graph(&format!("{X}\ny = f0(x)"), &functions);
    let mut module = Module::new(GraphView::new(&bytes), None);
    assert!(passes::open_calls(&mut module, None).is_err());
    assert_eq!(module.main().id_count(), 2);
}
