//! Tensors in attrs that no kernel can load. Import looks only at their shapes.

use graphdef_proto::{Attr, DataType, NodeView, TensorFault, TensorView};

/// Beyond this, counting the values of a list could mean reading a model's weights.
const LONGEST_COUNTED_BYTES: usize = 64 << 10;

/// What is wrong with the tensor in one of the node's attrs.
pub(super) fn problem(node: NodeView, attr: &str, tensor: TensorView) -> Option<String> {
    let dtype = tensor.dtype();
    let declared = node.attr("dtype").and_then(Attr::data_type).filter(|_| attr == "value");
    if let Some(declared) = declared.filter(|&declared| declared != dtype) {
        return Some(format!("holds {dtype}, and the node's dtype is {declared}"));
    }
    let shape = || tensor.shape().to_shape();
    match tensor.validate() {
        // TensorFlow drops surplus values, but no exporter writes them.
        Ok(count) => {
            let is_cheap = tensor.bytes().len() <= LONGEST_COUNTED_BYTES
                || matches!(dtype, DataType::FLOAT | DataType::DOUBLE);
            let stored = is_cheap.then(|| tensor.stored_count() as u64)?;
            (stored > count)
                .then(|| format!("has {stored} values, and the shape {} takes {count}", shape()))
        }
        // TensorFlow has decoders of its own for these.
        Err(TensorFault::Type(DataType::RESOURCE | DataType::VARIANT)) => None,
        // For a constant that is an import error, which inference finds.
        Err(TensorFault::Shape) if declared.is_some() => None,
        Err(TensorFault::Shape) => {
            Some(format!("has the shape {}, which no tensor can have", shape()))
        }
        Err(TensorFault::Length { found, needed }) => {
            Some(format!("has {found} bytes, and {dtype} {} takes {needed}", shape()))
        }
        Err(fault) => Some(fault.to_string()),
    }
}
