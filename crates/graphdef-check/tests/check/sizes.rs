//! Graphs that would overflow the stack of a recursive check, or a count.

use graphdef_check::{Code, Options};

use crate::{call, findings, function, node};

fn codes(text: &str) -> Vec<(Code, usize)> {
    findings(text, &Options::default(), |finding| (finding.code, finding.count))
}

#[test]
fn a_long_cycle_is_one_finding_and_a_common_unknown_op_another() {
    const LENGTH: usize = 20_000;
    let link = |at| node(&format!("n{at}"), "Custom", &[&format!("n{}", (at + 1) % LENGTH)], &[]);
    let text: String = (0..LENGTH).map(link).collect();
    assert_eq!(codes(&text), [(Code::UnknownOp, LENGTH), (Code::Cycle, 1)]);
}

#[test]
fn a_long_cycle_of_calls_is_one_finding() {
    const LENGTH: usize = 3000;
    let link =
        |at| function(&format!("f{at}"), &call("n", &format!("f{}", (at + 1) % LENGTH), "a"));
    let functions: String = (0..LENGTH).map(link).collect();
    let input = node("x", "Placeholder", &[], &[("dtype", "type: DT_STRING")]);
    let text = format!("{input}{} library {{ {functions} }}", call("y", "f0", "x"));
    assert_eq!(codes(&text), [(Code::RecursiveCall, 1)]);
}

#[test]
fn a_claimed_number_of_inputs_is_not_allocated() {
    let text = node("y", "AddN", &[], &[("T", "type: DT_FLOAT"), ("N", "i: 2000000000")]);
    assert_eq!(codes(&text), [(Code::InputCount, 1)]);
}
