//! Every pass keeps the results and the effects of random runnable graphs.
//! `SEEDS=5000 cargo test -p graphdef-edit properties` tries more of them.

use graphdef_analysis::Tensors;
use graphdef_edit::passes::{self, Edit, LoopForm};
use graphdef_edit::{EditError, Module, Note, Port, Remark, Side};
use graphdef_graph::{CallSite, Flow, Graph, LoopSite};
use graphdef_proto::{DataType, GraphView};
use graphdef_tensor::Array;
use graphdef_testing::{Named, RandomGraph, run};

pub fn graphs() -> impl Iterator<Item = (u64, RandomGraph)> {
    let count = std::env::var("SEEDS").map_or(120, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, RandomGraph::new(seed)))
}

pub fn edited<T>(
    bytes: &[u8],
    edit: impl FnOnce(&mut Module) -> Result<T, EditError>,
) -> Result<(Vec<u8>, T), EditError> {
    let mut module = Module::new(GraphView::new(bytes), None);
    let report = edit(&mut module)?;
    Ok((module.write()?.graph.to_vec(), report))
}

pub fn applied(seed: u64, bytes: &[u8], edits: &[Edit]) -> (Vec<u8>, Vec<Note>) {
    let mut notes = Vec::new();
    let result = edited(bytes, |module| passes::apply(module, edits, &mut notes));
    (result.unwrap_or_else(|error| panic!("seed {seed}, {edits:?}: {error:?}")).0, notes)
}

fn assert_same(
    seed: u64,
    graph: &RandomGraph,
    bytes: &[u8],
    feeds: &Named,
    rename: impl Fn(&str) -> String,
) {
    let expected = graph.run(&graph.bytes, feeds, str::to_owned).unwrap();
    let found =
        graph.run(bytes, feeds, rename).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    assert_eq!(found, expected, "seed {seed}");
}

pub fn binding((name, value): &(String, Array)) -> Edit {
    Edit::Bind(name.clone(), value.get(0).unwrap().to_f64().unwrap().to_string())
}

pub fn count_nodes(bytes: &[u8], test: impl Fn(&Graph, graphdef_graph::NodeId) -> bool) -> usize {
    let graph = Graph::new(GraphView::new(bytes));
    let count = |graph: &Graph| graph.ids().filter(|&id| test(graph, id)).count();
    count(&graph) + graph.bodies().map(|body| count(&body)).sum::<usize>()
}

#[test]
fn names_attrs_and_shapes_change_no_result() {
    for (seed, graph) in graphs() {
        let old = graph.outputs[0].clone();
        let edits = [
            Edit::Rename(old.clone(), "renamed".into()),
            Edit::Shape(graph.data[0].clone(), "3,2".parse().unwrap()),
            Edit::StripDefaultAttrs,
            Edit::Prefix("p".into()),
            Edit::AddShapes,
            Edit::ClearDevices,
            Edit::AddDefaultAttrs,
        ];
        let (bytes, _) = applied(seed, &graph.bytes, &edits);
        let rename = |name: &str| format!("p/{}", if name == old { "renamed" } else { name });
        assert_same(seed, &graph, &bytes, &graph.feeds(3, seed), rename);
    }
}

#[test]
fn inlining_changes_no_result_and_leaves_no_call() {
    let mut opened = 0;
    for (seed, graph) in graphs() {
        let (bytes, notes) = applied(seed, &graph.bytes, &[Edit::Inline]);
        for batch in [0, 2] {
            assert_same(
                seed,
                &graph,
                &bytes,
                &graph.feeds(batch, seed + batch as u64),
                str::to_owned,
            );
        }
        let calls = count_nodes(&bytes, |graph, id| {
            matches!(graph.call_site(id), Some(CallSite::Direct(_)))
        });
        let left = notes.iter().filter(|note| matches!(note, Note::Unopened { .. })).count();
        assert_eq!(calls, left, "seed {seed}");
        opened += usize::from(notes[0] != Note::Inlined { calls: 0 });
    }
    assert!(opened > 30, "{opened}");
}

#[test]
pub fn binding_gives_what_feeding_gives_in_any_order() {
    let mut resolving = 0;
    for (seed, graph) in graphs() {
        let feeds = graph.feeds(2, seed);
        let flags = &feeds[..graph.flags.len()];
        let without = |bound: &[(String, Array)]| -> Named {
            feeds
                .iter()
                .filter(|(name, _)| bound.iter().all(|(other, _)| other != name))
                .cloned()
                .collect()
        };
        let expected = graph.run(&graph.bytes, &feeds, str::to_owned).unwrap();
        let check = |bytes: &[u8], bound: &[(String, Array)]| {
            let found = graph.run(bytes, &without(bound), str::to_owned);
            assert_eq!(found.as_ref().ok(), Some(&expected), "seed {seed}, {bound:?}: {found:?}");
        };
        let (all, notes) = applied(seed, &graph.bytes, &Vec::from_iter(flags.iter().map(binding)));
        check(&all, flags);
        resolving += usize::from(notes.iter().any(|note| matches!(note, Note::Removed { .. })));
        let mut bytes = graph.bytes.clone();
        for (position, flag) in flags.iter().enumerate().rev() {
            let inline = (position == 1).then_some(Edit::Inline);
            bytes =
                applied(seed, &bytes, &Vec::from_iter(inline.into_iter().chain([binding(flag)]))).0;
            check(&bytes, &flags[position..]);
        }
    }
    assert!(resolving > 60, "{resolving}");
}

/// Without the output that waits for every effect, effects are run only by what needs them.
#[test]
fn each_output_alone_has_the_effects_that_it_had() {
    for (seed, graph) in graphs() {
        let feeds = graph.feeds(1, seed + 1);
        let edits =
            Vec::from_iter(feeds[..graph.flags.len()].iter().map(binding).chain([Edit::Inline]));
        let (bytes, _) = applied(seed, &graph.bytes, &edits);
        for output in graph.outputs.chunks(1) {
            let expected = run(&graph.bytes, &graph.variables, &feeds, output).unwrap();
            let data = &feeds[graph.flags.len()..];
            assert_eq!(
                run(&bytes, &graph.variables, data, output).unwrap(),
                expected,
                "seed {seed}, {output:?}"
            );
            let (cut, _) =
                edited(&graph.bytes, |module| passes::cut(module, None, &[], output)).unwrap();
            assert_eq!(
                run(&cut, &graph.variables, &feeds, output).unwrap(),
                expected,
                "seed {seed}, {output:?}"
            );
        }
    }
}

fn value_of(graph: &RandomGraph, feeds: &Named, tensor: &str) -> Option<Array<'static>> {
    run(&graph.bytes, &graph.variables, feeds, &[tensor.to_owned()]).ok()?.results.pop()
}

/// A loop cannot be given a variable's handle from outside.
fn pure_graphs() -> impl Iterator<Item = (u64, RandomGraph)> {
    let is_pure = |graph: &RandomGraph| graph.variables.is_empty();
    graphs()
        .chain((1000..1400).map(|seed| (seed, RandomGraph::new(seed))))
        .filter(move |(_, graph)| is_pure(graph))
}

#[test]
fn a_cut_gives_what_feeding_that_tensor_gives() {
    let mut compared = 0;
    for (seed, graph) in graphs() {
        let (feeds, index) = (graph.feeds(2, seed), Graph::new(GraphView::new(&graph.bytes)));
        let tensors = Tensors::new(&index);
        let floats = index
            .ids()
            .map(|id| id.output(0))
            .filter(|&it| tensors.facts(it).dtype == DataType::FLOAT);
        for tensor in floats.filter(|&it| tensors.is_usable(it)).step_by(5).take(4) {
            let name = index.tensor_name(tensor).to_string();
            // A session runs a fed node for those that wait for it, and a cut does not.
            let is_awaited =
                index.consumers(tensor.node).iter().any(|&used| index.edge_of(used).is_control());
            let Some(value) = value_of(&graph, &feeds, &name).filter(|_| !is_awaited) else {
                continue;
            };
            let bytes = match edited(&graph.bytes, |module| {
                passes::cut(module, None, std::slice::from_ref(&name), &graph.outputs)
            }) {
                Err(EditError::InBranch { .. }) => continue,
                other => other.unwrap_or_else(|error| panic!("seed {seed}, {name}: {error:?}")).0,
            };
            let mut feeds = feeds.clone();
            feeds.retain(|(other, _)| other != index.name(tensor.node));
            feeds.push((name, value));
            assert_same(seed, &graph, &bytes, &feeds, str::to_owned);
            compared += 1;
        }
    }
    assert!(compared > 100, "{compared}");
}

fn related(port: &Port) -> Option<&str> {
    match &port.remark {
        Some(Remark::StartsAs(it) | Remark::EndsAs(it) | Remark::Is(it)) => Some(it),
        _ => None,
    }
}

#[test]
fn a_host_that_drives_one_iteration_gets_the_loops_results() {
    let mut compared = 0;
    for (seed, graph) in pure_graphs() {
        let (feeds, index) = (graph.feeds(2, seed), Graph::new(GraphView::new(&graph.bytes)));
        for found in index.loops().iter().filter(|it| it.function.is_none() && it.parent.is_none())
        {
            let extract = |module: &mut Module| {
                passes::extract_loops(module, Some(&found.name), LoopForm::Body)
            };
            let (bytes, report) = edited(&graph.bytes, extract)
                .unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
            let (inputs, outputs): (Vec<&Port>, Vec<&Port>) =
                report.ports.iter().partition(|it| it.side == Side::Input);
            let start = inputs
                .iter()
                .map(|port| Some((port.tensor.clone(), value_of(&graph, &feeds, related(port)?)?)));
            let Some(mut state) = start.collect::<Option<Named>>() else { continue };
            let nexts: Vec<&&Port> =
                outputs.iter().filter(|it| it.tensor.starts_with("next_")).collect();
            let names = Vec::from_iter(nexts.iter().map(|port| port.tensor.clone()));
            let step = |state: &Named, fetches: &[String]| {
                run(&bytes, &[], state, fetches).unwrap().results
            };
            while step(&state, &["condition".into()]) == [Array::scalar(true)] {
                for (name, value) in names.iter().zip(step(&state, &names)) {
                    state
                        .iter_mut()
                        .find(|(input, _)| *input == name["next_".len()..])
                        .unwrap()
                        .1 = value;
                }
            }
            for port in nexts {
                let Some(expected) = related(port).and_then(|it| value_of(&graph, &feeds, it))
                else {
                    continue;
                };
                let last = state.iter().find(|(input, _)| *input == port.tensor["next_".len()..]);
                assert_eq!(last.unwrap().1, expected, "seed {seed}, {}", port.tensor);
                compared += 1;
            }
        }
    }
    assert!(compared > 20, "{compared}");
}

#[test]
fn a_loop_that_runs_alone_gives_the_same_exits() {
    let mut compared = 0;
    for (seed, graph) in pure_graphs() {
        let (feeds, index) = (graph.feeds(2, seed), Graph::new(GraphView::new(&graph.bytes)));
        for found in index.loops().iter().filter(|it| it.function.is_none() && it.parent.is_none())
        {
            let extract = |module: &mut Module| {
                passes::extract_loops(module, Some(&found.name), LoopForm::Runnable)
            };
            let (bytes, _) = edited(&graph.bytes, extract)
                .unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
            let alone = Graph::new(GraphView::new(&bytes));
            let start = alone.nodes_with_op(|op| op == "Placeholder").map(|id| {
                let name = alone.name(id);
                Some((name.to_owned(), value_of(&graph, &feeds, &name.replace("/output_", ":"))?))
            });
            let Some(start) = start.collect::<Option<Named>>() else { continue };
            let ends = index.ids().filter(|&id| match found.site {
                LoopSite::Frame(frame) => {
                    index.flow(id) == Flow::Exit && index.frames().of_node(id) == Some(frame)
                }
                LoopSite::While(node) => id == node,
            });
            for name in
                ends.flat_map(|id| index.outputs(id)).map(|it| index.tensor_name(it).to_string())
            {
                let Some(expected) = value_of(&graph, &feeds, &name) else { continue };
                assert_eq!(
                    run(&bytes, &[], &start, &[name]).unwrap().results,
                    [expected],
                    "seed {seed}"
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 20, "{compared}");
}
