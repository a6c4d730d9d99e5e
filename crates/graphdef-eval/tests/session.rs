//! The rules of a run, on graphs small enough to follow by hand.

use graphdef_eval::{KernelError, Limits, RunError, Session};
use graphdef_graph::Graph;
use graphdef_proto::{GraphView, schema::GRAPH_DEF};
use graphdef_tensor::Array;

/// A line is `name Op input...` and then, after `|`, attrs as `key=value` between semicolons.
fn nodes(field: &str, lines: &str) -> String {
    let node = |line: &str| {
        let (head, attrs) = line.split_once('|').unwrap_or((line, ""));
        let words: Vec<&str> = head.split_whitespace().collect();
        let attrs = attrs.split(';').filter_map(|attr| attr.trim().split_once('='));
        let attrs: String = attrs
            .map(|(key, value)| format!("attr {{ key: '{key}' value {{ {value} }} }}"))
            .collect();
        format!(
            "{field} {{ name: {:?} op: {:?} input: {:?} {attrs} }}\n",
            words[0],
            words[1],
            &words[2..]
        )
    };
    lines.lines().filter(|line| !line.trim().is_empty()).map(node).collect()
}

fn graph(lines: &str, function: Option<&str>) -> Vec<u8> {
    let constants = "
        zero Const | value=tensor { dtype: DT_INT32 }
        one Const | value=tensor { dtype: DT_INT32 int_val: 1 }
        five Const | value=tensor { dtype: DT_INT32 int_val: 5 }
        yes Const | value=tensor { dtype: DT_BOOL bool_val: true }";
    let mut text = nodes("node", constants) + &nodes("node", lines);
    if let Some(body) = function {
        let signature = "signature { name: 'f' is_stateful: true
            input_arg { name: 'a' type: DT_INT32 } output_arg { name: 'r' type: DT_INT32 } }";
        let body = nodes("node_def", body);
        text += &format!(
            "library {{ function {{ {signature} {body} ret {{ key: 'r' value: 'a' }} }} }}"
        );
    }
    graphdef_text::parse(text.as_bytes(), &GRAPH_DEF).unwrap()
}

fn fetch(bytes: &[u8], limits: Limits, name: &str) -> Result<String, RunError> {
    let graph = Graph::new(GraphView::new(bytes));
    let fetches = [graph.find(name).unwrap().output(0)];
    Ok(Session::new(&graph, limits).run(&[], &fetches, &[])?[0].to_string())
}

fn number(bytes: &[u8], name: &str) -> Option<i32> {
    match fetch(bytes, Limits::default(), name) {
        Err(RunError::Dead(_)) => None,
        other => other.unwrap().trim_start_matches("int32 [] {").trim_end_matches('}').parse().ok(),
    }
}

const COUNTING: &str = "
    start Enter zero | frame_name=s: 'loop'
    limit Enter five | frame_name=s: 'loop'; is_constant=b: true
    step Enter one | frame_name=s: 'loop'; is_constant=b: true
    merge Merge start next
    less Less merge limit
    cond LoopCond less
    switch Switch merge cond
    sum AddV2 switch:1 step
    next NextIteration sum
    end Exit switch";

#[test]
fn dead_values_spread_as_in_tensorflow() {
    let bytes = graph(
        "switch Switch five yes
         untaken Identity switch
         after_untaken Identity one ^untaken
         after_switch Identity one ^switch
         merge Merge untaken switch:1 ^untaken
         dead_merge Merge untaken after_untaken
         trigger ControlTrigger ^untaken
         after_trigger Identity one ^trigger",
        None,
    );
    let names = ["after_untaken", "after_switch", "merge", "dead_merge", "after_trigger"];
    assert_eq!(names.map(|name| number(&bytes, name)), [None, Some(1), Some(5), None, Some(1)]);
}

#[test]
fn a_loop_runs_to_its_end_or_to_the_limit() {
    let bytes = graph(COUNTING, None);
    assert_eq!(number(&bytes, "end"), Some(5));
    let limits = Limits { iterations: 4, ..Limits::default() };
    assert!(matches!(fetch(&bytes, limits, "end"), Err(RunError::Iterations(_, 4))));
    assert!(matches!(fetch(&bytes, limits, "sum"), Err(RunError::Malformed(..))));
    let untaken = "gate Switch zero yes".to_owned() + &COUNTING.replace("Enter zero", "Enter gate");
    assert_eq!(number(&graph(&untaken, None), "end"), None);
}

#[test]
fn a_function_runs_its_stateful_nodes_and_state_outlasts_a_run() {
    let handle = "v VarHandleOp | shared_name=s: 'v'; dtype=type: DT_INT32";
    let body = format!("{handle}\n add AssignAddVariableOp v:resource:0 a\n unused Erfinv a");
    let bytes = graph(&format!("{handle}\n call f five"), Some(&body));
    let graph = Graph::new(GraphView::new(&bytes));
    let [variable, call] = ["v", "call"].map(|name| graph.find(name).unwrap());
    let mut session = Session::new(&graph, Limits::default());
    assert!(matches!(session.run(&[], &[], &[call]), Err(RunError::Failed(..))));
    session.set_variable(variable, Array::scalar(1)).unwrap();
    for expected in [6, 11] {
        session.run(&[], &[call.output(0)], &[]).unwrap();
        assert_eq!(session.variable(variable), Some(Array::scalar(expected)));
    }
}

#[test]
fn every_missing_op_is_named_and_only_needed_ones() {
    let bytes = graph("a Mine one\n b f a\n unused Other one", Some("c Theirs a"));
    let error = fetch(&bytes, Limits::default(), "b").unwrap_err();
    assert_eq!(error.to_string(), "these ops are not implemented: Mine, Theirs");
}

#[test]
fn endless_recursion_and_cycles_are_refused() {
    let bytes = graph("call f one\n a Neg b\n b Neg a", Some("again f a"));
    assert!(matches!(fetch(&bytes, Limits::default(), "call"), Err(RunError::CallDepth(_, 1000))));
    assert!(matches!(fetch(&bytes, Limits::default(), "a"), Err(RunError::Malformed(..))));
}

#[test]
fn a_long_chain_holds_two_tensors_at_a_time() {
    let mut lines =
        "n0 Const | value=tensor { dtype: DT_FLOAT tensor_shape { dim { size: 25 } } }".to_owned();
    lines.extend((1..20_000).map(|index| format!("\nn{index} Neg n{}", index - 1)));
    let bytes = graph(&lines, None);
    assert!(fetch(&bytes, Limits::of_bytes(200), "n19999").is_ok());
    let refused = fetch(&bytes, Limits::of_bytes(199), "n19999");
    assert!(matches!(refused, Err(RunError::Failed(_, KernelError::TooLarge { .. }))));
}

#[test]
fn a_table_answers_once_it_is_filled() {
    let bytes = graph(
        "table HashTableV2 | key_dtype=type: DT_INT32; value_dtype=type: DT_INT32
         fill LookupTableImportV2 table one five
         early LookupTableFindV2 table one zero
         found LookupTableFindV2 table one zero ^fill
         absent LookupTableFindV2 table five zero ^fill
         no LogicalNot yes
         check Assert no one
         checked Identity one ^check",
        None,
    );
    assert_eq!(["found", "absent"].map(|name| number(&bytes, name)), [Some(5), Some(0)]);
    for name in ["early", "checked"] {
        let refused = fetch(&bytes, Limits::default(), name);
        assert!(matches!(refused, Err(RunError::Failed(_, KernelError::Invalid(_)))), "{name}");
    }
}
