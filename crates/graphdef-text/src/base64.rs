//! The spelling of `bytes` fields in JSON.

use std::sync::LazyLock;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{DecodeError, Engine, alphabet};

/// Protobuf writes padding, and reads with or without it.
const CONFIG: GeneralPurposeConfig = GeneralPurposeConfig::new()
    .with_decode_allow_trailing_bits(true)
    .with_decode_padding_mode(DecodePaddingMode::Indifferent);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static STANDARD: LazyLock<base64::engine::Simd> =
    LazyLock::new(|| base64::engine::Simd::standard(CONFIG));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
static STANDARD: LazyLock<GeneralPurpose> =
    LazyLock::new(|| GeneralPurpose::new(&alphabet::STANDARD, CONFIG));

static URL_SAFE: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, CONFIG);

/// Appends the text of `bytes`. Parts can be joined if all but the last are a multiple of three long.
pub(crate) fn encode(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    STANDARD.encode_slice(bytes, &mut out[start..]).expect("there is room for the text");
}

/// Replaces `out` with the bytes of a text in the standard or the URL-safe alphabet.
pub(crate) fn decode(text: &[u8], out: &mut Vec<u8>) -> Result<(), DecodeError> {
    out.clear();
    match STANDARD.decode_vec(text, out) {
        Err(DecodeError::InvalidByte(_, b'-' | b'_')) => {
            out.clear();
            URL_SAFE.decode_vec(text, out)
        }
        outcome => outcome,
    }
}
