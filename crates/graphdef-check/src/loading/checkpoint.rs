//! Whether the checkpoint is whole, and gives each variable a sound value.

use std::path::Path;

use foldhash::HashSet;
use graphdef_analysis::weights::{Mismatch, Role, Weights, catalog};
use graphdef_checkpoint::{Checkpoint, CheckpointError, Fault};
use graphdef_io::PairingError;
use graphdef_proto::wording::grouped;
use graphdef_proto::{Place, SaverPart};
use graphdef_tensor::Statistics;
use rayon::prelude::*;

use crate::Code;
use crate::finding::Findings;
use crate::subject::Subject;

/// Fewer bytes than this are searched sooner than threads start.
const PARALLEL_BYTES: u64 = 1 << 20;

pub(super) fn check<'a>(subject: &Subject<'_, 'a>, findings: &mut Findings<'_, 'a>) {
    let Some(model) = subject.holder.model else { return };
    let is_restored = is_restored_by_loaders(subject);
    if !is_restored && !subject.graph.op_names().iter().any(|op| graphdef_ops::is_variable(op)) {
        return;
    }
    let folder = subject.holder.folder.map(|folder| folder.path());
    match model.checkpoint() {
        Ok(Some(checkpoint)) => {
            let damage = checkpoint.verify(checkpoint.entries());
            report_damage(&damage, folder, findings);
            report_mismatches(subject, checkpoint, findings);
            if damage.is_empty() {
                report_nans(subject, checkpoint, findings);
            }
        }
        Ok(None) if is_restored => {
            let message = format!("variables/variables.index: {}", Fault::Absent);
            findings.overall(Code::UnusableFile, message);
        }
        Ok(None) => {}
        Err(PairingError::Unreadable(error)) => report_damage(&[error], folder, findings),
        Err(error) => findings.overall(Code::UncheckedWeights, error.to_string()),
    }
}

fn is_restored_by_loaders(subject: &Subject) -> bool {
    let restores = |place: Place| {
        matches!(
            place,
            Place::Saver { number: 0, part: SaverPart::Restore }
                | Place::Variable { collection: "variables" }
        )
    };
    let holder = subject.holder;
    // The objects of a TF2 model are restored even if none has a variable.
    let has_objects = holder.meta_graph.is_some_and(|meta| meta.has_object_graph());
    holder.is_saved_model
        && holder.folder.is_some()
        && (has_objects || subject.nodes_in(restores).next().is_some())
}

/// A file that is missing or cut short is reported once, with the first tensor that it lacks.
fn report_damage(errors: &[CheckpointError], folder: Option<&Path>, findings: &mut Findings) {
    let mut lost = HashSet::default();
    for error in errors {
        let is_loss = error.fault.is_of_whole_file() || matches!(error.fault, Fault::Short { .. });
        if !is_loss || lost.insert(&error.file) {
            let inside = folder.and_then(|folder| error.file.strip_prefix(folder).ok());
            let file = inside.unwrap_or(&error.file).to_owned();
            findings
                .overall(Code::UnusableFile, CheckpointError { file, ..error.clone() }.to_string());
        }
    }
}

fn report_mismatches<'a>(
    subject: &Subject<'_, 'a>,
    checkpoint: &Checkpoint,
    findings: &mut Findings<'_, 'a>,
) {
    let weights = Weights::of(subject.graph, subject.holder.meta_graph, checkpoint);
    // A server restores nothing by its name. What it leaves empty is judged with its init op.
    if !weights.follows_saver() && super::state::is_for_servers(subject) {
        return;
    }
    for fault in weights.faults() {
        let code = match fault.mismatch {
            // Without a saver, nothing says that this variable was meant to be saved.
            Mismatch::Missing { .. } if !weights.follows_saver() => Code::UnrestoredVariable,
            Mismatch::Missing { .. }
            | Mismatch::Type { .. }
            | Mismatch::Shape { .. }
            | Mismatch::Slice { .. } => Code::CheckpointMismatch,
            Mismatch::Ambiguous { .. } | Mismatch::Computed | Mismatch::Unrestored => continue,
        };
        match fault.node {
            Some(id) => findings.at(id, code, fault.mismatch.to_string()),
            None => findings.overall(code, format!("'{}': {}", fault.name, fault.mismatch)),
        }
    }
}

fn report_nans(subject: &Subject, checkpoint: &Checkpoint, findings: &mut Findings) {
    let entries = checkpoint.entries();
    let count = |position: usize| {
        let entry = &entries[position];
        let has_floats = entry.dtype().is_float() || entry.dtype().is_complex();
        let array = has_floats.then(|| checkpoint.read(entry.key()).ok()).flatten();
        array.map_or([0, 0], |array| [Statistics::count_nans(&array), array.len() as u64])
    };
    let bytes = entries.iter().filter_map(|entry| entry.bytes()).fold(0, u64::saturating_add);
    let counts: Vec<[u64; 2]> = if bytes < PARALLEL_BYTES {
        (0..entries.len()).map(count).collect()
    } else {
        graphdef_proto::threads::start();
        (0..entries.len()).into_par_iter().with_max_len(1).map(count).collect()
    };
    if counts.iter().all(|&[nans, _]| nans == 0) {
        return;
    }
    let listed = catalog(checkpoint, Some((subject.graph, subject.holder.meta_graph)));
    for (listed, [nans, all]) in listed.iter().zip(counts) {
        if nans > 0 && listed.role == Role::Weight {
            let message = format!(
                "'{}' is NaN in {} of {} elements",
                listed.name,
                grouped(nans),
                grouped(all)
            );
            findings.overall(Code::NanWeights, message);
        }
    }
}
