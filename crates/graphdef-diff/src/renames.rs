//! Pairs the names that TensorFlow makes up anew in each export, such as `__inference_call_123`.
//!
//! A name that both sides have always stands for itself, and paired functions are still compared in
//! full. So a wrong pair can show a difference that is none, but cannot hide one.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Graph, Library};
use graphdef_ops::{State, declares};
use graphdef_proto::{Attr, FunctionView, NodeView, schema};

use crate::change::matched;
use crate::reflection::Reflected;

/// For names of functions, gradients, tables and groups of alternative functions: the new one of each old one.
#[derive(Debug, Default)]
pub(crate) struct Renames(HashMap<String, String>);

impl Renames {
    pub fn between<'a>(graphs: [&Graph<'a>; 2]) -> Renames {
        let libraries = graphs.map(Graph::library);
        let [old, new] = graphs.map(made_up_names);
        let free =
            [old.difference(&new).copied().collect(), new.difference(&old).copied().collect()];
        let gradients = libraries.map(|library| registered_gradients(library).collect());
        let mut pairing = Pairing {
            libraries,
            gradients,
            free,
            renames: Renames::default(),
            pending: Vec::new(),
        };
        if pairing.free.iter().any(HashSet::is_empty) {
            return pairing.renames;
        }
        let [old_nodes, new_nodes] = graphs.map(|graph| graph.view().nodes());
        pairing.by_use(old_nodes, new_nodes);
        let kept =
            libraries[0].functions().iter().map(|it| it.name()).filter(|it| new.contains(it));
        pairing.pending.extend(kept.map(|name| [name; 2]));
        pairing.follow_calls();
        // What only the object graph names was traced in the same order.
        pairing.in_order(|function| (stem(function.name()), ops(function)));
        pairing.in_order(|function| stem(function.name()));
        pairing.renames
    }

    /// What the new side calls the thing that has this name on the old side.
    pub fn new_name<'n>(&'n self, old: &'n str) -> &'n str {
        self.0.get(old).map_or(old, String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

struct Pairing<'l, 'a> {
    libraries: [&'l Library<'a>; 2],
    gradients: [HashMap<&'a str, &'a str>; 2],
    /// The names that only one side has, and that have no partner yet.
    free: [HashSet<&'a str>; 2],
    renames: Renames,
    /// Paired functions whose own calls are still to be followed.
    pending: Vec<[&'a str; 2]>,
}

impl<'a> Pairing<'_, 'a> {
    fn pair(&mut self, [old, new]: [&'a str; 2]) {
        if !self.free[0].contains(old) || !self.free[1].contains(new) {
            return;
        }
        let is_alike = match [self.libraries[0].find(old), self.libraries[1].find(new)] {
            [Some(first), Some(second)] => stem(old) == stem(new) || ops(first) == ops(second),
            [None, None] => stem(old) == stem(new),
            _ => false,
        };
        if is_alike {
            self.free[0].remove(old);
            self.free[1].remove(new);
            self.renames.0.insert(old.into(), new.into());
            self.pending.push([old, new]);
        }
    }

    /// Pairs what nodes of the same name refer to in the same place.
    fn by_use(
        &mut self,
        old: impl Iterator<Item = NodeView<'a>>,
        new: impl Iterator<Item = NodeView<'a>>,
    ) {
        let named = |node: NodeView<'a>| (node.name(), node);
        for pair in matched(old.map(named), new.map(named)) {
            if let (Some(old), Some(new)) = pair {
                self.pair([old.op(), new.op()]);
                self.by_attrs(old.attrs(), new.attrs());
            }
        }
    }

    fn by_attrs(
        &mut self,
        old: impl Iterator<Item = (&'a str, Attr<'a>)>,
        new: impl Iterator<Item = (&'a str, Attr<'a>)>,
    ) {
        let names =
            |value: Attr<'a>| value.str().into_iter().chain(value.funcs().map(|it| it.name()));
        for pair in matched(old, new) {
            if let (Some(old), Some(new)) = pair {
                names(old).zip(names(new)).for_each(|names| self.pair(names.into()));
            }
        }
    }

    fn follow_calls(&mut self) {
        while let Some([old, new]) = self.pending.pop() {
            if let (Some(old), Some(new)) =
                (self.libraries[0].find(old), self.libraries[1].find(new))
            {
                self.by_attrs(old.attrs(), new.attrs());
                self.by_use(old.nodes(), new.nodes());
            } else if let (Some(&old), Some(&new)) =
                (self.gradients[0].get(old), self.gradients[1].get(new))
            {
                self.pair([old, new]);
            }
        }
    }

    /// Pairs the functions of each kind by their numbers, the last first, since a function is
    /// finished after those that it calls.
    fn in_order<K: Ord>(&mut self, kind: impl Fn(FunctionView<'a>) -> K) {
        let mut kinds: BTreeMap<K, [Vec<&str>; 2]> = BTreeMap::new();
        for side in 0..2 {
            let functions = self.libraries[side].functions().iter();
            for &function in functions.filter(|it| self.free[side].contains(it.name())) {
                kinds.entry(kind(function)).or_default()[side].push(function.name());
            }
        }
        let mut pairs = Vec::new();
        for mut sides in kinds.into_values() {
            sides.iter_mut().for_each(|names| names.sort_by_key(|name| (number(name), *name)));
            pairs.extend(sides[0].iter().zip(&sides[1]).map(|(&old, &new)| [old, new]));
        }
        pairs.sort_by_key(|[old, _]| number(old));
        for pair in pairs.into_iter().rev() {
            self.pair(pair);
            self.follow_calls();
        }
    }
}

fn made_up_names<'a>(graph: &Graph<'a>) -> HashSet<&'a str> {
    let functions = graph.library().functions();
    let mut names: HashSet<&str> = functions.iter().map(|function| function.name()).collect();
    let attrs = functions.iter().flat_map(|function| function.attrs());
    names
        .extend(attrs.filter(|(name, _)| *name == "api_implements").filter_map(|(_, it)| it.str()));
    names.extend(registered_gradients(graph.library()).map(|(name, _)| name));
    let is_table = |op: &str| declares(op) == Some(State::Table);
    let in_functions =
        functions.iter().flat_map(|it| it.nodes()).filter(|node| is_table(node.op()));
    let tables = graph.nodes_with_op(is_table).map(|id| graph.node(id)).chain(in_functions);
    names.extend(tables.filter_map(|table| table.attr("shared_name")?.str()));
    names
}

/// The made-up op type of each custom gradient, and its function.
pub(crate) fn registered_gradients<'a>(
    library: &Library<'a>,
) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let part = Reflected { bytes: library.view().bytes(), schema: &schema::FUNCTION_DEF_LIBRARY };
    let registered = part.parts("registered_gradients");
    registered.map(|it| (it.string("registered_op_type"), it.string("gradient_func")))
}

fn ops(function: FunctionView<'_>) -> Vec<&str> {
    let mut ops = Vec::from_iter(function.nodes().map(NodeView::op));
    ops.sort_unstable();
    ops
}

fn number(name: &str) -> Option<u64> {
    name.rsplit('_').next()?.parse().ok()
}

/// A name without the parts that are counters or random identifiers.
pub(crate) fn stem(name: &str) -> Vec<&str> {
    let is_made_up = |part: &str| {
        let is_identifier =
            part.len() >= 32 && part.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-');
        is_identifier || (!part.is_empty() && part.bytes().all(|it| it.is_ascii_digit()))
    };
    let parts = name.split(['_', '/']).filter(|part| !is_made_up(part));
    let parts = parts.flat_map(|part| part.split('-')).filter(|part| !is_made_up(part));
    // A table's initializer is `key_value_init123`.
    parts
        .map(|part| if part.strip_prefix("init").is_some_and(is_made_up) { "init" } else { part })
        .collect()
}
