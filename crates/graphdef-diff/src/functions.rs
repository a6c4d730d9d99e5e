//! Compares two libraries.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_graph::{Graph, Library};
use graphdef_proto::{ArgView, FunctionView, schema};

use crate::change::matched;
use crate::fields::Part;
use crate::messages::MessageDiff;
use crate::nodes::compare_pairs;
use crate::{Change, Detail, Options, Subject, attrs};

pub(crate) fn compare<'a>(old: &Graph<'a>, new: &Graph<'a>, options: &Options) -> Vec<Change<'a>> {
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
            let in_body = compare_pairs(matched(old_nodes, new_nodes), libraries, options);
            changes.extend(
                in_body.into_iter().map(|change| Change { function: Some(old.name()), ..change }),
            );
        }
    }
    changes.extend(other_gradients(libraries));
    changes
}

/// The gradient functions of ops, which no function's change tells of.
fn other_gradients<'a>(libraries: [&Library<'a>; 2]) -> Vec<Change<'a>> {
    let [old, new] = libraries.map(|library| {
        let part = Part { bytes: library.view().bytes(), schema: &schema::FUNCTION_DEF_LIBRARY };
        let registered = part.parts("registered_gradients");
        let registered =
            registered.map(|it| (it.string("registered_op_type"), it.string("gradient_func")));
        let of_ops = library.view().gradients().filter(|(name, _)| library.find(name).is_none());
        BTreeSet::from_iter(of_ops.chain(registered)).into_iter().map(|entry| (entry.0, entry))
    });
    let describe = |(op, function): (&str, &str)| (op.to_owned(), function.to_owned());
    let compare = |old: (_, &str), new: (_, &str)| {
        Vec::from_iter(Detail::if_differs("function", old.1, new.1))
    };
    let pairs = matched(old, new).into_iter();
    pairs.filter_map(|pair| Change::of(Subject::Gradient, pair, describe, compare)).collect()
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
    let parts = [old, new].map(|it| Part { bytes: it.bytes(), schema: &schema::FUNCTION_DEF });
    let mut rest = MessageDiff::new(options);
    let told: &[&str] = match signature(old) == signature(new) {
        true => &[],
        false => &["input_arg", "output_arg", "is_stateful"],
    };
    rest.fields("signature", parts.map(|it| it.part("signature")), told);
    details.extend(
        rest.except(parts, &["signature", "node_def", "ret", "control_ret", "attr", "arg_attr"]),
    );
    details.extend(attrs::compare_all("", [old, new].map(|it| it.attrs().collect()), options));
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
        details.extend(attrs::compare_all(&format!(" of argument {position}"), pair, options));
    }
    details
}

/// `(x: float32) -> (y: T)`
fn signature(function: FunctionView) -> String {
    let argument = |argument: ArgView| {
        let dtype = argument.fixed_type().map(|dtype| dtype.to_string());
        format!(
            "{}: {}{}{}",
            argument.name(),
            argument.number_attr().map_or(String::new(), |count| format!("{count} * ")),
            if argument.is_ref() { "ref " } else { "" },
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
