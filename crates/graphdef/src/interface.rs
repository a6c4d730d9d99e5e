//! What goes into a model and what comes out.

use graphdef_analysis::{Endpoint, Tensors};
use graphdef_edit::Module;
use graphdef_graph::{Graph, Interface, Tensor};

use crate::signature::signature;
use crate::{
    DataType, EditError, InputKind, Model, Result, Shape, Side, Signature, SignatureTensor,
};

/// A tensor of a model, or a node without outputs that can only be run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorInfo {
    /// What to call it in a job: its key in the signature, or else its name in the graph.
    pub name: String,
    /// `node:port`. `None` for a node that can only be run.
    pub tensor: Option<String>,
    /// The op of its node.
    pub op: String,
    /// The type of its elements, or [`DataType::INVALID`] if that is unknown.
    pub dtype: DataType,
    /// Its shape, as far as that is known.
    pub shape: Shape,
    /// For an input that was found and not named: whether it must be fed.
    pub kind: Option<InputKind>,
}

impl TensorInfo {
    pub(crate) fn new(graph: &Graph, tensors: &Tensors, endpoint: Endpoint) -> TensorInfo {
        let (name, op) = (graph.name(endpoint.node()).into(), graph.op(endpoint.node()).into());
        let (dtype, shape) = (DataType::INVALID, Shape::UNKNOWN);
        let node = TensorInfo { name, tensor: None, op, dtype, shape, kind: None };
        let Endpoint::Tensor(tensor) = endpoint else { return node };
        let (name, facts) = (graph.tensor_name(tensor).to_string(), tensors.facts(tensor));
        let (dtype, shape) = (facts.dtype, facts.shape.clone());
        TensorInfo { tensor: Some(name.clone()), name, dtype, shape, ..node }
    }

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
            return entries.iter().map(|entry| TensorInfo::of_key(graph, entry, side)).collect();
        }
        let (interface, tensors) = (Interface::of(graph, None), Tensors::new(graph));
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
