//! The tensors to name to a converter, or why it cannot take them.

use graphdef_graph::{InputKind, NodeSet, SignatureTensor, Tensor};
use graphdef_proto::DataType;

use super::Summary;
use crate::Feedable;

/// A program that is told a graph's inputs and outputs by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Converter {
    /// `python -m tf2onnx.convert`.
    Tf2onnx,
    /// `tflite_convert`.
    Tflite,
    /// OpenVINO's `ovc`, which cannot cut a graph. It goes by the signature of a SavedModel.
    Openvino {
        /// Whether it loads a SavedModel, whose signature may name inner tensors.
        is_saved_model: bool,
    },
    /// TensorFlow's `benchmark_model`.
    BenchmarkModel,
}

/// The types that `benchmark_model` can make up values for.
const BENCHMARK_TYPES: [DataType; 7] = [
    DataType::FLOAT,
    DataType::INT32,
    DataType::INT64,
    DataType::UINT8,
    DataType::QUINT8,
    DataType::BOOL,
    DataType::STRING,
];

/// The tensors between which a model is converted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ends {
    /// The tensors to feed.
    pub inputs: Vec<Tensor>,
    /// The tensors to compute.
    pub outputs: Vec<Tensor>,
    /// Outputs that the converter cannot give, whatever is cut.
    pub left_out: Vec<Tensor>,
}

/// Why no arguments make a converter take a graph as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unconvertible {
    /// The graph has no inputs.
    NoInputs,
    /// The graph has no output that the converter can give.
    NoOutputs,
    /// The signature names this tensor, and the graph lacks it.
    Missing(String),
    /// The input is a handle or lies in a loop.
    Unfeedable(Tensor),
    /// The converter cannot feed an input of this one's type.
    InputType(Tensor),
    /// Every converter would split this tensor's name at its comma.
    Comma(Tensor),
    /// `tensor` lies inside the graph. The converter takes the graph once it is cut like this.
    NeedsCut {
        /// The first such tensor.
        tensor: Tensor,
        /// The inputs of the cut.
        from: Vec<Tensor>,
        /// The outputs of the cut.
        to: Vec<Tensor>,
    },
}

impl Summary<'_, '_> {
    /// The outputs to name to a converter, and the inputs that must be fed for them.
    pub fn ends_for(&self, converter: Converter) -> Result<Ends, Unconvertible> {
        let graph = self.graph;
        let dtype = |tensor| self.inference.tensor(tensor).dtype.base();
        let (inputs, outputs) = self.called_ends()?;
        // Without a signature, ovc's outputs are the first tensors of the nodes that nothing consumes.
        let takes_only_sinks = match converter {
            Converter::Openvino { is_saved_model } => !(is_saved_model && self.is_declared()),
            _ => false,
        };
        let (outputs, left_out): (Vec<_>, _) = outputs.into_iter().partition(|&tensor| {
            graph.frames().of_outputs(tensor.node).is_none()
                && dtype(tensor) != DataType::RESOURCE
                && !(takes_only_sinks && tensor.port > 0)
        });
        if outputs.is_empty() {
            return Err(Unconvertible::NoOutputs);
        }
        if inputs.is_empty() {
            return Err(Unconvertible::NoInputs);
        }
        let feedable = Feedable::new(graph);
        for &input in &inputs {
            if feedable.obstacle(graph, &self.inference, input).is_some() {
                return Err(Unconvertible::Unfeedable(input));
            }
            if converter == Converter::BenchmarkModel && !BENCHMARK_TYPES.contains(&dtype(input)) {
                return Err(Unconvertible::InputType(input));
            }
        }
        let mut named = inputs.iter().chain(&outputs);
        if let Some(&tensor) = named.find(|tensor| graph.name(tensor.node).contains(',')) {
            return Err(Unconvertible::Comma(tensor));
        }
        if let Converter::Openvino { .. } = converter {
            let is_inner = |input: &&Tensor| graph.op(input.node) != "Placeholder";
            let is_consumed =
                |it: &&Tensor| takes_only_sinks && !graph.consumers(it.node).is_empty();
            if let Some(&tensor) = inputs.iter().find(is_inner).or(outputs.iter().find(is_consumed))
            {
                let to = if takes_only_sinks { self.earliest(&outputs) } else { outputs.clone() };
                let needed = graph.upstream(to.iter().map(|output| output.node));
                let is_read = |&&input: &&Tensor| {
                    let mut uses = graph.consumers(input.node).iter();
                    to.contains(&input)
                        || uses.any(|&it| {
                            needed.contains(it.node) && graph.edge_of(it).tensor() == Some(input)
                        })
                };
                let from = inputs.iter().filter(is_inner).filter(is_read).copied().collect();
                return Err(Unconvertible::NeedsCut { tensor, from, to });
            }
        }
        Ok(Ends { inputs, outputs, left_out })
    }

    fn called_ends(&self) -> Result<(Vec<Tensor>, Vec<Tensor>), Unconvertible> {
        let interface = &self.interface;
        if let Some(signature) = interface.signatures.iter().find(|it| !it.outputs.is_empty()) {
            let tensors = |entries: &[SignatureTensor]| -> Result<Vec<_>, _> {
                let missing = |entry: &SignatureTensor| Unconvertible::Missing(entry.name.clone());
                entries.iter().map(|entry| entry.tensor.ok_or_else(|| missing(entry))).collect()
            };
            return Ok((tensors(&signature.inputs)?, tensors(&signature.outputs)?));
        }
        let needed = || interface.inputs.iter().filter(|input| input.only_for.is_none());
        let has_required = needed().any(|input| input.kind != InputKind::Optional);
        let fed = needed().filter(|input| input.kind != InputKind::Optional || !has_required);
        Ok((fed.map(|input| input.tensor).collect(), interface.outputs.clone()))
    }

    /// The outputs that are computed from no other one: the answer, and not its loss.
    fn earliest(&self, outputs: &[Tensor]) -> Vec<Tensor> {
        let users = |id| self.graph.consumers(id).iter().map(|consumer| consumer.node);
        let mut later = NodeSet::empty(self.graph);
        later.grow(outputs.iter().flat_map(|output| users(output.node)), users);
        outputs.iter().filter(|output| !later.contains(output.node)).copied().collect()
    }
}
