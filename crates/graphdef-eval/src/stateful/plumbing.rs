//! Ops that take values of any kind: identities, optionals, stacks, and sums of gradients.

use std::mem::take;

use graphdef_proto::{Attr, DataType};
use graphdef_tensor::{Array, Dims};

use super::sums::{sum, zeros_like};
use super::value::{Charge, optional};
use super::{Kernel, Op, Outputs, Value, wrong_handle};
use crate::error::{KernelError, Result, require};
use crate::kernels;

pub(super) struct Stack<'a> {
    items: Vec<(Value<'a>, Charge)>,
    /// Negative if there is no limit.
    most: i64,
}

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "NoOp" => |_| Ok(Vec::new()),
        "Identity"
        | "IdentityN"
        | "Snapshot"
        | "StopGradient"
        | "PreventGradient"
        | "PlaceholderWithDefault" => |op| Ok(take(&mut op.inputs)),
        // Their messages are not shown.
        "Print" => |op| Ok(vec![op.input(0)?.clone()]),
        "PrintV2" => |op| match op.attrs.get("output_stream", Attr::bytes)?.starts_with(b"file:") {
            true => Err(KernelError::Unsupported("it writes to a file")),
            false => Ok(Vec::new()),
        },
        "CheckNumerics" | "CheckNumericsV2" => |op| {
            require(crate::is_finite(op.array(0)?), "its input has a NaN or an infinity")?;
            Ok(take(&mut op.inputs))
        },
        "Assert" => |op| {
            let holds = op.array(0)?.reshape(&[]) == Some(Array::scalar(true));
            require(holds, "the assertion does not hold").map(|()| Vec::new())
        },
        "Shape" | "ShapeN" | "Size" | "Rank" => |op| {
            let blank = |value: &Value| Array::zeros(DataType::BOOL, value.dims());
            let blanks = op.inputs.iter().map(|value| Ok(op.state.given(blank(value)?)));
            pure(op, blanks.collect::<Result<_>>()?)
        },
        "AddN" => |op| match op.input(0)?.dtype() {
            DataType::VARIANT => {
                let terms = &op.inputs[1..];
                Ok(vec![
                    terms.iter().try_fold(op.inputs[0].clone(), |all, term| sum(op, &all, term))?,
                ])
            }
            _ => pure(op, op.inputs.clone()),
        },
        "ZerosLike" => |op| Ok(vec![zeros_like(op, op.input(0)?)?]),
        // It stands for a result of the other branch, and nothing reads its elements.
        "FakeParam" => |op| match op.attrs.dtype("dtype")? {
            DataType::VARIANT | DataType::RESOURCE => Ok(vec![Value::Optional(None, 0)]),
            dtype => {
                let shape = op.attrs.shape("shape")?;
                let sizes = shape.dims().unwrap_or_default().iter();
                let dims: Dims = sizes.map(|dim| dim.raw().max(0) as usize).collect();
                op.one(Array::zeros(dtype, &dims)?)
            }
        },
        "OptionalNone" => |_| Ok(vec![Value::Optional(None, 0)]),
        "OptionalFromValue" => |op| Ok(vec![optional(take(&mut op.inputs))?]),
        "OptionalHasValue" => |op| match op.input(0)? {
            Value::Optional(values, _) => op.one(Array::scalar(values.is_some())),
            _ => wrong_handle(),
        },
        "OptionalGetValue" => |op| match op.input(0)? {
            Value::Optional(Some(values), _) => Ok(values.to_vec()),
            _ => Err(KernelError::Invalid("the optional has no value")),
        },
        "StackV2" => |op| {
            let stack = Stack { items: Vec::new(), most: op.int(0)? };
            op.state.stacks.push(stack);
            Ok(vec![Value::Stack(op.state.stacks.len() - 1)])
        },
        "StackPushV2" => |op| {
            let (value, charge) = (op.input(1)?.clone(), op.state.charge_places(1)?);
            let stack = stack(op)?;
            require(stack.items.len() as i64 != stack.most, "the stack is full")?;
            stack.items.push((value.clone(), charge));
            Ok(vec![value])
        },
        "StackPopV2" => |op| {
            Ok(vec![stack(op)?.items.pop().ok_or(KernelError::Invalid("the stack is empty"))?.0])
        },
        "StackCloseV2" => |op| {
            *stack(op)? = Stack { items: Vec::new(), most: 0 };
            Ok(Vec::new())
        },
        _ => return None,
    })
}

fn pure<'a>(op: &Op<'_, 'a>, inputs: Vec<Value<'a>>) -> Outputs<'a> {
    let kernel = kernels::find(op.attrs.node.op()).ok_or(KernelError::NoKernel)?;
    op.state.run_pure(kernel, op.attrs, inputs)
}

fn stack<'o, 'a>(op: &'o mut Op<'_, 'a>) -> Result<&'o mut Stack<'a>> {
    let Value::Stack(index) = *op.input(0)? else { return wrong_handle() };
    op.state.stacks.get_mut(index).map_or_else(wrong_handle, Ok)
}
