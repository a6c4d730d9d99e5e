//! Attrs that any node may have, and that several crates read or write.

/// The recorded shape of each output.
pub const OUTPUT_SHAPES: &str = "_output_shapes";

/// Where TensorBoard lists the attrs that were left out of a node.
pub const OMITTED_ATTRS: &str = "_too_large_attrs";
