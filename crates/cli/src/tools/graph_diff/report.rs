//! A change as text and as JSON.

use std::io::{self, Write};

use graphdef_diff::{Change, Detail, Subject, Value, ValueChange, Verdict, WeightChange};
use graphdef_proto::wording::grouped;
use graphdef_proto::{Attr, DataType, Printable, TensorFault};
use graphdef_tensor::Scalar;
use serde_json::json;

use crate::attr_text::AttrText;
use crate::json::TypeAndShape;

/// Details of one change that are shown as text.
const SHOWN_DETAILS: usize = 40;

/// Of a longer field, only so much around the first difference is shown as text.
const SHOWN_BYTES: usize = 400;
const LEADING_BYTES: usize = 40;

fn words(change: &Change) -> (&'static str, &'static str) {
    let verdict = match change.verdict {
        Verdict::Added => "added",
        Verdict::Removed => "removed",
        Verdict::Changed => "changed",
    };
    let subject = match change.subject {
        Subject::Input => "input",
        Subject::Output => "output",
        Subject::Node => "node",
        Subject::Function => "function",
        Subject::Gradient => "gradient",
        Subject::Versions => "graph",
        Subject::Signature => "signature",
        Subject::Asset => "asset",
        Subject::Saver => "saver",
        Subject::Collection => "collection",
        Subject::Object => "object",
        Subject::Variable => "variable",
        Subject::MetaGraph => "metagraph",
    };
    (verdict, subject)
}

fn attr_text(value: Option<Value>) -> Option<String> {
    value.map(|value| match value {
        Value::Attr(attr) => AttrText(attr).to_string(),
        Value::Element(element) => element.to_string(),
    })
}

/// Two texts as they are, or if either is long, their parts around the first difference.
fn excerpts(texts: [&str; 2]) -> [String; 2] {
    let same = texts[0].bytes().zip(texts[1].bytes()).take_while(|(old, new)| old == new).count();
    let is_long = texts.iter().any(|text| text.len() > SHOWN_BYTES);
    let start =
        if is_long { texts[0].floor_char_boundary(same.saturating_sub(LEADING_BYTES)) } else { 0 };
    texts.map(|text| {
        let end = text.floor_char_boundary(start + SHOWN_BYTES);
        let dots = |is_cut| if is_cut { "..." } else { "" };
        [dots(start > 0), &text[start..end], dots(end < text.len())].concat()
    })
}

pub(super) fn write_change(out: &mut impl Write, change: &Change) -> io::Result<()> {
    let (verdict, subject) = words(change);
    let place =
        change.function.map_or(String::new(), |function| format!(" in function {function}"));
    let tags = change.tags.as_ref().map_or(String::new(), |tags| format!(" with tags {tags}"));
    writeln!(
        out,
        "{}",
        Printable(&format!(
            "{verdict:7} {subject} {} ({}){place}{tags}",
            change.name, change.description
        ))
    )?;
    let or_none = |text: &str| if text.is_empty() { "none".to_owned() } else { text.to_owned() };
    for detail in change.details.iter().take(SHOWN_DETAILS) {
        let line = match detail {
            Detail::Field { name, old, new } => {
                let [old, new] = excerpts([old, new]);
                format!("{name}: {} -> {}", or_none(&old), or_none(&new))
            }
            Detail::Attr { name, at, old, new } => {
                let [old, new] =
                    [old, new].map(|value| or_none(&attr_text(*value).unwrap_or_default()));
                format!("attr {name}{at}: {old} -> {new}")
            }
            Detail::Weights { name, change } => format!("attr {name}: {}", weights_text(change)),
            Detail::Values(change) => values_text(change),
        };
        writeln!(out, "          {}", Printable(&line))?;
    }
    if let more @ 1.. = change.details.len().saturating_sub(SHOWN_DETAILS) {
        writeln!(out, "          and {} more (--json)", grouped(more))?;
    }
    Ok(())
}

fn weights_text(change: &WeightChange) -> String {
    let WeightChange { old, new, changed_elements, largest_difference } = *change;
    let (Some(changed), Some(total)) = (changed_elements, old.element_count()) else {
        let faults = [("old", old), ("new", new)].map(|(side, tensor)| match tensor.validate() {
            Ok(_) | Err(TensorFault::Type(_)) => String::new(),
            Err(fault) => format!("; the {side} one {fault}"),
        });
        let (dtype, shape) = (new.dtype(), new.shape().to_shape());
        return format!("{dtype} {shape}, stored differently and not decodable{}", faults.concat());
    };
    if total == 1 {
        return format!("{} -> {}", AttrText(Attr::Tensor(old)), AttrText(Attr::Tensor(new)));
    }
    let changes = changes_text(new.dtype(), [changed, total], largest_difference);
    format!("{} {}, {changes}", new.dtype(), new.shape().to_shape())
}

fn values_text(change: &ValueChange) -> String {
    if let Some([old, new]) = &change.only_elements
        && let (Some(old), Some(new)) = (old.get(0), new.get(0))
        && !matches!(new, Scalar::String(_))
    {
        return format!("{old} -> {new}");
    }
    let counts = [change.changed_elements, change.shape.element_count().unwrap_or(0)];
    changes_text(change.dtype, counts, change.largest_difference)
}

fn changes_text(dtype: DataType, [changed, total]: [u64; 2], largest: Option<f64>) -> String {
    let is_wide = matches!(dtype, DataType::DOUBLE | DataType::COMPLEX128);
    let largest = largest.map_or(String::new(), |largest| {
        let largest = if is_wide { Scalar::Double(largest) } else { Scalar::Float(largest as f32) };
        format!(", largest difference {largest}")
    });
    format!("{} of {} elements changed{largest}", grouped(changed), grouped(total))
}

pub(super) fn as_json(change: &Change) -> serde_json::Value {
    let details = change.details.iter().map(|detail| match detail {
        Detail::Field { name, old, new } => json!({"field": name, "old": old, "new": new}),
        Detail::Attr { name, at, old, new } => {
            let at = Some(at.trim_start()).filter(|at| !at.is_empty());
            json!({"field": "attr", "attr": name, "at": at, "old": attr_text(*old), "new": attr_text(*new)})
        }
        Detail::Weights { name, change } => json!({
            "field": "attr",
            "attr": name,
            "tensor": TypeAndShape::new(change.new.dtype(), &change.new.shape().to_shape()),
            "changed_elements": change.changed_elements,
            "largest_difference": change.largest_difference,
        }),
        Detail::Values(change) => json!({
            "field": "value",
            "tensor": TypeAndShape::new(change.dtype, &change.shape),
            "changed_elements": change.changed_elements,
            "largest_difference": change.largest_difference,
        }),
    });
    let (verdict, subject) = words(change);
    json!({
        "change": verdict,
        "kind": subject,
        "name": change.name,
        "function": change.function,
        "tags": change.tags,
        "description": change.description,
        "details": Vec::from_iter(details),
    })
}
