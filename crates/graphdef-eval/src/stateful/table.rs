//! Lookup tables with scalar keys and values.

use foldhash::HashMap;
use graphdef_proto::{Attr, DataType};
use graphdef_tensor::Array;

use super::value::Charge;
use super::{Kernel, Op, Outputs, Value, wrong_handle};
use crate::assembly::Assembly;
use crate::error::{KernelError, Result, require};
use crate::walk::Run;

pub(super) struct Table<'a> {
    key_type: DataType,
    value_type: DataType,
    is_mutable: bool,
    is_filled: bool,
    /// By a key's bytes: one of `batches`, and a position in it.
    entries: HashMap<Box<[u8]>, (usize, usize)>,
    batches: Vec<(Value<'a>, Charge)>,
}

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "HashTableV2" => |op| declare(op, false),
        "MutableHashTableV2" => |op| declare(op, true),
        "InitializeTableV2" | "LookupTableImportV2" => |op| fill(op, true),
        "LookupTableInsertV2" => |op| {
            require(op.state.tables[index(op)?].is_mutable, "the table cannot be changed")?;
            fill(op, false)
        },
        "LookupTableSizeV2" => {
            |op| op.one(Array::scalar(op.state.tables[index(op)?].entries.len() as i64))
        }
        "LookupTableFindV2" => find,
        _ => return None,
    })
}

fn declare<'a>(op: &mut Op<'_, 'a>, is_mutable: bool) -> Outputs<'a> {
    let node = op.attrs.node;
    let (kind, name) = match op.attrs.get("shared_name", Attr::bytes)? {
        [] if op.attrs.flag("use_node_name_sharing")? => ("table", node.name().into()),
        // Nodes in two functions may have one name, but not one place in the file.
        [] => ("private table", node.bytes().as_ptr().addr().to_le_bytes().to_vec()),
        name => ("table", name.to_vec()),
    };
    let key = (kind, op.attrs.get("container", Attr::bytes)?.to_vec(), name);
    let (key_type, value_type) = (op.attrs.dtype("key_dtype")?, op.attrs.dtype("value_dtype")?);
    if !matches!(key_type, DataType::STRING | DataType::INT32 | DataType::INT64) {
        return Err(KernelError::Type(key_type));
    }
    let new = op.state.tables.len();
    let index = *op.state.named.entry(key).or_insert(new);
    if index == new {
        let (is_filled, entries, batches) = (is_mutable, HashMap::default(), Vec::new());
        op.state.tables.push(Table {
            key_type,
            value_type,
            is_mutable,
            is_filled,
            entries,
            batches,
        });
    }
    Ok(vec![Value::Table(index)])
}

fn index(op: &Op) -> Result<usize> {
    let Value::Table(index) = *op.input(0)? else { return wrong_handle() };
    Ok(index)
}

/// The table, once inputs 1 and 2 are known to be of its types.
fn typed_index(op: &Op) -> Result<usize> {
    let table = &op.state.tables[index(op)?];
    let types = (op.array(1)?.dtype(), op.array(2)?.dtype());
    require(types == (table.key_type, table.value_type), "the table has other types")?;
    index(op)
}

fn element<'x>(array: &'x Array, position: usize) -> &'x [u8] {
    match (array.strings(), array.dtype().width().unwrap_or(0)) {
        (Some(strings), _) => &strings[position],
        (None, width) => &array.bytes()[position * width..][..width],
    }
}

fn fill<'a>(op: &mut Op<'_, 'a>, replaces: bool) -> Outputs<'a> {
    let (index, keys, values) = (typed_index(op)?, op.array(1)?.clone(), op.input(2)?.clone());
    require(keys.dims() == values.dims(), "the keys and values differ in shape")?;
    let charge = op.state.charge_places(keys.len())?;
    let table = &mut op.state.tables[index];
    let (was_fixed, before) = (table.is_filled && !table.is_mutable, table.entries.len());
    if was_fixed {
        return require(before == keys.len(), "the table has other contents").map(|()| Vec::new());
    }
    if replaces {
        (table.entries, table.batches) = Default::default();
    }
    let batch = table.batches.len();
    table.batches.push((values.clone(), charge));
    for position in 0..keys.len() {
        let earlier = table.entries.insert(element(&keys, position).into(), (batch, position));
        if let Some((_, earlier)) = earlier.filter(|_| !table.is_mutable) {
            let values = values.array()?;
            require(element(values, earlier) == element(values, position), "a key has two values")?;
        }
    }
    table.is_filled = true;
    Ok(Vec::new())
}

fn find<'a>(op: &mut Op<'_, 'a>) -> Outputs<'a> {
    let (table, keys, default) = (&op.state.tables[typed_index(op)?], op.array(1)?, op.array(2)?);
    require(table.is_filled, "the table is not initialized")?;
    if default.rank() > 0 {
        return Err(KernelError::Unsupported("the default is not a scalar"));
    }
    let mut result = Assembly::new(&op.context(&[]), table.value_type, keys.dims())?;
    for position in 0..keys.len() {
        match table.entries.get(element(keys, position)) {
            Some(&(batch, at)) => result.push(table.batches[batch].0.array()?, Run::dense(at, 1)),
            None => result.push(default, Run::dense(0, 1)),
        }
    }
    op.one(result.finish()?)
}
