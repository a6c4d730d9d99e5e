//! Lookup tables with scalar keys and values.

use foldhash::HashMap;
use graphdef_proto::{Attr, DataType};
use graphdef_tensor::Array;

use super::value::Charge;
use super::{Kernel, Op, Outputs, State, Value, wrong_handle};
use crate::assembly::{Assembly, element};
use crate::context::Attrs;
use crate::error::{KernelError, Result, require};
use crate::read_vocabulary;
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
        "HashTable" | "HashTableV2" => |op| declare(op, false),
        "MutableHashTable" | "MutableHashTableV2" => |op| declare(op, true),
        "InitializeTable" | "InitializeTableV2" | "LookupTableImport" | "LookupTableImportV2" => {
            |op| fill(op, true)
        }
        "InitializeTableFromTextFile" | "InitializeTableFromTextFileV2" => |op| {
            let table = &op.state.tables[index(op)?];
            let name = op.context(std::slice::from_ref(op.array(1)?)).string(0)?;
            let text = (**op.state.files.get(name).ok_or(KernelError::ForeignFile)?).as_ref();
            let columns = read_vocabulary(op.attrs.node, text, table.key_type, table.value_type)?;
            op.inputs.truncate(1);
            for column in columns {
                op.inputs.push(op.state.hold(column)?);
            }
            fill(op, true)
        },
        "LookupTableInsert" | "LookupTableInsertV2" => |op| {
            require(op.state.tables[index(op)?].is_mutable, "the table cannot be changed")?;
            fill(op, false)
        },
        "LookupTableSize" | "LookupTableSizeV2" => {
            |op| op.one(Array::scalar(op.state.tables[index(op)?].entries.len() as i64))
        }
        "LookupTableFind" | "LookupTableFindV2" => find,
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

impl<'a> State<'a> {
    pub fn set_table_of(
        &mut self,
        attrs: Attrs<'_, 'a>,
        keys: Array<'a>,
        values: Array<'a>,
    ) -> Result<()> {
        let declare = kernel(attrs.node.op()).ok_or(KernelError::NoKernel)?;
        let mut inputs = self.run_stateful(declare, attrs, Vec::new())?;
        inputs.extend([self.hold(keys)?, self.hold(values)?]);
        fill(&mut Op { state: self, attrs, inputs }, true).map(drop)
    }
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
