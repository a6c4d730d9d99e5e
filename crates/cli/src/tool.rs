//! Runs a tool, and turns its result into a message and an exit code.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::FromArgMatches;
use graphdef_proto::Printable;

use crate::progress;

/// A tool is its parsed command line.
pub trait Tool: clap::Parser {
    /// Does the job. [`main`] prints an error, and exits with 1 or 2 for it.
    fn run(self) -> anyhow::Result<Outcome>;
}

/// How a run ended, from best to worst. The number is the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// The job was done, and found nothing wrong.
    Done = 0,
    /// An invalid graph, differences, an unusable name or a refused edit.
    Findings = 1,
    /// Bad usage, unreadable input or a failed write.
    Trouble = 2,
}

impl Outcome {
    pub(crate) fn findings_if(found: bool) -> Outcome {
        if found { Outcome::Findings } else { Outcome::Done }
    }
}

/// An error that is a verdict on the graph or on a name in it, and so exits with 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

pub(crate) fn refusal(reason: impl Display) -> anyhow::Error {
    Refusal(reason.to_string()).into()
}

/// No file was named and stdin is a terminal.
#[derive(Debug, thiserror::Error)]
#[error("no input")]
pub(crate) struct NoInput;

static TOOL_NAME: OnceLock<String> = OnceLock::new();

/// Parses the process's arguments and runs the tool.
pub fn main<T: Tool>() -> ExitCode {
    let mut command = T::command();
    TOOL_NAME.get_or_init(|| command.get_name().to_owned());
    let tool = <T as FromArgMatches>::from_arg_matches(&command.get_matches_mut())
        .unwrap_or_else(|error| error.exit());
    graphdef_proto::pages::tune_allocator();
    graphdef_io::remove_unfinished_on_signals();
    progress::start();
    let result = tool.run();
    progress::stop();
    let outcome = match result {
        Ok(outcome) => outcome,
        Err(error) if error.is::<NoInput>() => {
            let _ = write!(io::stderr(), "{}", command.render_help());
            Outcome::Trouble
        }
        Err(error) => report(&error),
    };
    ExitCode::from(outcome as u8)
}

/// Prints an error, and returns the outcome that it stands for.
pub(crate) fn report(error: &anyhow::Error) -> Outcome {
    let is_closed_pipe = |cause: &(dyn std::error::Error + 'static)| {
        cause
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    if error.chain().any(is_closed_pipe) {
        return Outcome::Done;
    }
    say("error", format_args!("{error:#}"));
    if error.is::<Refusal>() { Outcome::Findings } else { Outcome::Trouble }
}

pub(crate) fn note(message: impl Display) {
    say("note", message);
}

pub(crate) fn warning(message: impl Display) {
    say("warning", message);
}

fn say(severity: &str, message: impl Display) {
    // Names are escaped where they are put into a message; this is the net under that.
    let message = message.to_string();
    let lines: Vec<String> = message.split('\n').map(|line| Printable(line).to_string()).collect();
    let tool = TOOL_NAME.get().map_or("", String::as_str);
    let text = format!("{tool}: {severity}: {}\n", lines.join("\n"));
    progress::hidden(|| drop(io::stderr().write_all(text.as_bytes())));
}
