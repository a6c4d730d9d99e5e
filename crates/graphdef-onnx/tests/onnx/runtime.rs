//! Converting a graph, and running the result.

use graphdef_edit::Module;
use graphdef_edit::passes::{self, Freeze};
use graphdef_io::Model;
use graphdef_onnx::proto::ModelProto;
use graphdef_onnx::{ConvertError, Onnx, Options, convert, prepare};
use graphdef_proto::DataType;
use graphdef_tensor::Array;
use graphdef_testing::Named;
use prost::Message;
use rten::{ModelOptions, Value};
use rten_tensor::prelude::*;

/// The model and, if `is_external`, its weights.
pub struct Converted {
    model: Vec<u8>,
    pub weights: Vec<u8>,
}

pub fn converted(
    graph: &[u8],
    to: &[String],
    options: &Options,
    is_external: bool,
) -> Result<Converted, ConvertError> {
    let model = Model::from_bytes(graph.to_vec()).unwrap();
    let mut module = Module::new(model.select(None).unwrap().graph, None);
    let frozen = passes::freeze(&mut module, &model, &Freeze { to, ..Freeze::default() })?;
    let prepared = prepare(&mut module, frozen, options)?;
    let write = |onnx: &Onnx| {
        let (model, weights) = if is_external {
            onnx.with_external_data("model.onnx.data")
        } else {
            (onnx.whole(), Default::default())
        };
        Converted { model: model.to_vec(), weights: weights.to_vec() }
    };
    Ok(convert(&module, &prepared, options, write)?.0)
}

fn numbers(array: &Array) -> Vec<f64> {
    array.elements().map(|it| it.to_f64().unwrap()).collect()
}

impl Converted {
    /// How many top-level nodes have this op.
    pub fn count(&self, op: &str) -> usize {
        let graph = ModelProto::decode(&self.model[..]).unwrap().graph.unwrap();
        graph.node.iter().filter(|node| node.op_type() == op).count()
    }

    /// Says how the outputs differ from `expected`, if they do. rten has one type for all integers.
    pub fn check(&self, feeds: &Named, expected: &Named) -> Result<(), String> {
        let mut loader = ModelOptions::with_all_ops();
        loader.enable_optimization(false).external_data("model.onnx.data", self.weights.clone());
        let model = loader.load(self.model.clone()).map_err(|it| it.to_string())?;
        let value = |array: &Array| match array.dtype() {
            DataType::FLOAT => {
                Value::from_shape(array.dims(), array.values::<f32>().unwrap().into_owned())
                    .unwrap()
            }
            _ => Value::from_shape(
                array.dims(),
                Vec::from_iter(numbers(array).into_iter().map(|it| it as i32)),
            )
            .unwrap(),
        };
        let input = |name: &str| model.find_node(name).filter(|it| model.input_ids().contains(it));
        let inputs =
            feeds.iter().filter_map(|(name, array)| Some((input(name)?, value(array).into())));
        let outputs = Vec::from_iter(expected.iter().map(|(name, _)| model.node_id(name).unwrap()));
        let results = model.run(inputs.collect(), &outputs, None).map_err(|it| it.to_string())?;
        for ((name, wanted), result) in expected.iter().zip(results) {
            let (dims, found): (Vec<usize>, Vec<f64>) = match result {
                Value::FloatTensor(it) => {
                    (it.shape().to_vec(), it.iter().map(|&it| f64::from(it)).collect())
                }
                Value::Int32Tensor(it) => {
                    (it.shape().to_vec(), it.iter().map(|&it| f64::from(it)).collect())
                }
                _ => return Err(format!("{name} has an odd type")),
            };
            let is_close = |(found, wanted): (&f64, f64)| {
                (found - wanted).abs() <= 1e-4 * (1.0 + wanted.abs())
            };
            if dims != wanted.dims() || !found.iter().zip(numbers(wanted)).all(is_close) {
                return Err(format!(
                    "{name} is {dims:?} {:?}, not {wanted}",
                    &found[..found.len().min(8)]
                ));
            }
        }
        Ok(())
    }
}
