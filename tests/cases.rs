//! Runs each `console` block of tests/cases and the docs, and compares its output.
//!
//! A block holds commands after `$ `, each followed by what it prints on stdout and stderr. The
//! commands of one file run in bash, one after the other, in a scratch folder that has
//! `tests/fixtures`. After a command, `? 1` expects that exit code instead of 0. In the output,
//! `[..]` matches anything within a line and a line of `...` matches any lines.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::support::Scratch;

struct Step {
    line: usize,
    command: String,
    exit_code: i32,
    output: String,
}

fn steps(markdown: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut in_console = false;
    for (line, text) in (1..).zip(markdown.lines()) {
        if text.starts_with("```") {
            in_console = text == "```console";
        } else if !in_console {
            continue;
        } else if let Some(command) = text.strip_prefix("$ ") {
            steps.push(Step { line, command: command.into(), exit_code: 0, output: String::new() });
        } else {
            let step = steps.last_mut().expect("a console block begins with a command");
            match (step.output.is_empty(), text.strip_prefix("> "), text.strip_prefix("? ")) {
                (true, Some(continued), _) => step.command += &format!("\n{continued}"),
                (true, _, Some(code)) => step.exit_code = code.parse().unwrap(),
                _ => step.output += &format!("{text}\n"),
            }
        }
    }
    steps
}

fn failures(file: &Path) -> Vec<String> {
    let scratch = Scratch::new();
    let mut failures = Vec::new();
    for step in steps(&fs::read_to_string(file).unwrap()) {
        let (exit_code, output) = scratch.run(&step.command);
        let expected = snapbox::Data::text(step.output.trim_end());
        let actual = snapbox::filter::NormalizeToExpected::new()
            .redact()
            .normalize(output.trim_end().into(), &expected);
        if exit_code != step.exit_code || actual != expected {
            let Step { line, command, .. } = &step;
            failures.push(format!(
                "{}:{line}: $ {command}\n--- expected, exit {}\n{}--- got, exit {exit_code}\n{output}",
                file.display(),
                step.exit_code,
                step.output,
            ));
        }
    }
    failures
}

/// `CASE=text` runs only the files whose path has that text.
fn run_all(roots: &[&str]) {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let entries =
        roots.iter().flat_map(walkdir::WalkDir::new).map(|entry| entry.unwrap().into_path());
    let files: Vec<PathBuf> =
        entries.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect();
    assert!(!files.is_empty());
    let chosen = files.par_iter().filter(|file| file.to_string_lossy().contains(&wanted));
    let failures: Vec<String> = chosen.flat_map(|file| failures(file)).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn cases_print_what_they_show() {
    run_all(&["tests/cases"]);
}

#[test]
fn docs_print_what_they_show() {
    run_all(&["README.md", "docs"]);
}
