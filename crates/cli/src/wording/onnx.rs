//! What a conversion to ONNX assumed or refused, with the option that helps.

use std::fmt::{Display, Write};

use graphdef_onnx::{Assumption, ConvertError, Detour, Obstacle, Reason};
use graphdef_proto::Printable;
use graphdef_proto::wording::counted;

use super::edits::edit_failure;
use crate::shell;
use crate::tool::refusal;

/// So many nodes are named for each op and reason.
const SHOWN_NODES: usize = 5;

pub(crate) fn of_assumption(assumption: &Assumption) -> String {
    match assumption {
        Assumption::Default { input } => format!(
            "'{input}' keeps its default value, and is no input of the ONNX model; --from {} makes it an input",
            shell::quoted(input)
        ),
        Assumption::Shape { input, shape } => {
            format!("taking '{input}' to have the shape {shape}; --shape gives it another")
        }
    }
}

pub(super) fn failure(input: &dyn Display, error: &ConvertError) -> anyhow::Error {
    let text = match error {
        ConvertError::Edit(error) => return edit_failure(input, error, &[]),
        ConvertError::Obstacles { obstacles, detour } => {
            return refusal(format_args!("{input}: {}", listing(obstacles, detour)));
        }
        ConvertError::UnknownRanks(inputs) => {
            let name = shell::quoted(&inputs[0]);
            format!("{error}; give it as in --shape {name}='?,?', or --shape {name}= for a scalar")
        }
        ConvertError::NoOutputs => format!("{error}; name one with --to"),
        ConvertError::NoSuchEnd { .. } | ConvertError::NoImage(_) => format!("--nchw: {error}"),
        ConvertError::Opset(_) => error.to_string(),
    };
    refusal(format_args!("{input}: {}", Printable(&text)))
}

fn listing(obstacles: &[Obstacle], detour: &Detour) -> String {
    let mut groups = Vec::<(&Obstacle, Vec<&str>)>::new();
    for obstacle in obstacles {
        match groups
            .iter_mut()
            .find(|(it, _)| (&it.op, &it.reason) == (&obstacle.op, &obstacle.reason))
        {
            Some((_, nodes)) => nodes.push(&obstacle.node),
            None => groups.push((obstacle, vec![&obstacle.node])),
        }
    }
    let mut text = format!("cannot convert {}", counted(obstacles.len(), "node"));
    for (Obstacle { op, reason, .. }, nodes) in groups {
        let remedy = match reason {
            Reason::Opset(opset) => format!(" (--opset {opset})"),
            Reason::UnknownShape | Reason::NotConstant(_) => " (--shape or --bind may help)".into(),
            _ => String::new(),
        };
        let (shown, rest) = nodes.split_at(nodes.len().min(SHOWN_NODES));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        let _ = write!(
            text,
            "\n  {}",
            Printable(&format!("{op} {reason}{remedy}: '{}'{more}", shown.join("', '")))
        );
    }
    let options = |flag: &'static str, names: &[String]| {
        String::from_iter(names.iter().map(|it| format!(" {flag} {}", shell::quoted(it))))
    };
    let around = options("--from", &detour.from) + &options("--to", &detour.to);
    if !around.is_empty() {
        let _ = write!(text, "\n  to convert the part without them, add:{around}");
    }
    text
}
