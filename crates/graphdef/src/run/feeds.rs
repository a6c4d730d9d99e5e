//! Where each input's value comes from: a feed, the other model's input, or random numbers.

use graphdef_analysis::Endpoint;
use graphdef_graph::Tensor;
use graphdef_infer::{Inference, infer};
use graphdef_run::{Job, Random, fitted, literal};

use super::pairing::counterparts;
use super::runner::{Named, Runner, failure, shortest_name};
use super::{RunError, Value};
use crate::{Array, DataType, Error, InputError, InputKind, Result, Shape, TensorInfo};

/// The values that a run starts from: those of its feeds, and then the others.
pub(super) type Fed<'g> = Vec<(Named, Array<'g>)>;

/// An input, with the type and the shape that its value must have.
struct Input {
    named: Named,
    tensor: Tensor,
    dtype: DataType,
    shape: Shape,
}

impl Runner<'_> {
    /// Gives the job a value for every input that it needs, once its ops are known to have kernels.
    /// An input without a feed gets the value of its counterpart in `others`, if there are such.
    pub(super) fn feed<'g>(
        &'g self,
        job: &mut Job<'_, 'g>,
        others: Option<&[(Named, Array<'g>)]>,
    ) -> Result<Fed<'g>> {
        let inference = infer(job.graph, &Default::default());
        let mut fed = Fed::new();
        for (named, (_, value)) in self.fed.iter().zip(self.options.feeds) {
            if fed.iter().any(|(earlier, _)| earlier.name == named.name) {
                return Err(RunError::FedTwice { input: named.label.clone() }.into());
            }
            let input = self.input(&inference, named.clone(), named.tensor_in(job.graph)?);
            let value = input.take(value)?;
            job.feeds.push((input.tensor, value.clone()));
            fed.push((input.named, value));
        }
        let unfed = self.unfed_inputs(job, &inference)?;
        self.check(job, &unfed)?;

        let mut random = self.options.seed.map(Random::new);
        let offered = Vec::from_iter(others.into_iter().flatten().map(|(named, _)| named));
        let positions = counterparts(&Vec::from_iter(unfed.iter().map(|it| &it.named)), &offered);
        for (input, position) in unfed.iter().zip(positions) {
            let value = match (others, &mut random) {
                (Some(others), _) => {
                    let missing = || RunError::NoCounterpart { input: input.named.label.clone() };
                    let (_, value) = &others[position.ok_or_else(missing)?];
                    fitted(value.clone(), input.dtype, &input.shape)
                }
                (None, Some(random)) => random.array(input.dtype, &input.shape, job.limits.bytes),
                (None, None) => {
                    return Err(
                        RunError::Unfed(unfed.iter().map(|it| it.info(job)).collect()).into()
                    );
                }
            };
            let value = value.map_err(|error| input.misfit(error))?;
            job.feeds.push((input.tensor, value.clone()));
            fed.push((input.named.clone(), value));
        }
        Ok(fed)
    }

    /// Refuses ops without a kernel before anyone is asked for values, and tells of idle feeds.
    fn check(&self, job: &Job, unfed: &[Input]) -> Result<()> {
        let mut whole = Job { feeds: job.feeds.clone(), fetches: job.fetches.clone(), ..*job };
        whole.feeds.extend(unfed.iter().map(|input| (input.tensor, Array::scalar(false))));
        whole.check().map_err(|error| failure(&whole, error.into()))?;
        for tensor in whole.unused_feeds() {
            (self.on_unused_feed)(&shortest_name(job.graph, tensor));
        }
        Ok(())
    }

    /// The inputs that the outputs need, and that have neither a feed nor a default.
    fn unfed_inputs(&self, job: &Job, inference: &Inference) -> Result<Vec<Input>> {
        let graph = job.graph;
        let keyed = self.signature_inputs.iter().map(|named| named.tensor_in(graph));
        let keyed = keyed.collect::<Result<Vec<_>>>()?;
        let mut required = keyed.clone();
        required.retain(|tensor| graph.op(tensor.node) != "PlaceholderWithDefault");
        // No input pipeline runs here, so what one would give is an input.
        let is_piped =
            |op: &str| matches!(InputKind::of(op), Some(InputKind::Queue | InputKind::Iterator));
        let piped =
            graph.nodes_with_op(is_piped).filter(|&id| graph.frames().of_outputs(id).is_none());
        required.extend(piped.flat_map(|id| graph.outputs(id)));
        required.sort();
        required.dedup();
        let named = |tensor| match keyed.iter().position(|&keyed| keyed == tensor) {
            Some(position) => self.signature_inputs[position].clone(),
            None => Named::new(graph, None, Endpoint::Tensor(tensor)),
        };
        let open = job.open_inputs(&required).into_iter();
        let mut inputs = Vec::from_iter(open.map(|it| self.input(inference, named(it), it)));
        inputs.sort_by(|a, b| a.named.label.cmp(&b.named.label));
        Ok(inputs)
    }

    /// Its shape is the one in the options, else the graph's, else the signature's.
    fn input(&self, inference: &Inference, named: Named, tensor: Tensor) -> Input {
        let facts = inference.tensor(tensor);
        let mut options = self.shaped.iter().zip(self.options.shapes);
        let given = options.rfind(|(it, _)| it.name == named.name).map(|(_, (_, shape))| shape);
        let own = Some(&facts.shape).filter(|shape| shape.rank().is_some());
        let keyed = self.signature_inputs.iter().find(|it| it.name == named.name);
        let shape = given.or(own).or(keyed.map(|it| &it.shape)).cloned().unwrap_or(Shape::UNKNOWN);
        Input { named, tensor, dtype: facts.dtype.base(), shape }
    }
}

impl Input {
    /// The value as an array of this input's type and shape.
    fn take<'v>(&self, value: &Value<'v>) -> Result<Array<'v>> {
        let Input { dtype, shape, .. } = self;
        let array = match value {
            Value::Text(text) => return literal(text, *dtype, shape).map_err(|it| self.misfit(it)),
            Value::Array(array) => array.clone(),
            Value::File(file) => {
                let string = (*dtype == DataType::STRING).then(|| file.as_string()).flatten();
                match string.and_then(|it| it.reshape(&vec![1; shape.rank().unwrap_or(0)])) {
                    Some(string) => string,
                    None => file.array(&self.named.label)?,
                }
            }
        };
        fitted(array, *dtype, shape).map_err(|error| self.misfit(error))
    }

    fn misfit(&self, error: InputError) -> Error {
        RunError::Unfit { input: self.named.label.clone(), error: error.into() }.into()
    }

    fn info(&self, job: &Job) -> TensorInfo {
        TensorInfo {
            name: self.named.label.clone(),
            tensor: Some(self.named.name.clone()),
            op: job.graph.op(self.tensor.node).into(),
            dtype: self.dtype,
            shape: self.shape.clone(),
            kind: Some(InputKind::Required),
        }
    }
}
