//! Graphs on which recursion would overflow the stack. `make growth` times the tools on their like,
//! which is what shows quadratic work.

use std::fmt::Write;
use std::fs;

use crate::support::Scratch;

const FLOAT: &str = "attr { key: 'T' value { type: DT_FLOAT } }";
const INPUT: &str =
    "node { name: 'n0' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }";

/// Every tool, with the options that walk the whole graph.
const COMMANDS: [&str; 16] = [
    "pb2txt g.pb",
    "graph-summary g.pb",
    "graph-summary --print_structure g.pb",
    "graph-ops g.pb",
    "graph-check g.pb",
    "graph-tensors g.pb",
    "graph-weights g.pb",
    "graph-loops g.pb",
    "graph-loops --runnable g.pb",
    "graph-loops --list g.pb",
    "graph-cut g.pb",
    "graph-simplify --unroll g.pb",
    "graph-edit --prefix p --shape p/n0=2 --bind p/n0=1 --add-shapes g.pb",
    "graph-edit --strip-default-attrs --rename n0=x g.pb | graph-diff g.pb -",
    "graph2events g.pb",
    "graph2dot g.pb",
];

/// `SCALE=50 cargo test --release scale -- --nocapture` runs at fifty times the size.
fn scaled(count: usize) -> usize {
    count * std::env::var("SCALE").map_or(1, |factor| factor.parse().unwrap())
}

fn assert_every_tool_copes(text: &str, expected_in_summary: &str) {
    let scratch = Scratch::new();
    fs::write(scratch.path("g.pbtxt"), text).unwrap();
    assert_eq!(scratch.run("txt2pb g.pbtxt -o g.pb"), (0, String::new()));
    let (_, summary) = scratch.run("graph-summary --json g.pb");
    assert!(
        summary.contains(expected_in_summary),
        "{expected_in_summary} is not in {summary:.2000}"
    );
    for command in COMMANDS {
        // A small stack stands in for a larger graph.
        let (exit_code, errors) =
            scratch.run(&format!("ulimit -s 1024; {{ {command}; }} > /dev/null"));
        assert!(matches!(exit_code, 0 | 1), "{command}: {exit_code} {errors:.2000}");
    }
}

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).fold(String::new(), |mut text, index| {
        writeln!(text, "{}", line(index)).unwrap();
        text
    })
}

#[test]
fn a_long_chain_in_reverse_order() {
    let count = scaled(20_000);
    let link =
        |index| format!("node {{ name: 'n{index}' op: 'Neg' input: 'n{}' {FLOAT} }}", index - 1);
    let chain = repeated(count, |index| link(count + 1 - index));
    assert_every_tool_copes(&(chain + INPUT), &format!(r#""outputs":[{{"tensor":"n{count}:0""#));
}

#[test]
fn a_node_with_many_inputs_and_attrs() {
    let count = scaled(2_000);
    let inputs = repeated(count, |_| "input: 'n0'".into());
    let attrs = repeated(count, |index| format!("attr {{ key: '_a{index}' value {{ i: 1 }} }}"));
    let node = format!(
        "node {{ name: 'sum' op: 'AddN' {inputs} {attrs} {FLOAT} attr {{ key: 'N' value {{ i: {count} }} }} }}"
    );
    assert_every_tool_copes(&(node + INPUT), r#""outputs":[{"tensor":"sum:0""#);
}

/// Loop `index` reads `before`. Its body is `inner`, by default its own Switch.
fn v1_loop(index: usize, before: &str, inner: Option<String>) -> String {
    let inner = inner.unwrap_or(format!("s{index}:1"));
    format!(
        "node {{ name: 'e{index}' op: 'Enter' input: '{before}' {FLOAT} attr {{ key: 'frame_name' value {{ s: 'f{index}' }} }} }}
         node {{ name: 'm{index}' op: 'Merge' input: ['e{index}', 'i{index}'] {FLOAT} attr {{ key: 'N' value {{ i: 2 }} }} }}
         node {{ name: 'p{index}' op: 'IsNan' input: 'm{index}' {FLOAT} }}
         node {{ name: 'c{index}' op: 'LoopCond' input: 'p{index}' }}
         node {{ name: 's{index}' op: 'Switch' input: ['m{index}', 'c{index}'] {FLOAT} }}
         node {{ name: 'i{index}' op: 'NextIteration' input: '{inner}' {FLOAT} }}
         node {{ name: 'n{index}' op: 'Exit' input: 's{index}' {FLOAT} }}"
    )
}

#[test]
fn many_loops_in_a_row() {
    let count = scaled(200);
    let loops = repeated(count, |index| v1_loop(index, &format!("n{}", index - 1), None));
    assert_every_tool_copes(&(loops + INPUT), &format!(r#""loops":{count},"#));
}

#[test]
fn many_loops_in_each_other() {
    let count = scaled(200);
    let before = |index| if index == 1 { "n0".to_owned() } else { format!("s{}:1", index - 1) };
    let loops = repeated(count, |index| {
        v1_loop(index, &before(index), (index < count).then(|| format!("n{}", index + 1)))
    });
    assert_every_tool_copes(&(loops + INPUT), &format!(r#""loops":{count},"#));
}

#[test]
fn functions_that_call_each_other_in_a_cycle() {
    let count = scaled(200);
    let functions = repeated(count, |index| {
        let next = index % count + 1;
        format!(
            "function {{
               signature {{ name: 'F{index}' input_arg {{ name: 'x' type: DT_FLOAT }} output_arg {{ name: 'y' type: DT_FLOAT }} }}
               node_def {{ name: 'a' op: 'F{next}' input: 'x' }} node_def {{ name: 'b' op: 'F{next}' input: 'a:y:0' }}
               ret {{ key: 'y' value: 'b:y:0' }} }}"
        )
    });
    let graph =
        format!("{INPUT} node {{ name: 'call' op: 'F1' input: 'n0' }} library {{ {functions} }}");
    assert_every_tool_copes(&graph, &format!(r#""functions":{count},"#));
}

#[test]
fn constants_that_claim_more_than_memory_holds() {
    let tensor = "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1000000000000000000 } } float_val: 1 }";
    let attrs = format!(
        "attr {{ key: 'dtype' value {{ type: DT_FLOAT }} }} attr {{ key: 'value' value {{ {tensor} }} }}"
    );
    let constants =
        repeated(20, |index| format!("node {{ name: 'n{index}' op: 'Const' {attrs} }}"));
    assert_every_tool_copes(&(constants + INPUT), r#""constant_parameters":20000000000000000000,"#);
}

#[test]
fn a_summary_says_when_it_leaves_a_large_model_in_its_functions() {
    let calls_with_summary = |calls: usize, options: &str| {
        let steps = repeated(999, |index| {
            let before = if index == 1 { "x".into() } else { format!("s{}:y:0", index - 1) };
            format!("node_def {{ name: 's{index}' op: 'Neg' input: '{before}' {FLOAT} }}")
        });
        let function = format!(
            "signature {{ name: 'F' input_arg {{ name: 'x' type: DT_FLOAT }} output_arg {{ name: 'y' type: DT_FLOAT }} }}
             {steps} ret {{ key: 'y' value: 's999:y:0' }}"
        );
        let calls = repeated(calls, |index| {
            format!("node {{ name: 'n{index}' op: 'F' input: 'n{}' }}", index - 1)
        });
        let scratch = Scratch::new();
        let graph = format!("{INPUT} {calls} library {{ function {{ {function} }} }}");
        fs::write(scratch.path("g.pbtxt"), graph).unwrap();
        scratch.run(&format!("graph-summary {options} g.pbtxt")).1
    };
    let hint = "too large for a short report";
    let small = calls_with_summary(2, "");
    assert!(!small.contains(hint) && small.contains("1998 Neg"), "{small}");
    let large = calls_with_summary(101, "");
    assert!(large.contains(hint) && large.contains("999 Neg"), "{large}");
    assert!(calls_with_summary(101, "--json").contains(r#""Neg":100899"#));
}
