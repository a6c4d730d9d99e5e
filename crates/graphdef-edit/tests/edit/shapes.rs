use graphdef_check::Code;
use graphdef_edit::passes::Edit;
use graphdef_edit::{EditError, FixedReshape, Note, Reach};
use graphdef_graph::Graph;
use graphdef_infer::{Mode, Options, infer};
use graphdef_proto::GraphView;
use graphdef_tensor::Array;

use crate::text::*;

fn resized(bytes: &[u8], shape: &str) -> (Result<Vec<u8>, EditError>, Vec<Note>) {
    apply(bytes, &[Edit::Shape("x".into(), shape.parse().unwrap())])
}

fn assert_conflict(result: Result<Vec<u8>, EditError>, function: Option<&str>, node: &str) {
    let Err(EditError::Breaks(faults)) = result else { panic!("{result:?}") };
    let found = Vec::from_iter(
        faults.iter().map(|it| (it.code, it.function.as_deref(), it.node.as_deref())),
    );
    assert_eq!(found, [(Code::ShapeConflict, function, Some(node))]);
}

#[test]
fn a_new_value_drops_the_shapes_that_rested_on_the_old() {
    let same = function(
        "same(x: f32) -> f32 copy:output:0",
        "copy = Identity(x) T=f32 _output_shapes=[<2,6>]",
    );
    let bytes = graph(
        "k = [2,6]\nx = Placeholder() dtype=f32 shape=<12>\np = Placeholder() dtype=bool shape=<>
         flat = Reshape(x, k) T=f32 _output_shapes=[<2,6>]
         y = StatelessIf(p, flat) Tcond=bool Tin=[f32] Tout=[f32] then_branch=@same else_branch=@same output_shapes=[<2,6>]",
        &[same],
    );
    let bytes = bound(&bytes, "k", "3,4");
    let graph = Graph::new(GraphView::new(&bytes));
    let shape = |mode| {
        let inference = infer(&graph, &Options { mode, ..Options::default() });
        inference.tensor(graph.find("y").unwrap().output(0)).shape.to_string()
    };
    assert_eq!([shape(Mode::Import), shape(Mode::Sharp)], ["<unknown>", "[3,4]"]);
}

#[test]
fn a_conflict_in_a_loops_body_is_refused() {
    let functions = [
        function("cond(x: f32) -> f32 x", ""),
        function("body(x: f32) -> f32 sum:z:0", "c = [1.0,2.0]\nsum = AddV2(x, c:output:0) T=f32"),
    ];
    let bytes = graph(
        "x = Placeholder() dtype=f32 shape=<2>\ny = While(x) T=[f32] cond=@cond body=@body",
        &functions,
    );
    assert_conflict(resized(&bytes, "3").0, Some("body"), "sum");
    assert!(resized(&bytes, "5,2").0.is_ok());
}

#[test]
fn a_conflict_is_refused_at_a_node_that_has_another_fault() {
    let bytes = graph(
        "x = Placeholder() dtype=f32 shape=<2>\nc = [1.0,2.0]\ny = AddV2(x, c, ^gone) T=f32",
        &[],
    );
    assert_conflict(resized(&bytes, "3").0, None, "y");
}

fn fixed(notes: &[Note]) -> Vec<(&str, &[Option<i64>], &Reach)> {
    let fixed = notes
        .iter()
        .filter_map(|note| if let Note::FixedReshape(it) = note { Some(it) } else { None });
    fixed
        .map(|FixedReshape { constant, remedy, reach, .. }| (&constant[..], &remedy[..], reach))
        .collect()
}

#[test]
fn a_reshape_for_the_old_batch_size_is_named_even_if_the_new_is_unknown() {
    let bytes = graph(
        "x = Placeholder() dtype=f32 shape=<2,3,4>\nrows = [6,4]\nflat = Reshape(x, rows) T=f32
         open = [-1,12]\nalso = Reshape(x, open) T=f32\nback = [3,2,4]\ny = Reshape(flat, back) T=f32",
        &[],
    );
    let (result, notes) = resized(&bytes, "?,3,4");
    let expected = [
        ("rows", &[Some(-1), Some(4)][..], &Reach::TopLevel),
        ("back", &[Some(3), Some(-1), Some(4)], &Reach::TopLevel),
    ];
    assert_eq!(fixed(&notes), expected);
    let mended = bound(&bound(&result.unwrap(), "rows", "-1,4"), "back", "3,-1,4");
    let x = Array::vector(vec![0f32; 60]).reshape(&[5, 3, 4]).unwrap();
    assert_eq!(y(&mended, &[("x", x)]).dims(), [3, 5, 4]);
}

#[test]
fn a_reshape_in_a_call_is_named_as_inlining_names_it() {
    let callee = function(
        "f(x: f32) -> f32 flat:output:0",
        "sizes = [1,4]\nflat = Reshape(x, sizes:output:0) T=f32",
    );
    let bytes = graph("x = Placeholder() dtype=f32 shape=<1,2,2>\ny = f(x)", &[callee]);
    let (result, notes) = resized(&bytes, "8,2,2");
    assert_conflict(result, Some("f"), "flat");
    assert_eq!(fixed(&notes), [("y/sizes", &[Some(-1), Some(4)][..], &Reach::InCall)]);
    let edits = [
        Edit::Shape("x".into(), "8,2,2".parse().unwrap()),
        Edit::Inline,
        Edit::Bind("y/sizes".into(), "-1,4".into()),
    ];
    let x = Array::vector(vec![0f32; 32]).reshape(&[8, 2, 2]).unwrap();
    assert_eq!(y(&apply(&bytes, &edits).0.unwrap(), &[("x", x)]).dims(), [8, 4]);
}
