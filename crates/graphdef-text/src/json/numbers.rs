//! Numbers in quotes, which Python's JSON parser reads with its `int` and `float`.

use graphdef_proto::schema::Kind;
use serde_json::Value;

/// The number that `text` stands for in a field of this kind, spelled as prost-reflect takes it.
pub(super) fn from_quoted(kind: Kind, text: &str) -> Option<Value> {
    let digits = without_separators(text.trim())?;
    let real = || digits.parse::<f64>().ok();
    let whole = match kind {
        Kind::Bool | Kind::String | Kind::UncheckedString | Kind::Bytes | Kind::Message(_) => None,
        Kind::Float => return Some(from_real((real()? as f32).into())),
        Kind::Double => return Some(from_real(real()?)),
        Kind::Enum(_) => digits.parse().ok(),
        _ if text.contains(' ') => None,
        _ => digits.parse().ok().or_else(|| Some(real().filter(|it| it.fract() == 0.0)? as i128)),
    };
    serde_json::Number::from_i128(whole?).map(Value::Number)
}

fn from_real(real: f64) -> Value {
    match real {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if real.is_nan() => "NaN".into(),
        _ => real.into(),
    }
}

/// An underscore may stand between two digits.
fn without_separators(text: &str) -> Option<String> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let mut places = text.match_indices('_').map(|(at, _)| (&text[..at], &text[at + 1..]));
    places
        .all(|(before, after)| before.ends_with(is_digit) && after.starts_with(is_digit))
        .then(|| text.replace('_', ""))
}
