//! The table of loops and conditionals.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;
use graphdef_analysis::model::trip_count;
use graphdef_edit::passes::{choose_loop, largest_loop_free_part};
use graphdef_graph::{Graph, Loop, Tensor};
use graphdef_infer::infer;
use graphdef_proto::wording::{counted, grouped};
use serde_json::json;

use super::GraphLoops;
use crate::input::Opened;
use crate::table::Table;
use crate::tool::note;
use crate::view::View;
use crate::{Outcome, json, shell, wording};

impl GraphLoops {
    pub(super) fn write_list(&self, opened: &Opened, view: &View) -> Result<Outcome> {
        let graph = view.graph();
        let loops = graph.loops();
        let trips = Trips::of(&graph, &loops);
        let root = self
            .frame
            .as_deref()
            .map(|name| choose_loop(&loops, Some(name)))
            .transpose()
            .map_err(|error| wording::edit_failure(opened, &error, &[]))?;
        let shown = in_tree_order(&loops, root);
        let mut out = self.destination.open(&[opened])?;
        if self.json {
            shown.iter().try_for_each(|found| {
                json::write_line(&mut out, &as_json(found, &loops, &trips))
            })?;
        } else {
            write_loops(&mut out, &shown, &loops, &trips)?;
            if root.is_none() {
                write_conditionals(&mut out, &graph)?;
            }
            if root.is_none() && !loops.is_empty() {
                write_loop_free_part(&mut out, opened, &graph, view)?;
            }
        }
        out.commit()?;
        if self.json && loops.is_empty() {
            note(format_args!("{opened}: this graph has no loops"));
        }
        Ok(Outcome::Done)
    }
}

/// Each loop before those nested in it.
fn in_tree_order<'l, 'a>(loops: &'l [Loop<'a>], root: Option<usize>) -> Vec<&'l Loop<'a>> {
    let mut children = vec![Vec::new(); loops.len()];
    let mut pending = Vec::from_iter(root);
    for (position, found) in loops.iter().enumerate().rev() {
        match found.parent {
            Some(parent) => children[parent].push(position),
            None if root.is_none() => pending.push(position),
            None => {}
        }
    }
    let mut ordered = Vec::new();
    while let Some(position) = pending.pop() {
        ordered.push(&loops[position]);
        pending.extend(&children[position]);
    }
    ordered
}

/// The trip counts that are known, by the loop's name.
struct Trips(HashMap<String, u64>);

impl Trips {
    /// A loop in a function is judged by what that function declares of its arguments.
    fn of(graph: &Graph, loops: &[Loop]) -> Trips {
        let holder = |found: &Loop| found.function.map(|function| function.bytes().as_ptr());
        let mut known = HashMap::new();
        for held in loops.chunk_by(|a, b| holder(a) == holder(b)) {
            let body = held[0].function.map(|function| Graph::of_function(graph, function));
            let graph = body.as_ref().unwrap_or(graph);
            let inference = infer(graph, &Default::default());
            let counted =
                |it: &Loop| Some((it.name.clone(), trip_count(graph, &inference, it.site)?));
            known.extend(held.iter().filter_map(counted));
        }
        Trips(known)
    }
}

fn as_json(found: &Loop, loops: &[Loop], trips: &Trips) -> serde_json::Value {
    json!({
        "name": found.name,
        "kind": found.kind(),
        "parent": found.parent.map(|parent| &loops[parent].name),
        "depth": found.depth,
        "function": found.function.map(|function| function.name()),
        "nodes": found.nodes,
        "carried": found.carried,
        "captured": found.captured,
        "trips": trips.0.get(&found.name),
    })
}

fn write_loops(out: &mut impl Write, shown: &[&Loop], loops: &[Loop], trips: &Trips) -> Result<()> {
    if shown.is_empty() {
        return Ok(writeln!(out, "No loops.")?);
    }
    let mut table = Table::default();
    table.row(&[
        &"KIND",
        &"DEPTH",
        &"NODES",
        &"CARRIED",
        &"CAPTURED",
        &"TRIPS",
        &"NAME",
        &"INSIDE",
    ]);
    for found in shown {
        let inside = match (found.parent, found.function) {
            (Some(parent), _) => format!("loop {}", loops[parent].name),
            (None, Some(function)) if !found.name.ends_with(function.name()) => {
                format!("function {}", function.name())
            }
            _ => String::new(),
        };
        table.row(&[
            &found.kind(),
            &found.depth,
            &grouped(found.nodes),
            &found.carried,
            &found.captured,
            &trips.0.get(&found.name).map_or("?".to_owned(), grouped),
            &found.name,
            &inside,
        ]);
    }
    Ok(table.write(out, "")?)
}

fn write_conditionals(out: &mut impl Write, graph: &Graph) -> Result<()> {
    let groups = graph.conditionals(|id| graph.frames().of_node(id).is_none());
    if groups.is_empty() {
        return Ok(());
    }
    writeln!(out, "\nConditionals outside loops, by their predicate:")?;
    let mut table = Table::default();
    for group in &groups {
        let source = group.predicate.node;
        let remedy = match graphdef_ops::is_placeholder(graph.op(source)) {
            true => shell::command_line([
                "graph-edit",
                "--bind",
                &format!("{}=false", graph.name(source)),
            ]),
            false => String::new(),
        };
        let size = format!(
            "{} ({})",
            counted(group.conditionals, "conditional"),
            counted(group.nodes.len(), "node")
        );
        table.row(&[&graph.tensor_name(group.predicate), &graph.op(source), &size, &remedy]);
    }
    Ok(table.write(out, "  ")?)
}

fn write_loop_free_part(
    out: &mut impl Write,
    opened: &Opened,
    graph: &Graph,
    view: &View,
) -> Result<()> {
    let Some(part) = largest_loop_free_part(graph, &view.interface(graph)) else {
        return Ok(writeln!(
            out,
            "\nNo part of what the outputs need can be cut out without a loop."
        )?);
    };
    let option = |flag: &'static str| {
        move |&tensor: &Tensor| [flag.to_owned(), graph.tensor_name(tensor).to_string()]
    };
    let ends =
        part.from.iter().flat_map(option("--from")).chain(part.to.iter().flat_map(option("--to")));
    let words = view
        .cut_command(graph, opened)
        .into_iter()
        .chain(ends)
        .chain(["-o".into(), "loop-free.pb".into()]);
    writeln!(
        out,
        "\nThe largest part without loops has {} of {}, and {}:",
        grouped(part.nodes),
        counted(graph.len(), "node"),
        counted(part.parameters, "parameter")
    )?;
    Ok(writeln!(out, "  {}", shell::command_line(words))?)
}
