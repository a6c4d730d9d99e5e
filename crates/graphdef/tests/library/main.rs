//! The library as a user calls it. The expected values follow from the fixtures' weights, which
//! `scripts/weight_fixtures.py` sets to -0.5, -0.25, 0 and so on.

mod guards;
mod jobs;
mod looking;
mod running;

use std::path::PathBuf;

use graphdef::{Model, Run, Value};

/// `x @ w + b` of the fixture `trained`, for x = (1, 2).
const Y: [f32; 3] = [-0.5, 0.5, 1.5];

fn fixture(name: &str) -> PathBuf {
    PathBuf::from("../../tests/fixtures").join(name)
}

fn open(name: &str) -> Model {
    Model::open(fixture(name)).unwrap()
}

fn compute(model: &Model, (input, value): (&str, &str), fetch: &str) -> Vec<f32> {
    let run = Run { feeds: &[(input, Value::Text(value))], fetches: &[fetch], ..Run::default() };
    model.run(&run).unwrap().get(fetch).unwrap().values().unwrap().into_owned()
}

/// For features = (1, 2), the fixture `dense` has the logits 0.25 and 1.
#[track_caller]
fn assert_is_dense(model: &Model) {
    let scores = compute(model, ("features", "1,2"), "scores");
    let first = 1.0 / (1.0 + 0.75_f32.exp());
    assert!(
        (scores[0] - first).abs() < 1e-6 && (scores[1] + first - 1.0).abs() < 1e-6,
        "{scores:?}"
    );
}
