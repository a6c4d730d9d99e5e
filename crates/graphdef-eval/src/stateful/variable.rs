//! Ref and resource variables.

use graphdef_proto::{Attr, NodeView, Shape};
use graphdef_tensor::Array;

use super::{Kernel, Key, Op, Outputs, State, Value, wrong_handle};
use crate::context::Context;
use crate::error::{KernelError, Result, require};
use crate::kernels::{add, gather::gather, index::gather_nd, subtract};

pub(super) struct Variable<'a> {
    value: Option<Value<'a>>,
    declared: Shape,
}

impl<'a> Variable<'a> {
    pub fn read(&self) -> Result<Value<'a>> {
        self.value.clone().ok_or(KernelError::Invalid("the variable has no value yet"))
    }
}

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Variable" | "VariableV2" => |op| Ok(vec![Value::Ref(op.state.declare(op.attrs.node))]),
        "VarHandleOp" => |op| Ok(vec![Value::Variable(op.state.declare(op.attrs.node))]),
        "RefIdentity" => |op| Ok(op.inputs.clone()),
        "DisableCopyOnRead" => |_| Ok(Vec::new()),
        "IsVariableInitialized" | "VarIsInitializedOp" => {
            |op| op.one(Array::scalar(variable(op)?.value.is_some()))
        }
        "ReadVariableOp" => |op| {
            let value = variable(op)?.read()?;
            require(value.dtype() == op.attrs.dtype("dtype")?, "the variable has another type")?;
            Ok(vec![value])
        },
        "VariableShape" => |op| {
            let shape = crate::kernels::find("Shape").ok_or(KernelError::NoKernel)?;
            op.state.run_pure(shape, op.attrs, vec![variable(op)?.read()?])
        },
        "ResourceGather" => |op| {
            let inputs = [variable(op)?.read()?.array()?.clone(), op.array(1)?.clone()];
            let batch_dims = op.attrs.int("batch_dims")?;
            op.one(gather(&op.context(&inputs), batch_dims, batch_dims)?.remove(0))
        },
        "ResourceGatherNd" => |op| {
            let inputs = [variable(op)?.read()?.array()?.clone(), op.array(1)?.clone()];
            op.one(gather_nd(&op.context(&inputs))?.remove(0))
        },
        "Assign" | "AssignVariableOp" => assign,
        "AssignAdd" | "AssignAddVariableOp" => |op| update(op, add),
        "AssignSub" | "AssignSubVariableOp" => |op| update(op, subtract),
        _ => return None,
    })
}

fn index(op: &Op) -> Result<usize> {
    match *op.input(0)? {
        Value::Ref(index) | Value::Variable(index) => Ok(index),
        _ => wrong_handle(),
    }
}

fn variable<'o, 'a>(op: &'o Op<'_, 'a>) -> Result<&'o Variable<'a>> {
    Ok(&op.state.variables[index(op)?])
}

fn assign<'a>(op: &mut Op<'_, 'a>) -> Outputs<'a> {
    let (variable, value) = (variable(op)?, op.input(1)?.clone());
    let validates = op.attrs.flag("validate_shape")?;
    let is_allowed = match &variable.value {
        Some(old) => old.dtype() == value.dtype() && (!validates || old.dims() == value.dims()),
        None => !validates || variable.declared.admits(value.dims()),
    };
    require(is_allowed, "the value has another type or shape than the variable")?;
    write(op, value)
}

fn update<'a>(
    op: &mut Op<'_, 'a>,
    combine: fn(&Context, &Array, &Array) -> Result<Array<'static>>,
) -> Outputs<'a> {
    let (old, change) = (variable(op)?.read()?, op.array(1)?);
    require(old.dims() == change.dims(), "the value has another shape than the variable")?;
    let new = op.state.hold(combine(&op.context(&[]), old.array()?, change)?)?;
    write(op, new)
}

/// The ops on refs hand their ref on.
fn write<'a>(op: &mut Op<'_, 'a>, value: Value<'a>) -> Outputs<'a> {
    let index = index(op)?;
    op.state.variables[index].value = Some(value);
    Ok(op.inputs.drain(..1).filter(|handle| matches!(handle, Value::Ref(_))).collect())
}

/// A ref variable without a `shared_name` has its node's name. A resource variable keeps the empty one.
fn key(node: NodeView) -> Key {
    let text = |name| node.attr(name).and_then(Attr::bytes).unwrap_or_default();
    let (kind, name) = match text("shared_name") {
        name if node.op() == "VarHandleOp" => ("resource", name),
        [] => ("ref", node.name().as_bytes()),
        name => ("ref", name),
    };
    (kind, text("container").to_vec(), name.to_vec())
}

impl<'a> State<'a> {
    fn declare(&mut self, node: NodeView) -> usize {
        let (key, new) = (key(node), self.variables.len());
        let index = if key.2 == graphdef_ops::ANONYMOUS_NAME {
            new
        } else {
            *self.named.entry(key).or_insert(new)
        };
        if index == new {
            let shape =
                node.attr("shape").and_then(Attr::shape).filter(|_| node.op() == "VariableV2");
            let declared = shape.map_or(Shape::UNKNOWN, |shape| shape.to_shape());
            self.variables.push(Variable { value: None, declared });
        }
        index
    }

    pub fn variable_of(&self, node: NodeView) -> Option<Array<'a>> {
        let index = self.named.get(&key(node)).filter(|_| graphdef_ops::is_variable(node.op()))?;
        self.variables[*index].value.as_ref()?.array().ok().cloned()
    }

    pub fn set_variable_of(&mut self, node: NodeView, value: Array<'a>) -> Result<()> {
        let dtype = node.attr("dtype").and_then(Attr::data_type);
        require(dtype == Some(value.dtype()), "the value has another type than the variable")?;
        let index = self.declare(node);
        self.variables[index].value = Some(self.hold(value)?);
        Ok(())
    }
}
