use graphdef_proto::schema::{
    ATTR_VALUE, COLLECTION_DEF_ANY_LIST, FUNCTION_DEF, GRAPH_DEBUG_INFO, NODE_DEF, TENSOR_PROTO,
};

use super::*;

#[test]
fn fields_print_by_number_and_defaults_vanish() {
    let bytes = b"\x38\x02\x18\x00\x3a\x01\x03\x22\x00\x08\x81\x80\x80\x80\x10\x58\x02\x2a\x00";
    assert_eq!(
        one_line(bytes, &TENSOR_PROTO),
        "dtype: DT_FLOAT int_val: 2 int_val: 3 bool_val: true"
    );
}

#[test]
fn maps_sort_by_key_and_show_what_python_shows() {
    let keys = ["Tidx", "", "T", "é", "a"].map(|key| field(5, &field(1, key.as_bytes()))).concat();
    let entry = |key: &str| format!("attr {{ key: \"{key}\" value {{ }} }}");
    assert_eq!(
        one_line(&keys, &NODE_DEF),
        format!("attr {{ value {{ }} }} {}", ["T", "Tidx", "a", "é"].map(entry).join(" "))
    );
    let ids = [field(8, b"\x08\x0a\x10\x00"), field(8, b"\x08\x09\x10\x01")].concat();
    assert_eq!(
        one_line(&ids, &FUNCTION_DEF),
        "resource_arg_unique_id { key: 9 value: 1 } resource_arg_unique_id { key: 10 }"
    );
    assert_eq!(
        one_line(&field(5, b""), &GRAPH_DEBUG_INFO),
        "name_to_trace_id { key: \"\" value: 0 }"
    );
}

#[test]
fn an_any_is_expanded_only_if_it_can_be_put_together_again() {
    let any =
        |url: &str, value: &[u8]| field(1, &[field(1, url.as_bytes()), field(2, value)].concat());
    let known = "type.googleapis.com/tensorflow.AssetFileDef";
    for (bytes, expected) in [
        (any(known, b"\x12\x01a"), format!("value {{ [{known}] {{ filename: \"a\" }} }}")),
        (any(known, b"\x12"), format!("value {{ type_url: \"{known}\" value: \"\\022\" }}")),
        (any("a/b.C", b"x"), "value { type_url: \"a/b.C\" value: \"x\" }".into()),
        (
            any("a]/tensorflow.NodeDef", b"x\0"),
            "value { type_url: \"a]/tensorflow.NodeDef\" value: \"x\\000\" }".into(),
        ),
    ] {
        assert_eq!(one_line(&bytes, &COLLECTION_DEF_ANY_LIST), expected);
        assert_eq!(encode(&expected, &COLLECTION_DEF_ANY_LIST), bytes);
    }
}

#[test]
fn anys_within_anys_stay_within_the_nesting_limit() {
    let url = field(1, b"type.googleapis.com/google.protobuf.Any");
    let bytes =
        field(1, &(0..1000).fold(url.clone(), |inner, _| [url.clone(), field(2, &inner)].concat()));
    let text = text_with(&bytes, &COLLECTION_DEF_ANY_LIST, PrintOptions::default());
    assert!(encode(&text, &COLLECTION_DEF_ANY_LIST) == bytes);
}

#[test]
fn a_terminal_gets_no_character_that_steers_it() {
    let bytes = [field(1, "\u{9b}\u{1b}".as_bytes()), field(2, "é".as_bytes())].concat();
    let options = PrintOptions { for_terminal: true, ..PrintOptions::default() };
    assert_eq!(text_with(&bytes, &NODE_DEF, options), "name: \"\\302\\233\\033\"\nop: \"é\"\n");
}

const BRIEF: PrintOptions = PrintOptions { keep_order: false, brief: true, for_terminal: false };

/// The last line of a tensor's brief text.
fn brief(dtype: &str, size: usize, values: &str) -> String {
    let tensor =
        format!("tensor {{ dtype: {dtype} tensor_shape {{ dim {{ size: {size} }} }} {values} }}");
    text_with(&encode(&tensor, &ATTR_VALUE), &ATTR_VALUE, BRIEF)
        .lines()
        .nth_back(1)
        .unwrap()
        .trim()
        .to_owned()
}

#[test]
fn brief_text_shows_small_tensors_as_numbers() {
    assert_eq!(
        brief("DT_FLOAT", 2, r"tensor_content: '\0\0\200?\315\314\314='"),
        "brief_values: [1.0, 0.1]"
    );
    assert_eq!(brief("DT_INT8", 2, r"tensor_content: '\377\1'"), "brief_values: [-1, 1]");
    assert_eq!(brief("DT_HALF", 1_000_000, "half_val: 15360"), "brief_values: [1.0]");
    assert_eq!(brief("DT_STRING", 1, "string_val: 'a'"), "string_val: \"a\"");
    assert_eq!(brief("DT_INT32", 1, "int_val: [1, 2]"), "int_val: 2");
}

#[test]
fn a_digest_follows_the_values_of_a_large_tensor() {
    let digest = brief("DT_FLOAT", 100, &"float_val: 1 ".repeat(100));
    assert!(digest.starts_with("brief_digest: \"float32 [100] xxh3:"), "{digest}");
    assert_eq!(
        brief("DT_FLOAT", 100, &format!("tensor_content: '{}'", r"\0\0\200?".repeat(100))),
        digest
    );
    assert_ne!(brief("DT_FLOAT", 100, &("float_val: 1 ".repeat(99) + "float_val: 2")), digest);
    assert!(
        brief("DT_STRING", 500, &"string_val: 'word' ".repeat(500)).starts_with("brief_digest")
    );
}

#[test]
fn brief_text_is_refused_even_without_its_first_line() {
    let bytes =
        encode("node { attr { value { tensor { dtype: DT_INT32 int_val: 1 } } } }", &GRAPH_DEF);
    let text = text_with(&bytes, &GRAPH_DEF, BRIEF);
    for text in [&text, text.split_once('\n').unwrap().1, &text_with(b"\x0a\0", &GRAPH_DEF, BRIEF)]
    {
        assert!(refusal(text).contains("pb2txt --brief, which leaves the weights out"), "{text}");
    }
}
