//! Each pass of `simplify`, and all together, keep the results and the effects of random graphs.

use graphdef_edit::passes::Edit;
use graphdef_edit::{Pass, Simplified, Simplify, simplify};
use graphdef_graph::{Flow, Graph};
use graphdef_proto::GraphView;
use graphdef_tensor::Array;
use graphdef_testing::{Named, Outcome, RandomGraph, run};

use crate::properties::{applied, binding, count_nodes, edited, graphs};

pub fn simplified(bytes: &[u8], options: &Simplify) -> (Vec<u8>, Simplified) {
    edited(bytes, |module| simplify(module, options)).unwrap_or_else(|error| panic!("{error:?}"))
}

/// Floats may differ by rounding.
pub fn assert_close(found: &Outcome, expected: &Outcome, context: &str) {
    assert_eq!(found.variables, expected.variables, "{context}");
    for (found, expected) in found.results.iter().zip(&expected.results) {
        assert_eq!((found.dtype(), found.dims()), (expected.dtype(), expected.dims()), "{context}");
        let is_close = found.elements().zip(expected.elements()).all(|(found, expected)| {
            let pair = found.to_f64().zip(expected.to_f64());
            found == expected || pair.is_some_and(|(a, b)| (a - b).abs() <= 1e-5 * (1.0 + b.abs()))
        });
        assert!(is_close, "{context}: {found:?} is not {expected:?}");
    }
}

/// The graph with constants for some of its flags, and with the conditionals on them left in.
fn with_constant_flags(seed: u64, graph: &RandomGraph, feeds: &mut Named) -> Vec<u8> {
    let fixed = Vec::from_iter(feeds.drain(..graph.flags.len().min(seed as usize % 6)));
    let fix = |module: &mut graphdef_edit::Module| {
        let body = module.main_mut();
        for (name, value) in fixed {
            body.replace(body.find(&name).unwrap(), graphdef_edit::NewNode::constant(value));
        }
        Ok(())
    };
    edited(&graph.bytes, fix).unwrap().0
}

/// One output is run alone too, since it must keep the effects that it had.
fn assert_same(seed: u64, graph: &RandomGraph, [old, new]: [&[u8]; 2], feeds: &Named) {
    let alone = &graph.outputs[seed as usize % graph.outputs.len()..][..1];
    for fetches in [alone, &graph.outputs] {
        let [expected, found] = [old, new].map(|bytes| {
            run(bytes, &graph.variables, feeds, fetches)
                .unwrap_or_else(|error| panic!("seed {seed}: {error}"))
        });
        assert_close(&found, &expected, &format!("seed {seed}, {fetches:?}"));
    }
}

#[test]
fn all_passes_keep_the_results_and_a_second_run_changes_nothing() {
    for (seed, graph) in graphs() {
        let mut feeds = graph.feeds(seed as usize % 3, seed);
        let old = with_constant_flags(seed, &graph, &mut feeds);
        let options =
            Simplify { outputs: &graph.outputs, unroll: seed % 2 == 1, ..Simplify::default() };
        let (new, _) = simplified(&old, &options);
        assert_same(seed, &graph, [&old, &new], &feeds);
        let (again, report) = simplified(&new, &options);
        assert!(report.changes.is_empty() && again == new, "seed {seed}: {report:?}");
    }
}

#[test]
fn each_pass_alone_keeps_the_results() {
    // The others need ops that these graphs lack, and have tests of their own.
    let mut idle = Vec::from(Pass::NAMED.map(|(pass, _)| pass));
    idle.retain(|pass| {
        ![Pass::BatchNorm, Pass::Dilation, Pass::Lists, Pass::Arithmetic, Pass::Dead].contains(pass)
    });
    for (seed, graph) in graphs() {
        let mut feeds = graph.feeds(2, seed);
        let old = with_constant_flags(seed, &graph, &mut feeds);
        for (pass, _) in Pass::NAMED.into_iter().skip(seed as usize % 3).step_by(3) {
            let skip =
                Vec::from_iter(Pass::NAMED.iter().map(|it| it.0).filter(|&other| other != pass));
            let options = Simplify {
                outputs: &graph.outputs,
                skip: &skip,
                unroll: true,
                ..Simplify::default()
            };
            let (new, report) = simplified(&old, &options);
            assert!(report.changes.keys().all(|&other| other == pass), "seed {seed}: {report:?}");
            if !report.changes.is_empty() {
                idle.retain(|&other| other != pass);
                assert_same(seed, &graph, [&old, &new], &feeds);
            }
        }
    }
    assert_eq!(idle, []);
}

#[test]
fn unrolling_leaves_no_loop_or_list_where_all_lengths_are_known() {
    let is_left = |graph: &Graph, id| {
        let op = graph.op(id);
        graph.flow(id) == Flow::Enter || op.ends_with("While") || op.starts_with("Tensor")
    };
    let (mut looping, mut flat) = (0, 0);
    for (seed, graph) in graphs() {
        let feeds = graph.feeds(2, seed);
        let edits = feeds[..graph.flags.len()].iter().map(binding);
        let shapes =
            graph.data.iter().map(|name| Edit::Shape(name.clone(), "2,2".parse().unwrap()));
        let (old, _) = applied(seed, &graph.bytes, &Vec::from_iter(edits.chain(shapes)));
        let options = Simplify { outputs: &graph.outputs, unroll: true, ..Simplify::default() };
        let (new, _) = simplified(&old, &options);
        assert_same(seed, &graph, [&old, &new], &feeds[graph.flags.len()..].to_vec());
        if count_nodes(&old, is_left) > 0 {
            looping += 1;
            flat += usize::from(count_nodes(&new, is_left) == 0);
        }
        assert!(Graph::new(GraphView::new(&new)).frames().faults().is_empty(), "seed {seed}");
    }
    // The length of the others is read from a variable.
    assert!(looping > 30 && 2 * flat > looping, "{flat} of {looping}");
}

/// TensorFlow writes a ref variable in place, so its Identity follows the write and a copy does not.
#[test]
fn a_copy_of_a_ref_variable_keeps_its_value_across_a_write() {
    let cases = [
        ("copy = AddV2(w, zero) T=i32", 1),
        ("copy = AddV2(read, zero) T=i32", 1),
        ("copy = Snapshot(read) T=i32", 1),
        ("minus = Neg(read) T=i32\ncopy = Neg(minus) T=i32", 1),
        ("copy = Identity(read) T=i32", 11),
    ];
    for (copy, value) in cases {
        let old = crate::text::graph(
            &format!(
                "w = VariableV2() dtype=i32 shape=<>
                 zero = 0
                 ten = 10
                 read = Identity(w) T=i32
                 {copy}
                 write = AssignAdd(w, ten, ^copy) T=i32
                 y = Mul(copy, ten, ^write) T=i32"
            ),
            &[],
        );
        let variables = vec![("w".to_owned(), Array::scalar(1))];
        for bytes in [&old, &simplified(&old, &Simplify::default()).0] {
            let outcome = run(bytes, &variables, &Vec::new(), &["y".to_owned()]).unwrap();
            assert_eq!(outcome.results, [Array::scalar(10 * value)], "{copy}");
        }
    }
}
