//! The one check that an edited module passes before it is written.

use foldhash::HashMap;
use graphdef_check::{Code, Depth, Fault, faults};
use graphdef_graph::Graph;
use graphdef_proto::GraphView;
use graphdef_proto::wire::Rope;

use crate::module::Form;
use crate::{EditError, Module};

/// A module that has passed the check.
pub struct Written<'m> {
    /// The serialized GraphDef, which borrows its weights.
    pub graph: Rope<'m>,
    /// What keeps TensorFlow from importing it, all of which the input had too.
    pub errors: Vec<Fault>,
}

/// What makes a fault the same one before and after: its code, and its function and node by the
/// names that they were stored with.
type Identity<'a> = (Code, Option<&'a str>, Option<&'a str>);

impl Module<'_> {
    /// Writes the GraphDef, unless it has a fault that the input did not have. Faults in function
    /// bodies count, and so do those that a report would hide behind another.
    pub fn write(&self) -> Result<Written<'_>, EditError> {
        let (light, is_whole) = self.serialize(Form::Light);
        let light = light.into_vec();
        let depth = if self.has_new_values { Depth::Run } else { Depth::Import };
        let after = Graph::in_container(GraphView::new(&light), self.meta_graph());
        let (mut errors, added) = self.sort_out(faults(&after, depth), depth);
        drop(after);
        if !added.is_empty() {
            return Err(EditError::Breaks(added));
        }
        errors.retain(|fault| fault.stops_import);
        Ok(Written { graph: if is_whole { light.into() } else { self.write_unchecked() }, errors })
    }

    /// Splits faults into those that the input had and the others.
    fn sort_out(&self, found: Vec<Fault>, depth: Depth) -> (Vec<Fault>, Vec<Fault>) {
        // No edit makes up an op, though one may move a custom op out of a function.
        let (mut known, others): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|fault| fault.code == Code::UnknownOp);
        if others.is_empty() {
            return (known, others);
        }
        let before = faults(self.main.stored(), depth);
        let mut allowed: HashMap<Identity, (usize, bool)> = HashMap::default();
        for fault in &before {
            let node = fault.node.as_deref().filter(|_| fault.code != Code::Cycle);
            let entry = allowed.entry((fault.code, fault.function.as_deref(), node)).or_default();
            *entry = (entry.0 + 1, entry.1 | fault.stops_import);
        }
        // Each variant of a function may have the faults of the stored one.
        let mut used: HashMap<(Option<String>, Identity), usize> = HashMap::default();
        let mut added = Vec::new();
        for fault in others {
            let is_known = self.identity(&fault).is_some_and(|identity| {
                let count = used.entry((fault.function.clone(), identity)).or_default();
                *count += 1;
                let (most, stopped_import) = allowed.get(&identity).copied().unwrap_or_default();
                *count <= most && (stopped_import || !fault.stops_import)
            });
            if is_known { known.push(fault) } else { added.push(fault) }
        }
        (known, added)
    }

    /// `None` for a fault at a new node.
    fn identity(&self, fault: &Fault) -> Option<Identity<'_>> {
        let function = match &fault.function {
            Some(name) => Some(self.functions.find(name)?),
            None => None,
        };
        let body = function.map_or(&self.main, |id| self.functions.body(id));
        // Which node a cycle is blamed on depends on all the others.
        let node = match fault.node.as_deref().filter(|_| fault.code != Code::Cycle) {
            Some(name) => {
                Some(body.stored().name(body.find(name).filter(|&id| body.is_stored(id))?))
            }
            None => None,
        };
        Some((fault.code, function.map(|id| self.functions.view(id).name()), node))
    }
}
