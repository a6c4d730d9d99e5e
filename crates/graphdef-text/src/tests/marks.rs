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
fn a_mark_cannot_change_a_field_that_tensorflow_reads() {
    let text = "version: 1\n#@graphdef-tools/unknown-fields \"\\030\\002\\370\\007\\005\"";
    assert_eq!(encode(text, &GRAPH_DEF), b"\x18\x01\xf8\x07\x05");
}

#[test]
fn a_mark_has_its_line_and_no_more() {
    let (fields, bits) = ("#@graphdef-tools/unknown-fields", "#@graphdef-tools/nan-bits");
    for (text, problem) in [
        (format!("{fields} '' node {{ }}"), "nothing may follow"),
        (format!("{fields} '' ''"), "nothing may follow"),
        (format!("{fields} ''\rnode {{ }}"), "nothing may follow"),
        (format!("{bits} 0xffc00000 node {{ }}"), "nothing may follow"),
        (format!("{fields} ''{}node {{ }}", " ".repeat(300_000)), "nothing may follow"),
        // TensorFlow joins the strings around the comment.
        (format!("node {{ op: 'No' {fields}\n '' }}"), "comment is damaged"),
        (format!("node {{ op: 'No' {fields} ''\n 'Op' }}"), "a field name"),
        (format!("{bits}\n0xffc00000"), "comment is damaged"),
    ] {
        assert!(refusal(&text).contains(problem), "{}", refusal(&text));
    }
}

#[test]
fn a_mark_may_be_longer_than_a_block() {
    let bytes = [field(99, &[0x81; 200_000]), field(98, &[b'a'; 300_000])].concat();
    let text = text_with(&bytes, &GRAPH_DEF, PrintOptions::default());
    assert_eq!(encode(&text, &GRAPH_DEF), bytes);
    assert!(refusal(&format!("{} node {{ }}", text.trim_end())).contains("nothing may follow"));
}

#[test]
fn escapes_that_python_reads_otherwise_are_noted() {
    let is_disputed = |escape: &str| {
        let text = format!("s: '{escape}'");
        let parsed = crate::parse_with(&mut text.as_bytes(), &ATTR_VALUE, Default::default());
        parsed.unwrap().has_disputed_escape
    };
    assert_eq!([r"\?", r"\X41", r"\u005Cx41", r"\U0000005c"].map(is_disputed), [true; 4]);
    assert_eq!([r"\\?", r"\x41", r"\u0041", r"\134"].map(is_disputed), [false; 4]);
}

#[test]
fn damaged_marks_are_refused() {
    for text in [
        "#@graphdef-tools/unknown-fields \"\\377\"",
        "#@graphdef-tools/unknown-fields 5",
        "node { attr { value { f: nan\n#@graphdef-tools/nan-bits 0x1\n} } }",
    ] {
        assert!(refusal(text).contains("comment is damaged"), "{text}");
    }
}
