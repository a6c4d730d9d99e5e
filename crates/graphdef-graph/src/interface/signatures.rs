//! A MetaGraphDef's signatures, tied to its graph.

use std::collections::BTreeMap;

use graphdef_proto::types::TensorInfo;
use graphdef_proto::types::tensor_info::Encoding;
use graphdef_proto::{DataType, MetaGraphView, Shape};

use crate::{Graph, Tensor};

/// One way to call a model.
#[derive(Clone, Debug)]
pub struct Signature {
    /// Its name, such as `serving_default`.
    pub key: String,
    /// What a client feeds.
    pub inputs: Vec<SignatureTensor>,
    /// What a client gets.
    pub outputs: Vec<SignatureTensor>,
}

/// One tensor of a signature. A sparse or composite value has one for each component.
#[derive(Clone, Debug)]
pub struct SignatureTensor {
    /// What a client calls it.
    pub key: String,
    /// As the signature has it.
    pub name: String,
    /// `None` if the graph has no such node.
    pub tensor: Option<Tensor>,
    /// The type that the signature declares.
    pub dtype: DataType,
    /// The shape that the signature declares.
    pub shape: Shape,
}

impl Signature {
    /// The key of the signature that a client gets if it names none.
    pub const DEFAULT: &str = "serving_default";

    /// `serving_default` first, then by key.
    pub fn all_in(graph: &Graph, meta_graph: MetaGraphView) -> Vec<Signature> {
        let signatures = meta_graph.signatures().map(|(key, definition)| Signature {
            key: key.to_owned(),
            inputs: tensors(graph, definition.inputs),
            outputs: tensors(graph, definition.outputs),
        });
        let mut signatures: Vec<Signature> = signatures.collect();
        signatures.sort_by_cached_key(|signature| {
            (signature.key != Signature::DEFAULT, signature.key.clone())
        });
        signatures
    }

    /// Whether it names an op for the loader to run, as `__saved_model_init_op` does.
    pub fn is_for_loader(&self) -> bool {
        self.key.starts_with("__saved_model_")
    }
}

fn tensors(graph: &Graph, infos: BTreeMap<String, TensorInfo>) -> Vec<SignatureTensor> {
    let mut tensors = Vec::new();
    let mut pending: Vec<(String, TensorInfo)> = infos.into_iter().rev().collect();
    while let Some((key, info)) = pending.pop() {
        let mut add = |key: String, name: String, dtype: DataType, shape: Shape| {
            tensors.push(SignatureTensor {
                key,
                tensor: graph.resolve(&name).tensor(),
                name,
                dtype,
                shape,
            });
        };
        let dtype = DataType(info.dtype);
        match info.encoding {
            Some(Encoding::Name(name)) => {
                add(
                    key,
                    name,
                    dtype,
                    info.tensor_shape.as_ref().map_or(Shape::UNKNOWN, Shape::from),
                );
            }
            Some(Encoding::CooSparse(sparse)) => {
                add(
                    format!("{key}.indices"),
                    sparse.indices_tensor_name,
                    DataType::INT64,
                    Shape::UNKNOWN,
                );
                add(format!("{key}.values"), sparse.values_tensor_name, dtype, Shape::UNKNOWN);
                add(
                    format!("{key}.dense_shape"),
                    sparse.dense_shape_tensor_name,
                    DataType::INT64,
                    Shape::UNKNOWN,
                );
            }
            Some(Encoding::CompositeTensor(composite)) => {
                let components = composite.components.into_iter().enumerate().rev();
                pending.extend(
                    components.map(|(index, component)| (format!("{key}.{index}"), component)),
                );
            }
            None => {}
        }
    }
    tensors
}
