use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use graphdef_check::{Code, Finding, Options, Severity, check, effects};
use graphdef_graph::Graph;
use graphdef_ops::Release;
use graphdef_proto::{MetaGraphView, Printable};
use serde::Serialize;

use crate::destination::{Destination, option_file};
use crate::input::Opened;
use crate::json::{Shown, write_line};
use crate::many::Inputs;
use crate::table::{counted, grouped};
use crate::{Outcome, Tool};

/// Findings of one code that are shown without `--all`.
const SHOWN_FINDINGS: usize = 5;
const SHOWN_OPS_AND_EFFECTS: usize = 40;

/// Report whether a graph will load, whether it will run, and what it can touch
#[derive(clap::Parser, Debug)]
#[command(name = "graph-check", version, after_help = AFTER_HELP)]
pub struct GraphCheck {
    #[command(flatten)]
    inputs: Inputs,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// The TensorFlow release that is to load the graph: 1.15, 2.3, 2.12 or 2.22
    #[arg(long, value_name = "VERSION", default_value_t = Release::LATEST)]
    tf: Release,

    /// Fail on op types that this file does not list; # begins a comment
    #[arg(long, value_name = "FILE")]
    ops: Option<PathBuf>,

    /// Accept this op type although it is unknown or has effects; repeatable
    #[arg(long, value_name = "TYPE", value_delimiter = ',')]
    allow_op: Vec<String>,

    /// Fail on ops that touch files, the network or Python, and on unknown ops anywhere
    #[arg(long)]
    deny_effects: bool,

    /// Show every finding, not only the first few of each code
    #[arg(long)]
    all: bool,

    /// One JSON object a finding
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    destination: Destination,
}

const AFTER_HELP: &str = "\
Examples:
  graph-check model.pb
  graph-check --tf 1.15 model.pb
  graph-check --ops converter-ops.txt model.pb
  graph-check --deny-effects --allow-op SentencepieceOp downloads/*/saved_model.pb

Exit codes: 0 no errors; 1 errors, or with --strict warnings; 2 bad usage, unreadable input or a
failed write.";

/// The findings in one graph of a file. `tags` is set if the file has several.
struct Section<'a> {
    tags: Option<String>,
    findings: Vec<Finding<'a>>,
}

impl Tool for GraphCheck {
    fn run(self) -> Result<Outcome> {
        let options = Options {
            release: self.tf,
            allowed_ops: self.allow_op.iter().cloned().collect(),
            listed_ops: self.ops.as_deref().map(read_op_list).transpose()?,
            deny_effects: self.deny_effects,
        };
        let failing = if self.strict { Severity::Warning } else { Severity::Error };
        self.inputs.report_each(&self.destination, "", |opened, out| {
            let mut fails = false;
            for section in sections(opened, &options)? {
                fails |= section.findings.iter().any(|finding| finding.severity <= failing);
                if self.json {
                    write_json(out, opened, &section)?;
                } else {
                    write_text(out, opened, &section, self.all)?;
                }
            }
            Ok(Outcome::findings_if(fails))
        })
    }
}

fn read_op_list(path: &Path) -> Result<BTreeSet<String>> {
    let text = std::fs::read_to_string(option_file(path))
        .with_context(|| format!("--ops {}", path.display()))?;
    let is_separator = |letter: char| letter.is_whitespace() || ",\"'[]\u{feff}".contains(letter);
    let names = text
        .lines()
        .flat_map(|line| line.split('#').take(1))
        .flat_map(|line| line.split(is_separator));
    Ok(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

/// The chosen graph is checked in full. Unless `--tags` chose it, the others are searched for
/// effects, since whoever loads the model may pick any of them.
fn sections<'a>(opened: &'a Opened, options: &Options) -> Result<Vec<Section<'a>>> {
    let all = opened.model.meta_graphs();
    let tags =
        |meta: MetaGraphView| (all.len() > 1).then(|| meta.tags().collect::<Vec<_>>().join(","));
    let graph_of = |meta: MetaGraphView<'a>| Graph::new(meta.graph().unwrap_or_default());
    let chosen = match opened.select() {
        Err(_) if options.deny_effects && !opened.has_tags() && all.len() > 1 => {
            let checked = |&meta| Section {
                tags: tags(meta),
                findings: check(&graph_of(meta), Some(meta), options),
            };
            return Ok(all.iter().map(checked).collect());
        }
        chosen => chosen?,
    };
    let findings = check(&Graph::new(chosen.graph), chosen.meta_graph, options);
    let mut sections = vec![Section { tags: chosen.meta_graph.and_then(tags), findings }];
    let is_chosen = |meta: MetaGraphView| {
        chosen.meta_graph.is_some_and(|own| std::ptr::eq(own.bytes(), meta.bytes()))
    };
    for &meta in all.iter().filter(|&&meta| !opened.has_tags() && !is_chosen(meta)) {
        let findings = effects(&graph_of(meta), Some(meta), options);
        if findings.iter().any(|finding| finding.code != Code::Saver) {
            sections.push(Section { tags: tags(meta), findings });
        }
    }
    Ok(sections)
}

fn write_json(out: &mut impl Write, opened: &Opened, section: &Section) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        file: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        tags: Option<&'a str>,
        severity: Shown<Severity>,
        code: Shown<Code>,
        function: Option<&'a str>,
        node: Option<&'a str>,
        count: usize,
        message: &'a str,
        remedy: &'a str,
    }
    section.findings.iter().try_for_each(|finding| {
        let line = Line {
            file: &opened.name,
            tags: section.tags.as_deref(),
            severity: Shown(finding.severity),
            code: Shown(finding.code),
            function: finding.function,
            node: finding.node,
            count: finding.count,
            message: &finding.message,
            remedy: finding.code.remedy(),
        };
        write_line(out, &line)
    })
}

fn write_text(
    out: &mut impl Write,
    opened: &Opened,
    section: &Section,
    all: bool,
) -> io::Result<()> {
    let tags = section.tags.as_ref().map(|tags| format!(" (tags {})", Printable(tags)));
    writeln!(out, "{opened}{}: {}", tags.unwrap_or_default(), verdict(&section.findings))?;
    for group in section.findings.chunk_by(|a, b| (a.severity, a.code) == (b.severity, b.code)) {
        let Finding { severity, code, .. } = group[0];
        let limit = match all {
            true => group.len(),
            false if code.is_reported_once() || code.is_effect() => SHOWN_OPS_AND_EFFECTS,
            false => SHOWN_FINDINGS,
        };
        writeln!(out, "  {severity}[{code}]")?;
        for finding in group.iter().take(limit) {
            writeln!(out, "    {}", Printable(&describe(finding)))?;
        }
        if group.len() > limit {
            writeln!(out, "    and {} more; --all shows them", grouped(group.len() - limit))?;
        }
        if severity != Severity::Note {
            writeln!(out, "    remedy: {}", code.remedy())?;
        }
    }
    Ok(())
}

/// `ok`, `ok, 1 effect`, `2 errors, 1 warning`.
fn verdict(findings: &[Finding]) -> String {
    let count = |severity| {
        findings
            .iter()
            .filter(|finding| finding.severity == severity && finding.code != Code::Saver)
            .count()
    };
    let counts =
        [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Note, "effect")];
    let counts = counts.into_iter().filter(|&(severity, _)| count(severity) > 0);
    let is_ok = count(Severity::Error) + count(Severity::Warning) == 0;
    let parts = is_ok.then(|| "ok".to_owned()).into_iter();
    parts
        .chain(counts.map(|(severity, noun)| counted(count(severity), noun)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn describe(finding: &Finding) -> String {
    let Finding { message, count, .. } = finding;
    let place = match (finding.node, finding.function) {
        (Some(node), Some(function)) => format!("'{node}' in function '{function}'"),
        (Some(node), None) => format!("'{node}'"),
        (None, Some(function)) => format!("function '{function}'"),
        (None, None) => return message.clone(),
    };
    match count {
        _ if !finding.code.is_reported_once() => format!("{place}: {message}"),
        1 => format!("{message} (1 node, {place})"),
        _ => format!("{message} ({}, first {place})", counted(*count, "node")),
    }
}
