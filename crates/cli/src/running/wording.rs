//! Why a run gave no results, with the option that helps.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use graphdef_eval::{KernelError, Place, RunError};
use graphdef_graph::Tensor;
use graphdef_proto::Printable;
use graphdef_proto::wording::counted;
use graphdef_run::{Job, JobError};

use crate::input::Opened;
use crate::shell::quoted;

/// A fault in the model's files is trouble. Anything else is a refusal.
pub(crate) fn failure(opened: &Opened, job: &Job, error: JobError) -> anyhow::Error {
    let advice = match &error {
        JobError::Run(RunError::MissingOps(places)) => return opened.refusal(missing(job, places)),
        JobError::Run(RunError::Failed(place, KernelError::TooLarge { .. })) => {
            let limit = job.limits.bytes >> 20;
            return opened.refusal(format_args!(
                "{place} would pass the limit of {limit} MiB; raise it with --max-memory"
            ));
        }
        JobError::Run(RunError::Iterations(..)) => "; raise it with --max-iterations",
        JobError::NoCheckpoint(_) => "; name one with --checkpoint",
        JobError::Run(_) | JobError::Untied(_) => "",
        JobError::Pairing(_) | JobError::Checkpoint(_) | JobError::Asset(_) => {
            return anyhow::Error::from(error).context(opened.to_string());
        }
    };
    opened.refusal(format_args!("{error}{advice}"))
}

fn missing(job: &Job, places: &[Place]) -> String {
    /// A longer list of options would not be of use.
    const MOST_OPTIONS: usize = 8;
    let mut by_op: BTreeMap<&str, Vec<&Place>> = BTreeMap::new();
    places.iter().for_each(|place| by_op.entry(&place.op).or_default().push(place));
    let mut text = format!("cannot run {}:", counted(by_op.len(), "op"));
    for (op, places) in by_op {
        _ = write!(text, "\n  {}", Printable(&format!("{op}, at '{}'", places[0].node)));
        if places.len() > 1 {
            _ = write!(text, " and {} more", places.len() - 1);
        }
    }
    let mut offer = |way: &str, option: &str, value: &str, tensors: BTreeSet<Tensor>| {
        if (1..=MOST_OPTIONS).contains(&tensors.len()) {
            _ = write!(text, "\n{way}:");
            for name in tensors.into_iter().map(|tensor| super::spelled(job.graph, tensor)) {
                _ = write!(text, " {option} {}", quoted(&format!("{name}{value}")));
            }
        }
    };
    let detour = job.detour(places);
    offer("To start after them", "--feed", "=VALUE", detour.feeds);
    offer("To stop before them", "--fetch", "", detour.fetches);
    text
}
