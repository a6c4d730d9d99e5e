//! `--run`: the results of both models on the same inputs.

use std::io::Write;
use std::ops::ControlFlow;

use anyhow::Result;
use foldhash::HashMap;
use graphdef_graph::InputName;
use graphdef_proto::Printable;
use graphdef_proto::wording::{counted, grouped};
use graphdef_run::{Difference, Job, Tolerance};
use graphdef_tensor::Array;
use serde_json::{Value, json};

use crate::input::Opened;
use crate::json::TypeAndShape;
use crate::running::{Port, RunOptions, Subject, failure};

/// What rounding in another order can do to a model in `float32`.
pub(super) const USUAL_TOLERANCE: Tolerance = Tolerance::Relative(1e-4);

/// One line of the report, as text and as JSON.
pub(super) struct Line {
    pub differs: bool,
    text: String,
    json: Value,
}

impl Line {
    fn new(kind: &str, name: &str, pair: [Option<&Array>; 2], tolerance: Tolerance) -> Line {
        let [old, new] =
            pair.map(|array| array.map(|it| TypeAndShape::new(it.dtype(), &it.shape())));
        let mut json = json!({ "kind": kind, "name": name, "old": old, "new": new });
        let (differs, text) = match pair {
            [Some(old), Some(new)] => match Difference::between(old, new, tolerance) {
                Some(Difference { largest, count, allowed }) => {
                    json["largest_difference"] =
                        if largest.is_finite() { largest.into() } else { "inf".into() };
                    (json["tolerance"], json["differing"]) = (allowed.into(), count.into());
                    let extent = format!("{} of {}", grouped(count), counted(old.len(), "element"));
                    let text = match (count, largest) {
                        (0, 0.0) => "equal".into(),
                        (0, _) => format!("largest difference {largest:.2e}, within {allowed:.2e}"),
                        (_, 0.0) => format!("differs in {extent}"),
                        _ => format!(
                            "largest difference {largest:.2e}, past {allowed:.2e} in {extent}"
                        ),
                    };
                    (count > 0, text)
                }
                None => (
                    true,
                    format!("{} {} -> {} {}", old.dtype(), old.shape(), new.dtype(), new.shape()),
                ),
            },
            [Some(_), None] => (true, "only the old model has it".into()),
            [None, _] => (true, "only the new model has it".into()),
        };
        json["differs"] = differs.into();
        Line { differs, text: format!("{kind} {}: {text}", Printable(name)), json }
    }

    pub fn write(&self, out: &mut impl Write, as_json: bool) -> std::io::Result<()> {
        if as_json {
            crate::json::write_line(out, &self.json)
        } else {
            writeln!(out, "{}", self.text)
        }
    }
}

/// A line for each output and, if any differs, one for the first tensor that does.
pub(super) fn compare(
    inputs: [&Opened; 2],
    options: &RunOptions,
    tolerance: Tolerance,
) -> Result<Vec<Line>> {
    let subjects = [Subject::new(inputs[0], options)?, Subject::new(inputs[1], options)?];
    let graphs = subjects.each_ref().map(Subject::graph);
    let (old_job, fed) = subjects[0].job(&graphs[0], None)?;
    let jobs = [old_job, subjects[1].job(&graphs[1], Some(&fed))?.0];
    let results = |side: usize| -> Result<Vec<(&Port, Array)>> {
        let values =
            jobs[side].run().map_err(|error| failure(subjects[side].opened, &jobs[side], error))?;
        Ok(subjects[side].outputs.iter().filter(|port| port.is_tensor()).zip(values).collect())
    };
    let (old, mut new) = (results(0)?, results(1)?);
    let only = ([old.len(), new.len()] == [1, 1]).then_some(0);
    let (mut lines, mut values_differ) = (Vec::new(), false);
    for (port, value) in &old {
        let other =
            port.counterpart(new.iter().map(|(port, _)| *port)).or(only).map(|at| new.remove(at).1);
        let line = Line::new("output", &port.label, [Some(value), other.as_ref()], tolerance);
        values_differ |= line.differs && other.is_some();
        lines.push(line);
    }
    lines.extend(
        new.iter()
            .map(|(port, value)| Line::new("output", &port.label, [None, Some(value)], tolerance)),
    );
    if values_differ {
        lines.extend(first_difference(&jobs, tolerance));
    }
    Ok(lines)
}

/// Runs both again, and compares the tensors outside loops and functions that have one name.
/// `None` also if keeping them would pass the memory limit before one differs.
fn first_difference([old, new]: &[Job; 2], tolerance: Tolerance) -> Option<Line> {
    let (mut kept, mut room) = (HashMap::default(), old.limits.bytes);
    _ = old.run_watched(&mut |graph, tensor, array| {
        let name = graph.name(tensor.node);
        if graph.function().is_none()
            && graph.frames().of_outputs(tensor.node).is_none()
            && new.graph.find(name).is_some()
        {
            let Some(left) = room.checked_sub(array.byte_size()) else {
                return ControlFlow::Break(());
            };
            room = left;
            kept.insert((name, tensor.port), array.clone());
        }
        ControlFlow::Continue(())
    });
    let mut first = None;
    _ = new.run_watched(&mut |graph, tensor, array| {
        let name = graph.name(tensor.node);
        let Some(earlier) =
            kept.remove(&(name, tensor.port)).filter(|_| graph.function().is_none())
        else {
            return ControlFlow::Continue(());
        };
        if earlier == *array {
            return ControlFlow::Continue(());
        }
        let name = InputName::Port(name, tensor.port).to_string();
        first = Some(Line::new("first", &name, [Some(&earlier), Some(array)], tolerance))
            .filter(|line| line.differs);
        if first.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    first
}
