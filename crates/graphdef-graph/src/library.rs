//! Functions by name, and the references to them.

use foldhash::HashMap;
use graphdef_proto::{Attr, FunctionView, LibraryView, NodeView, OpView};
use rayon::prelude::*;

/// The functions of a graph.
#[derive(Debug, Default)]
pub struct Library<'a> {
    view: LibraryView<'a>,
    functions: Vec<FunctionView<'a>>,
    positions: HashMap<&'a str, usize>,
    /// Definitions that came with the graph. They are trusted for the names of outputs only.
    carried_ops: HashMap<&'a str, OpView<'a>>,
}

impl<'a> Library<'a> {
    pub(crate) fn new(view: LibraryView<'a>, ops: impl Iterator<Item = OpView<'a>>) -> Self {
        let functions: Vec<_> = view.functions().collect();
        // Reversed, so that the first of two equal names wins.
        let named = functions
            .iter()
            .enumerate()
            .rev()
            .map(|(position, function)| (function.name(), position));
        // Only function bodies name an output by its argument.
        let ops = ops.take_while(|_| !functions.is_empty());
        let carried_ops = ops.map(|op| (op.name(), op)).collect();
        Library { view, positions: named.collect(), functions, carried_ops }
    }

    /// The library as it is stored.
    pub fn view(&self) -> LibraryView<'a> {
        self.view
    }

    /// In the order of the file, duplicates included.
    pub fn functions(&self) -> &[FunctionView<'a>] {
        &self.functions
    }

    /// Applies `work` to each of these functions, on all cores if that is much to read.
    pub fn map_functions<T: Send>(
        &self,
        positions: &[usize],
        work: impl Fn(FunctionView<'a>) -> T + Sync,
    ) -> Vec<T> {
        const SERIAL_BYTES: usize = 256 << 10;
        let function = |&position: &usize| self.functions[position];
        if positions.iter().map(|it| function(it).bytes().len()).sum::<usize>() <= SERIAL_BYTES {
            return positions.iter().map(function).map(work).collect();
        }
        graphdef_proto::threads::start();
        positions.par_iter().map(function).map(&work).collect()
    }

    /// [`Library::map_functions`] for all of them.
    pub fn map_all<T: Send>(&self, work: impl Fn(FunctionView<'a>) -> T + Sync) -> Vec<T> {
        self.map_functions(&Vec::from_iter(0..self.functions.len()), work)
    }

    /// The index in [`Library::functions`] of the function with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// The function with this name.
    pub fn find(&self, name: &str) -> Option<FunctionView<'a>> {
        self.position(name).map(|position| self.functions[position])
    }

    /// The signature of a registered op, or of a function that is used as an op.
    pub fn op_definition(&self, op: &str) -> Option<OpView<'a>> {
        let function = self.find(op).map(FunctionView::signature);
        function.or_else(|| graphdef_ops::lookup(op).map(|registered| registered.definition()))
    }

    /// [`Library::op_definition`], or else that of a custom op which came with the graph.
    pub fn output_definition(&self, op: &str) -> Option<OpView<'a>> {
        self.op_definition(op).or_else(|| self.carried_ops.get(op).copied())
    }

    /// The positions of the functions that `node` names, as its op or anywhere in its attrs.
    pub fn callees(&self, node: NodeView<'a>) -> Vec<usize> {
        let mut callees = Vec::new();
        if !self.functions.is_empty() {
            possible_function_names(node, |name| callees.extend(self.position(name)));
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

    /// For each function, whether `nodes` need it: see [`Library::reached_from`].
    pub fn needed_by(&self, nodes: impl Iterator<Item = NodeView<'a>>) -> Vec<bool> {
        if self.functions.is_empty() {
            return Vec::new();
        }
        self.reached_from(nodes.flat_map(|node| self.callees(node)).collect())
    }

    /// For each function, whether it is one of `pending` or may run because of one: through calls,
    /// as a gradient, or as the other implementation of the same `api_implements`, which Grappler
    /// may call instead.
    pub fn reached_from(&self, mut pending: Vec<usize>) -> Vec<bool> {
        let mut needed = vec![false; self.functions.len()];
        let gradients: HashMap<&str, &str> = self.view.gradients().collect();
        let interface = |function: FunctionView<'a>| function.attr("api_implements")?.bytes();
        let mut implementations: HashMap<&[u8], Vec<usize>> = HashMap::default();
        for (position, &function) in self.functions.iter().enumerate() {
            if let Some(interface) = interface(function) {
                implementations.entry(interface).or_default().push(position);
            }
        }
        while let Some(position) = pending.pop() {
            if !std::mem::replace(&mut needed[position], true) {
                let function = self.functions[position];
                pending.extend(function.nodes().flat_map(|node| self.callees(node)));
                pending.extend(gradients.get(function.name()).and_then(|name| self.position(name)));
                let twins = interface(function).and_then(|name| implementations.remove(name));
                pending.extend(twins.into_iter().flatten());
            }
        }
        needed
    }
}

/// Gives `visit` each text in a node that names a function if the library has one of that name.
pub fn possible_function_names<'a>(node: NodeView<'a>, mut visit: impl FnMut(&'a str)) {
    visit(node.op());
    let mut pending = Vec::new();
    let mut search = |value: Attr<'a>, pending: &mut Vec<Attr<'a>>| {
        // Ops that hand a function to Python or XLA name it in a string.
        value.str().into_iter().for_each(&mut visit);
        for func in value.funcs() {
            visit(func.name());
            pending.extend(func.attrs().map(|(_, value)| value));
        }
    };
    node.attrs().for_each(|(_, value)| search(value, &mut pending));
    while let Some(value) = pending.pop() {
        search(value, &mut pending);
    }
}
