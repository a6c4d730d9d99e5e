use std::cell::LazyCell;
use std::io::{self, Write};

use anyhow::Result;
use graphdef::{InputKind, NameError, Names, Refusal, RunFirst, TensorInfo, Verdict, Verdicts};
use graphdef_analysis::Use;
use graphdef_proto::Printable;
use graphdef_proto::wording::counted;
use serde::Serialize;

use crate::destination::Destination;
use crate::input::{Input, Opened};
use crate::json::{TypeAndShape, write_line};
use crate::signature_option::SignatureOption;
use crate::table::Table;
use crate::tool::{note, report, warning};
use crate::view::View;
use crate::{Outcome, Tool, strs};

/// Resolve feeds and fetches to tensors, and say whether a session can use them
#[derive(clap::Parser, Debug)]
#[command(name = "graph-tensors", version, after_help = AFTER_HELP)]
pub struct GraphTensors {
    #[command(flatten)]
    input: Input,

    /// A tensor to feed: NODE:PORT, or a NODE with one output; repeatable
    #[arg(long, value_name = "NAME")]
    feed: Vec<String>,

    /// A tensor to fetch, or a node without outputs to run; repeatable
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,

    #[command(flatten)]
    signature: SignatureOption,

    /// Print each row as a line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    destination: Destination,
}

const AFTER_HELP: &str = "\
Without --feed and --fetch, it lists the graph's inputs and likely outputs.

Examples:
  graph-tensors model.pb
  graph-tensors model.pb --feed input --fetch logits
  graph-tensors model.pb --fetch top_k:1 --fetch init_all_tables

Exit codes:
  0  every name is usable
  1  a name is unknown or unusable
  2  bad usage, unreadable input or a failed write";

/// One line of the report.
#[derive(Default, Serialize)]
struct Row<'v> {
    /// `feed`, `fetch`, `target`, `needs-feed`, `run-first`, or `use` for state that stays empty.
    role: &'static str,
    /// As given, or else as resolved.
    name: &'v str,
    tensor: Option<&'v str>,
    op: Option<&'v str>,
    #[serde(flatten)]
    type_and_shape: Option<TypeAndShape>,
    /// The same, as cells of the table.
    #[serde(skip)]
    cells: [String; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Tool for GraphTensors {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let (feeds, fetches) = (&strs(&self.feed), &strs(&self.fetch));
        let (verdicts, key) = self.signature.or_first(&opened, |signature| {
            Ok((opened.model.check_names(&Names { signature, feeds, fetches })?, signature))
        })?;
        let rows = self.rows(&opened, key, &verdicts);
        let mut out = self.destination.open(&[&opened])?;
        if self.json {
            rows.iter().try_for_each(|row| write_line(&mut out, row))?;
        } else {
            write_table(&mut out, &rows)?;
        }
        out.commit()?;
        say_problems(&opened, &rows);
        if verdicts.variables > 0 {
            note(format_args!(
                "{opened}: initialize or restore the {} that the fetches need",
                counted(verdicts.variables, "variable")
            ));
        } else if rows.is_empty() {
            note(format_args!(
                "{opened}: found nothing to feed or fetch; graph-ops lists every tensor"
            ));
        }
        Ok(Outcome::findings_if(!verdicts.are_usable()))
    }
}

impl GraphTensors {
    /// `key` is that of the signature that the verdicts are about.
    fn rows<'v>(&self, opened: &Opened, key: Option<&str>, verdicts: &'v Verdicts) -> Vec<Row<'v>> {
        let names = || self.feed.iter().chain(&self.fetch);
        let inlined = LazyCell::new(|| {
            let option = SignatureOption { key: key.map(str::to_owned) };
            let view = View::stored(opened, &option, false, names()).ok()?;
            Some((view.opened_for(&Vec::from_iter(names().map(String::as_str)))?, view))
        });
        let explain = |name: &str, purpose, refusal: &Refusal| {
            let is_unknown = matches!(
                refusal,
                Refusal::Name(NameError::UnknownNode { .. } | NameError::InFunction { .. })
            );
            let inlined = if is_unknown { inlined.as_ref() } else { None };
            match inlined
                .and_then(|(module, view)| view.way_to_reach((opened, module), name, purpose))
            {
                Some(command) => format!(
                    "'{name}' is inside a function call, where Session.run cannot reach it; it can in the graph that `{command}` writes"
                ),
                None => refusal.to_string(),
            }
        };
        let row = |verdict: &'v Verdict, purpose| {
            let role = if purpose == Use::Feed { "feed" } else { "fetch" };
            let row = match &verdict.tensor {
                Ok(info) if info.tensor.is_none() => Row::of("target", info),
                Ok(info) => Row { remark: self.remark(verdict, info), ..Row::of(role, info) },
                Err(why) => Row::refused(role, &verdict.name, explain(&verdict.name, purpose, why)),
            };
            let warnings = verdict.cautions.iter().map(ToString::to_string).collect();
            Row { name: &verdict.name, warnings, ..row }
        };
        let feeds = verdicts.feeds.iter().map(|verdict| row(verdict, Use::Feed));
        let fetches = verdicts.fetches.iter().map(|verdict| row(verdict, Use::Fetch));
        feeds.chain(fetches).chain(needs(verdicts)).collect()
    }

    fn remark(&self, verdict: &Verdict, info: &TensorInfo) -> Option<String> {
        let remark = match info.kind {
            _ if verdict.is_unused && self.feed.is_empty() => "not for the likely fetches",
            _ if verdict.is_unused => "not needed",
            None | Some(InputKind::Required) => return None,
            Some(InputKind::Optional) => "optional",
            Some(InputKind::Queue) => "optional, else from a queue",
            Some(InputKind::Iterator) => "optional, else from an iterator",
        };
        Some(remark.into())
    }
}

/// What the fetches need besides the feeds.
fn needs(verdicts: &Verdicts) -> Vec<Row<'_>> {
    let mut rows = Vec::from_iter(verdicts.unfed.iter().map(|info| Row::of("needs-feed", info)));
    for RunFirst { node, group } in &verdicts.run_first {
        let remark = group.as_ref().map(|group| format!("part of {group}"));
        rows.push(Row { remark, ..Row::of("run-first", node) });
    }
    for table in &verdicts.empty_tables {
        let error = format!("nothing fills the table '{table}', so every look-up in it fails");
        rows.push(Row::refused("use", table, error));
    }
    for pop in &verdicts.starved_pops {
        let error = format!("these feeds cut off the loop that fills the stack of '{pop}'");
        rows.push(Row::refused("use", pop, error));
    }
    rows
}

impl<'v> Row<'v> {
    fn of(role: &'static str, info: &'v TensorInfo) -> Self {
        let row = Row { role, name: &info.name, op: Some(&info.op), ..Row::default() };
        let Some(tensor) = &info.tensor else { return row };
        Row {
            tensor: Some(tensor),
            type_and_shape: Some(TypeAndShape::new(info.dtype, &info.shape)),
            cells: [info.dtype.to_string(), info.shape.to_string()],
            ..row
        }
    }

    fn refused(role: &'static str, name: &'v str, error: String) -> Self {
        Row { role, name, error: Some(error), ..Row::default() }
    }
}

fn write_table(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    let mut table = Table::default();
    for row in rows.iter().filter(|row| row.error.is_none()) {
        let (name, op) = (row.tensor.unwrap_or(row.name), row.op.unwrap_or_default());
        let remark = row.remark.as_ref().map(|text| format!("({text})")).unwrap_or_default();
        table.row(&[&row.role, &name, &row.cells[0], &row.cells[1], &op, &remark]);
    }
    table.write(out, "")
}

fn say_problems(opened: &Opened, rows: &[Row]) {
    for row in rows {
        let subject = format!("{} {}", row.role, Printable(row.name));
        for text in &row.warnings {
            warning(format_args!("{opened}: {subject}: {}", Printable(text)));
        }
        if let Some(text) = &row.error {
            report(&opened.refusal(format_args!("cannot {subject}: {}", Printable(text))));
        }
    }
}
