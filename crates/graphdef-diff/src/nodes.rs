//! Compares the nodes of two graphs or function bodies.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_graph::{Graph, InputName};
use graphdef_proto::{Attr, NodeView, OpView};
use rayon::prelude::*;

use crate::change::matched;
use crate::weights::{WeightChange, is_setting};
use crate::{Change, Detail, Options, Subject};

pub(crate) fn compare<'a>(old: &Graph<'a>, new: &Graph<'a>, options: &Options) -> Vec<Change<'a>> {
    let [old, new] = [old, new].map(|graph| graph.ids().map(|id| (graph.name(id), graph.node(id))));
    compare_pairs(matched(old, new), options)
}

pub(crate) fn compare_pairs<'a>(
    pairs: Vec<(Option<NodeView<'a>>, Option<NodeView<'a>>)>,
    options: &Options,
) -> Vec<Change<'a>> {
    let describe = |node: NodeView| (node.name().to_owned(), node.op().to_owned());
    let change =
        |pair| Change::of(Subject::Node, pair, describe, |old, new| details(old, new, options));
    // Short runs, since the weights of a model are in a few neighbouring nodes.
    graphdef_proto::threads::start();
    pairs.into_par_iter().with_max_len(16).filter_map(change).collect()
}

fn details<'a>(old: NodeView<'a>, new: NodeView<'a>, options: &Options) -> Vec<Detail<'a>> {
    if old.bytes() == new.bytes() {
        return Vec::new();
    }
    let [(old_data, old_controls), (new_data, new_controls)] = [old, new].map(inputs);
    let fields = [
        Detail::if_differs("op", old.op(), new.op()),
        Detail::if_differs("inputs", old_data, new_data),
        Detail::if_differs("control inputs", old_controls, new_controls),
        Detail::if_differs("device", old.device(), new.device()),
    ];
    let [old_attrs, new_attrs] = [old, new].map(|node| {
        let definition = graphdef_ops::lookup(node.op()).map(|op| op.definition());
        with_defaults(node, definition)
    });
    fields.into_iter().flatten().chain(attr_details(old_attrs, new_attrs, options)).collect()
}

/// The data inputs in order and the control inputs as a set, each in one spelling.
fn inputs(node: NodeView) -> (String, String) {
    let (mut data, mut controls) = (Vec::new(), BTreeSet::new());
    for input in node.inputs() {
        match InputName::parse(input) {
            InputName::Control(_) => controls.extend([input]),
            InputName::Port(name, 0) if !name.contains(':') => data.push(name.to_owned()),
            other => data.push(other.to_string()),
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

pub(crate) fn attr_details<'a>(
    old: BTreeMap<&'a str, Attr<'a>>,
    new: BTreeMap<&'a str, Attr<'a>>,
    options: &Options,
) -> Vec<Detail<'a>> {
    let names: BTreeSet<&str> = old.keys().chain(new.keys()).copied().collect();
    let detail = |name| match (old.get(name).copied(), new.get(name).copied()) {
        (Some(Attr::Tensor(old)), Some(Attr::Tensor(new)))
            if old.dtype() == new.dtype() && old.shape() == new.shape() =>
        {
            if is_setting(old) {
                return (old != new).then_some(Detail::Attr {
                    name,
                    old: Some(Attr::Tensor(old)),
                    new: Some(Attr::Tensor(new)),
                });
            }
            let change = (!options.ignore_weights)
                .then(|| WeightChange::between(old, new, options.tolerance))??;
            Some(Detail::Weights { name, change })
        }
        (old, new) => (old != new).then_some(Detail::Attr { name, old, new }),
    };
    names.into_iter().filter_map(detail).collect()
}
