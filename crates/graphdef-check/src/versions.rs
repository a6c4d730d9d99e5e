//! Answers for any release number from the known releases around it.

use foldhash::HashSet;

use crate::{Code, Finding, Options, Severity};

/// Runs `check` for the known release, or releases, that tell about the one in `options`.
pub(crate) fn for_version<'a>(
    options: &Options,
    check: impl Fn(&Options) -> Vec<Finding<'a>>,
) -> Vec<Finding<'a>> {
    let version = options.version;
    let in_release = |release: graphdef_ops::Release| {
        check(&Options { version: release.into(), ..options.clone() })
    };
    let doubt = |finding: &mut Finding| {
        // An op that no known release has may do anything in another.
        if !(options.deny_effects && finding.code == Code::UnknownOp) {
            finding.severity = Severity::Warning;
            finding.message += &format!("; {version} may differ");
        }
    };
    let (mut findings, basis) = match (version.known_before(), version.known_after()) {
        (Some(before), Some(after)) if before != after => {
            let (older, mut findings) = (in_release(before), in_release(after));
            let (in_older, in_newer) = (refused_places(&older), refused_places(&findings));
            for finding in &mut findings {
                if finding.severity == Severity::Error
                    && !in_older.contains(&(finding.function, finding.node))
                {
                    doubt(finding);
                }
            }
            for mut finding in older {
                if finding.severity == Severity::Error
                    && !in_newer.contains(&(finding.function, finding.node))
                {
                    doubt(&mut finding);
                    findings.push(finding);
                }
            }
            (findings, format!("{before} and {after}; what only one of them refuses is a warning"))
        }
        (Some(latest), None) => {
            let mut findings = in_release(latest);
            let may_be_new = |finding: &&mut Finding| {
                finding.severity == Severity::Error
                    && matches!(finding.code, Code::UnknownOp | Code::GraphVersion)
            };
            findings.iter_mut().filter(may_be_new).for_each(doubt);
            (findings, format!("{latest}, the latest known"))
        }
        (None, Some(oldest)) => {
            (in_release(oldest), format!("{oldest}, the oldest known; {version} lacks more"))
        }
        _ => return check(options),
    };
    let message = format!("TensorFlow {version} is judged by {basis}");
    findings.push(Finding::of_file(Severity::Note, Code::NearestRelease, message));
    findings
}

/// The functions and nodes that a release refuses. Only 1.15 can load tf.contrib.
fn refused_places<'a>(findings: &[Finding<'a>]) -> HashSet<(Option<&'a str>, Option<&'a str>)> {
    let refusals = findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error || finding.code == Code::ContribOp);
    refusals.map(|finding| (finding.function, finding.node)).collect()
}
