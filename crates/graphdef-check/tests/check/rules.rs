//! Each rule, on the cases of `rules.txt`.

use std::collections::BTreeSet;

use graphdef_check::{Code, Depth, Finding, Options, Severity, check, faults};
use graphdef_graph::Graph;
use graphdef_io::Model;

/// The code, and the severity where it is not the usual one for that code.
fn label(finding: &Finding) -> String {
    let is_warning_code = finding.code >= Code::ContribOp;
    match (finding.severity, is_warning_code) {
        (Severity::Warning, false) => format!("{} in a function", finding.code),
        (Severity::Error, true) => format!("{} as an error", finding.code),
        _ => finding.code.to_string(),
    }
}

#[test]
fn each_case_gets_its_code_and_no_other() {
    let mut cases = include_str!("../rules.txt").split("\n== ");
    let preamble = cases.next().unwrap();
    let mut wrong = Vec::new();
    for case in cases {
        let (title, lines) = case.split_once('\n').unwrap_or((case, ""));
        let expected = title.split_once(':').unwrap().0;
        let model = Model::from_bytes(format!("{preamble}{lines}")).unwrap();
        let graph = Graph::new(model.select(None).unwrap().graph);
        let findings = check(&graph, None, &Options::default());
        let faulty = findings.iter().filter(|finding| finding.code != Code::PinnedDevice);
        let labels: BTreeSet<String> = faulty.map(label).collect();
        if !labels.iter().eq([expected].into_iter().filter(|&code| code != "ok")) {
            wrong.push(format!("{title}: {findings:?}"));
        }
        let found = faults(&graph, Depth::Import);
        let stops_import = findings.iter().any(|finding| finding.severity == Severity::Error);
        assert_eq!(found.iter().any(|fault| fault.stops_import), stops_import, "{title}");
        let fails_later = expected.contains("in a function")
            || matches!(expected, "broken-frame" | "missing-function" | "call-mismatch");
        assert!(!fails_later || !found.is_empty(), "{title}");
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn the_docs_list_each_code_with_its_remedy() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/check-codes.md");
    let docs = std::fs::read_to_string(path).unwrap();
    let rows: Vec<&str> = docs.lines().filter(|line| line.starts_with("| `")).collect();
    assert_eq!(rows.len(), Code::ALL.len());
    for (row, code) in rows.iter().zip(Code::ALL) {
        assert!(row.starts_with(&format!("| `{code}` |")), "{code} is not at {row}");
        assert!(
            code.is_effect() || code.is_remark() || row.contains(code.remedy()),
            "{code}: {}",
            code.remedy()
        );
    }
}
