//! What inference says of a random graph holds when it runs.

use std::collections::BTreeSet;

use graphdef_eval::{Limits, RunError, Session};
use graphdef_graph::{Graph, Tensor};
use graphdef_infer::{Options, infer};
use graphdef_proto::{DataType, Dim, GraphView};
use graphdef_testing::RandomGraph;

const SEEDS: u64 = 100;

#[test]
fn inferred_shapes_hold_in_runs() {
    let mut compared = 0;
    for seed in 0..SEEDS {
        let random = RandomGraph::new(seed);
        let graph = Graph::new(GraphView::new(&random.bytes));
        let find = |name: &str| graph.find(name).unwrap();
        let feeds = random.feeds(seed as usize % 4, seed).into_iter();
        let feeds: Vec<_> = feeds.map(|(name, value)| (find(&name).output(0), value)).collect();
        let input_shapes = feeds.iter().map(|(tensor, value)| (*tensor, value.shape())).collect();
        let options = [Options::default(), Options { input_shapes, ..Options::default() }];
        let inferences = options.map(|options| infer(&graph, &options));
        let is_plain = |&tensor: &Tensor| {
            let dtype = inferences[0].tensor(tensor).dtype;
            !matches!(dtype.base(), DataType::RESOURCE | DataType::VARIANT)
        };
        let outside_loops = graph.ids().filter(|&id| graph.frames().of_outputs(id).is_none());
        let mut fetches: Vec<Tensor> =
            outside_loops.flat_map(|id| graph.outputs(id)).filter(is_plain).collect();
        let values = loop {
            let mut session = Session::new(&graph, Limits::default());
            for (name, value) in &random.variables {
                session.set_variable(find(name), value.clone()).unwrap();
            }
            match session.run(&feeds, &fetches, &[]) {
                Err(RunError::Dead(place)) if !random.outputs.contains(&place.node) => {
                    fetches.retain(|tensor| graph.name(tensor.node) != place.node)
                }
                other => break other.unwrap_or_else(|error| panic!("seed {seed}: {error}")),
            }
        };
        for (&tensor, value) in fetches.iter().zip(&values) {
            for facts in inferences.iter().map(|inference| inference.tensor(tensor)) {
                let run = value.shape();
                let agree = |(stated, run): (&Dim, &Dim)| *stated == Dim::UNKNOWN || stated == run;
                let holds = facts.shape.dims().is_none_or(|dims| {
                    dims.len() == value.rank() && dims.iter().zip(run.dims().unwrap()).all(agree)
                });
                let (name, stated) = (graph.tensor_name(tensor), &facts.shape);
                assert!(holds, "seed {seed}: {name} is {run}, not {stated}");
                assert_eq!(facts.dtype.base(), value.dtype(), "seed {seed}: {name}");
                compared += usize::from(stated.rank().is_some());
            }
        }
    }
    assert!(compared > 5000, "only {compared} shapes were known");
}

#[test]
fn the_graphs_have_every_kind_of_construct() {
    let mut ops = BTreeSet::new();
    for random in (0..SEEDS).map(RandomGraph::new) {
        ops.extend(GraphView::new(&random.bytes).all_nodes().map(|node| node.op().to_owned()));
    }
    let wanted = "If StatelessIf Case While StatelessWhile PartitionedCall StatefulPartitionedCall \
        RefSwitch RefEnter ControlTrigger TensorArrayWriteV3 TensorListSetItem Assign AssignVariableOp";
    assert_eq!(wanted.split(' ').filter(|op| !ops.contains(*op)).collect::<Vec<_>>(), [""; 0]);
}
