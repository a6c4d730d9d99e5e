//! Functions by name, and the references to them.

use foldhash::HashMap;
use graphdef_proto::{Attr, FunctionView, LibraryView, NodeView, OpView};

/// The functions of a graph.
#[derive(Debug, Default)]
pub struct Library<'a> {
    view: LibraryView<'a>,
    functions: Vec<FunctionView<'a>>,
    positions: HashMap<&'a str, usize>,
}

impl<'a> Library<'a> {
    pub(crate) fn new(view: LibraryView<'a>) -> Self {
        let functions: Vec<_> = view.functions().collect();
        // Reversed, so that the first of two equal names wins.
        let named = functions
            .iter()
            .enumerate()
            .rev()
            .map(|(position, function)| (function.name(), position));
        Library { view, positions: named.collect(), functions }
    }

    pub fn view(&self) -> LibraryView<'a> {
        self.view
    }

    /// In the order of the file, duplicates included.
    pub fn functions(&self) -> &[FunctionView<'a>] {
        &self.functions
    }

    /// The index in [`Library::functions`] of the function with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn find(&self, name: &str) -> Option<FunctionView<'a>> {
        self.position(name).map(|position| self.functions[position])
    }

    /// The signature of a registered op, or of a function that is used as an op.
    pub fn op_definition(&self, op: &str) -> Option<OpView<'a>> {
        let function = self.find(op).map(FunctionView::signature);
        function.or_else(|| graphdef_ops::lookup(op).map(|registered| registered.definition()))
    }

    /// The positions of the functions that `node` names, as its op or anywhere in its attrs.
    pub fn callees(&self, node: NodeView<'a>) -> Vec<usize> {
        if self.functions.is_empty() {
            return Vec::new();
        }
        let mut callees = Vec::from_iter(self.position(node.op()));
        let mut pending = Vec::new();
        let mut visit = |value: Attr<'a>, pending: &mut Vec<Attr<'a>>| {
            // Ops that hand a function to Python or XLA name it in a string.
            callees.extend(value.str().and_then(|name| self.position(name)));
            for func in value.funcs() {
                callees.extend(self.position(func.name()));
                pending.extend(func.attrs().map(|(_, value)| value));
            }
        };
        node.attrs().for_each(|(_, value)| visit(value, &mut pending));
        while let Some(value) = pending.pop() {
            visit(value, &mut pending);
        }
        callees
    }

    /// For each function, whether it passes `test` or refers, however indirectly, to one that does.
    pub fn referring_to(&self, test: impl Fn(FunctionView<'a>) -> bool) -> Vec<bool> {
        let mut refers = vec![false; self.functions.len()];
        let mut pending: Vec<usize> =
            (0..refers.len()).filter(|&position| test(self.functions[position])).collect();
        if pending.is_empty() {
            return refers;
        }
        let mut referrers = vec![Vec::new(); refers.len()];
        for (position, function) in self.functions.iter().enumerate() {
            function
                .nodes()
                .flat_map(|node| self.callees(node))
                .for_each(|callee| referrers[callee].push(position));
        }
        for (function, gradient) in self.view.gradients() {
            if let (Some(function), Some(gradient)) =
                (self.position(function), self.position(gradient))
            {
                referrers[gradient].push(function);
            }
        }
        while let Some(position) = pending.pop() {
            if !std::mem::replace(&mut refers[position], true) {
                pending.extend(&referrers[position]);
            }
        }
        refers
    }

    /// For each function, whether `nodes` need it: directly, through calls, or as a gradient.
    pub fn needed_by(&self, nodes: impl Iterator<Item = NodeView<'a>>) -> Vec<bool> {
        let mut needed = vec![false; self.functions.len()];
        if needed.is_empty() {
            return needed;
        }
        let gradients: HashMap<&str, &str> = self.view.gradients().collect();
        let mut pending: Vec<usize> = nodes.flat_map(|node| self.callees(node)).collect();
        while let Some(position) = pending.pop() {
            if !std::mem::replace(&mut needed[position], true) {
                let function = self.functions[position];
                pending.extend(function.nodes().flat_map(|node| self.callees(node)));
                pending.extend(gradients.get(function.name()).and_then(|name| self.position(name)));
            }
        }
        needed
    }
}
