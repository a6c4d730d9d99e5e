//! No call loses data, or writes a model that only looks whole.

use std::fs;

use graphdef::{Cut, Edit, EditError, Error, Format, Freeze, Model, OutputError, Run, ToOnnx};

use crate::{fixture, open};

fn is_loss<T>(result: graphdef::Result<T>) -> bool {
    matches!(result, Err(Error::Output { error: OutputError::Loss(_), .. }))
}

#[test]
fn nothing_replaces_a_file_of_the_model() {
    let (folder, dense) = (tempfile::tempdir().unwrap(), open("dense"));
    dense.edit_saved_model(&[]).unwrap().save(folder.path()).unwrap();
    let model = Model::open(folder.path()).unwrap();
    let frozen = model.freeze(&Freeze::default()).unwrap();
    for name in ["saved_model.pb", "variables/variables.index"] {
        let file = folder.path().join(name);
        let before = fs::read(&file).unwrap();
        assert!(is_loss(frozen.save(&file)));
        assert!(is_loss(model.to_onnx(&ToOnnx::default()).unwrap().save(&file)));
        assert!(is_loss(model.weights().unwrap().save(Format::Npz, &file)));
        let results = model.run(&Run { seed: Some(0), ..Run::default() }).unwrap();
        assert!(is_loss(results.save(Format::Npz, &file)));
        assert_eq!(fs::read(&file).unwrap(), before);
    }
}

#[test]
fn a_part_replaces_its_source_by_no_detour() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("scale.pbtxt");
    fs::copy(fixture("scale.pbtxt"), &file).unwrap();
    let model = Model::open(&file).unwrap();
    let frozen = model.freeze(&Freeze::default()).unwrap();
    assert!(is_loss(frozen.save(&file)));
    assert!(is_loss(frozen.to_model().unwrap().edit(&[]).unwrap().save(&file)));
    model.edit(&[Edit::ClearDevices]).unwrap().save(&file).unwrap();
}

#[test]
fn a_broken_result_is_refused() {
    let (folder, model) = (tempfile::tempdir().unwrap(), open("scale.pbtxt"));
    let file = folder.path().join("broken.pb");
    let error =
        model.edit(&[Edit::Rename("y".into(), "_y".into())]).unwrap().save(&file).unwrap_err();
    assert!(matches!(error, Error::Edit { error: EditError::Breaks(_), .. }) && !file.exists());
    assert!(error.to_string().contains("'_y'"), "{error}");
}

#[test]
fn a_graph_without_its_weights_is_no_model() {
    let model = Model::from_bytes(
        "node { name: 'w' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } }
                attr { key: '_too_large_attrs' value { list { s: 'value' } } } }",
    )
    .unwrap();
    let errors =
        [model.cut(&Cut::default()).err(), model.run(&Run::default()).err(), model.weights().err()];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::WeightsOmitted { .. }))));
}
