//! The marked comments, which carry what TensorFlow's text format has no words for.
//! They are a stored format: see docs/text-format.md before changing one.

use graphdef_proto::schema::Kind;

/// Followed by a string of wire bytes: fields that the schema does not know.
pub(crate) const UNKNOWN_FIELDS: &str = "#@graphdef-tools/unknown-fields";
/// Followed by the bits of the `nan` before it.
pub(crate) const NAN_BITS: &str = "#@graphdef-tools/nan-bits";
/// Opens text whose weights were left out.
pub(crate) const BRIEF: &str = "#@graphdef-tools/brief";

/// What a bare `nan` reads as, and so the one NaN of each width that needs no mark.
pub(crate) const PLAIN_FLOAT_NAN: u32 = 0x7fc0_0000;
pub(crate) const PLAIN_DOUBLE_NAN: u64 = 0x7ff8_0000_0000_0000;

/// The made-up fields of a tensor in brief text. No parser accepts them.
pub(crate) const BRIEF_VALUES: &str = "brief_values";
pub(crate) const BRIEF_DIGEST: &str = "brief_digest";

/// Whether these are the bits of a NaN, in a field of this kind.
#[inline]
pub(crate) fn is_nan(kind: Kind, bits: u64) -> bool {
    match kind {
        Kind::Float => u32::try_from(bits).is_ok_and(|bits| f32::from_bits(bits).is_nan()),
        Kind::Double => f64::from_bits(bits).is_nan(),
        _ => false,
    }
}

/// Whether they are those of a NaN with a sign or a payload, which a bare `nan` would lose.
#[inline]
pub(crate) fn is_odd_nan(kind: Kind, bits: u64) -> bool {
    is_nan(kind, bits) && bits != u64::from(PLAIN_FLOAT_NAN) && bits != PLAIN_DOUBLE_NAN
}
