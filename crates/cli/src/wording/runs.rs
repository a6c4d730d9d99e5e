//! Why a run gave no results, with the option that helps.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use anyhow::anyhow;
use graphdef::{InputError, RunError, TensorInfo, WeightsError};
use graphdef_eval::Place;
use graphdef_proto::Printable;
use graphdef_proto::wording::counted;
use graphdef_run::JobError;

use graphdef_eval::KernelError;
use graphdef_eval::RunError::{Failed, Iterations};

use crate::shell::quoted;
use crate::table::Table;
use crate::tool::refusal;

/// A longer list of options would not be of use.
const MOST_OPTIONS: usize = 8;

pub(super) fn failure(input: &dyn Display, error: &RunError) -> anyhow::Error {
    let text = match error {
        RunError::FedTwice { input } => {
            return anyhow!("--feed gives '{}' two values", Printable(input));
        }
        RunError::Failed(JobError::Weights(cause)) if cause.is_unreadable_file() => {
            return anyhow!("{input}: {cause}");
        }
        RunError::Unfed(inputs) => unfed(inputs),
        RunError::MissingOps { nodes, feeds_after, fetches_before } => {
            missing_ops(nodes, feeds_after, fetches_before)
        }
        _ => format!("{error}{}", advice(error)),
    };
    refusal(format_args!("{input}: {text}"))
}

fn advice(error: &RunError) -> String {
    match error {
        RunError::NoOutputs => "; name one with --fetch".into(),
        RunError::Unfit { input, error } => match **error {
            InputError::UnknownShape => format!("; give it with --shape {}=DIMS", Printable(input)),
            InputError::TooLarge(_) => "; raise that with --max-memory".into(),
            _ => String::new(),
        },
        RunError::OutOfMemory { .. } => "; raise it with --max-memory".into(),
        RunError::Failed(JobError::Run(Iterations(..))) => {
            "; raise it with --max-iterations".into()
        }
        RunError::Failed(JobError::Run(Failed(_, KernelError::MissingFeature(_)))) => {
            "; feed a serialized tf.Example that has it, as in --feed NAME=@example.bin".into()
        }
        RunError::Failed(JobError::Weights(WeightsError::NoCheckpoint { .. })) => {
            "; name one with --checkpoint".into()
        }
        _ => String::new(),
    }
}

fn unfed(inputs: &[TensorInfo]) -> String {
    let mut table = Table::default();
    for input in inputs {
        table.row(&[&input.name, &input.dtype, &input.shape]);
    }
    format!(
        "these inputs need values; give them with --feed NAME=VALUE, or use --random\n{}",
        table.text("  ").trim_end()
    )
}

fn missing_ops(nodes: &[Place], feeds_after: &[String], fetches_before: &[String]) -> String {
    let mut by_op: BTreeMap<&str, Vec<&Place>> = BTreeMap::new();
    nodes.iter().for_each(|place| by_op.entry(&place.op).or_default().push(place));
    let mut text = format!(
        "cannot run this model, since graph-run has no kernel for {}:",
        counted(by_op.len(), "op")
    );
    for (op, places) in by_op {
        _ = write!(text, "\n  {}", Printable(&format!("{op}, at '{}'", places[0].node)));
        if places.len() > 1 {
            _ = write!(text, " and {} more", places.len() - 1);
        }
    }
    let mut offer = |way: &str, option: &str, value: &str, names: &[String]| {
        if (1..=MOST_OPTIONS).contains(&names.len()) {
            _ = write!(text, "\n{way}:");
            for name in names {
                _ = write!(text, " {option} {}", quoted(&format!("{name}{value}")));
            }
        }
    };
    offer("To start the run after them", "--feed", "=VALUE", feeds_after);
    offer("To end the run before them", "--fetch", "", fetches_before);
    text
}
