//! Reads the VALUE of `--bind NAME=VALUE` as a tensor.

use graphdef_proto::types::TensorProto;
use graphdef_proto::{DataType, Dim, Shape};
use half::{bf16, f16};

/// One value fills a known shape or is a scalar; a list, with commas or brackets, fills it in
/// row order or is a vector. A string is taken as it is.
pub(super) fn parse(text: &str, dtype: DataType, declared: &Shape) -> Result<TensorProto, String> {
    let is_string = dtype == DataType::STRING;
    let list = text.trim().trim_start_matches('[').trim_end_matches(']');
    let items: Vec<&str> =
        if is_string { vec![text] } else { list.split_terminator(',').map(str::trim).collect() };
    let is_single = is_string || !text.contains([',', '[']);
    let shape = match (declared.element_count(), declared.rank()) {
        (Some(count), _) if count == items.len() as u64 || (is_single && !items.is_empty()) => {
            declared.clone()
        }
        (None, None) if is_single && !items.is_empty() => Shape::scalar(),
        (None, None | Some(1)) if !text.is_empty() => {
            [Dim::new(items.len() as i64)].into_iter().collect()
        }
        _ => return Err(format!("'{text}' does not fill the shape {declared}")),
    };
    let mut tensor = TensorProto {
        dtype: dtype.0,
        tensor_shape: Some(shape.to_proto()),
        ..TensorProto::default()
    };
    for item in items {
        push(&mut tensor, dtype, item)
            .ok_or_else(|| format!("'{item}' is not a value of type {dtype}"))?;
    }
    Ok(tensor)
}

fn push(tensor: &mut TensorProto, dtype: DataType, item: &str) -> Option<()> {
    let truth = match item.to_ascii_lowercase().as_str() {
        "true" | "1" => Some(true),
        "false" | "0" => Some(false),
        _ => None,
    };
    // Older Keras keeps its training flag in a number.
    let number = truth.map_or(item, |truth| if truth { "1" } else { "0" });
    match dtype {
        DataType::BOOL => tensor.bool_val.push(truth?),
        DataType::STRING => tensor.string_val.push(item.to_owned().into()),
        DataType::FLOAT => tensor.float_val.push(number.parse().ok()?),
        DataType::DOUBLE => tensor.double_val.push(number.parse().ok()?),
        DataType::HALF => {
            tensor.half_val.push(f16::from_f64(number.parse().ok()?).to_bits().into())
        }
        DataType::BFLOAT16 => {
            tensor.half_val.push(bf16::from_f64(number.parse().ok()?).to_bits().into())
        }
        DataType::INT8 => tensor.int_val.push(number.parse::<i8>().ok()?.into()),
        DataType::UINT8 => tensor.int_val.push(number.parse::<u8>().ok()?.into()),
        DataType::INT16 => tensor.int_val.push(number.parse::<i16>().ok()?.into()),
        DataType::UINT16 => tensor.int_val.push(number.parse::<u16>().ok()?.into()),
        DataType::INT32 => tensor.int_val.push(number.parse().ok()?),
        DataType::UINT32 => tensor.uint32_val.push(number.parse().ok()?),
        DataType::INT64 => tensor.int64_val.push(number.parse().ok()?),
        DataType::UINT64 => tensor.uint64_val.push(number.parse().ok()?),
        _ => return None,
    }
    Some(())
}
