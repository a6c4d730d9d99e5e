//! The value of a tensor: an [`Array`] of any of TensorFlow's types, which borrows its elements
//! from a file or shares them with its clones.
//!
//! ```
//! use graphdef_proto::{DataType, TensorView};
//! use graphdef_tensor::Array;
//!
//! let array = Array::parse("1,2,3,4", DataType::INT32, &"2,2".parse()?)?;
//! let bytes = array.encode().to_vec();
//! let decoded = Array::decode(TensorView::new(&bytes), 1 << 20)?;
//! assert_eq!(*decoded.values::<i32>().unwrap(), [1, 2, 3, 4]);
//! assert_eq!(decoded.to_string(), "int32 [2,2] {1, 2, 3, 4}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod array;
mod codec;
mod element;
pub mod files;
mod format;
mod literal;
mod scalar;
mod statistics;

pub use array::{Array, Dims, Text, byte_size, element_count};
pub use codec::DecodeError;
pub use element::Element;
pub use format::{Abridged, TensorFlowStyle};
pub use half::{bf16, f16};
pub use literal::LiteralError;
pub use scalar::Scalar;
pub use statistics::Statistics;
