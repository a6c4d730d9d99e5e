use std::io::{self, Write};

use anyhow::Result;
use graphdef_analysis::{Endpoint, Initializer, NameError, Needs, Refusal, Run, Tensors, Use};
use graphdef_graph::{Graph, InputKind, Interface, Tensor};
use graphdef_infer::Facts;
use graphdef_proto::Printable;
use serde::Serialize;

use crate::destination::Destination;
use crate::input::{Input, Opened};
use crate::json::{TypeAndShape, write_line};
use crate::run::{note, report, warning};
use crate::signature_option::SignatureOption;
use crate::table::{Table, counted};
use crate::view::View;
use crate::{Outcome, Tool};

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

    /// One JSON object a line of the report
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    destination: Destination,
}

const AFTER_HELP: &str = "\
Without --feed and --fetch, it lists the graph's feeds and likely fetches.

Examples:
  graph-tensors model.pb
  graph-tensors model.pb --feed input --fetch logits
  graph-tensors model.pb --fetch top_k:1 --fetch init_all_tables

Exit codes: 0 every name is usable; 1 a name is unknown or unusable; 2 bad usage, unreadable input
or a failed write.";

/// One line of the report.
#[derive(Default, Serialize)]
struct Row<'t> {
    /// `feed`, `fetch`, `target`, `needs-feed`, `run-first`, or `use` for state that stays empty.
    role: &'static str,
    /// As given, or else as resolved.
    name: String,
    tensor: Option<String>,
    op: Option<&'t str>,
    #[serde(flatten)]
    type_and_shape: Option<TypeAndShape>,
    #[serde(skip)]
    facts: Option<&'t Facts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

struct Report<'t> {
    graph: &'t Graph<'t>,
    tensors: &'t Tensors<'t, 't>,
    rows: Vec<Row<'t>>,
    feeds: Vec<Tensor>,
    fetches: Vec<Endpoint>,
}

impl Tool for GraphTensors {
    fn run(self) -> Result<Outcome> {
        let opened = self.input.open()?;
        let selection = opened.select()?;
        let view =
            View::stored(&opened, &self.signature, false, self.feed.iter().chain(&self.fetch))?;
        let graph = view.graph();
        let tensors = Tensors::new(&graph);
        let mut report = Report {
            graph: &graph,
            tensors: &tensors,
            rows: Vec::new(),
            feeds: Vec::new(),
            fetches: Vec::new(),
        };
        let is_listing = self.feed.is_empty() && self.fetch.is_empty();
        if is_listing {
            report.list(&match self.signature.key {
                Some(_) => view.interface(&graph),
                None => Interface::of(&graph, selection.meta_graph),
            });
        }
        let names = Vec::from_iter(self.feed.iter().chain(&self.fetch).map(String::as_str));
        let module = std::cell::LazyCell::new(|| view.opened_for(&names));
        let explain = |name: &str, purpose, refusal: Refusal| {
            let is_unknown = matches!(
                refusal,
                Refusal::Name(NameError::UnknownNode { .. } | NameError::InFunction { .. })
            );
            let way = || view.way_to_reach((&opened, module.as_ref()?), name, purpose);
            match is_unknown.then(way).flatten() {
                Some(command) => format!(
                    "'{name}' is inside a call, where Session.run cannot reach it; it can in the graph that `{command}` writes"
                ),
                None => refusal.to_string(),
            }
        };
        for name in &self.feed {
            let spelled = view.spell(name, Use::Feed).map_err(Refusal::from);
            let verdict = spelled.and_then(|name| tensors.feed(&name));
            report.add_feed(name, verdict.map_err(|it| explain(name, Use::Feed, it)));
        }
        for name in &self.fetch {
            let spelled = view.spell(name, Use::Fetch).map_err(Refusal::from);
            let verdict = spelled.and_then(|name| tensors.fetch(&name));
            report.add_fetch(name, verdict.map_err(|it| explain(name, Use::Fetch, it)));
        }
        let has_needs = !report.is_refused() && !report.fetches.is_empty();
        let needs = has_needs.then(|| report.add_needs(is_listing));
        let variables = needs.map_or(0, |needs| needs.variables.len());

        let mut out = self.destination.open(&[&opened])?;
        if self.json {
            report.rows.iter().try_for_each(|row| write_line(&mut out, row))?;
        } else {
            report.write_table(&mut out)?;
        }
        out.commit()?;
        report.say_problems(&opened);
        if variables > 0 {
            note(format_args!(
                "{opened}: initialize or restore the {} that the fetches need",
                counted(variables, "variable")
            ));
        } else if report.rows.is_empty() {
            note(format_args!(
                "{opened}: found nothing to feed or fetch; graph-ops lists every tensor"
            ));
        }
        Ok(Outcome::findings_if(report.is_refused()))
    }
}

impl<'t> Report<'t> {
    fn is_refused(&self) -> bool {
        self.rows.iter().any(|row| row.error.is_some())
    }

    fn list(&mut self, interface: &Interface) {
        let (graph, tensors) = (self.graph, self.tensors);
        for input in interface.inputs.iter().filter(|input| tensors.is_usable(input.tensor)) {
            let tensor = input.tensor;
            let remark = match input.kind {
                InputKind::Required => None,
                InputKind::Optional => Some("optional"),
                InputKind::Queue => Some("optional, else from a queue"),
                InputKind::Iterator => Some("optional, else from an iterator"),
            };
            self.feeds.push(tensor);
            self.rows.push(Row {
                remark: remark.map(str::to_owned),
                ..self.row("feed", Endpoint::Tensor(tensor))
            });
        }
        for &output in interface.outputs.iter().filter(|&&output| tensors.is_usable(output)) {
            self.add_fetch(&graph.tensor_name(output).to_string(), Ok(Endpoint::Tensor(output)));
        }
    }

    fn add_feed(&mut self, name: &str, verdict: Result<Tensor, String>) {
        let cautions = verdict.iter().flat_map(|&tensor| self.tensors.feed_cautions(tensor));
        let warnings = cautions.map(|caution| caution.to_string()).collect();
        self.feeds.extend(verdict.iter());
        self.add("feed", name, verdict.map(Endpoint::Tensor), warnings);
    }

    fn add_fetch(&mut self, name: &str, verdict: Result<Endpoint, String>) {
        let (role, cautions) = match verdict {
            Ok(Endpoint::Tensor(tensor)) => ("fetch", self.tensors.fetch_cautions(tensor)),
            Ok(Endpoint::Target(_)) => ("target", Vec::new()),
            Err(_) => ("fetch", Vec::new()),
        };
        self.fetches.extend(verdict.iter());
        self.add(role, name, verdict, cautions.iter().map(ToString::to_string).collect());
    }

    fn add(
        &mut self,
        role: &'static str,
        name: &str,
        verdict: Result<Endpoint, String>,
        warnings: Vec<String>,
    ) {
        let row = match verdict {
            Ok(endpoint) => self.row(role, endpoint),
            Err(refusal) => Row { role, error: Some(refusal), ..Row::default() },
        };
        self.rows.push(Row { name: name.to_owned(), warnings, ..row });
    }

    fn add_needs(&mut self, is_listing: bool) -> Needs<'t> {
        let needs = Needs::of(self.graph, &self.feeds, &self.fetches, Run::Session);
        // No name was refused, so the first rows are the feeds.
        for (row, feed) in self.rows.iter_mut().zip(&self.feeds) {
            if needs.unused_feeds.contains(feed) {
                row.remark = Some(
                    if is_listing { "not for the likely fetches" } else { "not needed" }.to_owned(),
                );
            }
        }
        for &tensor in &needs.placeholders {
            self.rows.push(self.row("needs-feed", Endpoint::Tensor(tensor)));
        }
        for &Initializer { node: id, .. } in &needs.initializers {
            let mut users = self.graph.consumers(id).iter().map(|consumer| consumer.node);
            let group = users.find(|&user| self.graph.op(user) == "NoOp");
            let remark = group.map(|group| format!("part of {}", self.graph.name(group)));
            self.rows.push(Row { remark, ..self.row("run-first", Endpoint::Target(id)) });
        }
        for table in &needs.empty_tables {
            let error = format!("nothing fills the table '{table}', so every look-up in it fails");
            self.refuse_run(table, error);
        }
        for pop in needs.starved_pops.iter().map(|&id| self.graph.name(id)) {
            let error = format!("these feeds cut off the loop that fills the stack of '{pop}'");
            self.refuse_run(pop, error);
        }
        needs
    }

    fn refuse_run(&mut self, name: &str, error: String) {
        let name = name.to_owned();
        self.rows.push(Row { role: "use", name, error: Some(error), ..Row::default() });
    }

    fn row(&self, role: &'static str, endpoint: Endpoint) -> Row<'t> {
        let (graph, id) = (self.graph, endpoint.node());
        let row =
            Row { role, name: graph.name(id).to_owned(), op: Some(graph.op(id)), ..Row::default() };
        let Endpoint::Tensor(tensor) = endpoint else { return row };
        let (name, facts) = (graph.tensor_name(tensor).to_string(), self.tensors.facts(tensor));
        Row {
            tensor: Some(name.clone()),
            name,
            type_and_shape: Some(TypeAndShape::new(facts.dtype, &facts.shape)),
            facts: Some(facts),
            ..row
        }
    }

    fn write_table(&self, out: &mut impl Write) -> io::Result<()> {
        let mut table = Table::default();
        for row in self.rows.iter().filter(|row| row.error.is_none()) {
            let (dtype, shape) = row
                .facts
                .map(|facts| (facts.dtype.to_string(), facts.shape.to_string()))
                .unwrap_or_default();
            let (name, remark) = (
                row.tensor.as_ref().unwrap_or(&row.name),
                row.remark.as_ref().map(|text| format!("({text})")),
            );
            table.row(&[
                &row.role,
                name,
                &dtype,
                &shape,
                &row.op.unwrap_or_default(),
                &remark.unwrap_or_default(),
            ]);
        }
        table.write(out, "")
    }

    fn say_problems(&self, opened: &Opened) {
        for row in &self.rows {
            let subject = format!("{} {}", row.role, Printable(&row.name));
            for text in &row.warnings {
                warning(format_args!("{opened}: {subject}: {}", Printable(text)));
            }
            if let Some(text) = &row.error {
                report(&opened.refusal(format_args!("cannot {subject}: {}", Printable(text))));
            }
        }
    }
}
