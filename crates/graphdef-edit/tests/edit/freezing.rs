//! A frozen graph computes what its model does with the checkpoint's values.

use std::path::Path;

use graphdef_edit::passes::{self, Freeze, LoopForm};
use graphdef_edit::{EditError, Module};
use graphdef_graph::Graph;
use graphdef_io::Model;
use graphdef_proto::GraphView;
use graphdef_tensor::Array;
use graphdef_testing::run;

use crate::properties::graphs;
use crate::text::*;

/// The graph with a checkpoint in which `total` is 1 and `steps` is 2.
fn model(bytes: &[u8]) -> Model {
    let mut model = Model::from_bytes(bytes.to_vec()).unwrap();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures");
    model.pair_with(&fixtures.join("counters/start")).unwrap();
    model
}

fn frozen(bytes: &[u8], to: &[String], exposes_state: bool) -> Result<Vec<u8>, EditError> {
    let (model, options) = (model(bytes), Freeze { to, exposes_state, ..Freeze::default() });
    let mut module = Module::new(GraphView::new(bytes), None);
    passes::freeze(&mut module, &model, &options)?;
    let written = module.write()?.graph.to_vec();
    assert!(!has_op(&written, "VarHandleOp") && !has_op(&written, "VariableV2"));
    Ok(written)
}

#[test]
fn a_frozen_random_graph_gives_the_same_results_and_next_states() {
    let mut with_state = 0;
    for (seed, graph) in graphs() {
        let feeds = graph.feeds(2, seed);
        for output in graph.outputs.chunks(1) {
            let expected = run(&graph.bytes, &graph.variables, &feeds, output).unwrap();
            let bytes = match frozen(&graph.bytes, output, true) {
                Err(EditError::TangledState { .. }) => continue,
                other => other.unwrap_or_else(|error| panic!("seed {seed}: {error:?}")),
            };
            let index = Graph::new(GraphView::new(&bytes));
            let (mut feeds, mut fetches, mut wanted) =
                (feeds.clone(), output.to_vec(), expected.results);
            for ((name, start), last) in graph.variables.iter().zip(expected.variables) {
                let next = format!("{name}/next");
                if index.find(&next).is_some() {
                    feeds.push((name.clone(), start.clone()));
                    fetches.push(next);
                    wanted.push(last);
                } else {
                    assert_eq!(last, *start, "seed {seed}: a write to {name} is lost");
                }
            }
            assert_eq!(run(&bytes, &[], &feeds, &fetches).unwrap().results, wanted, "seed {seed}");
            if fetches.len() > 1 {
                let refused = frozen(&graph.bytes, output, false);
                assert!(matches!(refused, Err(EditError::WrittenVariables { .. })), "seed {seed}");
                with_state += 1;
            }
        }
    }
    assert!(with_state > 5, "{with_state}");
}

/// `while x < 10: x += total`, then `y = x + steps if x > 10 else x`, with a saver's writes.
fn counting_model() -> Vec<u8> {
    let read = "read = ReadVariableOp(v) dtype=i32\nsum = AddV2(x, read:value:0) T=i32";
    let functions = [
        function("cond(x: i32, v: res) -> bool go:z:0", "n = 10\ngo = Less(x, n:output:0) T=i32"),
        function("body(x: i32, v: res) -> i32 sum:z:0, res v", read),
        function("more(x: i32, v: res) -> i32 sum:z:0", read),
        function("same(x: i32, v: res) -> i32 x", ""),
    ];
    let lines = "
        x = Placeholder() dtype=i32 shape=<>
        total = VarHandleOp() dtype=i32 shape=<> shared_name='total'
        steps = VarHandleOp() dtype=i32 shape=<> shared_name='steps'
        ten = 10
        reset = AssignVariableOp(total, ten) dtype=i32
        loop = While(x, total) T=[i32;res] cond=@cond body=@body
        over = Greater(loop, ten) T=i32
        y = If(over, loop, steps) Tcond=bool Tin=[i32;res] Tout=[i32] then_branch=@more else_branch=@same";
    graph(lines, &functions)
}

#[test]
fn variables_become_constants_in_loops_and_branches() {
    let bytes = frozen(&counting_model(), &["y".into()], false).unwrap();
    for (x, expected) in [(3, 10), (11, 13)] {
        assert_eq!(y(&bytes, &[("x", Array::scalar(x))]), Array::scalar(expected));
    }
}

#[test]
fn a_loop_that_is_taken_out_has_its_weights() {
    let bytes = counting_model();
    let model = model(&bytes);
    for (form, input, output, expected) in
        [(LoopForm::Runnable, "x", "loop", 10), (LoopForm::Body, "state_0", "next_state_0", 4)]
    {
        let mut module = Module::new(GraphView::new(&bytes), None);
        passes::give_loops_weights(&mut module, &model, None, None).unwrap();
        passes::extract_loops(&mut module, None, form).unwrap();
        let alone = module.write().unwrap().graph.to_vec();
        let found = run(&alone, &[], &[(input.into(), Array::scalar(3))], &[output.into()]);
        assert_eq!(found.unwrap().results, [Array::scalar(expected)], "{form:?}");
    }
}

/// `with tf.control_dependencies([tf.assign_add(w, 10)]): y = w * 10`, where `w` stands for `w/read`.
#[test]
fn the_identity_of_a_ref_variable_follows_a_write() {
    let model = |read: &str| {
        let lines = format!(
            "w = VariableV2() dtype=i32 shape=<>
             ten = 10
             axis = 0
             read = {read} T=i32
             write = AssignAdd(w, ten, ^read) T=i32
             y = Mul(read, ten, ^write) T=i32"
        );
        graph(&lines, &[])
    };
    let (start, to) = (vec![("w".to_owned(), Array::scalar(1))], ["y".to_owned()]);
    let exposed = frozen(&model("Identity(w)"), &to, true).unwrap();
    assert_eq!(run(&exposed, &[], &start, &to).unwrap().results, [Array::scalar(110)]);

    let view = model("ExpandDims(w, axis)");
    assert_eq!(run(&view, &start, &Vec::new(), &to).unwrap().results, [Array::vector(vec![110])]);
    assert!(matches!(frozen(&view, &to, true), Err(EditError::TangledState { .. })));
}
