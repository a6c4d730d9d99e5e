//! Notes and remarks in words. They quote the graph's names as they are.

use std::fmt::{self, Display};

use graphdef_ops::State;
use graphdef_proto::wording::counted;

use crate::{FixedReshape, Note, Remark, Resolved};

impl Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&of_note(self))
    }
}

impl Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&of_remark(self))
    }
}

fn of_note(note: &Note) -> String {
    match note {
        Note::Bound { node, was_constant, resolved } => of_binding(node, *was_constant, resolved),
        Note::Removed { functions, ops } => {
            let nodes = counted(ops.iter().map(|(_, count)| count).sum::<usize>(), "node");
            let listed = Vec::from_iter(ops.iter().map(|(op, count)| format!("{count} {op}")));
            let colon = if listed.is_empty() { "" } else { ": " };
            let functions = counted(functions, "function");
            format!("removed {functions} and {nodes}{colon}{}", listed.join(", "))
        }
        Note::Inlined { calls } => format!("inlined {}", counted(calls, "function call")),
        Note::Unopened { node, reason } => {
            format!("the call '{node}' is not inlined, because {reason}")
        }
        Note::FixedReshape(fixed) => {
            let FixedReshape { reshape, constant, sizes, .. } = fixed;
            let sizes = Vec::from_iter(sizes.iter().map(i64::to_string)).join(",");
            format!(
                "'{constant}' = [{sizes}] still holds the old batch size for Reshape '{reshape}'"
            )
        }
        Note::UnusedInput { tensor } => format!("no output needs '{tensor}'"),
        Note::ReadsCheckpoint { variables, tables } => {
            let kinds = [(*variables, "variable"), (*tables, "table")].into_iter();
            let read = kinds.filter(|&(count, _)| count > 0).map(|(count, it)| counted(count, it));
            format!(
                "the new graph reads {} from a checkpoint, which it needs in order to run",
                Vec::from_iter(read).join(" and ")
            )
        }
        Note::EmptyTable { table } => {
            format!("nothing fills the table '{table}', so every look-up in it fails")
        }
        Note::LoopsUseVariables => {
            "the loops use variables, which must be given their values before a run".into()
        }
        Note::OtherLoops { has_top_level, in_functions } => match (has_top_level, in_functions) {
            (false, 0) => "this graph has no loops, so the output has no nodes".into(),
            (false, _) => {
                format!("the top level has no loops, but the functions have {in_functions}")
            }
            (true, _) => {
                format!("the functions have {}", counted(in_functions, "more loop"))
            }
        },
        Note::KeyRenamed { key, name } => {
            format!(
                "the key '{key}' is taken or is no valid node name, so its tensor is '{name}:0'"
            )
        }
        Note::ReadsFile { node } => format!(
            "'{node}' still reads its vocabulary from a file that is not among the model's assets, so keep that file where it is"
        ),
        Note::WithoutWeights { reason } => {
            format!("the variables stay in the graph, without their values: {reason}")
        }
        Note::Rolled { loops } => format!(
            "could not unroll {}, since the number of iterations is unknown or too large",
            counted(loops, "loop")
        ),
        Note::HandleInputs { names } => format!(
            "Session.run cannot feed the handles {}; connect them with import_graph_def's input_map",
            names.join(", ")
        ),
    }
}

fn of_binding(node: &str, was_constant: bool, resolved: &Resolved) -> String {
    let change = if was_constant { "has its new value" } else { "is now a constant" };
    let Resolved { switches, merges, branchings } = resolved;
    match (switches + branchings, was_constant) {
        (0, true) => format!("'{node}' {change}"),
        (0, false) => format!("'{node}' {change}; this removes no branch of a conditional"),
        _ => format!(
            "'{node}' {change}; resolved {switches} Switch, {merges} Merge and {branchings} If or Case nodes"
        ),
    }
}

fn of_remark(remark: &Remark) -> String {
    match remark {
        Remark::Was(tensor) => format!("was {tensor}"),
        Remark::IsFeature(name) => format!("the feature {name}"),
        Remark::Optional => "optional".into(),
        Remark::Dequeued => "feed it, since nothing fills its queue".into(),
        Remark::Initializes(State::Iterator) => "run it once first, to start the iterator".into(),
        Remark::Initializes(_) => "run it once first, to fill the tables".into(),
        Remark::StartsAs(tensor) => format!("starts as {tensor}"),
        Remark::EndsAs(tensor) => format!("ends as {tensor}"),
        Remark::Is(tensor) => format!("is {tensor}"),
        Remark::IsContentOf(tensor) => format!("is the content of {tensor}"),
        Remark::IsElementOf(tensor) => format!("is an element of {tensor}"),
        Remark::IsElementPosition => "is the index of that element".into(),
        Remark::IsState => "was a variable".into(),
        Remark::IsNextOf(input) => format!("feed it to {input} in the next run"),
        Remark::HasKey(key) => format!("under the key {key}"),
        Remark::IsCondition => "whether to run this iteration".into(),
    }
}
