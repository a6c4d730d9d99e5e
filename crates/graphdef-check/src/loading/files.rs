//! The assets that a loader opens beside the graph.

use std::collections::BTreeSet;

use graphdef_io::stays_in_assets;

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
    let assets: BTreeSet<String> =
        meta_graph.assets().into_iter().map(|asset| asset.filename).collect();
    for filename in assets.iter().filter(|filename| stays_in_assets(filename)) {
        if let Some(fault) = folder.fault_of_asset(filename) {
            findings.overall(Code::UnusableFile, format!("assets/{filename}: {fault}"));
        }
    }
}
