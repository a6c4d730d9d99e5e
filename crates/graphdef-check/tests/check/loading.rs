//! What loaders need beyond a graph that imports, in any release and on a CPU.

use std::fs;

use graphdef_check::{Code, Options};

use crate::{STRING, call, constant, failures, fed, folder_failures, function, node, saved_model};

fn plain(text: &str) -> Vec<Code> {
    failures(text, &Options::default())
}

fn collection(key: &str, names: &[&str]) -> String {
    format!("collection_def {{ key: '{key}' value {{ node_list {{ value: {names:?} }} }} }}")
}

const SERVES_Y: &str =
    "signature_def { key: 's' value { outputs { key: 'y' value { name: 'y:0' } } } }";
const SAVER: &str =
    "saver_def { filename_tensor_name: 'c:0' save_tensor_name: 'c:0' restore_op_name: 'restore' }";

#[test]
fn every_name_that_a_loader_looks_up_must_be_there() {
    let graph = constant("c", "") + &node("restore", "NoOp", &[], &[]);
    assert_eq!(
        plain(&saved_model(&graph, &(collection("legacy_init_op", &["restore"]) + SAVER))),
        []
    );
    for beside in [
        collection("saved_model_main_op", &["gone"]),
        collection("legacy_init_op", &[]),
        collection("legacy_init_op", &["c", "restore"]),
        collection("train_op", &["c:1"]),
        SAVER.replace("'restore'", "'gone'"),
        SERVES_Y
            .replace("'s'", "'__saved_model_init_op'")
            .replace("'y'", "'__saved_model_init_op'"),
        "asset_file_def { tensor_info { name: 'gone:0' } filename: 'a' }".into(),
        "object_graph_def { nodes { function { concrete_functions: 'gone' } } }".into(),
        "object_graph_def { nodes { asset { } } }".into(),
    ] {
        assert_eq!(plain(&saved_model(&graph, &beside)), [Code::MissingName], "{beside}");
    }
    assert_eq!(plain(&saved_model(&graph, "").replace("'serve'", "'train'")), [Code::NoServeTag]);
}

#[test]
fn the_folder_must_hold_what_the_model_names() {
    let graph = constant("c", "") + &node("restore", "NoOp", &[], &[]);
    let text = saved_model(
        &graph,
        &format!("{SAVER} asset_file_def {{ tensor_info {{ name: 'c:0' }} filename: 'a' }}"),
    );
    let files =
        ["assets/a", "variables/variables.index", "variables/variables.data-00000-of-00001"];
    let without = |absent: &str| {
        folder_failures(&text, &Options::default(), |folder| {
            for file in files.into_iter().filter(|&file| file != absent) {
                fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
                let content = fs::read(format!("../../tests/fixtures/dense/{file}"));
                fs::write(folder.join(file), content.unwrap_or_default()).unwrap();
            }
        })
    };
    assert_eq!(without(""), []);
    assert_eq!(files.map(without), [[Code::UnusableFile]; 3]);
    assert_eq!(folder_failures(&graph, &Options::default(), |_| {}), [Code::MisnamedFile]);
    let with_mark = format!("\u{feff}{}", saved_model(&graph, ""));
    assert_eq!(folder_failures(&with_mark, &Options::default(), |_| {}), [Code::UnusableFile]);
}

#[test]
fn a_served_variable_must_be_restored_or_initialized() {
    let variable = |name: &str, shared: &str| {
        node(name, "VarHandleOp", &[], &[STRING, ("shape", "shape {}"), ("shared_name", shared)])
    };
    let model = |shared: &str, setter: &str| {
        let graph = constant("c", "")
            + &variable("v", "s: 'v'")
            + &variable("other", shared)
            + &node("y", "ReadVariableOp", &["v"], &[STRING])
            + &node("set", "AssignVariableOp", &["other", "c"], &[STRING])
            + &node("restore", "NoOp", &[], &[])
            + &node("init", "NoOp", &[], &[]);
        let graph = graph.replace(
            &format!("'{setter}' op: 'NoOp'"),
            &format!("'{setter}' op: 'NoOp' input: '^set'"),
        );
        saved_model(&graph, &(collection("legacy_init_op", &["init"]) + SAVER + SERVES_Y))
    };
    assert_eq!(plain(&model("s: 'v'", "restore")), []);
    assert_eq!(plain(&model("s: 'v'", "init")), []);
    let with_checkpoint =
        folder_failures(&model("s: 'v'", "init"), &Options::default(), |folder| {
            fs::create_dir(folder.join("variables")).unwrap();
            for file in ["variables/variables.index", "variables/variables.data-00000-of-00001"] {
                fs::copy(format!("../../tests/fixtures/dense/{file}"), folder.join(file)).unwrap();
            }
        });
    assert_eq!(with_checkpoint, []);
    assert_eq!(plain(&model("s: 'v'", "nothing")), [Code::UnrestoredVariable]);
    assert_eq!(plain(&model("s: 'copy'", "restore")), [Code::UnrestoredVariable]);
}

#[test]
fn a_table_must_have_a_filler_that_the_loader_runs() {
    let types = |a, b| [(a, STRING.1), (b, STRING.1)];
    let table = node("t", "HashTableV2", &[], &types("key_dtype", "value_dtype"));
    let graph = table.clone()
        + &fed("k")
        + &node("y", "LookupTableFindV2", &["t", "k", "k"], &types("Tin", "Tout"));
    let filled = graph.clone()
        + &node("fill", "LookupTableImportV2", &["t", "k", "k"], &types("Tin", "Tout"));
    assert_eq!(plain(&table), []);
    assert_eq!(plain(&graph), [Code::EmptyTable]);
    assert_eq!(plain(&filled), []);
    assert_eq!(plain(&saved_model(&filled, SERVES_Y)), [Code::EmptyTable]);
    assert_eq!(
        plain(&saved_model(&filled, &(collection("legacy_init_op", &["fill"]) + SERVES_Y))),
        []
    );
}

/// The messages of the errors.
fn errors(text: &str, options: &Options) -> Vec<String> {
    let model = graphdef_io::Model::from_bytes(text.to_owned()).unwrap();
    let sections = graphdef_check::check_model(&model, None, options).unwrap();
    let errors =
        sections[0].findings.iter().filter(|f| f.severity == graphdef_check::Severity::Error);
    errors.map(|finding| format!("{}: {}", finding.code, finding.message)).collect()
}

#[test]
fn python_builds_the_functions_that_nothing_calls() {
    let library = format!("library {{ {} }}", function("f", &node("n", "Custom", &["a"], &[])));
    assert_eq!(errors(&library, &Options::default()), [""; 0]);
    let found = errors(&saved_model(&library, ""), &Options::default());
    assert!(
        found.len() == 1 && found[0].contains("tf.saved_model.load builds every function"),
        "{found:?}"
    );
}

#[test]
fn a_cpu_lacks_some_kernels_and_other_devices() {
    let on_cpu = |text: &str| {
        let mut codes = failures(text, &Options { cpu_only: true, ..Options::default() });
        codes.retain(|code| matches!(code, Code::NoCpuKernel | Code::PinnedDevice));
        codes
    };
    let pinned = |device: &str| format!("node {{ name: 'n' op: 'NoOp' device: '{device}' }}");
    assert_eq!(plain(&pinned("/gpu:0")), []);
    assert_eq!(
        ["/gpu:0", "/job:a/device:TPU:1"].map(|d| on_cpu(&pinned(d))),
        [[Code::PinnedDevice]; 2]
    );
    assert_eq!(["/cpu:0", "/job:gpu", "/device:CPU:*"].map(|d| on_cpu(&pinned(d))), [[]; 3]);

    let implements = |device: &str| {
        format!(
            "attr {{ key: 'api_implements' value {{ s: 'lstm' }} }} attr {{ key: 'api_preferred_device' value {{ s: '{device}' }} }}"
        )
    };
    let cudnn = function("cudnn", &(node("n", "CudnnRNN", &[], &[]) + &implements("GPU")));
    let model = |called, twin: &str| {
        format!("{}{} library {{ {cudnn} {twin} }}", fed("x"), call("y", called, "x"))
    };
    let twin = function("plain", &implements("CPU"));
    assert_eq!([on_cpu(&model("plain", &twin)), on_cpu(&model("cudnn", &twin))], [[]; 2]);
    assert_eq!(on_cpu(&model("cudnn", "")), [Code::NoCpuKernel]);
}

#[test]
fn a_release_fails_only_on_what_it_refuses_or_computes_otherwise() {
    let in_release = |text: &str, version: &str| {
        let options = Options { version: version.parse().unwrap(), ..Options::default() };
        (errors(text, &options).len(), failures(text, &options).len())
    };
    let (fine, doubt, refused) = ((0, 0), (0, 1), (1, 1));
    let versions = ["1.4", "1.15", "2.0", "2.3", "2.8", "2.12", "2.16", "2.22", "2.30"];
    let labelled =
        node("v", "VarHandleOp", &[], &[STRING, ("shape", "shape {}"), ("debug_name", "s: 'v'")]);
    assert_eq!(
        versions.map(|v| in_release(&labelled, v)),
        [refused, refused, refused, refused, doubt, fine, fine, fine, fine]
    );
    let indices = node("i", "Placeholder", &[], &[("dtype", "type: DT_INT32")]);
    let attrs = [("T", "type: DT_INT32"), ("index_type", "type: DT_INT64")];
    let wide = indices + &node("top", "TopKV2", &["i", "i"], &attrs);
    assert_eq!(
        ["2.8", "2.12", "2.16", "2.22"].map(|v| in_release(&wide, v)),
        [refused, refused, doubt, fine]
    );
    assert_eq!(
        ["2.16", "2.22", "2.30"].map(|v| in_release(&node("n", "Future", &[], &[]), v)),
        [refused, refused, doubt]
    );
    let uncalled =
        format!("library {{ {} }}", function("f", &node("n", "DisableCopyOnRead", &["a"], &[])));
    assert_eq!(
        [in_release(&uncalled, "2.3"), in_release(&saved_model(&uncalled, ""), "2.3")],
        [doubt, refused]
    );
}

#[test]
fn nothing_casts_to_a_resource() {
    assert_eq!(
        plain(&(constant("frozen", "") + &node("y", "ReadVariableOp", &["frozen"], &[STRING]))),
        [Code::ResourceMismatch]
    );
}
