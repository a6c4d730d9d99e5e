//! Holds every kernel to the sample of TensorFlow's answers that `scripts/write_answers.py` makes.

use std::collections::BTreeSet;
use std::io::Read;

use graphdef_eval::{Limits, RunError, Session, convert};
use graphdef_graph::{Flow, Graph, Signature};
use graphdef_ops::{is_constant, is_placeholder};
use graphdef_proto::wire::put_bytes;
use graphdef_proto::{Attr, DataType, GraphView, MetaGraphView, NodeView};
use graphdef_tensor::Array;

/// The sample has no files or branches, and TensorFlow can no longer run the first version of TopK.
const TESTED_ELSEWHERE: [&str; 5] = [
    "ControlTrigger",
    "FakeParam",
    "InitializeTableFromTextFile",
    "InitializeTableFromTextFileV2",
    "TopK",
];

fn agrees(found: &Array, expected: &Array) -> bool {
    let tolerance = match expected.dtype() {
        _ if found.dims() != expected.dims() => return false,
        // NumPy has no quantized types.
        _ if found.dtype().to_string().starts_with('q') => {
            return found.bytes() == expected.bytes();
        }
        dtype if dtype != found.dtype() => return false,
        DataType::BFLOAT16 => 6e-2,
        DataType::HALF => 1e-2,
        DataType::FLOAT | DataType::COMPLEX64 => 1e-5,
        DataType::DOUBLE | DataType::COMPLEX128 => 1e-12,
        _ => return found == expected,
    };
    let [found, expected] = [found, expected].map(|it| convert(it, DataType::COMPLEX128).unwrap());
    let [found, expected] = [found, expected].map(|it| it.values::<[f64; 2]>().unwrap().concat());
    found.iter().zip(expected).all(|(&x, y)| {
        x == y || (x.is_nan() && y.is_nan()) || ((x - y).abs() / (1.0 + y.abs()) <= tolerance)
    })
}

/// Whether the interpreter runs the op by a kernel, and not as part of the graph's structure.
fn has_kernel(op: &str) -> bool {
    let (mut node, mut bytes) = (Vec::new(), Vec::new());
    put_bytes(&mut node, NodeView::OP, op.as_bytes());
    put_bytes(&mut bytes, GraphView::NODE, &node);
    let graph = Graph::new(GraphView::new(&bytes));
    let session = Session::new(&graph, Limits::default());
    let is_structure = Flow::of(op) != Flow::Plain || is_placeholder(op) || is_constant(op);
    !is_structure && session.check(&[], &[], &Vec::from_iter(graph.ids())).is_ok()
}

#[test]
fn every_kernel_gives_the_answers_of_tensorflow() {
    let mut sample = Vec::new();
    flate2::read::GzDecoder::new(&include_bytes!("answers.pb.gz")[..])
        .read_to_end(&mut sample)
        .unwrap();
    let (mut compared, mut failures) = (BTreeSet::from(TESTED_ELSEWHERE), Vec::new());
    for case in MetaGraphView::all_in(&sample) {
        let (name, graph) = (case.tags().next().unwrap(), Graph::new(case.graph().unwrap()));
        let mut session = Session::new(&graph, Limits::default());
        let Some(answers) = Signature::all_in(&graph, case).pop() else {
            let results = session.run(&[], &[], &Vec::from_iter(graph.ids()));
            failures.extend(results.ok().map(|_| format!("{name} is not refused")));
            continue;
        };
        let fetches = Vec::from_iter(answers.outputs.iter().map(|output| output.tensor.unwrap()));
        match session.run(&[], &fetches, &[]) {
            Ok(results) => {
                compared.extend(graph.ids().map(|id| graph.op(id)));
                for (output, found) in answers.outputs.iter().zip(results) {
                    let node = graph.node(graph.find(&format!("expected/{}", output.key)).unwrap());
                    let expected = Array::decode(
                        node.attr("value").and_then(Attr::tensor).unwrap(),
                        usize::MAX,
                    )
                    .unwrap();
                    if !agrees(&found, &expected) {
                        failures.push(format!(
                            "{name}: {} is {found:?}, not {expected:?}",
                            output.name
                        ));
                    }
                }
            }
            Err(RunError::Failed(_, error)) if error.is_unimplemented() => {}
            Err(error) => failures.push(format!("{name}: {error}")),
        }
    }
    let unsampled = graphdef_ops::all()
        .map(|op| op.name())
        .filter(|op| !compared.contains(op) && has_kernel(op));
    failures.extend(unsampled.map(|op| format!("no answer was compared for {op}")));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
