//! The notes and refusals of edits in words, with the options that help.

use std::fmt::Display;

use anyhow::anyhow;
use graphdef::{EditError, Fault, Note, Port, Remark, Side, WeightsError};
use graphdef_edit::{FixedReshape, Reach};
use graphdef_proto::Printable;

use crate::shell;
use crate::table::Table;
use crate::tool::refusal;

/// How many faults or loops one message lists.
const MOST_FAULTS: usize = 8;
const MOST_LOOPS: usize = 5;

pub(crate) fn of_note(note: &Note) -> String {
    match note {
        Note::FixedReshape(fixed) => format!("{note}; {}", remedy(fixed)),
        Note::OtherLoops { in_functions: 1.., .. } => {
            format!("{note}; --list shows them, and --frame NAME extracts one")
        }
        Note::Rolled { .. } => format!("{note}; --shape may make it known"),
        _ => note.to_string(),
    }
}

fn remedy(fixed: &FixedReshape) -> String {
    let sizes = fixed.remedy.iter().map(|size| size.map_or("N".into(), |size| size.to_string()));
    let value = format!("{}={}", fixed.constant, Vec::from_iter(sizes).join(","));
    match &fixed.reach {
        Reach::TopLevel => format!("change it with {}", shell::command_line(["--bind", &value])),
        Reach::InCall => {
            format!("change it with {}", shell::command_line(["--inline", "--bind", &value]))
        }
        Reach::InFunction(function) => {
            format!(
                "it is in the function '{function}', where no option reaches it, so export the model again"
            )
        }
    }
}

pub(crate) fn of_ports(ports: &[Port]) -> String {
    let mut table = Table::default();
    for Port { side, tensor, dtype, shape, remark } in ports {
        let remark = remark.as_ref().map(of_remark);
        match side {
            Side::Input => {
                table.row(&[&"input", tensor, dtype, shape, &remark.unwrap_or_default()])
            }
            Side::Output => {
                table.row(&[&"output", tensor, dtype, shape, &remark.unwrap_or_default()])
            }
            Side::Target => table.row(&[
                &"target",
                tensor,
                &"",
                &"",
                &remark.as_deref().unwrap_or("a node to run"),
            ]),
        }
    }
    format!("the new graph has\n{}", table.text("  ").trim_end())
}

fn of_remark(remark: &Remark) -> String {
    match remark {
        Remark::IsState => format!("{remark}; graph-weights exports its initial value"),
        _ => remark.to_string(),
    }
}

fn of_error(error: &EditError, notes: &[Note]) -> String {
    let advice = match error {
        EditError::NotAPlaceholder { node, .. } => {
            format!("; make it one with `{}`", shell::command_line(["graph-cut", "--from", node]))
        }
        EditError::NoOutputs | EditError::EmptySignature { .. } => "; name what to keep with --to".into(),
        EditError::InLoop { .. } => ", or use `graph-loops --body`".into(),
        EditError::InBranch { .. } => {
            ", or first remove the conditional with `graph-edit --bind`".into()
        }
        EditError::SeveralLoops { names } => {
            let listed =
                Vec::from_iter(names.iter().take(MOST_LOOPS).map(|name| format!("'{name}'")));
            let more = if names.len() > MOST_LOOPS { " (--list shows all)" } else { "" };
            format!("; pick one with --frame: {}{more}", listed.join(", "))
        }
        EditError::Weights(WeightsError::NoCheckpoint { .. }) => "; name one with --checkpoint".into(),
        EditError::WrittenVariables { .. } => {
            "; --state makes each an input and an output, --bind can turn training off, and --to picks other outputs".into()
        }
        EditError::TangledState { .. } => "; if only training does that, turn it off with --bind".into(),
        EditError::SizesInFunction { .. } => "; put --inline before it".into(),
        EditError::NameTaken { .. } => "; choose another name, or rename that node first".into(),
        EditError::UnknownType { .. } => "; name a tensor before or after those ops".into(),
        EditError::RuledOut { .. } => "; bind another value, or pick other outputs with --to".into(),
        EditError::BrokenSignature { .. } => "; export the model again".into(),
        EditError::NeedsVariable { .. } | EditError::NeedsAsset { .. } => {
            "; pick outputs that do not need that op with --to, or keep the SavedModel".into()
        }
        EditError::NotFrozen { .. } => "; use graph-freeze first".into(),
        EditError::Unfed { .. } => {
            "; add it with --input, or give it a value with `graph-edit --bind`".into()
        }
        EditError::Malformed { .. } => "; graph-check lists what is wrong".into(),
        EditError::NoContainer => "; write one with -o DIR/".into(),
        EditError::ObjectGraph { .. } => {
            "; use graph-freeze, edit the frozen graph, and wrap it again with graph2savedmodel"
                .into()
        }
        // It has a line for each variable, and has escaped its names.
        EditError::Weights(WeightsError::Untied(_)) => return error.to_string(),
        EditError::Breaks(faults) => return format!("{error}:{}", listed(faults, notes)),
        _ => String::new(),
    };
    Printable(&format!("{error}{advice}")).to_string()
}

pub(crate) fn errors_left(errors: &[Fault]) -> String {
    format!(
        "TensorFlow still cannot import the result, and graph-check says what to do:{}",
        listed(errors, &[])
    )
}

/// A line for each fault, with the way to mend a Reshape that one of `notes` is about.
fn listed(faults: &[Fault], notes: &[Note]) -> String {
    let fixed = notes
        .iter()
        .filter_map(|note| if let Note::FixedReshape(it) = note { Some(it) } else { None });
    let line = |fault: &Fault| {
        let is_about = |fixed: &&FixedReshape| {
            let node = fault.node.as_deref().unwrap_or_default();
            // Opening a call may put a scope before the name.
            fixed.reshape == node || (fault.function.is_some() && fixed.reshape.ends_with(node))
        };
        let advice = fixed
            .clone()
            .find(is_about)
            .map(|it| format!("; '{}' is its shape: {}", it.constant, remedy(it)));
        format!("\n  {}", Printable(&format!("{fault}{}", advice.unwrap_or_default())))
    };
    let more =
        faults.len().checked_sub(MOST_FAULTS + 1).map(|rest| format!("\n  and {} more", rest + 1));
    faults.iter().take(MOST_FAULTS).map(line).chain(more).collect()
}

/// `notes` are those of the edits that led to the error.
pub(crate) fn edit_failure(
    input: &dyn Display,
    error: &EditError,
    notes: &[Note],
) -> anyhow::Error {
    let text = format!("{input}: {}", of_error(error, notes));
    if error.is_unreadable_input() { anyhow!(text) } else { refusal(text) }
}
