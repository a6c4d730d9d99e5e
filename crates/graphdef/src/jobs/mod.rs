//! The jobs that make a new model from an open one.

mod cut;
mod freeze;
mod onnx;
mod saved_model;
mod simplify;

pub use cut::Cut;
pub use freeze::Freeze;
pub use onnx::{Onnx, SavedOnnx, ToOnnx};
pub use saved_model::{SavedModel, Serve};
pub use simplify::{Passes, Simplify};
