//! What each job writes computes what the model did.

use graphdef::parts::edit::NewNode;
use graphdef::{
    Array, ConvertError, Cut, Edit, Error, Freeze, Keyed, Model, Passes, Serve, Simplify, ToOnnx,
    Warning,
};

use crate::{Y, assert_is_dense, compute, fixture, open};

#[test]
fn a_cut_has_its_weights_and_its_new_input() {
    let folder = tempfile::tempdir().unwrap();
    let (model, file) = (open("trained"), folder.path().join("part.pb"));
    let part = model.cut(&Cut { from: &["MatMul"], to: &["y"], ..Cut::default() }).unwrap();
    assert!(part.save(&file).unwrap().is_empty());
    assert_eq!(compute(&Model::open(file).unwrap(), ("MatMul", "1,1,1"), "y"), [0.5, 0.75, 1.0]);
}

#[test]
fn freezing_and_simplifying_keep_the_results_and_the_keys() {
    let model = open("dense");
    let frozen = model.freeze(&Freeze::default()).unwrap();
    assert_is_dense(&Model::from_bytes(frozen.to_bytes().unwrap()).unwrap());
    let simple = frozen.simplify(Passes::default()).unwrap();
    let [before, after] = simple.simplified().unwrap().nodes;
    assert!(after < before);
    assert_is_dense(&simple.to_model().unwrap());
    assert_is_dense(&model.simplify(&Simplify::default()).unwrap().to_model().unwrap());
}

#[test]
fn a_pass_of_ones_own_runs_under_the_same_check() {
    let model = open("scale.pbtxt");
    let with_factors = |factors: Array<'static>| {
        let edited = model.rewrite(|module, _| {
            let id = module.main().find("factors").unwrap();
            module.main_mut().replace(id, NewNode::constant(factors));
            Ok(())
        });
        edited?.to_model()
    };
    let tripled = with_factors(Array::vector(vec![3.0_f32, 3.0])).unwrap();
    assert_eq!(compute(&tripled, ("x", "1,2"), "y"), [3.0, 6.0]);
    assert!(matches!(with_factors(Array::scalar(3_i32)), Err(Error::Edit { .. })));
}

#[test]
fn bytes_take_their_variables_from_a_named_checkpoint() {
    let bytes = std::fs::read(fixture("trained/model.ckpt-100.meta")).unwrap();
    let model = Model::from_bytes(bytes).unwrap();
    let to_y = Freeze { to: &["y"], ..Freeze::default() };
    assert!(model.freeze(&to_y).is_err());
    let model = model.with_checkpoint(fixture("trained")).unwrap();
    assert_eq!(compute(&model.freeze(&to_y).unwrap().to_model().unwrap(), ("x", "1,2"), "y"), Y);
}

#[test]
fn a_frozen_graph_is_served_under_its_keys() {
    let (folder, model) = (tempfile::tempdir().unwrap(), open("dense"));
    let simple = model.simplify(&Simplify::default()).unwrap();
    simple.into_saved_model(&Serve::default()).unwrap().save(folder.path()).unwrap();
    let served = Model::open(folder.path()).unwrap().with_tags(["serve"]);
    assert_eq!(served.signatures().unwrap()[0].outputs[0].key, "scores");
    assert_is_dense(&served);
}

#[test]
fn keys_that_cannot_name_nodes_are_served_as_they_were() {
    let (folder, model) = (tempfile::tempdir().unwrap(), open("dense"));
    let renames = [("features", "in put"), ("scores", "in put")];
    let keyed = renames.map(|(old, new)| Keyed { key: Some(new.into()), tensor: old.into() });
    let serve = Serve { inputs: &keyed[..1], outputs: &keyed[1..], ..Serve::default() };
    let [first, second] = ["first", "second"].map(|name| folder.path().join(name));
    model
        .freeze(&Freeze::default())
        .unwrap()
        .into_saved_model(&serve)
        .unwrap()
        .save(&first)
        .unwrap();

    let model = Model::open(first).unwrap();
    let frozen = model.freeze(&Freeze::default()).unwrap();
    frozen.into_saved_model(&Serve::default()).unwrap().save(&second).unwrap();
    let scores = |model: &Model| compute(model, ("in put", "1,2"), "in put");
    assert_eq!(scores(&Model::open(second).unwrap()), scores(&model));
}

#[test]
fn an_edited_saved_model_keeps_its_variables_and_a_bare_graph_warns() {
    let (folder, model) = (tempfile::tempdir().unwrap(), open("dense"));
    let edits = [Edit::Prefix("net".into())];
    model.edit_saved_model(&edits).unwrap().save(folder.path().join("new")).unwrap();
    assert_is_dense(&Model::open(folder.path().join("new")).unwrap());
    let warnings = model.edit(&edits).unwrap().save(folder.path().join("bare.pb")).unwrap();
    assert!(matches!(warnings[..], [Warning::VariablesWithoutValues]));
}

#[test]
fn onnx_has_the_weights_or_names_its_obstacles() {
    let folder = tempfile::tempdir().unwrap();
    let (model, file) = (open("trained"), folder.path().join("y.onnx"));
    let options =
        ToOnnx { freeze: Freeze { to: &["y"], ..Freeze::default() }, ..ToOnnx::default() };
    let saved = model.to_onnx(&options).unwrap().save(&file).unwrap();
    assert_eq!(Vec::from_iter(saved.ports.iter().map(|port| &port.tensor)), ["x", "y"]);
    let w = [-0.5_f32, -0.25, 0.0, 0.25, 0.5, 0.75].map(f32::to_le_bytes).concat();
    assert!(std::fs::read(&file).unwrap().windows(w.len()).any(|bytes| bytes == w));

    let model = Model::from_bytes(
        "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }
                attr { key: 'shape' value { shape { dim { size: 2 } } } } }
         node { name: 'y' op: 'BesselI0' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }",
    )
    .unwrap();
    let file = folder.path().join("none.onnx");
    let error = model.to_onnx(&options).unwrap().save(&file).unwrap_err();
    assert!(matches!(error, Error::Onnx(ConvertError::Obstacles { .. })) && !file.exists());
    assert!(error.to_string().contains("'y': BesselI0"), "{error}");
}
