//! Hash tables.

use super::prelude::*;
use crate::Handle;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "HashTable"
        | "MutableHashTable"
        | "MutableHashTableOfTensors"
        | "MutableDenseHashTable" => |c| c.signature("-> [2]"),
        "HashTableV2" | "AnonymousHashTable" => |c| match c.sharp {
            true => table(c, Shape::scalar(), Shape::scalar()),
            false => scalar(c),
        },
        "MutableHashTableV2" | "AnonymousMutableHashTable" => {
            |c| table(c, Shape::scalar(), Shape::scalar())
        }
        "MutableHashTableOfTensorsV2" | "AnonymousMutableHashTableOfTensors" => {
            |c| table(c, Shape::scalar(), c.attr_shape("value_shape")?)
        }
        "MutableDenseHashTableV2" | "AnonymousMutableDenseHashTable" => {
            |c| table(c, c.shape(0).at_most(1)?.clone(), c.attr_shape("value_shape")?)
        }
        "LookupTableFind" => |c| {
            c.shape(2).at_most(1)?;
            c.signature("[2] -> _")
        },
        "LookupTableFindV2" => find,
        "LookupTableSize" => |c| c.signature("[2] -> []"),
        "LookupTableSizeV2" => |c| c.signature("[] -> []"),
        "LookupTableExport" => |c| c.signature("[2] -> [?] _"),
        "LookupTableExportV2" => |c| {
            c.dims::<0>(0)?;
            entries(c, "Tkeys", "Tvalues").map(drop)
        },
        "LookupTableInsert" | "LookupTableImport" => |c| c.signature("[2]"),
        "LookupTableInsertV2" => |c| c.signature("[]"),
        "LookupTableImportV2" => |c| c.signature("[] [n] [n,*]"),
        "LookupTableRemoveV2" => |c| c.signature("[] [?,*]"),
        "InitializeTable" => |c| c.signature("[2] [n] [n]"),
        "InitializeTableV2" => |c| c.signature("[] [n] [n]"),
        "InitializeTableFromTextFile" => |c| c.signature("[2] []"),
        "InitializeTableFromTextFileV2" | "InitializeTableFromDataset" => |c| c.signature("[] []"),
        _ => return None,
    })
}

fn table(c: &mut Context, key: Shape, value: Shape) -> Result {
    let types = [c.attr_type("key_dtype")?, c.attr_type("value_dtype")?];
    c.set_handle(0, Handle::new(types.into_iter().zip([key, value])));
    scalar(c)
}

/// The shapes of the table's keys and values, whose types must be those in these attrs.
fn entries<'c>(
    c: &Context<'c>,
    key_attr: &str,
    value_attr: &str,
) -> Result<Option<[&'c Shape; 2]>> {
    let Some([key, value]) = c.handle(0).map(|table| table.components.as_slice()) else {
        return Ok(None);
    };
    let agree = key.0 == c.attr_type(key_attr)? && value.0 == c.attr_type(value_attr)?;
    require!(agree, "the table maps {} to {}", key.0, value.0);
    Ok(Some([&key.1, &value.1]))
}

fn find(c: &mut Context) -> Result {
    c.dims::<0>(0)?;
    let Some([key, value]) = entries(c, "Tin", "Tout")? else { return Ok(()) };
    let Some(key_rank) = key.rank() else { return Ok(()) };
    let batch = c.shape(1).at_least(key_rank)?.without_last(key_rank);
    c.shape(1).merge(&batch.concat(key))?;
    c.output(batch.concat(value))
}
