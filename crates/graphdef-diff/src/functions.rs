//! Compares two libraries.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_graph::{Graph, Library};
use graphdef_proto::{ArgView, FunctionView, NodeView, schema};

use crate::change::matched;
use crate::messages::MessageDiff;
use crate::nodes::{NewNames, compare_pairs, respelled};
use crate::reflection::Reflected;
use crate::renames::{registered_gradients, stem};
use crate::{Change, Detail, Rules, Subject, attrs};

pub(crate) fn compare<'a>(old: &Graph<'a>, new: &Graph<'a>, rules: &Rules) -> Vec<Change<'a>> {
    let gradients: [BTreeMap<&str, &str>; 2] =
        [old, new].map(|graph| graph.library().view().gradients().collect());
    let libraries = [old.library(), new.library()];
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
    let old = old.map(|(name, function)| (rules.renames.new_name(name), function));
    let mut changes = Vec::new();
    for pair in matched(old, new) {
        let describe = |function: FunctionView| {
            (function.name().to_owned(), signature(function, &Default::default()))
        };
        changes.extend(Change::of(Subject::Function, pair, describe, |old, new| {
            let gradient =
                |side: usize, name| gradients[side].get(name).copied().unwrap_or_default();
            let old_gradient = rules.renames.new_name(gradient(0, old.name()));
            Detail::if_differs("gradient", old_gradient, gradient(1, new.name()))
                .into_iter()
                .chain(details(old, new, rules))
                .collect()
        }));
        if let (Some(old), Some(new)) = pair
            && old.bytes() != new.bytes()
        {
            let [names, _] = renumbered([old, new]);
            let old_nodes =
                old.nodes().map(|node| (*names.get(node.name()).unwrap_or(&node.name()), node));
            let new_nodes = new.nodes().map(|node| (node.name(), node));
            let in_body = compare_pairs(matched(old_nodes, new_nodes), libraries, &names, rules);
            changes.extend(
                in_body.into_iter().map(|change| Change { function: Some(new.name()), ..change }),
            );
        }
    }
    changes.extend(other_gradients(libraries, rules));
    changes
}

/// The gradient functions of ops, which no function's change tells of.
fn other_gradients<'a>(libraries: [&Library<'a>; 2], rules: &Rules) -> Vec<Change<'a>> {
    let [old, new] = libraries.map(|library| {
        let registered = registered_gradients(library);
        let of_ops = library.view().gradients().filter(|(name, _)| library.find(name).is_none());
        BTreeSet::from_iter(of_ops.chain(registered)).into_iter().map(|entry| (entry.0, entry))
    });
    let describe = |(op, function): (&str, &str)| (op.to_owned(), function.to_owned());
    let compare = |old: (_, &str), new: (_, &str)| {
        Vec::from_iter(Detail::if_differs("function", rules.renames.new_name(old.1), new.1))
    };
    let pairs =
        matched(old.map(|(op, entry)| (rules.renames.new_name(op), entry)), new).into_iter();
    pairs.filter_map(|pair| Change::of(Subject::Gradient, pair, describe, compare)).collect()
}

fn details<'a>(old: FunctionView<'a>, new: FunctionView<'a>, rules: &Rules) -> Vec<Detail<'a>> {
    if old.bytes() == new.bytes() {
        return Vec::new();
    }
    let (renamed, same) = (renumbered([old, new]), Default::default());
    let listed = |pairs: &mut dyn Iterator<Item = (&str, &str)>,
                  [inputs, outputs]: &[NewNames; 2]| {
        let pairs = pairs.map(|(name, value)| {
            format!("{} = {}", respelled(name, outputs), respelled(value, inputs))
        });
        Vec::from_iter(BTreeSet::from_iter(pairs)).join(", ")
    };
    let signatures = [signature(old, &renamed), signature(new, &same)];
    let fields = [
        Detail::if_differs("signature", &signatures[0], &signatures[1]),
        Detail::if_differs(
            "results",
            listed(&mut old.returns(), &renamed),
            listed(&mut new.returns(), &same),
        ),
        Detail::if_differs(
            "control results",
            listed(&mut old.control_returns(), &[renamed[0].clone(), renamed[0].clone()]),
            listed(&mut new.control_returns(), &same),
        ),
    ];
    let mut details: Vec<Detail> = fields.into_iter().flatten().collect();
    let parts = [old, new].map(|it| Reflected { bytes: it.bytes(), schema: &schema::FUNCTION_DEF });
    let definitions = parts.map(|it| it.part("signature"));
    let mut rest = MessageDiff::new(rules);
    let [old_controls, new_controls] =
        [(definitions[0], &renamed), (definitions[1], &same)].map(|(it, names)| {
            let controls = it.texts(it.field("control_output")).into_iter();
            Vec::from_iter(BTreeSet::from_iter(controls.map(|name| respelled(&name, &names[0]))))
                .join(", ")
        });
    details.extend(Detail::if_differs("signature.control_output", old_controls, new_controls));
    rest.fields(
        "signature",
        definitions,
        &["name", "input_arg", "output_arg", "is_stateful", "control_output"],
    );
    for list in ["input_arg", "output_arg"].into_iter().filter(|_| signatures[0] == signatures[1]) {
        for (position, pair) in
            definitions[0].parts(list).zip(definitions[1].parts(list)).enumerate()
        {
            rest.fields(&format!("signature.{list}[{position}]"), pair.into(), &["name"]);
        }
    }
    details.extend(
        rest.except(parts, &["signature", "node_def", "ret", "control_ret", "attr", "arg_attr"]),
    );
    details.extend(attrs::compare_all("", [old, new].map(|it| it.attrs().collect()), rules));
    let [mut old_arguments, mut new_arguments] = [old, new].map(|function| {
        let mut by_argument: BTreeMap<u32, BTreeMap<_, _>> = BTreeMap::new();
        for (position, name, value) in function.arg_attrs() {
            by_argument.entry(position).or_default().insert(name, value);
        }
        by_argument
    });
    for position in BTreeSet::from_iter(old_arguments.keys().chain(new_arguments.keys()).copied()) {
        let pair = [&mut old_arguments, &mut new_arguments]
            .map(|arguments| arguments.remove(&position).unwrap_or_default());
        details.extend(attrs::compare_all(&format!(" of argument {position}"), pair, rules));
    }
    details
}

/// The arguments and table initializers, and the results, whose names differ only in a number. Keras numbers those for
/// captured variables anew in each export, and callers go by position.
fn renumbered<'a>(pair: [FunctionView<'a>; 2]) -> [NewNames<'a>; 2] {
    let [old, new] = pair.map(FunctionView::signature);
    let inputs = [old, new].map(|it| Vec::from_iter(it.inputs().map(ArgView::name)));
    let outputs = [old, new].map(|it| Vec::from_iter(it.outputs().map(ArgView::name)));
    let nodes = BTreeSet::from_iter(pair.iter().flat_map(|it| it.nodes()).map(|node| node.name()));
    let [mut names, results]: [NewNames; 2] = [inputs, outputs].map(|[old, new]| {
        let other = Vec::from_iter(
            old.iter().copied().zip(new.iter().copied()).filter(|(old, new)| old != new),
        );
        let is_renumbered = |&(old, new): &(&str, &str)| {
            stem(old) == stem(new) && !nodes.contains(old) && !nodes.contains(new)
        };
        let is_same_list = old.len() == new.len() && other.iter().all(is_renumbered);
        other.into_iter().filter(|_| is_same_list).collect()
    });
    let [old, new] = pair.map(|function| {
        let names = function.nodes().map(NodeView::name);
        BTreeSet::from_iter(names.filter(|name| name.contains("key_value_init")))
    });
    let initializers = old.difference(&new).copied().zip(new.difference(&old).copied());
    names.extend(initializers.filter(|(old, new)| stem(old) == stem(new)));
    [names, results]
}

/// `(x: float32) -> (y: T)`
fn signature(function: FunctionView, renamed: &[NewNames; 2]) -> String {
    let argument = |argument: ArgView, renamed| {
        let dtype = argument.fixed_type().map(|dtype| dtype.to_string());
        format!(
            "{}: {}{}{}",
            respelled(argument.name(), renamed),
            argument.number_attr().map_or(String::new(), |count| format!("{count} * ")),
            if argument.is_ref() { "ref " } else { "" },
            dtype.as_deref().or(argument.type_attr()).or(argument.type_list_attr()).unwrap_or("?")
        )
    };
    let definition = function.signature();
    let (inputs, outputs): (Vec<_>, Vec<_>) = (
        definition.inputs().map(|it| argument(it, &renamed[0])).collect(),
        definition.outputs().map(|it| argument(it, &renamed[1])).collect(),
    );
    format!(
        "({}) -> ({}){}",
        inputs.join(", "),
        outputs.join(", "),
        if definition.is_stateful() { ", stateful" } else { "" }
    )
}
