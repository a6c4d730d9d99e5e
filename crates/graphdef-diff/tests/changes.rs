//! Each case is one model with a hole, two ways to fill it, and the changes between them.

use graphdef_diff::{Change, Detail, Options, Value, diff_saved_models};
use graphdef_proto::{Attr, MetaGraphView, schema};

fn line(change: &Change) -> String {
    let value = |value: &Option<Value>| match value {
        None => String::new(),
        Some(Value::Element(element)) => element.to_string(),
        Some(Value::Attr(Attr::Int(int))) => int.to_string(),
        Some(Value::Attr(Attr::Bytes(bytes))) => bytes.escape_ascii().to_string(),
        Some(Value::Attr(Attr::Shape(shape))) => shape.to_shape().to_string(),
        Some(Value::Attr(_)) => "_".to_owned(),
    };
    let details = change.details.iter().map(|detail| match detail {
        Detail::Field { name, old, new } => format!("; {name}: {old} -> {new}"),
        Detail::Attr { name, at, old, new } => {
            format!("; {name}{at}: {} -> {}", value(old), value(new))
        }
        Detail::Values(change) => format!("; {}", change.changed_elements),
        Detail::Weights { name, change } => {
            format!("; {name}: {:?} by {:?}", change.changed_elements, change.largest_difference)
        }
    });
    let tags = change.tags.as_ref().map_or(String::new(), |tags| format!(" in {tags}"));
    format!(
        "{:?} {:?} {}{tags}{}",
        change.verdict,
        change.subject,
        change.name,
        String::from_iter(details)
    )
}

/// `model` is the content of a MetaGraphDef, with `@` for the hole.
fn changes_with(options: Options, model: &str, old: &str, new: &str) -> String {
    let files = [old, new].map(|filling| {
        let text = format!("meta_graphs {{ {} }}", model.replace('@', filling));
        graphdef_text::parse(text.as_bytes(), &schema::SAVED_MODEL).unwrap()
    });
    let [old, new] = files.each_ref().map(|file| Vec::from_iter(MetaGraphView::all_in(file)));
    Vec::from_iter(diff_saved_models(&old, &new, &options).iter().map(line)).join(" | ")
}

#[track_caller]
fn assert_changes(model: &str, old: &str, new: &str, expected: &str) {
    assert_eq!(changes_with(Options::default(), model, old, new), expected);
}

/// The signature keeps the node from being guessed to be an output.
const ATTR: &str = "signature_def { key: 's' value { outputs { key: 'o' value { name: 'n' } } } }
    graph_def { node { name: 'n' op: 'Custom' attr { key: 'a' value { @ } } } }";

fn tensor(dtype: &str, size: usize) -> String {
    ATTR.replace(
        '@',
        &format!("tensor {{ dtype: DT_{dtype} tensor_shape {{ dim {{ size: {size} }} }} @ }}"),
    )
}

#[test]
fn constants_are_read_as_tensorflow_reads_them() {
    for (dtype, old, new, difference) in [
        ("FLOAT", "float_val: [1, 2, 3]", "float_val: [1, 2, 4]", None),
        ("INT32", "int_val: [7, 7, 8]", "int_val: 7", None),
        ("BOOL", "bool_val: [true, false]", r"tensor_content: '\1\0'", None),
        ("BOOL", r"tensor_content: '\1\0'", r"tensor_content: '\2\0'", Some("None by None")),
        ("STRING", "string_val: ['a', 'b']", r"tensor_content: '\1\1ab'", None),
        ("STRING", "string_val: ['a', 'b']", r"tensor_content: '\1\1abc'", Some("None by None")),
        ("INT4", "int_val: [1, -2]", "int_val: [1, 3]", Some("Some(1) by Some(5.0)")),
        (
            "FLOAT8_E5M2",
            r"float8_val: '\x3c\x3c'",
            r"tensor_content: '\x3c\x40'",
            Some("Some(1) by Some(1.0)"),
        ),
        ("COMPLEX64", "scomplex_val: [1, 1]", "scomplex_val: [1, 1, 1, 1]", None),
        (
            "COMPLEX64",
            "scomplex_val: [1, 1]",
            "scomplex_val: [1, 1, 4, 5]",
            Some("Some(1) by Some(5.0)"),
        ),
        (
            "UINT64",
            "uint64_val: 0",
            "uint64_val: 0xffffffffffffffff",
            Some("Some(2) by Some(1.8446744073709552e19)"),
        ),
    ] {
        let expected = difference.map_or(String::new(), |it| format!("Changed Node n; a: {it}"));
        assert_eq!(
            changes_with(Options::default(), &tensor(dtype, 2), old, new),
            expected,
            "{new}"
        );
    }
}

#[test]
fn options_hide_weights_but_no_setting_and_no_broken_tensor() {
    let ignoring = Options { ignore_weights: true, ..Options::default() };
    let floats = tensor("FLOAT", 2);
    assert_eq!(changes_with(ignoring, &floats, "float_val: 1", "float_val: 2"), "");
    assert_eq!(
        changes_with(ignoring, &floats, "float_val: 1", "tensor_content: 'x'"),
        "Changed Node n; a: None by None"
    );
    assert_eq!(
        changes_with(ignoring, &tensor("INT32", 2), "int_val: 1", "int_val: 2"),
        "Changed Node n; a: _ -> _"
    );
    let tolerant = |tolerance| {
        let options = Options { tolerance, ..Options::default() };
        changes_with(
            options,
            &tensor("COMPLEX64", 1),
            "scomplex_val: [0, 0]",
            "scomplex_val: [3, 4]",
        )
    };
    assert_eq!([tolerant(5.0), tolerant(4.5)], ["", "Changed Node n; a: Some(1) by Some(5.0)"]);
}

#[test]
fn long_values_are_shown_where_they_differ() {
    let long = "x".repeat(300);
    let tail = &long[..20];
    for (model, expected) in [
        ("list { i: [0, 0, 0, 0, 0, 0, 0, 0, @] }".into(), "a[8]: 1 -> 2".to_owned()),
        ("func { name: 'f' attr { key: 'N' value { i: @ } } }".into(), "a.N: 1 -> 2".into()),
        (r"s: 'a\37@'".into(), "a at byte 1: 249 -> 250".into()),
        (format!("s: '{long}@'"), format!("a from byte 280: {tail}1 -> {tail}2")),
        (
            format!("tensor {{ dtype: DT_STRING string_val: '{long}@' }}"),
            format!("a from byte 280: {tail}1 -> {tail}2"),
        ),
    ] {
        assert_changes(
            &ATTR.replace('@', &model),
            "1",
            "2",
            &format!("Changed Node n; {expected}"),
        );
    }
}

#[test]
fn every_part_of_a_function_counts() {
    let function = "graph_def { library { function { @ } } }";
    for (model, expected) in [
        (
            "signature { name: 'f' attr { name: 'N' default_value { i: @ } } }",
            "signature.attr[N].default_value: 1 -> 2",
        ),
        (
            "signature { name: 'f' attr { name: 'N' minimum: @ } }",
            "signature.attr[N].minimum: 1 -> 2",
        ),
        ("signature { name: 'f' control_output: 'c@' }", "signature.control_output: c1 -> c2"),
        (
            "signature { name: 'f' input_arg { name: 'x' type_attr: 'T' number_attr: 'N@' } }",
            "signature: (x: N1 * T) -> () -> (x: N2 * T) -> ()",
        ),
        (
            "signature { name: 'f' input_arg { handle_data { shape { dim { size: @ } } } } }",
            "signature.input_arg[0].handle_data[0].shape: [1] -> [2]",
        ),
        (
            "signature { name: 'f' } resource_arg_unique_id { key: 0 value: @ }",
            "resource_arg_unique_id[0]: 1 -> 2",
        ),
        (
            "signature { name: 'f' } arg_attr { key: 3 value { attr { key: 'a' value { i: @ } } } }",
            "a of argument 3: 1 -> 2",
        ),
    ] {
        assert_changes(
            &function.replace('@', model),
            "1",
            "2",
            &format!("Changed Function f; {expected}"),
        );
    }
    let gradient = "graph_def { library { registered_gradients { gradient_func: '@' registered_op_type: 'Op' } } }";
    assert_changes(gradient, "f", "g", "Changed Gradient Op; function: f -> g");
}

#[test]
fn everything_beside_the_graph_counts() {
    for (model, expected) in [
        ("signature_def { key: 's' value { method_name: 'm@' } }", "Signature s; method_name: m1 -> m2"),
        (
            "signature_def { key: '__saved_model_init_op' value { outputs { key: 'op' value { name: 'init@' } } } }",
            "Signature __saved_model_init_op; outputs[op].name: init1 -> init2",
        ),
        (
            "signature_def { key: 's' value { defaults { key: 'x' value { dtype: DT_FLOAT float_val: @ } } } }",
            "Signature s; defaults[x]: Some(1) by Some(1.0)",
        ),
        (
            "signature_def { key: 's' value { inputs { key: 'x' value { coo_sparse {} tensor_shape { dim { size: @ } } } } } }",
            "Signature s; inputs[x].tensor_shape: [1] -> [2]",
        ),
        ("asset_file_def { tensor_info { name: 'path:0' } filename: 'v@' }", "Asset path:0; filename: v1 -> v2"),
        ("saver_def { restore_op_name: 'r@' }", "Saver saver_def; restore_op_name: r1 -> r2"),
        ("collection_def { key: 'legacy_init_op' value { node_list { value: 'i@' } } }", "Collection legacy_init_op; node_list.value: i1 -> i2"),
        (
            r"collection_def { key: 'variables' value { bytes_list { value: '\n\1v\22\2i@' } } }",
            "Collection variables; v.initializer_name: i1 -> i2",
        ),
        (r"collection_def { key: 'cond_context' value { bytes_list { value: '\n\001@' } } }", r"Collection cond_context; bytes_list.value: \n\x011 -> \n\x012"),
        ("meta_info_def { function_aliases { key: 'f' value: 'a@' } }", "MetaGraph meta_info_def; function_aliases[f]: a1 -> a2"),
        ("meta_info_def { tags: 't@' }", "MetaGraph t2; tags: t1 -> t2"),
        ("graph_def { versions { min_consumer: @000 } }", "Versions versions; min_consumer: 1000 -> 2000"),
        (
            "object_graph_def { nodes { children { node_id: 1 local_name: 'a' } children { node_id: 2 local_name: 'b' } }
               nodes {} nodes {} concrete_functions { key: 'f' value { bound_inputs: @ } } }",
            "Object f; bound_inputs: root.a -> root.b",
        ),
        ("meta_info_def { tags: 'serve' } } meta_graphs { meta_info_def { tags: 'gpu' } saver_def { max_to_keep: @ }", "Saver saver_def in gpu; max_to_keep: 1 -> 2"),
    ] {
        assert_changes(model, "1", "2", &format!("Changed {expected}"));
    }
    for (addition, expected) in [
        ("saver_def {}", "Saver saver_def"),
        (
            "collection_def { key: 'main_op' value { node_list { value: 'x' } } }",
            "Collection main_op",
        ),
        (
            "signature_def { key: '__saved_model_init_op' value { outputs { key: 'op' value { name: 'x' } } } }",
            "Signature __saved_model_init_op",
        ),
        ("} meta_graphs { meta_info_def { tags: 'train' }", "MetaGraph train"),
    ] {
        assert_changes("@", "", addition, &format!("Added {expected}"));
        assert_changes("@", addition, "", &format!("Removed {expected}"));
    }
}

#[test]
fn another_encoding_is_no_change() {
    let asset = "tensor_info { name: 'path:0' } filename: 'words'";
    let call = "graph_def { node { name: 'n' op: 'f' @ }
        library { function { signature { name: 'f' attr { name: 'N' default_value { i: 1 } } } } } }";
    for (model, old, new) in [
        ("meta_info_def { @ }", "tags: ['a', 'b'] tensorflow_version: '1'", "tags: ['b', 'a'] stripped_op_list { op {} }"),
        ("saver_def { @ }", "filename_tensor_name: 'x'", "filename_tensor_name: 'x:0' max_to_keep: 0"),
        ("graph_def { versions { @ } }", "producer: 100", "producer: 200 min_consumer: 12"),
        ("@", "", "collection_def { key: 'empty' value { node_list {} } }"),
        (
            "collection_def { key: 'c' value { any_list { value { [a/tensorflow.NodeDef] { @ } } } } }",
            "attr { key: 'a' } attr { key: 'b' }",
            "attr { key: 'b' } attr { key: 'a' }",
        ),
        (call, "", "attr { key: 'N' value { i: 1 } }"),
        (
            "@",
            &format!("asset_file_def {{ {asset} }}"),
            &format!("collection_def {{ key: 'saved_model_assets' value {{ any_list {{ value {{ [a/tensorflow.AssetFileDef] {{ {asset} }} }} }} }} }}"),
        ),
        (
            "graph_def { library { function { signature { name: 'f' @ } } } }",
            "control_output: ['a', 'b'] attr { name: 'x' } attr { name: 'y' }",
            "control_output: ['b', 'a'] attr { name: 'y' } attr { name: 'x' description: 'new' }",
        ),
        (
            "collection_def { key: 'while_context' value { bytes_list { value: '@' } } }",
            r"\112\6\22\1a\22\1b",
            r"\112\6\22\1b\22\1a",
        ),
        (
            "object_graph_def { @ }",
            "nodes { children { node_id: 1 local_name: 'a' } children { node_id: 2 local_name: 'b' } }
             nodes { variable {} } nodes { resource {} } concrete_functions { key: 'f' value { bound_inputs: 1 } }",
            "nodes { children { node_id: 1 local_name: 'b' } children { node_id: 2 local_name: 'a' } }
             nodes { resource {} } nodes { variable {} } concrete_functions { key: 'f' value { bound_inputs: 2 } }",
        ),
    ] {
        assert_changes(model, old, new, "");
    }
}
