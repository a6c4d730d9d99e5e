//! Tensor lists and TensorArrays, as tensors with an axis for their elements.

use graphdef_proto::{Attr, DataType as T};
use graphdef_tensor::Array;

use super::gather::{as_rows, count_to_greatest, overwrite};
use super::{Call, List, Outputs, Rule, Value, many, one};
use crate::error::{Reason, Result, require};
use crate::net::{UNKNOWN, Val, types};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "TensorListReserve" => {
            |c| give(blank(c, "element_dtype", c.indices(1)?, Some(c.indices(0)?))?)
        }
        "EmptyTensorList" => {
            |c| give(blank(c, "element_dtype", c.net.int(0), Some(c.indices(0)?))?)
        }
        "TensorListFromTensor" => |c| give(List::of(c.input(0)?)),
        "TensorListSetItem" => |c| {
            let list = List { grows: c.flag("resize_if_index_out_of_bounds"), ..list(c, 0)? };
            give(list.write(c.indices(1)?, c.input(2)?))
        },
        "TensorListPushBack" => |c| {
            let list = list(c, 0)?;
            give(List { length: list.length + 1, ..list.write(list.length, c.input(1)?) })
        },
        "TensorListScatterIntoExistingList" => |c| {
            let list = List { grows: true, ..list(c, 0)? };
            give(list.write_all(c.ranked(2, 1)?.cast(T::INT64), c.input(1)?))
        },
        "TensorListConcat" | "TensorListConcatV2" => |c| concat(c, list(c, 0)?),
        "TensorArrayConcatV3" | "TensorArrayConcatV2" => |c| concat(c, array(c)?),
        "TensorListGetItem" => |c| read(c, list(c, 0)?),
        "TensorListStack" => |c| one(list(c, 0)?.stack(c.result_dims())?),
        "TensorListGather" => |c| gather(c, list(c, 0)?),
        "TensorListLength" => |c| one(list(c, 0)?.length),
        "TensorArrayV3" | "TensorArrayV2" | "TensorArray" => |c| {
            let declared = c.attr("element_shape", Attr::shape)?.to_shape();
            let declared = declared
                .dims()
                .map(|dims| c.net.ints(&Vec::from_iter(dims.iter().map(|it| it.raw()))));
            let (grows, stays_uniform) =
                (c.flag("dynamic_size"), c.flag("identical_element_shapes"));
            Ok(vec![
                Value::List(List {
                    grows,
                    stays_uniform,
                    is_uniform: stays_uniform,
                    ..blank(c, "dtype", c.indices(0)?, declared)?
                });
                2
            ])
        },
        "TensorArrayWriteV3" | "TensorArrayWriteV2" | "TensorArrayWrite" => {
            |c| give(array(c)?.write(c.indices(1)?, c.input(2)?))
        }
        "TensorArrayScatterV3" | "TensorArrayScatterV2" | "TensorArrayScatter" => |c| {
            let (list, places, rows) = (array(c)?, c.ranked(1, 1)?, c.input(2)?);
            let all =
                List { grows: list.grows, stays_uniform: list.stays_uniform, ..List::of(rows) };
            give(if list.is_blank() && counts_to(places, list.length) {
                all
            } else {
                list.write_all(places.cast(T::INT64), rows)
            })
        },
        "TensorArrayUnpack" => |c| give(List::of(c.input(1)?)),
        "TensorArrayReadV3" | "TensorArrayReadV2" | "TensorArrayRead" => |c| read(c, array(c)?),
        "TensorArrayGatherV3" | "TensorArrayGatherV2" | "TensorArrayGather" => {
            |c| gather(c, array(c)?)
        }
        "TensorArrayPack" => |c| one(array(c)?.stack(c.result_dims())?),
        "TensorArraySizeV3" | "TensorArraySizeV2" | "TensorArraySize" => |c| one(array(c)?.length),
        _ => return None,
    })
}

fn give(list: List<'_>) -> Outputs<'_> {
    Ok(vec![Value::List(list)])
}

fn list<'n>(c: &Call<'_, 'n>, index: usize) -> Result<List<'n>> {
    if let Value::List(list) = c.value(index)? {
        Ok(*list)
    } else {
        Err(Reason::Unsupported("its list has no known origin"))
    }
}

/// An array's content goes with its flow, which is the last input. The oldest start from a number.
fn array<'n>(c: &Call<'_, 'n>) -> Result<List<'n>> {
    let flow = c.values.len().saturating_sub(1);
    if c.input(flow).is_ok_and(|it| it.constant().is_some()) { list(c, 0) } else { list(c, flow) }
}

fn blank<'n>(
    c: &Call<'_, 'n>,
    dtype: &'static str,
    length: Val<'n>,
    shape: Option<Val<'n>>,
) -> Result<List<'n>> {
    let dtype = c.attr(dtype, Attr::data_type)?;
    let nothing = Array::zeros(dtype, &[0]).ok().filter(|_| types::in_onnx(dtype).is_some());
    let list = List::of(c.net.constant(nothing.ok_or(Reason::Type(dtype))?));
    let element_shape = shape.filter(|it| it.rank() == Some(1));
    Ok(List { length: length.scalar(), is_whole: false, is_uniform: false, element_shape, ..list })
}

/// Whether `places` are the numbers from zero up to `length`.
fn counts_to<'n>(places: Val<'n>, length: Val<'n>) -> bool {
    match (places.operands("Range").as_deref(), places.ints()) {
        (Some(&[start, limit, step]), _) => {
            [start, step].map(Val::number) == [Some(0.0), Some(1.0)]
                && limit.uncast() == length.uncast()
        }
        (_, Some(places)) => {
            length.number() == Some(places.len() as f64)
                && (0..).zip(places).all(|(at, it)| at == it)
        }
        _ => false,
    }
}

fn read<'n>(c: &Call<'_, 'n>, list: List<'n>) -> Outputs<'n> {
    one(list.rows(c.result_dims())?.gather(0, c.input(1)?.scalar()))
}

/// The elements joined along their first axis, and the length of each.
fn concat<'n>(c: &Call<'_, 'n>, list: List<'n>) -> Outputs<'n> {
    let declared = list.element_shape.and_then(Val::ints);
    let all = list
        .rows(declared.or(
            c.result_dims().filter(|_| list.is_uniform).map(|dims| vec![UNKNOWN; dims.len()]),
        ))?;
    many([as_rows(all, 2)?, all.dim(1).expand(c.net.vector(&[all.dim(0)]))])
}

fn gather<'n>(c: &Call<'_, 'n>, list: List<'n>) -> Outputs<'n> {
    let places = c.ranked(1, 1)?;
    if counts_to(places, list.length) {
        return one(list.stack(c.result_dims())?);
    }
    let dims = c.result_dims().filter(|dims| !dims.is_empty()).ok_or(Reason::UnknownShape)?;
    one(list.rows(Some(dims[1..].to_vec()))?.gather(0, places))
}

impl<'n> List<'n> {
    pub fn of(items: Val<'n>) -> Self {
        let length = items.dim(0);
        List {
            items,
            length,
            is_whole: true,
            is_uniform: true,
            stays_uniform: false,
            grows: false,
            element_shape: None,
            last_write: None,
        }
    }

    /// Whether nothing has been written to it.
    pub fn is_blank(&self) -> bool {
        self.items.constant().is_some_and(|items| items.dims() == [0])
    }

    /// All elements, given their shape.
    fn sized(&self, length: Val<'n>, element: &[Val<'n>]) -> Val<'n> {
        let (net, flat) = (self.items.net, self.items.reshape_to(&[UNKNOWN]));
        let shape = net.vector(&[&[length], element].concat());
        let missing = shape.reduce("ReduceProd", &[0], false) - flat.dim(0);
        flat.pad(&[[net.int(0), missing]], flat.zero()).reshape(shape)
    }

    pub fn changed(self, items: Val<'n>, length: Val<'n>) -> Self {
        List {
            items,
            length,
            is_whole: false,
            is_uniform: self.stays_uniform,
            last_write: None,
            ..self
        }
    }

    fn write(self, index: Val<'n>, element: Val<'n>) -> Self {
        let index = index.scalar();
        let length = if self.grows { self.length.max(index + 1) } else { self.length };
        let room = self.sized(length.max(index + 1), &[element.shape()]);
        let items =
            room.apply("ScatterND", &[index.reshape_to(&[1, 1]), element.unsqueeze([0])], vec![]);
        List {
            last_write: Some([self.items, index, element]),
            ..self.changed(items.with_dims(room.dims()), length)
        }
    }

    /// Writes a row of `rows` at each of `places`.
    fn write_all(self, places: Val<'n>, rows: Val<'n>) -> Self {
        let length =
            if self.grows { self.length.max(count_to_greatest(places)) } else { self.length };
        let items = overwrite(self.sized(length, &[rows.shape().tail(0, 1)]), places, rows);
        List { is_uniform: self.stays_uniform || self.is_blank(), ..self.changed(items, length) }
    }

    /// As [`List::stack`], for ops that also work on elements of different shapes.
    fn rows(&self, element: Option<Vec<i64>>) -> Result<Val<'n>> {
        let is_fixed = element.as_ref().is_some_and(|dims| !dims.contains(&UNKNOWN));
        require(
            self.is_uniform || is_fixed,
            Reason::Unsupported("the elements may differ in shape"),
        )?;
        self.stack(element.map(|dims| [vec![UNKNOWN], dims].concat()))
    }

    /// `dims` are those of the result. The sizes that the list declares count even if it is empty.
    fn stack(&self, dims: Option<Vec<i64>>) -> Result<Val<'n>> {
        if self.is_whole {
            return Ok(self.items);
        }
        let net = self.items.net;
        let dims = dims
            .or(self.items.dims().filter(|_| !self.is_blank()))
            .filter(|it| !it.is_empty())
            .ok_or(Reason::UnknownShape)?;
        let held = net.vector(&[self.items.shape(), net.ints(&vec![0; dims.len()])]);
        let size =
            |axis: usize| match (dims[axis], self.element_shape.map(|it| it.at(axis as i64 - 1))) {
                (UNKNOWN, Some(declared)) => {
                    declared.unless(declared.less(0), held.at(axis as i64))
                }
                (UNKNOWN, None) => held.at(axis as i64),
                (size, _) => net.int(size),
            };
        Ok(self.sized(self.length, &Vec::from_iter((1..dims.len()).map(size))))
    }
}
