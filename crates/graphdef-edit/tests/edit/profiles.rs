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
