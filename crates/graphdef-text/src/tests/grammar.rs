use graphdef_proto::schema::{ATTR_VALUE, NODE_DEF, TENSOR_PROTO};

use super::*;
use crate::parse::{TextGrammar, parse_in_blocks};

/// The cases that the conformance run also puts to TensorFlow's two parsers.
const CASES: &str =
    concat!(include_str!("grammar_cases.txt"), include_str!("detached_sign_cases.txt"));

#[test]
fn the_grammar_cases_read_as_listed() {
    for case in CASES.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
        let (text, expected) = case.split_once("  =>  ").unwrap();
        let text = format!(
            "node {{ attr {{ value {{\n{}\n}} }} }}",
            text.replace('⏎', "\n").replace('␍', "\r")
        );
        let outcome = parse(text.as_bytes(), &GRAPH_DEF).map(|bytes| one_line(&bytes, &GRAPH_DEF));
        let expected = (expected != "refused")
            .then(|| format!("node {{ attr {{ value {{ {expected} }} }} }}"));
        assert_eq!(outcome.ok(), expected, "{case}");
    }
}

#[test]
fn fields_are_sorted_and_runs_joined() {
    let bytes =
        encode("int_val: 1 float_val: 2 dtype: 1 int_val: [3, 4] version_number: 0", &TENSOR_PROTO);
    assert_eq!(bytes, b"\x08\x01\x2a\x04\0\0\0\x40\x3a\x03\x01\x03\x04");
}

#[test]
fn entries_keep_their_order_get_both_fields_and_the_last_wins() {
    let bytes =
        encode("attr { key: 'b' value { i: 1 } } attr { value {} } attr { key: 'b' }", &NODE_DEF);
    assert_eq!(bytes, b"\x2a\x04\x0a\0\x12\0\x2a\x05\x0a\x01b\x12\0");
}

#[test]
fn a_hundred_thousand_keys_are_each_kept_once() {
    let entries = |keys: &mut dyn Iterator<Item = u32>| {
        keys.map(|key| format!("attr{{key:'{key}'}}")).collect::<String>()
    };
    let twice = entries(&mut (0..50_000).chain(0..50_000));
    assert!(encode(&twice, &NODE_DEF) == encode(&entries(&mut (0..50_000)), &NODE_DEF));
}

#[test]
fn decimals_round_as_the_standard_library_rounds_them() {
    let mut state = 1u64;
    for round in 0..20_000usize {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let mut number = (state >> 1).to_string();
        number.truncate(1 + round % 17);
        number.insert(round / 17 % (number.len() + 1), '.');
        let expected = field(6, &number.parse::<f64>().unwrap().to_le_bytes());
        let bytes = parse_in_blocks::<TextGrammar>(
            &mut format!("# in a full window\ndouble_val: {number}").as_bytes(),
            &TENSOR_PROTO,
            0,
            0,
        );
        assert_eq!(bytes.unwrap().bytes, expected, "{number}");
    }
}

#[test]
fn nesting_ends_at_a_hundred() {
    let nested = |depth: usize| {
        format!("node {{ experimental_type {{{}{}", "args {".repeat(depth - 2), "}".repeat(depth))
    };
    let bytes = encode(&nested(100), &GRAPH_DEF);
    assert_eq!(encode(&text_with(&bytes, &GRAPH_DEF, KEEP_ORDER), &GRAPH_DEF), bytes);
    assert!(refusal(&nested(101)).contains("deeper than the limit of 100"));
}

#[test]
fn a_signed_nan_keeps_its_sign() {
    assert_eq!(encode("f: -nan", &ATTR_VALUE), b"\x25\0\0\xc0\xff");
}
