//! What the gate must stop, and what it must let through.

use graphdef_check::{Code, Options, Severity};

use crate::{STRING, call, constant, fed, findings, function, node};

fn effects(text: &str) -> Vec<Code> {
    let mut codes = findings(text, &Options::default(), |finding| finding.code);
    codes.retain(|code| code.is_effect() || *code == Code::Saver);
    codes
}

fn save(prefix: &str) -> String {
    node("save", "SaveV2", &[prefix], &[])
}

#[test]
fn settings_decide_whether_some_ops_have_effects() {
    let cases: [(&str, &str, &str, &[Code]); 9] = [
        ("PrintV2", "output_stream", "s: 'stdout'", &[]),
        ("PrintV2", "output_stream", "s: 'file:///x'", &[Code::WritesFile]),
        ("PrintV2", "output_stream", "placeholder: 'stream'", &[Code::WritesFile]),
        ("DebugIdentityV3", "debug_urls", "list {}", &[]),
        ("DebugIdentityV3", "debug_urls", "list { s: ['', 'file:///x'] }", &[Code::WritesFile]),
        ("DebugNanCount", "debug_urls", "list { s: 'grpc://host:1' }", &[Code::UsesNetwork]),
        ("DecodeProtoV2", "descriptor_source", "s: 'local://'", &[]),
        ("DecodeProtoV2", "descriptor_source", "s: 'x.pb'", &[Code::ReadsFile]),
        ("FixedUnigramCandidateSampler", "vocab_file", "s: 'x'", &[Code::ReadsFile]),
    ];
    for (op, attr, value, expected) in cases {
        assert_eq!(effects(&node("n", op, &[], &[(attr, value)])), expected, "{op} {value}");
    }
}

#[test]
fn a_cache_is_harmless_only_if_its_file_name_is_surely_empty() {
    let cache = fed("data") + &node("cache", "CacheDataset", &["data", "file"], &[]);
    let in_memory = constant("file", "") + &cache;
    assert_eq!(effects(&in_memory), []);
    assert_eq!(effects(&(constant("file", "x") + &cache)), [Code::WritesFile]);
    assert_eq!(effects(&(fed("file") + &cache)), [Code::WritesFile]);
    let asset = "asset_file_def { tensor_info { name: 'file:0' } filename: '../x' }";
    assert_eq!(effects(&format!("graph_def {{ {in_memory} }} {asset}")), [Code::WritesFile]);
}

#[test]
fn effects_are_found_in_unused_and_duplicate_functions_and_in_attrs() {
    let reads = function("f", &node("n", "ReadFile", &["a"], &[]));
    assert_eq!(effects(&format!("library {{ {} {reads} }}", function("f", ""))), [Code::ReadsFile]);
    assert_eq!(effects(&call("n", "MatchingFiles", "x")), [Code::ListsFolder]);
    let nested = "func { name: 'f' attr { key: 'g' value { list { func { name: 'PyFunc' } } } } }";
    assert_eq!(effects(&node("n", "MapDataset", &[], &[("f", nested)])), [Code::CallsPython]);
}

#[test]
fn a_saver_has_a_fed_file_name() {
    let joined = |first: &str, suffix: &str| {
        let join = node("join", "StringJoin", &[first, "suffix"], &[]);
        fed("file") + &constant("fixed", "/x") + &constant("suffix", suffix) + &join + &save("join")
    };
    assert_eq!(effects(&(fed("file") + &save("file"))), [Code::Saver]);
    assert_eq!(effects(&(constant("file", "model") + &save("file"))), [Code::Saver]);
    assert_eq!(effects(&(constant("file", "") + &save("file"))), [Code::Saver]);
    assert_eq!(effects(&joined("file", "_temp/part")), [Code::Saver]);

    let with_default = node("file", "PlaceholderWithDefault", &["fixed"], &[STRING]);
    let chosen = node("file", "Select", &["flag", "fed", "fixed"], &[]);
    let merged = node("merge", "MergeV2Checkpoints", &["fed", "fixed"], &[]);
    let sources = fed("fed") + &constant("fixed", "/x");
    for text in [
        constant("file", "/x") + &save("file"),
        joined("fixed", "_temp/part"),
        joined("file", "_temp/../../x"),
        joined("file", "/x"),
        format!("{sources}{with_default}{}", save("file")),
        format!("{sources}{chosen}{}", save("file")),
        sources + &merged,
    ] {
        assert_eq!(effects(&text), [Code::WritesFile], "{text}");
    }
}

#[test]
fn a_saver_is_needed_by_nothing_else() {
    let saver = fed("file") + &save("file") + &node("saved", "Identity", &["file", "^save"], &[]);
    let output = fed("x") + &node("y", "Identity", &["x", "^save"], &[]);
    let decoy = node("save/restore_all", "NoOp", &["^y"], &[]);
    let in_meta_graph = |more: &str| format!("graph_def {{ {saver} }} {more}");
    assert_eq!(
        effects(&in_meta_graph(
            "saver_def { filename_tensor_name: 'file:0' save_tensor_name: 'saved:0' }"
        )),
        [Code::Saver]
    );
    for text in [
        format!("{saver}{output}"),
        format!("{saver}{output}{decoy}"),
        format!("{saver}{}", node("init", "NoOp", &["^saved"], &[])),
        in_meta_graph("saver_def { restore_op_name: 'saved' }"),
        in_meta_graph(
            "collection_def { key: 'legacy_init_op' value { node_list { value: 'save' } } }",
        ),
        in_meta_graph(
            "collection_def { key: 'variables' value { bytes_list { value: '\\022\\004save' } } }",
        ),
        in_meta_graph(
            "signature_def { key: '__saved_model_init_op' value { outputs { key: 'o' value { name: 'save' } } } }",
        ),
    ] {
        assert_eq!(effects(&text), [Code::WritesFile], "{text}");
    }
    let restore = fed("file")
        + &fed("v")
        + &node("r", "RestoreV2", &["file"], &[])
        + &node("y", "Assign", &["v", "r"], &[]);
    assert_eq!(effects(&format!("{restore}{decoy}")), [Code::Saver]);
    assert_eq!(
        effects(&format!("{restore}{decoy}{}", node("init", "NoOp", &["^y"], &[]))),
        [Code::ReadsFile]
    );
}

#[test]
fn a_saving_function_is_a_saver_only_if_every_call_is() {
    let library = format!("library {{ {} }}", function("f", &save("a")));
    let saver = format!("{}{}{library}", fed("file"), call("saving", "f", "file"));
    assert_eq!(effects(&saver), [Code::Saver]);
    for text in [
        library,
        format!("{saver}{}{}", constant("fixed", "/x"), call("other", "f", "fixed")),
        format!("{saver}{}", node("n", "MapDataset", &[], &[("f", "func { name: 'f' }")])),
        format!("graph_def {{ {saver} }} object_graph_def {{ concrete_functions {{ key: 'f' }} }}"),
    ] {
        assert_eq!(effects(&text), [Code::WritesFile], "{text}");
    }
}

#[test]
fn the_gate_stops_unknown_ops_in_functions_unless_they_are_allowed() {
    let body = node("n", "Custom", &["a"], &[]) + &node("m", "ReadFile", &["a"], &[]);
    let text = format!("library {{ {} }}", function("f", &body));
    let severities = |deny_effects, allowed: &[&str]| {
        let allowed_ops = allowed.iter().map(|op| op.to_string()).collect();
        findings(&text, &Options { deny_effects, allowed_ops, ..Options::default() }, |finding| {
            finding.severity
        })
    };
    assert_eq!(severities(false, &[]), [Severity::Warning, Severity::Note]);
    assert_eq!(severities(true, &[]), [Severity::Error, Severity::Error]);
    assert_eq!(severities(true, &["Custom"]), [Severity::Error]);
    assert_eq!(severities(true, &["Custom", "ReadFile"]), [Severity::Note]);
}
