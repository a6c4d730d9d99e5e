//! How to convert.

use std::ops::RangeInclusive;

/// The opsets that can be written.
pub const OPSETS: RangeInclusive<i64> = 13..=21;

/// How to convert.
#[derive(Clone, Debug)]
pub struct Options {
    /// The version of ONNX's ops, which must be among [`OPSETS`].
    pub opset: i64,
    /// The inputs and outputs that have their channels first in the ONNX model.
    pub channels_first: Vec<String>,
    /// The placeholders with a default that are to be inputs. The others keep their defaults.
    pub fed: Vec<String>,
    /// Whether loops of known length become plain ops.
    pub unroll: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options { opset: 17, channels_first: Vec::new(), fed: Vec::new(), unroll: false }
    }
}
