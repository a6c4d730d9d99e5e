use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use graphdef_check::{Code, Finding, Options, Section, Severity, effects_in_model};
use graphdef_io::Model;
use graphdef_ops::{Release, Version};
use graphdef_proto::Printable;
use graphdef_proto::wording::{counted, grouped};
use serde::Serialize;

use crate::destination::{Destination, option_file};
use crate::input::Opened;
use crate::inputs::Inputs;
use crate::json::{Shown, write_line};
use crate::view::{View, ViewOptions};
use crate::{Outcome, Tool};

/// Findings of one code that are shown without `--all`.
const SHOWN_FINDINGS: usize = 5;
const SHOWN_OPS_AND_EFFECTS: usize = 40;

/// Report whether a model will load and run, and whether it touches files, the network or Python
#[derive(clap::Parser, Debug)]
#[command(name = "graph-check", version, after_help = AFTER_HELP)]
#[command(mut_arg("key", |key| key.requires("ops")))]
pub struct GraphCheck {
    #[command(flatten)]
    inputs: Inputs,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// The TensorFlow release that is to load the graph, such as 1.15 or 2.8
    #[arg(long, value_name = "VERSION", default_value_t = Release::LATEST.into())]
    tf: Version,

    /// Fail on ops that have no CPU kernel, and on nodes that are pinned to another device
    #[arg(long)]
    cpu: bool,

    /// Fail if the model uses an op type that FILE does not list; # begins a comment there
    #[arg(long, value_name = "FILE")]
    ops: Option<PathBuf>,

    #[command(flatten)]
    view: ViewOptions,

    /// Accept this op type although it is unknown, or touches files, the network or Python; repeatable
    #[arg(long, value_name = "TYPE", value_delimiter = ',')]
    allow_op: Vec<String>,

    /// Fail on ops that touch files, the network or Python, and on unknown ops anywhere
    #[arg(long)]
    deny_effects: bool,

    /// Show every finding, not only the first few of each code
    #[arg(long)]
    all: bool,

    /// Print each finding as a line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    destination: Destination,
}

const AFTER_HELP: &str = "\
Examples:
  graph-check model.pb
  graph-check --tf 1.15 model.pb
  graph-check --strict --cpu saved_model_folder
  graph-check --ops converter-ops.txt model.pb
  graph-check --deny-effects --allow-op SentencepieceOp downloads/*/saved_model.pb

Exit codes:
  0  no errors
  1  errors, or with --strict warnings
  2  bad usage, unreadable input or a failed write";

impl Tool for GraphCheck {
    fn run(self) -> Result<Outcome> {
        let options = Options {
            version: self.tf,
            cpu_only: self.cpu,
            allowed_ops: self.allow_op.iter().cloned().collect(),
            listed_ops: self.ops.as_deref().map(read_op_list).transpose()?,
            deny_effects: self.deny_effects,
        };
        let failing = if self.strict { Severity::Warning } else { Severity::Error };
        self.inputs.report_each(&self.destination, "", |opened, out| {
            let mut fails = false;
            let mut report = |file: &str, sections: Vec<Section>| {
                sections.iter().try_for_each(|section| {
                    fails |= section.findings.iter().any(|finding| finding.severity <= failing);
                    match self.json {
                        true => write_json(out, file, section),
                        false => write_text(out, file, section, self.all),
                    }
                })
            };
            let listed = self.listed_part(opened)?;
            let graph = listed.as_ref().map(View::graph);
            let mut sections = opened.model.check(&options)?;
            if let Some(graph) = &graph {
                let is_unlisted = |finding: &Finding| finding.code == Code::UnlistedOp;
                let findings = &mut sections[0].findings;
                findings.retain(|finding| !is_unlisted(finding));
                let unlisted = graphdef_check::check(graph, None, &options).into_iter();
                findings.splice(0..0, unlisted.filter(is_unlisted));
            }
            report(&opened.name, sections)?;
            if let Some((name, model)) = other_model_file(opened, &options)? {
                report(&name, effects_in_model(&model, &options))?;
            }
            Ok(Outcome::findings_if(fails))
        })
    }
}

impl GraphCheck {
    /// The part that `--ops` is about, if that is one signature and not the whole file. A gate that
    /// denies effects holds the whole file to its list.
    fn listed_part<'a>(&self, opened: &'a Opened) -> Result<Option<View<'a>>> {
        let is_whole =
            self.view.as_stored || (self.deny_effects && self.view.signature.key.is_none());
        if self.ops.is_none() || is_whole {
            return Ok(None);
        }
        let mut view = View::chosen(opened, &self.view.signature)?;
        view.narrow(opened);
        Ok(view.is_opened().then_some(view))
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

/// Loaders take `saved_model.pb` and fall back on `saved_model.pbtxt`, so a gate reads both.
fn other_model_file(opened: &Opened, options: &Options) -> Result<Option<(String, Model)>> {
    let folder = opened.stored().folder().filter(|_| options.deny_effects);
    let Some(path) = folder.and_then(|folder| folder.other_model_file()) else { return Ok(None) };
    let name = path.to_string_lossy().into_owned();
    let model = Model::open(&path).with_context(|| Printable(&name).to_string())?;
    Ok(Some((name, model)))
}

fn write_json(out: &mut impl Write, file: &str, section: &Section) -> io::Result<()> {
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
            file,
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

fn write_text(out: &mut impl Write, file: &str, section: &Section, all: bool) -> io::Result<()> {
    let tags = section.tags.as_ref().map(|tags| format!(" (tags {})", Printable(tags)));
    writeln!(
        out,
        "{}{}: {}",
        Printable(file),
        tags.unwrap_or_default(),
        verdict(&section.findings)
    )?;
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

/// `ok`, `ok, 1 effect, 1 note`, `2 errors, 1 warning`. Remarks are not counted.
fn verdict(findings: &[Finding]) -> String {
    let noun = |finding: &Finding| match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note if finding.code.is_effect() => "effect",
        Severity::Note => "note",
    };
    let counted_findings = findings.iter().filter(|finding| !finding.code.is_remark());
    let counts = ["error", "warning", "effect", "note"].into_iter().filter_map(|kind| {
        let count = counted_findings.clone().filter(|finding| noun(finding) == kind).count();
        (count > 0).then(|| counted(count, kind))
    });
    let is_ok = findings.iter().all(|finding| finding.severity == Severity::Note);
    is_ok.then(|| "ok".to_owned()).into_iter().chain(counts).collect::<Vec<_>>().join(", ")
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
