//! Converted models are run in rten, a runtime for ONNX that is written in Rust.

mod answers;
mod runtime;
