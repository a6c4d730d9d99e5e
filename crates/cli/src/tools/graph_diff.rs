use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use graphdef_diff::{Change, Detail, Options, Side, Subject, Verdict, WeightChange, diff};
use graphdef_graph::Graph;
use graphdef_ops::is_variable;
use graphdef_proto::{Attr, Printable};
use serde_json::json;

use crate::attr_text::AttrText;
use crate::destination::Destination;
use crate::input::Tags;
use crate::json::{self, TypeAndShape};
use crate::run::note;
use crate::table::grouped;
use crate::{Outcome, Tool};

const AFTER_HELP: &str = "\
Examples:
  graph-diff old.pb new.pb
  graph-diff old.pb new.pb --ignore-weights               Is it the same architecture?
  graph-edit model.pb --bind training=false | graph-diff model.pb -

Exit codes:
  0  no differences
  1  differences
  2  bad usage, unreadable input or a failed write";

/// Show what changed from one graph to another
#[derive(clap::Parser, Debug)]
#[command(name = "graph-diff", version, after_help = AFTER_HELP, arg_required_else_help = true)]
pub struct GraphDiff {
    /// The old model, in any container; - is stdin
    #[arg(value_name = "A")]
    old: PathBuf,

    /// The new model
    #[arg(value_name = "B", default_value = "-")]
    new: PathBuf,

    #[command(flatten)]
    tags: Tags,

    /// Compare weights by type and shape only
    #[arg(long)]
    ignore_weights: bool,

    /// Take floating-point weights that differ by at most X as equal
    #[arg(long, value_name = "X", default_value_t = 0.0)]
    tolerance: f64,

    /// One line of JSON a change
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    destination: Destination,
}

impl Tool for GraphDiff {
    fn run(self) -> Result<Outcome> {
        ensure!(self.tolerance >= 0.0, "--tolerance must be zero or more");
        ensure!([&self.old, &self.new] != [Path::new("-"); 2], "only one of A and B can be stdin");
        let is_default = self.new == Path::new("-");
        let inputs = [
            self.tags.open(Some(&self.old))?,
            self.tags.open(Some(&*self.new).filter(|_| !is_default))?,
        ];
        let (old, new) = (inputs[0].select()?, inputs[1].select()?);
        let graphs = [Graph::new(old.graph), Graph::new(new.graph)];
        let options = Options { ignore_weights: self.ignore_weights, tolerance: self.tolerance };
        let changes = diff(
            Side { graph: &graphs[0], meta_graph: old.meta_graph },
            Side { graph: &graphs[1], meta_graph: new.meta_graph },
            &options,
        );

        let mut out = self.destination.open(&inputs)?;
        for change in &changes {
            if self.json {
                json::write_line(&mut out, &as_json(change))
            } else {
                write_change(&mut out, change)
            }?;
        }
        out.commit()?;
        for (opened, _) in inputs
            .iter()
            .zip(&graphs)
            .filter(|(_, graph)| graph.op_names().iter().any(|op| is_variable(op)))
        {
            note(format_args!(
                "{opened}: its weights are in {}, and were not compared",
                opened.place_of_weights()
            ));
        }
        let [old_producer, new_producer] = graphs.each_ref().map(|graph| graph.versions().producer);
        if old_producer != new_producer {
            note(format_args!("the producer version went from {old_producer} to {new_producer}"));
        }
        Ok(Outcome::findings_if(!changes.is_empty()))
    }
}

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
    };
    (verdict, subject)
}

fn attr_text(value: Option<Attr>) -> Option<String> {
    value.map(|value| AttrText(value).to_string())
}

fn write_change(out: &mut impl Write, change: &Change) -> io::Result<()> {
    let (verdict, subject) = words(change);
    let place =
        change.function.map_or(String::new(), |function| format!(" in function {function}"));
    writeln!(
        out,
        "{}",
        Printable(&format!(
            "{verdict:7} {subject} {} ({}){place}",
            change.name, change.description
        ))
    )?;
    let or_none = |text: &str| if text.is_empty() { "none".to_owned() } else { text.to_owned() };
    for detail in &change.details {
        let line = match detail {
            Detail::Field { name, old, new } => {
                format!("{name}: {} -> {}", or_none(old), or_none(new))
            }
            Detail::Attr { name, old, new } => {
                let [old, new] =
                    [old, new].map(|value| or_none(&attr_text(*value).unwrap_or_default()));
                format!("attr {name}: {old} -> {new}")
            }
            Detail::Weights { name, change } => format!("attr {name}: {}", weights_text(change)),
        };
        writeln!(out, "          {}", Printable(&line))?;
    }
    Ok(())
}

fn weights_text(change: &WeightChange) -> String {
    let WeightChange { old, new, changed_elements, largest_difference } = *change;
    let (Some(changed), Some(total)) = (changed_elements, old.element_count()) else {
        return format!(
            "{} {}, stored differently and not decodable",
            new.dtype(),
            new.shape().to_shape()
        );
    };
    if total == 1 {
        return format!("{} -> {}", AttrText(Attr::Tensor(old)), AttrText(Attr::Tensor(new)));
    }
    let largest = largest_difference
        .map_or(String::new(), |largest| format!(", largest difference {:?}", largest as f32));
    format!(
        "{} {}, {} of {} elements changed{largest}",
        new.dtype(),
        new.shape().to_shape(),
        grouped(changed),
        grouped(total)
    )
}

fn as_json(change: &Change) -> serde_json::Value {
    let details = change.details.iter().map(|detail| match detail {
        Detail::Field { name, old, new } => json!({"field": name, "old": old, "new": new}),
        Detail::Attr { name, old, new } => {
            json!({"field": "attr", "attr": name, "old": attr_text(*old), "new": attr_text(*new)})
        }
        Detail::Weights { name, change } => json!({
            "field": "attr",
            "attr": name,
            "tensor": TypeAndShape::new(change.new.dtype(), &change.new.shape().to_shape()),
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
        "description": change.description,
        "details": Vec::from_iter(details),
    })
}
