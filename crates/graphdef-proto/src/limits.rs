//! Every limit on input and output. `docs/formats.md` has the same table.

/// Levels of messages below the root, as in protobuf's own parsers.
pub const NESTING: usize = 100;

/// Bytes of a binary input, or of the binary form of a text input.
pub const INPUT_BYTES: u64 = 4 << 30;

/// Bytes in a row that encode nothing, such as comments, in text from a pipe, which may never end.
pub const IDLE_TEXT_BYTES: u64 = 128 << 20;

/// The largest message that TensorFlow can load. Writing a larger one draws a warning.
pub const TENSORFLOW_BYTES: u64 = i32::MAX as u64;
