//! Computes ops on constants with TensorFlow's kernels, so that one formula serves for sizes that
//! are known and for those that are not.

use graphdef_eval::{Limits, compute};
use graphdef_proto::NodeView;
use graphdef_proto::build::NodeChange;
use graphdef_proto::wire::Rope;

use super::Val;

/// By how many bytes a result may outgrow its inputs.
const MOST_GROWTH: usize = 64 << 10;

/// `op` is TensorFlow's. `None` unless all inputs are constants that its kernel takes.
pub(super) fn fold<'n>(
    op: &str,
    attrs: Vec<(&'static str, Vec<u8>)>,
    inputs: &[Val<'n>],
) -> Option<Val<'n>> {
    let arrays = inputs.iter().map(|input| input.constant()).collect::<Option<Vec<_>>>()?;
    let (mut change, mut node) = (NodeChange::default(), Rope::default());
    change.op = Some(op.into());
    attrs.into_iter().for_each(|(name, value)| change.set(name, value));
    change.write(NodeView::default(), &mut node);
    let bytes = arrays.iter().map(|array| array.byte_size()).sum::<usize>() * 2 + MOST_GROWTH;
    let results =
        compute(NodeView::new(&node.into_vec()), &arrays, Limits::of_bytes(bytes)).ok()?;
    Some(inputs.first()?.net.constant(results.into_iter().next()?))
}

/// TensorFlow's name for an elementwise op of ONNX that index arithmetic uses.
pub(super) fn in_tensorflow(op: &'static str) -> Option<&'static str> {
    Some(match op {
        "Add" => "AddV2",
        "Max" => "Maximum",
        "Min" => "Minimum",
        "Where" => "SelectV2",
        "And" => "LogicalAnd",
        "Or" => "LogicalOr",
        "Not" => "LogicalNot",
        "Sub" | "Mul" | "Div" | "Neg" | "Floor" | "Less" | "Greater" | "Equal" => op,
        _ => return None,
    })
}
