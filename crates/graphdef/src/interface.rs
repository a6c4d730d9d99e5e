//! What goes into a model and what comes out.

use graphdef_analysis::{Endpoint, Tensors};
use graphdef_edit::Module;
use graphdef_graph::{Graph, Interface, Tensor};

use crate::signature::signature;
use crate::{EditError, InputKind, Model, Result, Side, Signature, SignatureTensor, TensorInfo};

fn of_key(graph: &Graph, entry: &SignatureTensor, side: Side) -> Result<TensorInfo> {
    let tensor = tensor_of(entry)?;
    let op = graph.op(tensor.node);
    let is_optional = InputKind::of(op) == Some(InputKind::Optional);
    let kind = if is_optional { InputKind::Optional } else { InputKind::Required };
    Ok(TensorInfo {
        name: entry.key.clone(),
        tensor: Some(graph.tensor_name(tensor).to_string()),
        op: op.into(),
        dtype: entry.dtype,
        shape: entry.shape.clone(),
        kind: (side == Side::Input).then_some(kind),
    })
}

/// The tensor that a signature's key stands for.
pub(crate) fn tensor_of(entry: &SignatureTensor) -> Result<Tensor, EditError> {
    let broken = || EditError::BrokenSignature { key: entry.key.clone(), name: entry.name.clone() };
    entry.tensor.ok_or_else(broken)
}

impl Model {
    /// The signatures that a client can call, `serving_default` first. A bare GraphDef has none.
    pub fn signatures(&self) -> Result<Vec<Signature>> {
        let selection = self.select()?;
        Ok(Module::new(selection.graph, selection.meta_graph).signatures())
    }

    /// The inputs of `serving_default` or of the only signature. Without a signature they are all
    /// that can be fed, with those that the outputs need first.
    pub fn inputs(&self) -> Result<Vec<TensorInfo>> {
        self.tensors_on(Side::Input)
    }

    /// The outputs of `serving_default` or of the only signature. Without a signature they are a
    /// guess from the graph's structure and names, the likeliest first.
    pub fn outputs(&self) -> Result<Vec<TensorInfo>> {
        self.tensors_on(Side::Output)
    }

    fn tensors_on(&self, side: Side) -> Result<Vec<TensorInfo>> {
        let selection = self.select()?;
        let module = Module::new(selection.graph, selection.meta_graph);
        let graph = module.main().stored();
        if let Some(signature) = signature(&module, None)? {
            let entries = if side == Side::Input { signature.inputs } else { signature.outputs };
            return entries.iter().map(|entry| of_key(graph, entry, side)).collect();
        }
        let (interface, tensors) =
            (Interface::of(graph, selection.meta_graph), Tensors::new(graph));
        let info = |tensor, kind| TensorInfo {
            kind,
            ..TensorInfo::new(graph, &tensors, Endpoint::Tensor(tensor))
        };
        Ok(match side {
            Side::Input => {
                interface.inputs.iter().map(|it| info(it.tensor, Some(it.kind))).collect()
            }
            _ => interface.outputs.iter().map(|&tensor| info(tensor, None)).collect(),
        })
    }
}
