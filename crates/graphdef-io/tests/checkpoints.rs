//! A graph finds its checkpoint and assets, and a checkpoint its graph.

use std::fs;
use std::path::Path;

use graphdef_io::{AssetError, Container, Model, OpenError};

const FIXTURES: &str = "../../tests/fixtures";

fn open(name: &str) -> Result<Model, OpenError> {
    Model::open(Path::new(FIXTURES).join(name))
}

#[test]
fn every_name_of_a_model_gives_its_graph_and_its_weights() {
    let endings = ["", ".meta", ".index", ".data-00000-of-00001"];
    let files = endings.map(|ending| format!("trained/model.ckpt-100{ending}"));
    for name in files.iter().map(String::as_str).chain(["trained", "trained/checkpoint"]) {
        let model = open(name).unwrap();
        assert_eq!(model.container(), Container::MetaGraphDef, "{name}");
        assert!(model.checkpoint().unwrap().unwrap().entry("w").is_ok(), "{name}");
    }
    for name in
        ["", "saved_model.pb", "variables", "variables/variables", "variables/variables.index"]
    {
        let model = open(&format!("dense/{name}")).unwrap();
        assert_eq!(model.container(), Container::SavedModel, "{name}");
        assert_eq!(model.checkpoint().unwrap().unwrap().entries().len(), 5, "{name}");
    }
    assert!(matches!(open("kinds/v1"), Err(OpenError::BareCheckpoint { .. })));
    assert!(matches!(open("kinds"), Err(OpenError::Pairing(_))));
}

#[test]
fn any_graph_takes_a_named_checkpoint() {
    let mut model = open("scale.pbtxt").unwrap();
    assert!(model.checkpoint().unwrap().is_none());
    model.pair_with(&Path::new(FIXTURES).join("kinds/v2.index")).unwrap();
    assert!(model.checkpoint().unwrap().unwrap().entry("emb").is_ok());
    assert!(model.pair_with(Path::new("nothing")).is_err());
}

#[test]
fn files_beside_a_graph_do_not_take_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    fs::write(file("g"), "node { name: 'own' op: 'NoOp' }").unwrap();
    for ending in ["meta", "index"] {
        let fixture = format!("{FIXTURES}/trained/model.ckpt-100.{ending}");
        fs::copy(fixture, file(&format!("g.{ending}"))).unwrap();
    }
    assert_eq!(Model::open(file("g")).unwrap().container(), Container::GraphDef);
}

#[cfg(unix)]
#[test]
fn an_asset_is_read_only_inside_the_folder() {
    let outer = tempfile::tempdir().unwrap();
    let file = |name: &str| outer.path().join(name);
    fs::create_dir_all(file("model/assets")).unwrap();
    fs::copy(format!("{FIXTURES}/dense/saved_model.pb"), file("model/saved_model.pb")).unwrap();
    fs::write(file("model/assets/words"), "own").unwrap();
    fs::write(file("other"), "other").unwrap();
    std::os::unix::fs::symlink(file("other"), file("model/assets/link")).unwrap();
    let model = Model::open(file("model")).unwrap();
    assert_eq!(model.asset("words").unwrap(), "own");
    for name in ["link", "../../other"] {
        assert_eq!(model.asset(name), Err(AssetError::Outside(name.into())));
    }
    assert!(matches!(model.asset("absent"), Err(AssetError::File { .. })));
}
