//! Computes values as TensorFlow's CPU kernels do: [`compute`] for one node.

mod assembly;
mod context;
mod error;
mod kernels;
mod lanes;
mod predicate;
mod walk;

pub use context::Limits;
pub use error::KernelError;
pub use kernels::{compute, has_kernel};
pub use predicate::{case_branch, truth};
