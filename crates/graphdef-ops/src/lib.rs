//! TensorFlow's op registry, from 1.15 and its contrib to 2.22.
//!
//! The registry is an embedded table that is searched in place, so a run pays only for the ops
//! that it looks up. `make regen-ops` rebuilds the table from installed releases.
//!
//! ```
//! use graphdef_ops::{Release, lookup};
//!
//! let matmul = lookup("MatMul").unwrap();
//! assert_eq!(matmul.definition().inputs().count(), 2);
//! assert!(matmul.has_attr(Release::V1_15, "transpose_a"));
//! assert!(!matmul.has_attr(Release::V1_15, "grad_a"));
//! ```

#![warn(missing_docs)]

mod arguments;
mod release;
mod table;
mod traits;
mod version;

pub use arguments::{ArgTypes, Argument, attr_or_default, input_types, output_types};
pub use release::Release;
pub use table::{RegisteredOp, all, lookup};
pub use traits::*;
pub use version::{NotAVersion, Version};
