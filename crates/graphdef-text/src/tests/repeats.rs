//! Text that has come before is not lexed again, which must not show.

use super::*;

const ATTR: &str = "  attr {\n    key: 'T'\n    value { i: 1 }\n  }\n";

/// Ten nodes that make `text` known, and one more with `last` in it.
fn after_ten(text: &str, last: &str) -> String {
    format!("node {{\n{text}}}\n").repeat(10) + &format!("node {{\n{last}}}\n")
}

/// The first line of a fault. Only `attr {` is looked up, so a tab for its space turns that off.
fn outcome(text: &str) -> Result<Vec<u8>, String> {
    let first_line = |error: ParseError| error.to_string().lines().next().unwrap().to_owned();
    let [quick, plain] = [text, &text.replace(" {", "\t{")]
        .map(|text| parse(text.as_bytes(), &GRAPH_DEF).map_err(first_line));
    assert_eq!(quick, plain, "{text}");
    quick
}

#[test]
fn a_repeat_is_sorted_and_replaced_like_any_field() {
    let last = format!("{ATTR}name: 'n' attr {{ key: 'T' value {{ i: 2 }} }}\n");
    let expected = after_ten(ATTR, "name: 'n' attr { key: 'T' value { i: 2 } }").replace('\n', " ");
    assert_eq!(outcome(&after_ten(ATTR, &last)), Ok(encode(&expected, &GRAPH_DEF)));
    assert_eq!(outcome(&after_ten(ATTR, &ATTR.repeat(2))), outcome(&after_ten(ATTR, ATTR)));
}

#[test]
fn a_repeat_is_read_by_the_message_that_it_is_in() {
    let in_function = format!("}} library {{ function {{\n{ATTR}}}");
    assert!(outcome(&after_ten(ATTR, &in_function)).is_ok());
    let in_signature = format!("}} library {{ function {{ signature {{\n{ATTR}}} }}");
    assert!(outcome(&after_ten(ATTR, &in_signature)).unwrap_err().starts_with("line 64, column 5"));
}

#[test]
fn a_repeat_is_refused_where_its_field_would_be() {
    let full_type = "  experimental_type {\n    type_id: TFT_ANY\n  }\n";
    assert!(
        outcome(&after_ten(full_type, &full_type.repeat(2))).unwrap_err().contains("given twice")
    );
    for before in ["name:\n", "input: [\n", "experimental_type\n"] {
        assert!(outcome(&after_ten(ATTR, &format!("{before}{ATTR}"))).is_err(), "{before}");
    }
    let deep = "attr { value { func { ".repeat(33);
    assert!(
        outcome(&after_ten(ATTR, &format!("{deep}\n{ATTR}"))).unwrap_err().contains("limit of 100")
    );
}

#[test]
fn misleading_indentation_changes_nothing() {
    for text in [
        "  attr {\n key: 'a' } name: 'n' attr {\n  }\n",
        "  attr {\n key: 'a' value {\n  }\n}\n",
        "  attr {\n key: 'a' } } node { attr {\n  }\n",
    ] {
        assert!(outcome(&after_ten(text, text)).is_ok(), "{text}");
    }
}
