//! The gate on SavedModels: what ends a saver's exemption, and which reads are of own assets.

use graphdef_check::{Code, Options};

use crate::{STRING, call, constant, failures, fed, folder_failures, function, node, saved_model};

fn denied() -> Options {
    Options { deny_effects: true, ..Options::default() }
}

/// The effects and ambiguities that stop a model.
fn stops(text: &str) -> Vec<Code> {
    let mut codes = failures(text, &denied());
    codes.retain(|&code| code.is_effect() || code == Code::AmbiguousFile);
    codes
}

fn named(place: &str, name: &str) -> String {
    match place {
        "init" => format!(
            "collection_def {{ key: 'legacy_init_op' value {{ node_list {{ value: '{name}' }} }} }}"
        ),
        _ => format!(
            "signature_def {{ key: '{place}' value {{ {place} {{ key: 'k' value {{ name: '{name}' }} }} }} }}"
        ),
    }
}

fn asset(tensor: &str, filename: &str) -> String {
    format!("asset_file_def {{ tensor_info {{ name: '{tensor}' }} filename: '{filename}' }}")
}

#[test]
fn any_other_way_to_a_saving_function_ends_its_exemption() {
    let model = |in_function: &str, in_library: &str, beside: &str| {
        let saves = function("f", &(node("save", "SaveV2", &["a"], &[]) + in_function));
        let graph = format!(
            "{}{} library {{ {saves} {in_library} }}",
            fed("file"),
            call("saving", "f", "file")
        );
        saved_model(
            &graph,
            &format!(
                "saver_def {{ filename_tensor_name: 'file:0' save_tensor_name: 'saving' }} {beside}"
            ),
        )
    };
    assert_eq!(stops(&model("", "", "")), []);
    let objects = |object: &str| format!("object_graph_def {{ nodes {{ {object} }} }}");
    let default = "function { signature { name: 'g' attr { name: 'h' type: 'func' default_value { func { name: 'f' } } } } }";
    let shadow = constant("a", "/x");
    let whole_list = constant("c", "") + &node("n", "NoOp", &["c:output"], &[]);
    for text in [
        model("attr { key: 'api_implements' value { s: 'k' } }", "", ""),
        model(&shadow, "", ""),
        model(&whole_list, "", ""),
        model("", &function("g", &call("inner", "f", "a")), ""),
        model("", &(function("g", "") + "gradient { function_name: 'g' gradient_func: 'f' }"), ""),
        model("", "registered_gradients { gradient_func: 'f' registered_op_type: 'G' }", ""),
        model("", default, ""),
        model("", "", &objects("bare_concrete_function { concrete_function_name: 'f' }")),
        model("", "", &objects("function { concrete_functions: 'f' }")),
        model("", "", &objects("function { concrete_functions: 'gone' }")),
        model("", "", &named("init", "saving:+0")),
        model("", "", &named("init", "saving")),
        model("", "", &named("inputs", "file:0")),
        model("", "", &asset("file:0", "a")),
        model(
            "",
            "",
            "collection_def { key: 'ready_op' value { bytes_list { value: 'saving:-1' } } }",
        ),
        model(
            "",
            "",
            r"collection_def { key: 'savers' value { bytes_list { value: '\032\006saving' } } }",
        ),
        model(
            "",
            "",
            r"collection_def { key: 'queue_runners' value { bytes_list { value: '\022\006saving' } } }",
        ),
    ] {
        assert_eq!(stops(&text), [Code::WritesFile], "{text}");
    }
}

#[test]
fn a_restore_reads_only_what_its_own_saver_is_fed() {
    let model = |prefix: &str, beside: &str| {
        let graph = constant("file", "model")
            + &constant("default", "model")
            + &fed("other")
            + &node("r", "RestoreV2", &[prefix], &[])
            + &node("restore", "NoOp", &["^r"], &[]);
        saved_model(
            &graph,
            &format!(
                "saver_def {{ filename_tensor_name: 'file:0' restore_op_name: 'restore' }} {beside}"
            ),
        )
    };
    assert_eq!(stops(&model("file", "")), []);
    assert_eq!(stops(&model("default", "")), [Code::ReadsFile]);
    assert_eq!(stops(&model("other", &asset("other:0", "a"))), [Code::ReadsFile]);
    assert_eq!(stops(&model("file", &named("init", "restore"))), [Code::ReadsFile]);
}

#[test]
fn a_constant_that_can_be_fed_proves_nothing() {
    let graph = fed("data")
        + &constant("empty", "")
        + &node("file", "Identity", &["empty"], &[])
        + &node("cache", "CacheDataset", &["data", "file"], &[]);
    assert_eq!(stops(&saved_model(&graph, "")), []);
    for beside in [
        named("inputs", "file:0"),
        named("inputs", "empty:+0"),
        "saver_def { filename_tensor_name: 'empty:0' }".into(),
    ] {
        assert_eq!(stops(&saved_model(&graph, &beside)), [Code::WritesFile], "{beside}");
    }
}

#[test]
fn code_runs_from_an_iterators_state_and_from_a_functions_default() {
    assert_eq!(stops(&node("n", "DeserializeIterator", &[], &[])), [Code::RunsCode]);
    let default = "attr { name: 'h' type: 'func' default_value { func { name: 'WriteFile' } } }";
    assert_eq!(
        stops(&format!("library {{ function {{ signature {{ name: 'g' {default} }} }} }}")),
        [Code::WritesFile]
    );
}

#[test]
fn a_version_1_asset_is_own_only_while_the_loader_feeds_it() {
    let graph = constant("path", "/trained/on/vocab") + &node("read", "ReadFile", &["path"], &[]);
    let model = |filename: &str, more: &str| {
        saved_model(&graph, &(asset("path:0", filename) + &named("init", "read") + more))
    };
    assert_eq!(stops(&model("vocab", "")), []);
    assert_eq!(stops(&model("../vocab", "")), [Code::ReadsFile, Code::ForeignFile]);
    assert_eq!(
        stops(&model("vocab", &asset("path:0", "/x"))),
        [Code::ReadsFile, Code::ForeignFile]
    );
    assert_eq!(stops(&model("vocab", &named("outputs", "read:0"))), [Code::ReadsFile]);
    assert_eq!(stops(&model("vocab", &named("inputs", "path:0"))), [Code::ReadsFile]);
    assert_eq!(stops(&model("vocab", "").replace("ReadFile", "SqlDataset")).len(), 1);
}

#[test]
fn a_version_2_asset_is_own_only_if_every_call_and_assignment_passes_it() {
    let variable =
        |name: &str| node(name, "VarHandleOp", &[], &[("shared_name", "s: 'v'"), STRING]);
    let model = |more: &str, bound: &str| {
        let graph = fed("path")
            + &constant("fixed", "/x")
            + &variable("v")
            + &node("set", "AssignVariableOp", &["v", "path"], &[STRING])
            + &node("get", "ReadVariableOp", &["v"], &[STRING])
            + &call("init", "f", "get")
            + more
            + &format!("library {{ {} }}", function("f", &node("read", "ReadFile", &["a"], &[])));
        let objects = format!(
            "nodes {{ asset {{ }} }} nodes {{ variable {{ }} }} concrete_functions {{ key: 'f' value {{ bound_inputs: [{bound}] }} }}"
        );
        saved_model(
            &graph,
            &format!("{} object_graph_def {{ {objects} }}", asset("path:0", "vocab")),
        )
    };
    assert_eq!(stops(&model("", "0")), []);
    let overwrite = |handle: &str| node("reset", "AssignVariableOp", &[handle, "fixed"], &[STRING]);
    for text in [
        model("", ""),
        model("", "1"),
        model("", "-2"),
        model("", "0").replace("asset { }", "asset { } registered_name: 'tf.Other'"),
        model(&call("other", "f", "fixed"), "0"),
        model(&overwrite("v"), "0"),
        model(&(variable("twin") + &overwrite("twin")), "0"),
        model(&node("alias", "Identity", &["v"], &[("T", "type: DT_RESOURCE")]), "0"),
        model(
            &node("forged", "ParseTensor", &["fixed"], &[("out_type", "type: DT_RESOURCE")]),
            "0",
        ),
    ] {
        assert_eq!(stops(&text), [Code::ReadsFile], "{text}");
    }
}

#[test]
#[cfg(unix)]
fn a_link_is_not_the_models_own() {
    let graph = fed("path") + &node("read", "ReadFile", &["path"], &[]);
    let text = saved_model(&graph, &(asset("path:0", "vocab") + &named("init", "read")));
    let elsewhere = tempfile::tempdir().unwrap();
    std::fs::write(elsewhere.path().join("vocab"), "words").unwrap();
    let with_link = |link: &str, target: &str| {
        folder_failures(&text, &denied(), |folder| {
            std::fs::create_dir_all(folder.join(link).parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(elsewhere.path().join(target), folder.join(link)).unwrap();
        })
    };
    assert_eq!(with_link("assets/vocab", "vocab"), [Code::ReadsFile, Code::ForeignFile]);
    assert_eq!(with_link("assets", ""), [Code::ReadsFile, Code::ForeignFile]);
    assert_eq!(with_link("variables", ""), [Code::UnusableFile, Code::ForeignFile]);
}

#[test]
fn a_file_that_python_reads_otherwise_is_stopped() {
    let graph = node("a", "NoOp", &[], &[]);
    let init = named("init", "a");
    assert_eq!(stops(&saved_model(&graph, &init)), []);
    for other in [
        init.replace("_op'", r"_o\X70'"),
        init.replace("_op'", "_op'\n#@graphdef-tools/unknown-fields '\\030\\001'\n"),
    ] {
        assert_eq!(stops(&saved_model(&graph, &other)), [Code::AmbiguousFile], "{other}");
    }
}
