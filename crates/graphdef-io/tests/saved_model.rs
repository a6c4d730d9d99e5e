//! A SavedModel as its loaders see it: its names, its readings and its folder.

use std::fs;

use graphdef_io::{Container, Encoding, Model};
use graphdef_proto::{MetaGraphView, Place, SaverPart, wire};

/// Each name that is to be found begins with `N`.
const NAMES: &str = r"
    meta_info_def { function_aliases { key: 'Nalias' value: 'kept' } }
    graph_def { node { name: 'kept' op: 'NoOp' } }
    saver_def { filename_tensor_name: 'Nfile:0' save_tensor_name: 'Nsave:0' restore_op_name: 'Nrestore' }
    collection_def { key: 'legacy_init_op' value { node_list { value: 'Ninit' } } }
    collection_def { key: 'variables' value { bytes_list { value: '\n\004Nv:0\022\002Ni' } } }
    collection_def { key: 'savers' value { bytes_list { value: '\032\002Nr' } } }
    collection_def { key: 'notes' value { bytes_list { value: '\n\004kept' } } }
    collection_def { key: 'while_context' value { bytes_list { value: '\n\004keptJ\004\n\002Nw' } } }
    collection_def { key: 'saved_model_assets' value { any_list { value {
        [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: 'Nasset:0' } filename: 'a' } } } } }
    signature_def { key: 's' value {
        inputs { key: 'x' value { coo_sparse { values_tensor_name: 'Nvalues:0' } } }
        outputs { key: 'y' value { composite_tensor { components { name: 'Npart:1' } } } } } }
    object_graph_def {
        nodes { constant { operation: 'Nconstant' } }
        nodes { function { concrete_functions: 'Nf' } }
        nodes { bare_concrete_function { concrete_function_name: 'Nbare' argument_keywords: 'kept' } }
        nodes { captured_tensor { name: 'kept:0' concrete_function: 'Ncaptured' } }
        concrete_functions { key: 'Nkey' } }";

#[test]
fn every_name_is_found_with_its_place() {
    let model = Model::from_bytes(NAMES).unwrap();
    let meta_graph = MetaGraphView::new(model.bytes());
    let found: Vec<_> = meta_graph.references().iter().map(|r| (r.name, r.place)).collect();
    let saver = |number, part| Place::Saver { number, part };
    let variable = Place::Variable { collection: "variables" };
    let expected = [
        ("Nalias", Place::FunctionAlias),
        ("Nfile:0", saver(0, SaverPart::Filename)),
        ("Nsave:0", saver(0, SaverPart::Save)),
        ("Nrestore", saver(0, SaverPart::Restore)),
        ("Ninit", Place::Collection { key: "legacy_init_op" }),
        ("Nv:0", variable),
        ("Ni", variable),
        ("Nr", saver(1, SaverPart::Restore)),
        ("Nw", Place::ControlFlowContext),
        ("Nasset:0", Place::Asset),
        ("Nvalues:0", Place::SignatureInput { signature: "s", key: "x" }),
        ("Npart:1", Place::SignatureOutput { signature: "s", key: "y" }),
        ("Nconstant", Place::ObjectConstant),
        ("Nf", Place::ObjectFunction),
        ("Nbare", Place::ObjectFunction),
        ("Ncaptured", Place::ObjectFunction),
        ("Nkey", Place::ObjectFunction),
    ];
    assert_eq!(found, expected);
    assert_eq!(meta_graph.assets()[0].filename, "a");
}

#[test]
fn renaming_changes_the_names_and_nothing_else() {
    let model = Model::from_bytes(NAMES).unwrap();
    let prefix = "scope/".repeat(40);
    let longer =
        MetaGraphView::new(model.bytes()).map_names(|r| Some(format!("{prefix}{}", r.name)));
    let longer = longer.to_vec();
    assert_eq!(MetaGraphView::new(&longer).assets()[0].tensor, format!("{prefix}Nasset:0"));
    let back = MetaGraphView::new(&longer).map_names(|r| Some(r.name[prefix.len()..].to_owned()));
    assert_eq!(back.to_vec(), model.bytes());
}

#[test]
fn a_saved_model_behind_a_graph_is_seen() {
    let encoded = |text: String| Model::from_bytes(text).unwrap().bytes().to_vec();
    let front = encoded("node { name: 'n' op: 'NoOp' }".repeat(12));
    let behind = encoded("graph_def { node { name: 'w' op: 'WriteFile' } }".into());
    let mut file = front.clone();
    wire::put_bytes(&mut file, 2, &behind);

    let unnamed = Model::from_bytes(file.clone()).unwrap();
    assert_eq!(unnamed.container(), Container::GraphDef);
    let readings: Vec<_> =
        unnamed.other_readings().iter().map(|m| (m.container(), m.encoding())).collect();
    assert_eq!(readings, [(Container::SavedModel, Encoding::Binary)]);
    assert!(Model::from_bytes(front.clone()).unwrap().other_readings().is_empty());

    let folder = tempfile::tempdir().unwrap();
    for (bytes, container) in [(file, Container::SavedModel), (front, Container::GraphDef)] {
        fs::write(folder.path().join("saved_model.pb"), bytes).unwrap();
        assert_eq!(Model::open(folder.path()).unwrap().container(), container);
    }
}
