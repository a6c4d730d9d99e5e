//! `--run`: the results of both models on the same inputs.

use std::io::{self, Write};

use graphdef::{Array, Compared, Comparison, Difference, Tolerance};
use graphdef_proto::Printable;
use graphdef_proto::wording::{counted, grouped};
use serde_json::{Value, json};

use crate::json::{TypeAndShape, write_line};

/// What rounding in another order can do to a model in `float32`.
pub(super) const USUAL_TOLERANCE: Tolerance = Tolerance::Relative(1e-4);

/// A line for each output and, if any differs, one for the first tensor that does.
pub(super) fn write(out: &mut impl Write, comparison: &Comparison, json: bool) -> io::Result<()> {
    let outputs = comparison.outputs.iter().map(|compared| ("output", compared));
    for (kind, compared) in outputs.chain(comparison.first.iter().map(|first| ("first", first))) {
        if json {
            write_line(out, &as_json(kind, compared))?;
        } else {
            writeln!(out, "{kind} {}: {}", Printable(&compared.name), as_text(compared))?;
        }
    }
    Ok(())
}

fn as_text(compared: &Compared) -> String {
    let (old, new) = match (&compared.old, &compared.new) {
        (Some(old), Some(new)) => (old, new),
        (Some(_), None) => return "only the old model has it".into(),
        (None, _) => return "only the new model has it".into(),
    };
    let Some(Difference { largest, count, allowed }) = compared.difference else {
        return format!("{} {} -> {} {}", old.dtype(), old.shape(), new.dtype(), new.shape());
    };
    let extent = format!("{} of {}", grouped(count), counted(old.len(), "element"));
    match (count, largest) {
        (0, 0.0) => "equal".into(),
        (0, _) => format!("largest difference {largest:.2e}, within {allowed:.2e}"),
        (_, 0.0) => format!("differs in {extent}"),
        _ => format!("largest difference {largest:.2e}, past {allowed:.2e} in {extent}"),
    }
}

fn as_json(kind: &str, compared: &Compared) -> Value {
    let facts = |array: &Array| TypeAndShape::new(array.dtype(), &array.shape());
    let (old, new) = (compared.old.as_ref().map(facts), compared.new.as_ref().map(facts));
    let mut json = json!({ "kind": kind, "name": compared.name, "old": old, "new": new });
    if let Some(Difference { largest, count, allowed }) = compared.difference {
        json["largest_difference"] =
            if largest.is_finite() { largest.into() } else { "inf".into() };
        json["tolerance"] = allowed.into();
        json["differing"] = count.into();
    }
    json["differs"] = compared.differs().into();
    json
}
