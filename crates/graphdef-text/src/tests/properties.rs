use graphdef_proto::check;
use graphdef_proto::schema::{
    self, GRAPH_DEF, Message, SAVED_MODEL, SAVED_OBJECT_GRAPH, TENSOR_PROTO,
};
use prost_reflect::{DescriptorPool, DynamicMessage};

use super::random::{self, Style};
use super::*;
use crate::parse::{Grammar, JsonGrammar, TextGrammar, parse_in_blocks};
use crate::print::Printing;
use crate::print_json;

fn samples(style: Style) -> impl Iterator<Item = (u64, &'static Message, Vec<u8>)> {
    let roots = [
        &GRAPH_DEF,
        &SAVED_MODEL,
        &TENSOR_PROTO,
        &SAVED_OBJECT_GRAPH,
        &schema::GRAPH_DEBUG_INFO,
        &schema::COLLECTION_DEF_ANY_LIST,
        &schema::FUNCTION_DEF,
    ];
    (0..84)
        .zip(roots.into_iter().cycle())
        .map(move |(seed, root)| (seed, root, random::message(seed, root, style)))
}

fn in_small_blocks<G: Grammar>(text: &str, root: &'static Message, seed: u64) -> Vec<u8> {
    parse_in_blocks::<G>(&mut text.as_bytes(), root, 8192 + seed as usize, u64::MAX)
        .unwrap_or_else(|error| panic!("seed {seed}: {error}"))
        .bytes
}

fn reflect(pool: &DescriptorPool, bytes: &[u8], root: &Message) -> DynamicMessage {
    DynamicMessage::decode(pool.get_message_by_name(root.name).unwrap(), bytes).unwrap()
}

#[test]
fn text_gives_back_the_same_bytes() {
    for (seed, root, bytes) in samples(Style::Marked) {
        assert!(
            in_small_blocks::<TextGrammar>(&text_with(&bytes, root, KEEP_ORDER), root, seed)
                == bytes,
            "seed {seed}"
        );
    }
}

#[test]
fn text_on_one_line_reads_the_same() {
    for (seed, root, bytes) in samples(Style::Plain) {
        let text = text_with(&bytes, root, KEEP_ORDER).replace('\n', " ");
        assert!(in_small_blocks::<TextGrammar>(&text, root, seed) == bytes, "seed {seed}");
    }
}

#[test]
fn the_size_of_pieces_does_not_show() {
    for (seed, root, bytes) in samples(Style::Messy).chain(samples(Style::Marked)) {
        let options =
            PrintOptions { keep_order: seed % 2 == 0, brief: seed % 5 == 0, for_terminal: false };
        let bytes = check(&bytes, root).unwrap();
        let printed = |piece_bytes| {
            let (mut text, mut json, progress) = (Vec::new(), Vec::new(), &|_| {});
            Printing { options, out: &mut text, progress, piece_bytes }.text(&bytes, root).unwrap();
            let losses =
                Printing { options, out: &mut json, progress, piece_bytes }.json(&bytes, root);
            (text, losses.ok().map(|losses| (json, losses)))
        };
        assert!(printed(8 << (seed % 6)) == printed(1 << 30), "seed {seed}");
    }
}

#[test]
fn prost_reflect_agrees_on_what_messy_bytes_and_their_text_mean() {
    let pool = DescriptorPool::decode(schema::DESCRIPTORS).unwrap();
    for (seed, root, bytes) in samples(Style::Messy) {
        let expected = reflect(&pool, &bytes, root);
        let ours = encode(&text_with(&bytes, root, PrintOptions::default()), root);
        // As JSON, an explicit default equals none.
        let meaning = |message: &DynamicMessage| {
            serde_json::to_value(message).map_err(|error| error.to_string())
        };
        assert!(meaning(&reflect(&pool, &ours, root)) == meaning(&expected), "seed {seed}");
        let from_its_text = encode(&expected.to_text_format(), root);
        assert!(one_line(&from_its_text, root) == one_line(&bytes, root), "seed {seed}");
    }
}

#[test]
fn json_gives_back_the_same_bytes_and_is_prost_reflects() {
    let pool = DescriptorPool::decode(schema::DESCRIPTORS).unwrap();
    for (seed, root, bytes) in samples(Style::Plain) {
        let mut json = Vec::new();
        assert_eq!(
            print_json(&bytes, root, KEEP_ORDER, &mut json, &|_| {}).unwrap(),
            Default::default()
        );
        let json = String::from_utf8(json).unwrap();
        assert!(in_small_blocks::<JsonGrammar>(&json, root, seed) == bytes, "seed {seed}");
        // It has no form for an `Any` of unknown type, and drops a singular -0.0.
        if !json.contains("example.org") && !json.contains("NHours\": -0.0") {
            let value = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap();
            assert!(
                value(&json)
                    == value(&serde_json::to_string(&reflect(&pool, &bytes, root)).unwrap()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn damaged_text_is_refused_or_gives_a_valid_message() {
    for (seed, root, bytes) in samples(Style::Marked).take(14) {
        let (text, mut json) = (text_with(&bytes, root, KEEP_ORDER).into_bytes(), Vec::new());
        print_json(&bytes, root, KEEP_ORDER, &mut json, &|_| {}).unwrap();
        for (is_json, text) in [(false, text), (true, json)] {
            for place in (0..text.len()).step_by(text.len() / 8 + 1) {
                let mut flipped = text.clone();
                flipped[place] ^= 1 << (place % 8);
                for damaged in [&flipped[..], &text[..place]] {
                    match if is_json { parse_json(damaged, root) } else { parse(damaged, root) } {
                        Ok(parsed) => {
                            assert!(check(&parsed, root).unwrap() == parsed, "seed {seed}")
                        }
                        Err(error) => assert!(
                            !error
                                .to_string()
                                .contains(|letter: char| letter.is_control() && letter != '\n')
                        ),
                    }
                }
            }
        }
    }
}

#[test]
fn long_strings_and_comments_span_blocks() {
    for (filler, meaning) in [
        ("a", "a"),
        ("\\\\", "\\"),
        ("a b", "a b"),
        ("\\101", "A"),
        ("\\x41 ", "A "),
        ("\\ud83d\\ude00", "😀"),
        ("#é", "#é"),
    ] {
        for (seed, quote) in [(0, '"'), (1, '\''), (7, '"')] {
            let long = filler.repeat(9000);
            let text = format!("# \"{long}\nnode {{ op: 'x' name: {quote}{long}{quote} }}");
            let expected =
                field(1, &[field(1, meaning.repeat(9000).as_bytes()), field(2, b"x")].concat());
            assert!(
                in_small_blocks::<TextGrammar>(&text, &GRAPH_DEF, seed) == expected,
                "{filler}"
            );
        }
    }
}

#[test]
fn lengths_are_shortest_around_each_size_where_they_grow() {
    for length in [120..130, 16_370..16_386, 2_097_146..2_097_148].into_iter().flatten() {
        let name = "n".repeat(length);
        let text = format!("library {{ function {{ node_def {{ name: '{name}' }} }} }}");
        assert!(
            encode(&text, &GRAPH_DEF) == field(2, &field(1, &field(3, &field(1, name.as_bytes())))),
            "{length}"
        );
    }
}
