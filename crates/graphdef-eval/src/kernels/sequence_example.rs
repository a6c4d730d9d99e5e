//! Parsing serialized `tf.SequenceExample` messages: features of the whole, and lists of them by step.

use graphdef_proto::types::{Feature, SequenceExample};
use graphdef_proto::{Attr, DataType as T};
use graphdef_tensor::{Array, Dims, element_count};

use super::example::{decoded, features, keys, listed, types, values_of};
use super::shape::numbers;
use super::text::utf8;
use super::{Kernel, Outputs};
use crate::assembly::Assembly;
use crate::context::{Context, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{load, store};
use crate::walk::Run;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "ParseSingleSequenceExample" => |c| {
            require(c.unread(0)?.rank() == 0, "the example must be a scalar")?;
            let mut next = 2usize;
            let mut group = |attr| {
                let first = next;
                next = next.saturating_add(size(c.attrs.int(attr)?)?);
                (first..next).map(|input| c.string(input)).collect::<Result<Vec<_>>>()
            };
            let context = [group("Ncontext_sparse")?, group("Ncontext_dense")?];
            let [sparse, dense] = [group("Nfeature_list_sparse")?, group("Nfeature_list_dense")?];
            let optional = keys(c, 1)?;
            let dense = Vec::from_iter(dense.into_iter().map(|key| (key, optional.contains(&key))));
            let mut outputs = parse(c, context, &sparse, &dense, next)?;
            outputs.truncate(outputs.len() - dense.len());
            Ok(outputs)
        },
        "ParseSequenceExampleV2" => |c| {
            if !c.unread(4)?.is_empty() || !c.unread(7)?.is_empty() {
                return Err(KernelError::Unsupported("a feature is ragged"));
            }
            let dense = Vec::from_iter(
                keys(c, 6)?.into_iter().zip(load::<bool>(c.input(8)?)?.iter().copied()),
            );
            parse(c, [keys(c, 2)?, keys(c, 3)?], &keys(c, 5)?, &dense, 9)
        },
        _ => return None,
    })
}

/// Each dense list comes with whether it may be missing. The last outputs are their lengths.
fn parse(
    c: &Context,
    context: [Vec<&[u8]>; 2],
    sparse: &[&[u8]],
    dense: &[(&[u8], bool)],
    defaults: usize,
) -> Outputs<'static> {
    let mut examples = decoded::<SequenceExample>(c)?;
    let wholes =
        Vec::from_iter(examples.iter_mut().map(|it| it.context.take().unwrap_or_default()));
    let attrs = ["context_sparse_types", "context_dense_shapes"];
    let mut groups: [Vec<Array>; 6] = Default::default();
    groups[0] = features(c, &wholes, [&context[0], &context[1], &[]], attrs, defaults)?;
    let lists = |key| {
        let key = utf8(key)?;
        let lists = examples
            .iter()
            .map(|it| Some(&it.feature_lists.as_ref()?.feature_list.get(key)?.feature[..]));
        Ok::<_, KernelError>(Vec::from_iter(lists))
    };
    for (key, dtype) in sparse.iter().zip(types(c, "feature_list_sparse_types", sparse.len())?) {
        let parts = Steps::of(c, &lists(key)?, dtype)?.sparsely(c)?;
        groups[1..].iter_mut().zip(parts).for_each(|(group, part)| group.push(part));
    }
    let shapes = c.attrs.list("feature_list_dense_shapes", Attr::shape)?;
    require(shapes.len() == dense.len(), "there must be a shape for each key")?;
    let kinds = types(c, "feature_list_dense_types", dense.len())?.into_iter().zip(shapes);
    for (&(key, is_optional), (dtype, shape)) in dense.iter().zip(kinds) {
        let (lists, shape) = (lists(key)?, shape.to_shape());
        if !is_optional && lists.iter().any(Option::is_none) {
            return Err(KernelError::MissingFeature(utf8(key)?.into()));
        }
        let dims = shape.dims().ok_or(KernelError::Attr("feature_list_dense_shapes"))?;
        let steps = Steps::of(c, &lists, dtype)?;
        groups[4].push(
            steps.densely(c, &dims.iter().map(|dim| size(dim.raw())).collect::<Result<Dims>>()?)?,
        );
        groups[5].push(reshaped(&numbers(&steps.counts, T::INT64)?, c.unread(0)?.dims())?);
    }
    Ok(groups.concat())
}

/// One list of all examples.
struct Steps {
    values: Array<'static>,
    /// The number of steps in each example, and of values in each step.
    counts: Dims,
    lengths: Dims,
}

fn longest(sizes: &[usize]) -> usize {
    sizes.iter().copied().max().unwrap_or(0)
}

impl Steps {
    fn of(c: &Context, lists: &[Option<&[Feature]>], dtype: T) -> Result<Steps> {
        let lists = lists.iter().map(|list| list.unwrap_or_default());
        let steps = lists.clone().flatten().map(|step| values_of(step, dtype));
        let (values, lengths) = listed(c, steps.collect::<Result<_>>()?, dtype)?;
        Ok(Steps { values, counts: lists.map(<[_]>::len).collect(), lengths })
    }

    fn sparsely(self, c: &Context) -> Result<[Array<'static>; 3]> {
        let skipped = 1 - c.unread(0)?.rank();
        let steps = self
            .counts
            .iter()
            .zip(0..)
            .flat_map(|(&count, example)| (0..count as i64).map(move |step| [example, step]));
        let places = steps.zip(&self.lengths).flat_map(|([example, step], &length)| {
            (0..length as i64).flat_map(move |at| [example, step, at].into_iter().skip(skipped))
        });
        let indices = store(places.collect(), T::INT64, &[self.values.len(), 3 - skipped])?;
        let shape = [self.counts.len(), longest(&self.counts), longest(&self.lengths)];
        Ok([indices, self.values, numbers(&shape[skipped..], T::INT64)?])
    }

    fn densely(&self, c: &Context, dims: &[usize]) -> Result<Array<'static>> {
        let width = element_count(dims).ok_or(KernelError::Attr("feature_list_dense_shapes"))?;
        require(
            self.lengths.iter().all(|&length| length == width),
            "a step has another number of values than its shape",
        )?;
        let (most, zero) = (longest(&self.counts), Array::zeros(self.values.dtype(), &[])?);
        let mut result =
            Assembly::filled(c, &zero, &[c.unread(0)?.dims(), &[most], dims].concat())?;
        self.counts.iter().enumerate().fold(0, |start, (example, count)| {
            result.overwrite(
                Run::dense(example * most * width, count * width),
                &self.values,
                start,
            );
            start + count * width
        });
        result.finish()
    }
}
