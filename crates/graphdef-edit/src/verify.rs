//! The gate that every edit passes.

use foldhash::HashSet;
use graphdef_check::{Code, Finding, faults};
use graphdef_graph::Graph;
use graphdef_proto::{GraphView, Printable};

use crate::EditError;

const SHOWN: usize = 8;

/// Fails if `after` has a fault that `before` lacks. `renamed` gives the new name of an old node.
pub(crate) fn adds_no_error(
    before: &Graph,
    after: &[u8],
    renamed: impl Fn(&str) -> String,
) -> Result<(), EditError> {
    let after = Graph::new(GraphView::new(after));
    let mut added = faults(&after);
    // No edit makes up an op, though one may move a custom op out of a function.
    added.retain(|finding| finding.code != Code::UnknownOp);
    if added.is_empty() {
        return Ok(());
    }
    let old: HashSet<_> =
        faults(before).iter().map(|finding| identity(finding, &renamed)).collect();
    added.retain(|finding| !old.contains(&identity(finding, str::to_owned)));
    if added.is_empty() {
        return Ok(());
    }
    let describe = |finding: &Finding| {
        let place = finding.node.map_or(String::new(), |node| format!(" at '{node}'"));
        Printable(&format!("{}{place}: {}", finding.code, finding.message)).to_string()
    };
    let mut reasons: Vec<String> = added.iter().take(SHOWN).map(describe).collect();
    reasons.extend((added.len() > SHOWN).then(|| format!("and {} more", added.len() - SHOWN)));
    Err(EditError::Breaks(reasons))
}

/// What makes a fault the same one before and after.
fn identity(finding: &Finding, renamed: impl Fn(&str) -> String) -> (Code, bool, Option<String>) {
    let node = match (finding.code, finding.function) {
        // Which node a cycle is blamed on depends on all the others.
        (Code::Cycle, _) => None,
        (_, Some(_)) => finding.node.map(str::to_owned),
        (_, None) => finding.node.map(renamed),
    };
    (finding.code, finding.function.is_some(), node)
}
