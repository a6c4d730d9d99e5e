//! Results, refusals and comparisons.

use graphdef::{Array, Edit, Error, Flaw, Freeze, Run, RunError, Tolerance};

use crate::{Y, assert_is_dense, compute, fixture, open};

#[test]
fn a_model_runs_with_its_checkpoint() {
    assert_is_dense(&open("dense"));
    assert_eq!(compute(&open("trained"), ("x", "1,2"), "y"), Y);
}

#[test]
fn an_array_is_converted_to_the_type_of_its_input_but_not_reshaped() {
    let (model, flat) = (open("trained"), Array::vector(vec![1_i64, 2]));
    let run =
        |x: Array| model.run(&Run { feeds: &[("x", x.into())], fetches: &["y"], ..Run::default() });
    let results = run(flat.reshape(&[1, 2]).unwrap()).unwrap();
    assert_eq!(*results.get("y").unwrap().values::<f32>().unwrap(), Y);
    assert!(matches!(run(flat), Err(Error::Run(RunError::Unfit { .. }))));
}

#[test]
fn missing_inputs_and_nans_are_named() {
    let error = open("dense").run(&Run::default()).unwrap_err();
    assert_eq!(error.to_string(), "these inputs need values:\n  features float32 [?,2]");

    let model = open("trained").with_checkpoint(fixture("diverged")).unwrap();
    let run = Run { fetches: &["y"], seed: Some(0), check_numerics: true, ..Run::default() };
    let error = model.run(&run).unwrap_err();
    assert!(matches!(error, Error::Run(RunError::FlawedResult { flaw: Flaw::Nan, .. })));
}

#[test]
fn a_comparison_finds_a_changed_weight() {
    let model = open("trained");
    let old =
        model.freeze(&Freeze { to: &["y"], ..Freeze::default() }).unwrap().to_model().unwrap();
    let b = Array::vector(vec![-0.5_f32, -0.25, 2.0]);
    let new = old.edit(&[Edit::Weights(vec![("b".into(), b)])]).unwrap().to_model().unwrap();
    let run = Run { fetches: &["y"], seed: Some(0), ..Run::default() };
    let [model, old, new] = [&model, &old, &new].map(|model| model.runner(&run).unwrap());

    assert!(!model.compare(&old, Tolerance::Absolute(0.0)).unwrap().differs());
    let comparison = old.compare(&new, Tolerance::Relative(1e-4)).unwrap();
    let difference = comparison.outputs[0].difference.unwrap();
    assert!(difference.count == 1 && (difference.largest - 2.0).abs() < 1e-6);
    assert_eq!(comparison.first.unwrap().name, "b:0");
}
