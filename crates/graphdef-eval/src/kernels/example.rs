//! Parsing serialized `tf.Example` messages.

use graphdef_proto::types::{Example, Feature, Features, feature::Kind};
use graphdef_proto::{Attr, DataType as T, Dim, Shape};
use graphdef_tensor::{Array, Dims, Text, element_count};
use prost::Message;

use super::join::concat;
use super::ragged::splits_of;
use super::shape::numbers;
use super::text::utf8;
use super::tokens::sparse_rows;
use super::{Kernel, Outputs};
use crate::assembly::Assembly;
use crate::context::{Context, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::walk::Run;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "ParseExample" => |c| {
            require(c.unread(0)?.rank() == 1, "an input must be a vector")?;
            let (sparse, dense) = (size(c.attrs.int("Nsparse")?)?, size(c.attrs.int("Ndense")?)?);
            let keys = (2..2 + sparse + dense).map(|input| c.string(input));
            let keys = keys.collect::<Result<Vec<_>>>()?;
            parse(c, [&keys[..sparse], &keys[sparse..], &[]], 2 + keys.len())
        },
        "ParseExampleV2" => |c| parse(c, [&keys(c, 2)?, &keys(c, 3)?, &keys(c, 4)?], 5),
        "ParseSingleExample" => |c| {
            require(c.unread(0)?.rank() == 0, "the example must be a scalar")?;
            parse(c, [&c.attrs.strings("sparse_keys")?, &c.attrs.strings("dense_keys")?, &[]], 1)
        },
        _ => return None,
    })
}

/// `None` if the feature holds no list at all.
pub(super) fn values_of(feature: &Feature, dtype: T) -> Result<Option<Array<'static>>> {
    let values = match &feature.kind {
        None => return Ok(None),
        Some(Kind::FloatList(list)) => Array::vector(list.value.clone()),
        Some(Kind::Int64List(list)) => Array::vector(list.value.clone()),
        Some(Kind::BytesList(list)) => {
            Array::string_vector(list.value.iter().map(|text| Text::from(&text[..])).collect())
        }
    };
    require(values.dtype() == dtype, "a feature has another type").map(|()| Some(values))
}

/// The values of one feature in each example; `None` where it is missing.
fn column(examples: &[Features], key: &[u8], dtype: T) -> Result<Vec<Option<Array<'static>>>> {
    let key = utf8(key)?;
    examples
        .iter()
        .map(|example| example.feature.get(key).map_or(Ok(None), |it| values_of(it, dtype)))
        .collect()
}

/// All values of a column, and how many of them each of its entries has.
pub(super) fn listed(
    c: &Context,
    column: Vec<Option<Array>>,
    dtype: T,
) -> Result<(Array<'static>, Dims)> {
    let lengths = column.iter().map(|values| values.as_ref().map_or(0, Array::len)).collect();
    let parts: Vec<_> = column.into_iter().flatten().chain([Array::zeros(dtype, &[0])?]).collect();
    Ok((concat(c, &parts, 0)?, lengths))
}

pub(super) fn keys<'c>(c: &Context<'c, '_>, input: usize) -> Result<Vec<&'c [u8]>> {
    Ok(c.strings(input)?.iter().map(|key| &**key).collect())
}

/// The messages in input 0.
pub(super) fn decoded<M: Message + Default>(c: &Context) -> Result<Vec<M>> {
    require(c.unread(0)?.rank() < 2, "the examples must be a scalar or a vector")?;
    let messages: Result<_, _> = c.strings(0)?.iter().map(|bytes| M::decode(&**bytes)).collect();
    messages.map_err(|_| KernelError::Invalid("a string is not a serialized example"))
}

pub(super) fn types(c: &Context, attr: &'static str, count: usize) -> Result<Vec<T>> {
    let types = if count == 0 { Vec::new() } else { c.attrs.list(attr, Attr::data_type)? };
    require(types.len() == count, "there must be a type for each key").map(|()| types)
}

fn parse(c: &Context, keys: [&[&[u8]]; 3], defaults: usize) -> Outputs<'static> {
    let examples = decoded::<Example>(c)?.into_iter().map(|it| it.features.unwrap_or_default());
    features(c, &Vec::from_iter(examples), keys, ["sparse_types", "dense_shapes"], defaults)
}

/// The keys are those of the sparse, dense and ragged features. `defaults` is an input's index.
pub(super) fn features(
    c: &Context,
    examples: &[Features],
    [sparse, dense, ragged]: [&[&[u8]]; 3],
    [sparse_types, dense_shapes]: [&'static str; 2],
    defaults: usize,
) -> Outputs<'static> {
    let (batch, types) = (c.unread(0)?.dims(), |attr, count| types(c, attr, count));
    let mut groups: [Vec<Array>; 6] = Default::default();
    for (key, dtype) in sparse.iter().zip(types(sparse_types, sparse.len())?) {
        let (values, lengths) = listed(c, column(examples, key, dtype)?, dtype)?;
        let [indices, shape] = match batch {
            [] => {
                let indices = numbers(&Vec::from_iter(0..values.len()), T::INT64)?;
                [reshaped(&indices, &[values.len(), 1])?, numbers(&lengths, T::INT64)?]
            }
            _ => sparse_rows(&lengths)?,
        };
        groups.iter_mut().zip([indices, values, shape]).for_each(|(group, part)| group.push(part));
    }
    let shapes = c.attrs.list(dense_shapes, Attr::shape)?;
    require(shapes.len() == dense.len(), "there must be a shape for each key")?;
    for ((key, shape), input) in dense.iter().zip(shapes).zip(defaults..) {
        let default = c.input(input)?;
        let column = column(examples, key, default.dtype())?;
        groups[3].push(densely(c, utf8(key)?, &column, &shape.to_shape(), default)?);
    }
    let split_types = types("ragged_split_types", ragged.len())?;
    for ((key, dtype), split_type) in
        ragged.iter().zip(types("ragged_value_types", ragged.len())?).zip(split_types)
    {
        let (values, lengths) = listed(c, column(examples, key, dtype)?, dtype)?;
        groups[4].push(values);
        groups[5].push(match batch {
            [] => numbers(&[], split_type)?,
            _ => splits_of(lengths, split_type)?,
        });
    }
    Ok(groups.concat())
}

/// A first dimension of unknown size becomes that of the longest example, and the rest are padded.
fn densely(
    c: &Context,
    key: &str,
    column: &[Option<Array>],
    shape: &Shape,
    default: &Array,
) -> Result<Array<'static>> {
    const MISFIT: &str = "a feature has another number of values than its shape";
    let declared = shape.dims().ok_or(KernelError::Attr("dense_shapes"))?;
    let is_padded = declared.first() == Some(&Dim::UNKNOWN);
    let fixed = declared[is_padded.into()..].iter().map(|dim| size(dim.raw()));
    let mut dims = fixed.collect::<Result<Dims>>()?;
    let step = element_count(&dims).ok_or(KernelError::Attr("dense_shapes"))?;
    if is_padded {
        require(default.len() == 1 && step > 0, "the padding must be one value")?;
        dims.insert(0, column.iter().flatten().map(Array::len).max().unwrap_or(0) / step);
    } else {
        require(default.is_empty() || default.dims() == &*dims, "a default has another shape")?;
    }
    let mut result = Assembly::new(c, default.dtype(), &[c.unread(0)?.dims(), &dims].concat())?;
    let width: usize = dims.iter().product();
    for values in column {
        let length = values.as_ref().map_or(0, Array::len);
        match values {
            None if is_padded => {}
            None if default.is_empty() => return Err(KernelError::MissingFeature(key.into())),
            None => result.push(default, Run::dense(0, width)),
            Some(values) => {
                require(if is_padded { length % step == 0 } else { length == step }, MISFIT)?;
                result.push(values, Run::dense(0, length));
            }
        }
        if is_padded {
            result.push(default, Run { start: 0, step: 0, length: width - length });
        }
    }
    result.finish()
}
