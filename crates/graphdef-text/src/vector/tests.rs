use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Strings' text, dense with what a kernel could trip on.
fn text() -> impl Strategy<Value = Vec<u8>> {
    let pick = |parts: &'static [&'static str]| {
        prop::sample::select(parts).prop_map(|part| part.as_bytes().to_vec())
    };
    let part = prop_oneof![
        60 => pick(&["\\\\", "\\377", "\\000", "\\n", "\\r", "\\t", "\\\"", "\\'", "7", "n", "é"]),
        20 => any::<u8>().prop_map(|byte| format!("\\{byte:03o}").into_bytes()),
        10 => any::<u8>().prop_map(|byte| vec![byte]),
        1 => pick(&["\\", "\\400", "\\18", "\\128", "\\x41", "\"", "'", "\n"]),
    ];
    vec(part, 0..200).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn escape_matches_scalar(bytes in prop_oneof![vec(any::<u8>(), 0..700), vec(b' '..0x80, 0..70), text()]) {
        for high in [HighBytes::Keep, HighBytes::Escape] {
            let (mut fast, mut slow) = (vec![1], vec![1]);
            escape(&bytes, high, &mut fast);
            scalar::escape(&bytes, high, &mut slow);
            prop_assert_eq!(&fast, &slow);
            let mut back = Vec::new();
            prop_assert_eq!(unescape(&fast[1..], b'"', &mut back), fast.len() - 1);
            prop_assert_eq!(&back, &bytes);
        }
    }

    #[test]
    fn unescape_matches_scalar(text in text()) {
        for quote in [b'"', b'\''] {
            let (mut fast, mut slow) = (vec![1], vec![1]);
            prop_assert_eq!(unescape(&text, quote, &mut fast), scalar::unescape(&text, quote, &mut slow));
            prop_assert_eq!(fast, slow);
        }
    }
}

#[test]
fn every_byte_after_a_backslash_at_every_place_matches_scalar() {
    for (byte, place) in
        (0..=255).flat_map(|byte| [0, 1, 30, 31, 32, 61, 62, 63, 64].map(|place| (byte, place)))
    {
        let mut text = [b'1'; 140];
        text[place..place + 2].copy_from_slice(&[b'\\', byte]);
        let (mut fast, mut slow) = (Vec::new(), Vec::new());
        assert_eq!(unescape(&text, b'"', &mut fast), scalar::unescape(&text, b'"', &mut slow));
        assert_eq!(fast, slow);
    }
}

#[test]
fn windows_match_scalar_for_every_byte_at_every_place() {
    for (filler, byte) in
        [b' ', b'a'].into_iter().flat_map(|filler| (0..=255).map(move |byte| (filler, byte)))
    {
        for place in 0..WINDOW {
            let mut window = [filler; WINDOW];
            window[place] = byte;
            assert_eq!(leading_spaces(&window), scalar::leading_spaces(&window));
            assert_eq!(leading_word(&window), scalar::leading_word(&window));
            assert_eq!(leading_plain(&window), scalar::leading_plain(&window));
        }
    }
}

#[test]
fn the_first_newline_is_found_at_every_place() {
    for place in 0..=4 * WINDOW {
        let line = std::array::from_fn(|index| if index < place { 0x8a } else { b'\n' });
        assert_eq!(find_newline(&line), scalar::find_newline(&line));
    }
}

#[test]
fn escapes_are_tensorflows() {
    let mut out = Vec::new();
    escape(b"a?\n\r\t\"'\\\x00\x07\x7f\xff", HighBytes::Escape, &mut out);
    escape("é".as_bytes(), HighBytes::Keep, &mut out);
    assert_eq!(str::from_utf8(&out), Ok(r#"a?\n\r\t\"\'\\\000\007\177\377é"#));
}
