//! Inputs, outputs, names and weights.

use graphdef::{
    ArrayFile, Check, Code, Error, Format, Model, Names, TensorInfo, Weights, WeightsError,
};

use crate::{fixture, open};

fn described(tensors: &[TensorInfo]) -> Vec<String> {
    tensors.iter().map(|it| format!("{} {} {}", it.name, it.dtype, it.shape)).collect()
}

#[test]
fn inputs_and_outputs_go_by_key_or_else_by_name() {
    let (dense, rnn) = (open("dense"), open("rnn.pbtxt"));
    assert_eq!(described(&dense.inputs().unwrap()), ["features float32 [?,2]"]);
    assert_eq!(described(&dense.outputs().unwrap()), ["scores float32 [?,2]"]);
    assert_eq!(described(&rnn.inputs().unwrap()), ["words:0 float32 [?,4]", "training:0 bool []"]);
    assert_eq!(described(&rnn.outputs().unwrap()), ["scores:0 float32 [?,3]"]);
}

#[test]
fn names_are_checked_with_what_they_need() {
    let model = open("rnn.pbtxt");
    let check =
        |fetches| model.check_names(&Names { feeds: &["words"], fetches, ..Names::default() });
    let verdicts = check(&["scores"]).unwrap();
    assert!(verdicts.are_usable());
    assert_eq!(described(&verdicts.unfed), ["training:0 bool []"]);
    assert!(!check(&["rnn/while/Tanh"]).unwrap().are_usable());
}

#[test]
fn a_check_reads_the_checkpoint() {
    let finds_nans = |model: Model| {
        let sections = model.check(&Check::default()).unwrap();
        sections[0].findings.iter().any(|finding| finding.code == Code::NanWeights)
    };
    assert!(!finds_nans(open("trained")));
    assert!(finds_nans(open("trained").with_checkpoint(fixture("diverged")).unwrap()));
}

#[test]
fn weights_are_read_and_exported() {
    let (folder, model) = (tempfile::tempdir().unwrap(), open("dense"));
    let (weights, file) = (model.weights().unwrap(), folder.path().join("weights.npz"));
    weights.matching(&["head/*"]).unwrap().save(Format::Npz, &file).unwrap();
    let exported = ArrayFile::open(file).unwrap();
    assert_eq!(*exported.array("head/bias").unwrap().values::<f32>().unwrap(), [-0.5, -0.25]);
    assert!(exported.array("hidden/bias").is_err());

    let checkpoint = Weights::open_checkpoint(fixture("diverged")).unwrap();
    let b = Weights::in_checkpoint(&checkpoint).matching(&["b"]).unwrap();
    assert_eq!(*b.list()[0].read().unwrap().values::<f32>().unwrap(), [0.5, 0.75, 1.0]);
    let error = open("linear").weights().unwrap_err();
    assert!(matches!(error, Error::Weights(WeightsError::NoCheckpoint { .. })));
}
