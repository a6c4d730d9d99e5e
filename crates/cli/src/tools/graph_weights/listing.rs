//! The list of tensors, as text and as JSON.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use graphdef::{Role, Scalar, Statistics, Weight};
use graphdef_proto::wording::{byte_size, counted, grouped};
use serde::Serialize;
use serde_json::Number;

use crate::destination::Writer;
use crate::json::{Shown, TypeAndShape, write_line};
use crate::table::Table;

/// One for each tensor, if `--stats` asked.
type AllStatistics<'s> = Option<&'s [Option<Statistics>]>;

pub(super) fn write_text(
    out: &mut Writer,
    tensors: &[Weight],
    all: AllStatistics,
) -> io::Result<()> {
    let mut table = Table::default();
    let mut add_row = |cells: Vec<String>| {
        table.row(&cells.iter().map(|cell| cell as &dyn Display).collect::<Vec<_>>());
    };
    let more = all.map(|_| ["MIN", "MAX", "MEAN", "ZEROS", "NANS", "INFS"]).into_iter().flatten();
    add_row(
        ["NAME", "TYPE", "SHAPE", "SIZE", "ROLE"].into_iter().chain(more).map(Into::into).collect(),
    );
    let mut totals: BTreeMap<Role, (usize, u64, u64)> = BTreeMap::new();
    for (position, tensor) in tensors.iter().enumerate() {
        let Weight { name, dtype, shape, role, .. } = tensor;
        let bytes = tensor.bytes();
        let size = bytes.map_or("?".into(), byte_size);
        let mut cells =
            vec![name.clone(), dtype.to_string(), shape.to_string(), size, role.to_string()];
        if let Some(found) = all.and_then(|all| all[position]) {
            let [least, greatest] = found.range.map_or([None; 2], |range| range.map(Some));
            cells.extend([least, greatest, found.mean.map(Scalar::Double)].map(rounded));
            cells.extend([found.zeros, found.nans, found.infinities].map(grouped));
        }
        add_row(cells);
        let (count, elements, size) = totals.entry(*role).or_default();
        *count += 1;
        *elements = elements.saturating_add(shape.element_count().unwrap_or(0));
        *size = size.saturating_add(bytes.unwrap_or(0));
    }
    table.write(out, "")?;
    let mut sums = Table::default();
    for (role, (count, elements, size)) in totals {
        sums.row(&[
            &role,
            &counted(count, "tensor"),
            &counted(elements, "element"),
            &byte_size(size),
        ]);
    }
    writeln!(out, "\n{}", if tensors.is_empty() { "No tensors" } else { "Totals" })?;
    sums.write(out, "  ")
}

/// Four significant digits are enough to read; JSON has all.
fn rounded(number: Option<Scalar>) -> String {
    match number {
        Some(Scalar::Int(value)) => value.to_string(),
        _ => {
            let short = number.and_then(Scalar::to_f64).map(|value| format!("{value:.3e}"));
            short
                .and_then(|it| it.parse().ok())
                .map_or("-".into(), |it| Scalar::Double(it).to_string())
        }
    }
}

#[derive(Serialize)]
struct Line<'a> {
    name: &'a str,
    key: Option<&'a str>,
    #[serde(flatten)]
    kind: TypeAndShape,
    bytes: Option<u64>,
    role: Shown<Role>,
    #[serde(flatten)]
    numbers: Option<Numbers>,
}

#[derive(Serialize)]
struct Numbers {
    min: Option<Number>,
    max: Option<Number>,
    mean: Option<f64>,
    zeros: Option<u64>,
    nans: Option<u64>,
    infinities: Option<u64>,
}

pub(super) fn write_json(
    out: &mut Writer,
    tensors: &[Weight],
    all: AllStatistics,
) -> io::Result<()> {
    let number = |scalar: Scalar| match scalar {
        Scalar::Int(value) => Number::from_i128(value),
        _ => Number::from_f64(scalar.to_f64()?),
    };
    tensors.iter().enumerate().try_for_each(|(position, tensor)| {
        let numbers = all.map(|all| all[position]).map(|found| Numbers {
            min: found.and_then(|it| number(it.range?[0])),
            max: found.and_then(|it| number(it.range?[1])),
            mean: found.and_then(|it| it.mean),
            zeros: found.map(|it| it.zeros),
            nans: found.map(|it| it.nans),
            infinities: found.map(|it| it.infinities),
        });
        let kind = TypeAndShape::new(tensor.dtype, &tensor.shape);
        let (key, bytes, role) = (tensor.key(), tensor.bytes(), Shown(tensor.role));
        write_line(out, &Line { name: &tensor.name, key, kind, bytes, role, numbers })
    })
}
