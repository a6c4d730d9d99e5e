//! The files that a loader opens beside the graph.

use std::collections::BTreeSet;

use graphdef_io::{FaultyFile, FileFault, stays_in_assets};
use graphdef_proto::{Place, SaverPart};

use crate::Code;
use crate::finding::Findings;
use crate::subject::Subject;

pub(super) fn check(subject: &Subject, findings: &mut Findings) {
    let holder = subject.holder;
    let (Some(folder), Some(meta_graph), true) =
        (holder.folder, holder.meta_graph, holder.is_saved_model)
    else {
        return;
    };
    // The objects of a TF2 model are restored even if none has a variable.
    let restores = |place: Place| {
        matches!(
            place,
            Place::Saver { number: 0, part: SaverPart::Restore }
                | Place::Variable { collection: "variables" }
        )
    };
    if meta_graph.has_object_graph() || subject.nodes_in(restores).next().is_some() {
        folder.faulty_checkpoint_files().into_iter().for_each(|file| report(findings, file));
    }
    let assets: BTreeSet<String> =
        meta_graph.assets().into_iter().map(|asset| asset.filename).collect();
    let own = assets.iter().filter(|filename| stays_in_assets(filename));
    own.filter_map(|filename| folder.faulty_asset(filename))
        .for_each(|file| report(findings, file));
}

fn report(findings: &mut Findings, FaultyFile { name, fault }: FaultyFile) {
    let problem = match fault {
        FileFault::Absent => "is missing",
        FileFault::Empty => "is empty",
        FileFault::LfsPointer => "is a Git LFS pointer; `git lfs pull` fetches the real file",
    };
    findings.overall(Code::UnusableFile, format!("{name} {problem}"));
}
