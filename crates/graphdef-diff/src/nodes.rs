//! Compares the nodes of two graphs or function bodies.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_graph::{Graph, InputName, Library};
use graphdef_proto::{Attr, NodeView, OpView};
use rayon::prelude::*;

use crate::change::matched;
use crate::reflection::tensor_text;
use crate::{Change, Detail, Rules, Subject, attrs};

/// The new name of each argument or node of a function, where that is not its old one.
pub(crate) type NewNames<'a> = foldhash::HashMap<&'a str, &'a str>;

/// An input of the old function, as the new one would spell it.
pub(crate) fn respelled(input: &str, arguments: &NewNames) -> String {
    let name = InputName::parse_in_function(input);
    arguments.get(name.node()).map_or(input.into(), |new| name.with_node(new).to_string())
}

pub(crate) fn compare<'a>(old: &Graph<'a>, new: &Graph<'a>, rules: &Rules) -> Vec<Change<'a>> {
    let libraries = [old.library(), new.library()];
    let [old, new] = [old, new].map(|graph| graph.ids().map(|id| (graph.name(id), graph.node(id))));
    compare_pairs(matched(old, new), libraries, &NewNames::default(), rules)
}

pub(crate) fn compare_pairs<'a>(
    pairs: Vec<(Option<NodeView<'a>>, Option<NodeView<'a>>)>,
    libraries: [&Library<'a>; 2],
    arguments: &NewNames,
    rules: &Rules,
) -> Vec<Change<'a>> {
    let describe = |node: NodeView| (node.name().to_owned(), node.op().to_owned());
    let change = |pair| {
        Change::of(Subject::Node, pair, describe, |old, new| {
            details(old, new, libraries, arguments, rules)
        })
    };
    graphdef_proto::threads::start();
    // Short runs, since the weights of a model are in a few neighbouring nodes.
    pairs.into_par_iter().with_max_len(16).filter_map(change).collect()
}

fn details<'a>(
    old: NodeView<'a>,
    new: NodeView<'a>,
    libraries: [&Library<'a>; 2],
    arguments: &NewNames,
    rules: &Rules,
) -> Vec<Detail<'a>> {
    if old.bytes() == new.bytes() && arguments.is_empty() {
        return Vec::new();
    }
    let (old_data, old_controls) = inputs(old, arguments);
    let (new_data, new_controls) = inputs(new, &NewNames::default());
    let fields = [
        Detail::if_differs("op", old.op(), new.op())
            .filter(|_| rules.renames.new_name(old.op()) != new.op()),
        Detail::if_differs("inputs", old_data, new_data),
        Detail::if_differs("control inputs", old_controls, new_controls),
        Detail::if_differs("device", old.device(), new.device()),
    ];
    let attrs = [(old, libraries[0]), (new, libraries[1])]
        .map(|(node, library)| with_defaults(node, library.op_definition(node.op())));
    fields.into_iter().flatten().chain(attrs::compare_all("", attrs, rules)).collect()
}

/// The data inputs in order and the control inputs as a set, each in one spelling.
fn inputs(node: NodeView, arguments: &NewNames) -> (String, String) {
    let (mut data, mut controls) = (Vec::new(), BTreeSet::new());
    for input in node.inputs().map(|input| respelled(input, arguments)) {
        match InputName::parse(&input) {
            InputName::Control(_) => controls.extend([input]),
            _ => data.push(tensor_text(&input)),
        }
    }
    (data.join(", "), Vec::from_iter(controls).join(", "))
}

fn with_defaults<'a>(
    node: NodeView<'a>,
    definition: Option<OpView<'a>>,
) -> BTreeMap<&'a str, Attr<'a>> {
    let mut attrs: BTreeMap<_, _> = node.attrs().collect();
    for attr in definition.into_iter().flat_map(OpView::attrs) {
        if let (None | Some(Attr::Empty), Some(default)) =
            (attrs.get(attr.name()), attr.default_value())
        {
            attrs.insert(attr.name(), default);
        }
    }
    attrs
}
