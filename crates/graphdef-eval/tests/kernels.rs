//! Corners of the kernels, with the results that TensorFlow documents.

use graphdef_eval::{KernelError, Limits, case_branch, compute, has_kernel, truth};
use graphdef_proto::types::{AttrValue, NodeDef, attr_value};
use graphdef_proto::wire::put_bytes;
use graphdef_proto::{DataType, NodeView};
use graphdef_tensor::Array;
use prost::Message;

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
fn the_first_top_k_takes_its_count_from_an_attr() {
    let count = AttrValue { value: Some(attr_value::Value::I(2)) };
    let node =
        NodeDef { op: "TopK".into(), attr: [("k".into(), count)].into(), ..NodeDef::default() };
    let results =
        compute(NodeView::new(&node.encode_to_vec()), &[ints(&[3, 9, 1, 9])], Limits::default());
    assert_eq!(results, Ok(vec![ints(&[9, 9]), ints(&[1, 3])]));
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

#[test]
fn floats_that_tensorflow_may_take_for_zero_are_refused() {
    let [tiny, small, zero] = [1e-40f32, 1e-20, 0.0].map(Array::scalar);
    assert!(run("Greater", &[tiny.clone(), zero]).unwrap_err().is_unimplemented());
    assert!(run("Square", &[small]).unwrap_err().is_unimplemented());
    assert!(truth(&tiny).is_err());
    assert_eq!(run("Identity", std::slice::from_ref(&tiny)), Ok(tiny));
}

/// Every kernel gets inputs that no valid graph would give it.
#[test]
fn no_input_makes_a_kernel_panic() {
    let shaped = |dtype, dims: &[usize]| Array::zeros(dtype, dims).unwrap();
    let pool = [
        Array::scalar(0),
        Array::scalar(-1),
        Array::scalar(i64::MIN),
        Array::scalar(f32::NAN),
        Array::scalar(true),
        Array::string("a"),
        ints(&[]),
        ints(&[1]),
        ints(&[1, 0]),
        ints(&[-1, i32::MAX]),
        Array::vector(vec![i64::MAX, i64::MAX]),
        Array::vector(vec![i64::MIN]),
        ints(&[1, 0, 0, 2]).reshape(&[2, 2]).unwrap(),
        shaped(DataType::INT32, &[0, 1 << 40]),
        shaped(DataType::INT32, &[1 << 40, 0]),
        shaped(DataType::INT32, &[1 << 20, 1 << 20]),
    ];
    let (mut state, mut results) = (1u64, 0);
    let mut draw = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for op in graphdef_ops::all().filter(|op| has_kernel(op.name())) {
        let declared = op.definition().inputs().count();
        for _ in 0..200 * declared.pow(2) {
            let count = declared + draw(2);
            let mut node = Vec::new();
            put_bytes(&mut node, NodeView::OP, op.name().as_bytes());
            for (key, value) in [("N", count - draw(2)), ("num", draw(3)), ("num_split", draw(3))] {
                let value = AttrValue { value: Some(attr_value::Value::I(value as i64)) };
                NodeDef { attr: [(key.into(), value)].into(), ..NodeDef::default() }
                    .encode(&mut node)
                    .unwrap();
            }
            let inputs: Vec<Array> = (0..count).map(|_| pool[draw(pool.len())].clone()).collect();
            results +=
                usize::from(compute(NodeView::new(&node), &inputs, Limits::of_bytes(4096)).is_ok());
        }
    }
    assert!(results > 1000, "only {results} cases got past the checks");
}
