use graphdef_proto::schema::ATTR_VALUE;

use super::*;

/// Text as the first release wrote it. It must never change: files like it are stored.
const STORED: &str = include_str!("marked.pbtxt");

fn stored_bytes() -> Vec<u8> {
    let floats = field(5, b"\0\0\xc0\xff\0\0\xc0\x7f\x01\0\x80\x7f");
    let doubles = field(6, b"\x2a\0\0\0\0\0\xf8\x7f");
    let entry = [field(1, b"value"), field(2, &field(8, &[floats, doubles].concat()))].concat();
    let node = [field(1, b"x"), b"\x10\x07".to_vec(), field(5, &entry), field(99, b"new")].concat();
    field(1, &node)
}

#[test]
fn stored_text_reads_and_prints_as_it_always_has() {
    assert_eq!(encode(STORED, &GRAPH_DEF), stored_bytes());
    assert_eq!(encode(&STORED.replace('\n', "\r\n"), &GRAPH_DEF), stored_bytes());
    assert_eq!(text_with(&stored_bytes(), &GRAPH_DEF, PrintOptions::default()), STORED);
}

#[test]
fn ordinary_comments_are_not_marks() {
    for comment in [
        r#"# #@graphdef-tools/unknown-fields "\370\007\005""#,
        r#"##@graphdef-tools/unknown-fields "\370\007\005""#,
        r#"# @graphdef-tools/unknown-fields "\370\007\005""#,
        "#@graphdef-tools/nan-bits-and-more 0xffc00000",
        "#@graphdef-tools/briefly",
        "#@param",
        "#@",
        "# 99: 5",
    ] {
        assert_eq!(
            encode(&format!("f: nan\n{comment}"), &ATTR_VALUE),
            b"\x25\0\0\xc0\x7f",
            "{comment}"
        );
    }
}

#[test]
fn a_mark_does_not_outlive_its_nan() {
    assert_eq!(
        one_line(&encode("f: 1\n#@graphdef-tools/nan-bits 0xffc00000", &ATTR_VALUE), &ATTR_VALUE),
        "f: 1.0"
    );
}

#[test]
fn fields_that_have_become_known_are_merged() {
    assert_eq!(
        encode("version: 1\n#@graphdef-tools/unknown-fields \"\\030\\002\"", &GRAPH_DEF),
        b"\x18\x02"
    );
}

#[test]
fn damaged_marks_are_refused() {
    for text in [
        "#@graphdef-tools/unknown-fields \"\\377\"",
        "#@graphdef-tools/unknown-fields \"\\n\\001\\377\"",
        "#@graphdef-tools/unknown-fields 5",
        "node { attr { value { f: nan\n#@graphdef-tools/nan-bits 0x1\n} } }",
    ] {
        assert!(refusal(text).contains("comment is damaged"), "{text}");
    }
}
