//! Tables of constants.

use graphdef_proto::DataType as T;
use graphdef_tensor::Array;

use super::{Call, Rule, Table, Value, one};
use crate::error::{Reason, Result};
use crate::net::{Attribute, Val};

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "LookupTableFind" | "LookupTableFindV2" => |c| {
            let (table, keys, default) = (table(c)?, c.input(1)?, c.input(2)?);
            if table.values.rank() != Some(1) || default.rank() != Some(0) {
                return Err(Reason::Unsupported("the table's values are not scalars"));
            }
            // A missing key is at -1, and so gets the last value.
            one(Val::concat(&[table.values, default.raised_to(1)], 0)
                .gather(0, position(keys, &table.keys)?))
        },
        "LookupTableSize" | "LookupTableSizeV2" => |c| {
            let keys = &table(c)?.keys;
            let distinct = keys.ints().map(|all| last_positions(all).0.len());
            one(c.net.int(distinct.unwrap_or_else(|| last_positions(texts(keys)).0.len()) as i64))
        },
        _ => return None,
    })
}

fn table<'c, 'n>(c: &'c Call<'_, 'n>) -> Result<&'c Table<'n>> {
    if let Value::Table(table) = c.value(0)? { Ok(table) } else { Err(Reason::Malformed) }
}

fn texts(keys: &Array) -> Vec<Vec<u8>> {
    keys.strings().unwrap_or_default().iter().map(|text| text.to_vec()).collect()
}

/// The distinct keys, and where each stands last.
fn last_positions<K: Ord>(keys: Vec<K>) -> (Vec<K>, Vec<i64>) {
    std::collections::BTreeMap::from_iter(keys.into_iter().zip(0..)).into_iter().unzip()
}

/// The position of each element of `x` among `keys`, or -1.
pub(super) fn position<'n>(x: Val<'n>, keys: &Array) -> Result<Val<'n>> {
    if keys.is_empty() {
        return Ok(x.net.int(-1).expand(x.shape()));
    }
    let (x, keys, positions) = match keys.ints() {
        Some(keys) => {
            let (keys, positions) = last_positions(keys);
            (x.cast(T::INT64), ("keys_int64s", Attribute::Ints(keys)), positions)
        }
        None if keys.dtype() == T::STRING => {
            let (keys, positions) = last_positions(texts(keys));
            (x, ("keys_strings", Attribute::Texts(keys)), positions)
        }
        None => return Err(Reason::Type(keys.dtype())),
    };
    let attributes = vec![
        keys,
        ("values_int64s", Attribute::Ints(positions)),
        ("default_int64", Attribute::Int(-1)),
    ];
    Ok(x.apply_as("LabelEncoder", &[], attributes, T::INT64).with_dims(x.dims()))
}
