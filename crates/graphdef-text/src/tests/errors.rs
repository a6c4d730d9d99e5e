use std::io::{self, Read};

use super::*;
use crate::parse::{TextGrammar, parse_in_blocks};

#[test]
fn an_error_gives_its_place_node_excerpt_and_the_nearest_field() {
    let expected = "line 3, column 11, in node 'é', in field 'node': NodeDef has no field 'inptu'; the nearest is 'input'\n    \
                    op: 'é' inptu: 'x'\n            ^";
    assert_eq!(refusal("node {\r\n  name: 'é'\r\n  op: 'é' inptu: 'x'\r\n}"), expected);
}

#[test]
fn each_fault_is_named() {
    for (text, expected) in [
        (
            "node { name: 'n' attr { value { type: DT_FLOT",
            "truncated: the text ends with 3 brackets open",
        ),
        (
            "node { name: 'n' attr { value { type: DT_FLOT }",
            "in node 'n', in field 'type': DataType has no value 'DT_FLOT'; the nearest is 'DT_FLOAT'",
        ),
        (
            "node { name: 'n' op: 'Ad",
            "line 1, column 25, in node 'n', in field 'op': truncated: the text ends inside a string",
        ),
        ("node { op: '\\", "truncated: the text ends inside a string"),
        ("node { op: '\\u00", "truncated: the text ends inside a string"),
        ("node {\n  name: 'n'\n", "line 2, column 12, in node 'n', in field 'node': truncated"),
        ("version:", "truncated: the text ends inside a field"),
        (
            "library { function { node_def { name: 'inner' op: 1 } } }",
            "in node 'inner', in field 'op': expected a quoted string",
        ),
        ("version: 1 version: 2", "'version' is given twice"),
        ("version: 3000000000", "expected an integer from -2147483648 to 2147483647"),
        ("node { name: '\\377' }", "not UTF-8"),
        ("node { name: 'a\\qb' }", "column 16, in field 'name': not a valid escape"),
        ("// nodes", "comments start with '#'"),
        ("node { } }", "'}' matches no opening bracket"),
        ("node { name: “a” }", "unexpected character '“'"),
    ] {
        assert!(refusal(text).contains(expected), "{}", refusal(text));
    }
}

#[test]
fn an_error_far_into_a_text_has_the_right_place() {
    let nodes = "node { name: 'a' }\n".repeat(40_000);
    assert!(refusal(&format!("{nodes}  nod {{}}\n{nodes}")).starts_with("line 40001, column 3:"));
    let long = "a".repeat(700_000);
    let message = refusal(&format!("\nnode {{ op: '{long}' x"));
    assert!(message.starts_with("line 2, column 700015,") && message.len() < 300, "{message}");
}

#[test]
fn errors_show_no_control_characters() {
    let message = refusal("node { name: '\u{1b}[2J\u{9b}' \u{7} }");
    assert!(
        message.contains(r"in node '\u{1b}[2J\u{9b}'")
            && !message.contains(['\u{1b}', '\u{9b}', '\u{7}']),
        "{message}"
    );
}

#[test]
fn endless_text_is_refused() {
    let refusal = |start: &'static [u8], byte| {
        parse(start.chain(io::repeat(byte)), &GRAPH_DEF).unwrap_err().to_string()
    };
    assert!(refusal(b"", b'y').contains("2048 characters or more"));
    assert!(refusal(b"", 0).contains("unexpected character '\\0'"));
    for (start, byte) in [(&b"#"[..], b'c'), (b"node {", b' '), (b"", b'\n')] {
        let error = parse_in_blocks::<TextGrammar>(
            &mut start.chain(io::repeat(byte)),
            &GRAPH_DEF,
            0,
            100_000,
        );
        assert!(error.unwrap_err().to_string().contains("text that encodes nothing"));
    }
}

#[test]
fn a_failed_read_is_not_the_end_of_the_text() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::Other.into())
        }
    }
    assert!(matches!(parse(b"node {}".chain(Broken), &GRAPH_DEF), Err(ParseError::Read(_))));
}
