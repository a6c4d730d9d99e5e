//! The marked comments, which carry what TensorFlow's text format has no words for.
//! They are a stored format: see docs/text-format.md before changing one.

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
