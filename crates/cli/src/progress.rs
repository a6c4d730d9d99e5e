//! A progress bar for work that lasts over a second, when stderr is a terminal.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_TIME: Duration = Duration::from_secs(1);

const SPINNER: &str = "{spinner} working {elapsed}";

static BAR: OnceLock<ProgressBar> = OnceLock::new();

pub(crate) fn start() {
    if !io::stderr().is_terminal() {
        return;
    }
    let bar = BAR.get_or_init(ProgressBar::hidden);
    set_style(bar, SPINNER);
    // Without a thread there is no bar, and no harm.
    let _ = thread::Builder::new().spawn(move || {
        thread::sleep(QUIET_TIME);
        if !bar.is_finished() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        while !bar.is_finished() {
            bar.tick();
            thread::sleep(Duration::from_millis(100));
        }
    });
}

/// Begins a stage of `total` steps. Before the first, the bar is a spinner.
pub(crate) fn stage(name: &'static str, total: u64) {
    if let Some(bar) = BAR.get() {
        set_style(bar, "{msg} {wide_bar} {percent}% {elapsed}");
        bar.set_message(name);
        bar.set_length(total);
        bar.set_position(0);
    }
}

pub(crate) fn advance(steps: u64) {
    BAR.get().inspect(|bar| bar.inc(steps));
}

/// Shows how much of a text file has been read. The work after that is a spinner again.
pub(crate) fn reading(done: u64, total: u64) {
    let Some(bar) = BAR.get() else { return };
    if done >= total {
        return set_style(bar, SPINNER);
    }
    if bar.length() != Some(total) {
        stage("reading", total);
    }
    bar.set_position(done);
}

/// Clears the bar for good.
pub(crate) fn stop() {
    BAR.get().inspect(|bar| bar.finish_and_clear());
}

/// Keeps the bar out of the way of `print`.
pub(crate) fn hidden(print: impl FnOnce()) {
    match BAR.get() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

fn set_style(bar: &ProgressBar, template: &str) {
    bar.set_style(ProgressStyle::with_template(template).expect("the templates are constant"));
}
