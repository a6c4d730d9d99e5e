//! Tensors in attrs that no kernel can load. Import looks only at their shapes.

use graphdef_proto::{Attr, DataType, NodeView, TensorView};

/// Beyond this, counting the values of a list could mean reading a model's weights.
const LONGEST_COUNTED_BYTES: usize = 64 << 10;

/// What is wrong with the tensor in one of the node's attrs.
pub(super) fn problem(node: NodeView, attr: &str, tensor: TensorView) -> Option<String> {
    let dtype = tensor.dtype();
    let declared = node.attr("dtype").and_then(Attr::data_type).filter(|_| attr == "value");
    if let Some(declared) = declared.filter(|&declared| declared != dtype) {
        return Some(format!("holds {dtype}, and the node's dtype is {declared}"));
    }
    if !dtype.is_valid() || dtype.is_ref() {
        return Some(format!("holds a tensor of type {dtype}"));
    }
    let shape = tensor.shape().to_shape();
    let Some(count) = shape.element_count() else {
        // For a constant that is an import error, which inference finds.
        return declared
            .is_none()
            .then(|| format!("has the shape {shape}, which no tensor can have"));
    };
    let content = tensor.content().len() as u64;
    if let Some(width) = dtype.width().filter(|_| content > 0) {
        let needed = u128::from(count) * width as u128;
        return (needed != content.into())
            .then(|| format!("has {content} bytes, and {dtype} {shape} takes {needed}"));
    }
    let is_cheap = tensor.bytes().len() <= LONGEST_COUNTED_BYTES
        || matches!(dtype, DataType::FLOAT | DataType::DOUBLE);
    let stored = is_cheap.then(|| tensor.stored_count() as u64)?;
    // A short list is padded with its last value. Short content is not.
    let is_short = content > 0 && dtype == DataType::STRING && stored < count;
    (stored > count || is_short)
        .then(|| format!("has {stored} values, and the shape {shape} takes {count}"))
}
