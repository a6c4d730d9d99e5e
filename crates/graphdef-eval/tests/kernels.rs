//! Corners of the kernels, with the results that TensorFlow documents.

use graphdef_eval::{KernelError, Limits, case_branch, compute, truth};
use graphdef_proto::wire::put_bytes;
use graphdef_proto::{DataType, NodeView};
use graphdef_tensor::Array;

fn run(op: &str, inputs: &[Array<'static>]) -> Result<Array<'static>, KernelError> {
    let mut node = Vec::new();
    put_bytes(&mut node, NodeView::OP, op.as_bytes());
    Ok(compute(NodeView::new(&node), inputs, Limits::of_bytes(1 << 20))?.remove(0))
}

fn ints(values: &[i32]) -> Array<'static> {
    Array::vector(values.to_vec())
}

#[test]
fn integers_wrap_and_round_down() {
    let pair = [ints(&[-7, 7, i32::MIN]), ints(&[2, -2, -1])];
    assert_eq!(run("FloorDiv", &pair), Ok(ints(&[-4, -4, i32::MIN])));
    assert_eq!(run("FloorMod", &pair), Ok(ints(&[1, -1, 0])));
    assert_eq!(run("AddV2", &pair), Ok(ints(&[-5, 5, i32::MAX])));
    assert_eq!(run("Div", &[ints(&[1]), ints(&[0])]), Err(KernelError::DivisionByZero));
}

#[test]
fn a_result_past_the_limit_is_refused() {
    let huge = Array::zeros(DataType::INT32, &[1 << 30, 1 << 10]).unwrap();
    let refused = Err(KernelError::TooLarge { most_bytes: 1 << 20 });
    assert_eq!(run("Fill", &[ints(&[1 << 30, 1 << 30]), Array::scalar(1)]), refused);
    assert_eq!(run("Tile", &[ints(&[1, 2]), ints(&[i32::MAX])]), refused);
    assert_eq!(run("Sum", &[huge.clone(), ints(&[0, 1])]), refused);
    assert_eq!(run("Shape", &[huge]), Ok(ints(&[1 << 30, 1 << 10])));
}

#[test]
fn predicates_are_read_as_if_and_case_read_them() {
    let predicates = [ints(&[0]), ints(&[]), Array::scalar(-0.0f32), Array::string("0")];
    assert_eq!(predicates.map(|value| truth(&value).unwrap()), [true, false, false, true]);
    assert_eq!([-1, 1, 9].map(|index| case_branch(&Array::scalar(index), 3).unwrap()), [2, 1, 2]);
}
