//! Compares two libraries.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_graph::Graph;
use graphdef_proto::{ArgView, FunctionView};

use crate::change::matched;
use crate::nodes::{attr_details, compare_pairs};
use crate::{Change, Detail, Options, Subject};

pub(crate) fn compare<'a>(old: &Graph<'a>, new: &Graph<'a>, options: &Options) -> Vec<Change<'a>> {
    let gradients: [BTreeMap<&str, &str>; 2] =
        [old, new].map(|graph| graph.library().view().gradients().collect());
    // An identical second copy of a function means nothing.
    let [old, new] = [old, new].map(|graph| {
        let library = graph.library();
        let is_first = move |position: usize, function: FunctionView| {
            library.position(function.name()) == Some(position)
                || library
                    .find(function.name())
                    .is_some_and(|first| first.bytes() != function.bytes())
        };
        library
            .functions()
            .iter()
            .enumerate()
            .filter(move |&(position, &function)| is_first(position, function))
            .map(|(_, &function)| (function.name(), function))
    });
    let mut changes = Vec::new();
    for pair in matched(old, new) {
        let describe = |function: FunctionView| (function.name().to_owned(), signature(function));
        changes.extend(Change::of(Subject::Function, pair, describe, |old, new| {
            let [old_gradient, new_gradient] =
                gradients.each_ref().map(|all| all.get(old.name()).copied().unwrap_or_default());
            Detail::if_differs("gradient", old_gradient, new_gradient)
                .into_iter()
                .chain(details(old, new, options))
                .collect()
        }));
        if let (Some(old), Some(new)) = pair
            && old.bytes() != new.bytes()
        {
            let [old_nodes, new_nodes] =
                [old, new].map(|function| function.nodes().map(|node| (node.name(), node)));
            let in_body = compare_pairs(matched(old_nodes, new_nodes), options);
            changes.extend(
                in_body.into_iter().map(|change| Change { function: Some(old.name()), ..change }),
            );
        }
    }
    changes
}

fn details<'a>(old: FunctionView<'a>, new: FunctionView<'a>, options: &Options) -> Vec<Detail<'a>> {
    if old.bytes() == new.bytes() {
        return Vec::new();
    }
    let listed = |pairs: BTreeMap<&str, &str>| {
        pairs.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    };
    let fields = [
        Detail::if_differs("signature", signature(old), signature(new)),
        Detail::if_differs(
            "results",
            listed(old.returns().collect()),
            listed(new.returns().collect()),
        ),
        Detail::if_differs(
            "control results",
            listed(old.control_returns().collect()),
            listed(new.control_returns().collect()),
        ),
    ];
    let mut details: Vec<Detail> = fields.into_iter().flatten().collect();
    details.extend(attr_details(old.attrs().collect(), new.attrs().collect(), options));
    let [mut old_arguments, mut new_arguments] = [old, new].map(|function| {
        let mut by_argument: BTreeMap<u32, BTreeMap<_, _>> = BTreeMap::new();
        for (position, name, value) in function.arg_attrs() {
            by_argument.entry(position).or_default().insert(name, value);
        }
        by_argument
    });
    for position in BTreeSet::from_iter(old_arguments.keys().chain(new_arguments.keys()).copied()) {
        let [old, new] = [&mut old_arguments, &mut new_arguments]
            .map(|arguments| arguments.remove(&position).unwrap_or_default());
        details.extend(attr_details(old, new, options));
    }
    details
}

/// `(x: float32) -> (y: T)`
fn signature(function: FunctionView) -> String {
    let argument = |argument: ArgView| {
        let dtype = argument.fixed_type().map(|dtype| dtype.to_string());
        format!(
            "{}: {}",
            argument.name(),
            dtype.as_deref().or(argument.type_attr()).or(argument.type_list_attr()).unwrap_or("?")
        )
    };
    let definition = function.signature();
    let (inputs, outputs): (Vec<_>, Vec<_>) =
        (definition.inputs().map(argument).collect(), definition.outputs().map(argument).collect());
    format!(
        "({}) -> ({}){}",
        inputs.join(", "),
        outputs.join(", "),
        if definition.is_stateful() { ", stateful" } else { "" }
    )
}
