use graphdef_proto::schema::{
    ATTR_VALUE, COLLECTION_DEF_ANY_LIST, GRAPH_DEBUG_INFO, NODE_DEF, TENSOR_PROTO,
};

use super::*;
use crate::{JsonLosses, print_json};

fn json_with(bytes: &[u8], root: &'static Message, options: PrintOptions) -> (String, JsonLosses) {
    let mut json = Vec::new();
    let losses = print_json(bytes, root, options, &mut json, &|_| {}).unwrap();
    (String::from_utf8(json).unwrap(), losses)
}

fn read(json: &str, root: &'static Message) -> Result<String, String> {
    parse_json(json.as_bytes(), root)
        .map(|bytes| one_line(&bytes, root))
        .map_err(|error| error.to_string())
}

#[test]
fn json_is_indented_with_sorted_maps() {
    let bytes = encode(
        "name: 'x' input: ['a', 'b'] attr { key: 'n' value { i: 0 } } attr { key: 'T' }",
        &NODE_DEF,
    );
    let expected = r#"{
  "name": "x",
  "input": ["a","b"],
  "attr": {
    "T": {},
    "n": {
      "i": "0"
    }
  }
}
"#;
    assert_eq!(json_with(&bytes, &NODE_DEF, PrintOptions::default()).0, expected);
}

#[test]
fn what_json_cannot_hold_is_counted() {
    let bytes = encode(include_str!("marked.pbtxt"), &GRAPH_DEF);
    let losses = json_with(&bytes, &GRAPH_DEF, KEEP_ORDER).1;
    assert_eq!(losses.to_string(), "2 unknown fields and the sign or payload of 3 NaNs");
    assert!(
        print_json(&field(1, b"\xff"), &GRAPH_DEBUG_INFO, KEEP_ORDER, &mut Vec::new(), &|_| {})
            .is_err()
    );
}

#[test]
fn a_wrapper_shows_its_default_and_its_sign() {
    let text = "value { [a/google.protobuf.Int64Value] {} } value { [a/google.protobuf.DoubleValue] { value: -0.0 } }";
    let list = encode(text, &COLLECTION_DEF_ANY_LIST);
    let json = json_with(&list, &COLLECTION_DEF_ANY_LIST, KEEP_ORDER).0;
    assert!(json.contains(r#""value": "0""#) && json.contains(r#""value": -0.0"#), "{json}");
    assert_eq!(parse_json(json.as_bytes(), &COLLECTION_DEF_ANY_LIST).unwrap(), list);
}

#[test]
fn a_terminal_gets_no_character_that_steers_it() {
    let options = PrintOptions { for_terminal: true, ..KEEP_ORDER };
    assert!(
        json_with(&field(1, "é\u{9b}\u{7f}".as_bytes()), &NODE_DEF, options)
            .0
            .contains(r#""é\u009b\u007f""#)
    );
}

#[test]
fn every_spelling_of_a_value_is_read() {
    let json = r#"{"tensor_content": "_-8", "dtype": 1, "tensorShape": null, "int64Val": [1, "-2", 1e3],
        "floatVal": [3.4028235e38, -0, "NaN", "-Infinity", "1.5"], "stringVal": []}"#;
    let expected = r#"dtype: DT_FLOAT tensor_content: "\377\357" float_val: 3.4028235e+38 float_val: -0.0 float_val: nan float_val: -inf float_val: 1.5 int64_val: 1 int64_val: -2 int64_val: 1000"#;
    assert_eq!(read(json, &TENSOR_PROTO).unwrap(), expected);
    assert_eq!(read(r#"{"name": "a\/\ud83d\ude00"}"#, &NODE_DEF).unwrap(), "name: \"a/😀\"");
    let any = r#"{"value": [{"@type": "a/google.protobuf.BoolValue", "value": true}, {}]}"#;
    assert_eq!(
        read(any, &COLLECTION_DEF_ANY_LIST).unwrap(),
        "value { [a/google.protobuf.BoolValue] { value: true } } value { }"
    );
}

/// The conformance run also puts these cases to Python's parser.
#[test]
fn numbers_are_read_as_in_python() {
    for case in include_str!("json_number_cases.txt").lines().skip(1) {
        let (json, expected) = case.split_once("  =>  ").unwrap();
        let outcome = read(&format!("{{{json}}}"), &TENSOR_PROTO);
        assert_eq!(outcome.as_deref().unwrap_or("refused"), expected, "{json}");
    }
}

#[test]
fn long_values_pass_in_parts() {
    let content: Vec<u8> = (0..400_001).map(|index: u32| (index % 251) as u8).collect();
    let tensor = [
        field(4, &content),
        field(7, &b"\x81\x01\x05".repeat(20_000)),
        field(8, b"a"),
        field(8, &content),
        field(8, b""),
    ]
    .concat();
    for (bytes, root) in
        [(tensor, &TENSOR_PROTO), (field(1, "aé\"😀".repeat(70_000).as_bytes()), &NODE_DEF)]
    {
        assert!(
            parse_json(json_with(&bytes, root, KEEP_ORDER).0.as_bytes(), root).unwrap() == bytes
        );
    }
}

#[test]
fn faults_are_named_and_placed() {
    for (json, expected) in [
        (
            "{\"node\": [{\"name\": \"n\",\n \"inptu\": []}]}",
            "line 2, column 2, in node 'n', in field 'node': NodeDef has no field 'inptu'",
        ),
        (
            r#"{"node": [{"name": "a": 1}]}"#,
            "column 23, in node 'a', in field 'node': expected ','",
        ),
        (r#"{"node": {}}"#, "expected '['"),
        (r#"{"node": [null]}"#, "expected '{'"),
        (r#"{"node": [{},]}"#, "expected a JSON value"),
        (r#"{"node": [{"name": "a" "b"}]}"#, "expected ',' or '}'"),
        (r#"{"version": 1.5}"#, "expected an integer from -2147483648 to 2147483647"),
        (r#"{"version": 1, "version": 2}"#, "given twice"),
        (r#"{"node": [{"name": "n""#, "truncated"),
        ("{} {}", "nothing after the object"),
    ] {
        let message = read(json, &GRAPH_DEF).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
    assert!(
        read(r#"{"i": 1, "b": true}"#, &ATTR_VALUE).unwrap_err().contains("exclude each other")
    );
}

#[test]
fn nesting_ends_at_a_hundred() {
    let nested = |levels: usize| {
        format!(
            r#"{{"node": [{{"experimentalType": {}{{}}{}}}]}}"#,
            r#"{"args": ["#.repeat(levels - 2),
            "]}".repeat(levels - 2)
        )
    };
    let bytes = parse_json(nested(100).as_bytes(), &GRAPH_DEF).unwrap();
    assert_eq!(
        parse_json(json_with(&bytes, &GRAPH_DEF, KEEP_ORDER).0.as_bytes(), &GRAPH_DEF).unwrap(),
        bytes
    );
    assert!(read(&nested(100_000), &GRAPH_DEF).unwrap_err().contains("limit of 100"));
}
