//! How many nodes a call opens into, so that calls which multiply are refused before any is copied.

use foldhash::HashMap;
use graphdef_graph::CallSite;
use graphdef_proto::NodeView;

use crate::module::{FunctionId, Functions};

/// For each function seen, its nodes and those of all that it calls.
#[derive(Default)]
pub(super) struct OpenedSizes(HashMap<FunctionId, usize>);

impl OpenedSizes {
    /// Zero for a node that is no call. A call back into a function that is being counted adds nothing.
    pub fn of(&mut self, functions: &Functions, node: NodeView) -> usize {
        let Some(root) = callee(functions, node) else { return 0 };
        let mut pending = vec![(root, false)];
        while let Some((id, has_callees)) = pending.pop() {
            if !has_callees && self.0.contains_key(&id) {
                continue;
            }
            let nodes = functions.nodes(id);
            let callees = nodes.iter().filter_map(|&node| callee(functions, node));
            if has_callees {
                let size = callees.fold(nodes.len(), |sum, it| sum.saturating_add(self.0[&it]));
                self.0.insert(id, size);
            } else {
                self.0.insert(id, 0);
                pending.push((id, true));
                pending.extend(callees.map(|it| (it, false)));
            }
        }
        self.0[&root]
    }
}

fn callee(functions: &Functions, node: NodeView) -> Option<FunctionId> {
    match CallSite::of(node, functions.find(node.op()).is_some())? {
        CallSite::Direct(callee) => functions.find(callee.name()),
        _ => None,
    }
}
