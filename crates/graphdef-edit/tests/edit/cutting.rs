use graphdef_edit::passes::{self, LoopForm};
use graphdef_edit::{EditError, Module, Remark, Report, Side};
use graphdef_eval::{Limits, Session};
use graphdef_graph::Graph;
use graphdef_proto::GraphView;
use graphdef_tensor::Array;

use crate::text::*;

fn edited(
    bytes: &[u8],
    pass: impl FnOnce(&mut Module) -> Result<Report, EditError>,
) -> Result<(Vec<u8>, Report), EditError> {
    let mut module = Module::new(GraphView::new(bytes), None);
    let report = pass(&mut module)?;
    Ok((module.write()?.graph.to_vec(), report))
}

fn cut(bytes: &[u8], from: &[&str]) -> Result<(Vec<u8>, Report), EditError> {
    let from = Vec::from_iter(from.iter().map(|name| name.to_string()));
    edited(bytes, |module| passes::cut(module, None, &from, &["y".into()]))
}

fn ports(report: &Report, side: Side) -> Vec<&str> {
    report.ports.iter().filter(|port| port.side == side).map(|port| &port.tensor[..]).collect()
}

const TABLE: &str = "HashTableV2() key_dtype=i32 value_dtype=i32";

#[test]
fn a_table_keeps_the_initializer_of_its_shared_name_also_in_a_function() {
    let fill = function(
        "fill() -> i32 keys:output:0",
        &format!("twin = {TABLE} shared_name='t'\nkeys = [1,2]\nvalues = [10,20]
                  import = LookupTableImportV2(twin:table_handle:0, keys:output:0, values:output:0) Tin=i32 Tout=i32"),
    );
    let lines = format!(
        "table = {TABLE} shared_name='t'\nx = 2\ny = LookupTableFindV2(table, x, x) Tin=i32 Tout=i32\ninit = fill()\nother = 5"
    );
    let (bytes, report) = cut(&graph(&lines, &[fill]), &[]).unwrap();
    assert_eq!(ports(&report, Side::Target), ["init"]);
    let graph = Graph::new(GraphView::new(&bytes));
    let mut session = Session::new(&graph, Limits::default());
    session.run(&[], &[], &[graph.find("init").unwrap()]).unwrap();
    assert_eq!(
        session.run(&[], &[graph.find("y").unwrap().output(0)], &[]).unwrap(),
        [Array::scalar(20)]
    );
}

#[test]
fn an_iterator_keeps_what_starts_it() {
    let elements = "output_types=[f32] output_shapes=[<>]";
    let lines = format!(
        "x = Placeholder() dtype=f32 shape=<?>\ndata = TensorSliceDataset(x) Toutput_types=[f32] output_shapes=[<>]
         iterator = IteratorV2() shared_name='' container='' {elements}\nstart = MakeIterator(data, iterator)
         y = IteratorGetNext(iterator) {elements}"
    );
    let (_, report) = cut(&graph(&lines, &[]), &[]).unwrap();
    assert_eq!(
        (ports(&report, Side::Input), ports(&report, Side::Target)),
        (vec!["x:0"], vec!["start"])
    );
}

#[test]
fn an_edge_that_only_orders_goes_and_one_to_an_effect_stays() {
    let with = |awaited| {
        let lines = format!(
            "x = Placeholder() dtype=f32 shape=<>\nv = VariableV2() dtype=f32 shape=<>\na = Relu(x) T=f32\nb = Relu(a) T=f32
             set = Assign(v, a) T=f32\ngroup = NoOp(^{awaited})\ny = Identity(b, ^group) T=f32"
        );
        cut(&graph(&lines, &[]), &["b"]).unwrap()
    };
    assert_eq!(y(&with("a").0, &[("b", Array::scalar(3f32))]), Array::scalar(3f32));
    assert_eq!(ports(&with("a").1, Side::Input), ["b:0"]);
    let after = outcome(&with("set").0, &[("b", Array::scalar(3f32)), ("x", Array::scalar(8f32))]);
    assert_eq!(after.variables, [Array::scalar(8f32)]);
}

#[test]
fn a_pop_without_its_push_is_refused() {
    let bytes = graph(
        "size = -1\nstack = StackV2(size) elem_type=f32\nx = 1.0\npush = StackPushV2(stack, x) T=f32
         pushed = Identity(push) T=f32\ny = StackPopV2(stack, ^pushed) elem_type=f32",
        &[],
    );
    assert_eq!(y(&cut(&bytes, &[]).unwrap().0, &[]), Array::scalar(1f32));
    assert!(matches!(cut(&bytes, &["pushed"]), Err(EditError::StarvedStack { pop }) if pop == "y"));
}

#[test]
fn the_other_implementations_of_a_function_stay() {
    let implementation = |name: &str, interface: &str| {
        let attr = format!("attr {{ key: 'api_implements' value {{ s: '{interface}' }} }} ret");
        function(&format!("{name}(x: f32) -> f32 x"), "").replace("ret", &attr)
    };
    let functions = [
        implementation("plain", "lstm"),
        implementation("gpu", "lstm"),
        implementation("other", "gru"),
    ];
    let (bytes, _) = cut(&graph("x = 1.0\ny = plain(x)", &functions), &[]).unwrap();
    assert_eq!(
        Vec::from_iter(GraphView::new(&bytes).library().functions().map(|it| it.name())),
        ["plain", "gpu"]
    );
}

const LIST: &str = "element_dtype=f32 shape_type=i32";

fn loop_over_list(body: &str, results: &str) -> Report {
    let functions = [
        function("cond(i: i32, list: var) -> i32 i", ""),
        function(&format!("body(i: i32, list: var) -> {results}"), &format!("any = -1\n{body}")),
    ];
    let lines = format!(
        "x = Placeholder() dtype=f32 shape=<6>\nany = -1\nlist = TensorListFromTensor(x, any) {LIST}
         y = While(any, list) T=[i32;var] cond=@cond body=@body"
    );
    edited(&graph(&lines, &functions), |module| passes::extract_loops(module, None, LoopForm::Body))
        .unwrap()
        .1
}

#[test]
fn a_list_that_each_iteration_replaces_has_a_port() {
    let report = loop_over_list(
        &format!("c = [1.0]\nnew = TensorListFromTensor(c:output:0, any:output:0) {LIST}"),
        "i32 i, var new:output_handle:0",
    );
    assert!(report.ports.iter().any(|port| port.remark == Some(Remark::EndsAs("y:1".into()))));
}

#[test]
fn a_list_that_is_only_read_is_the_tensor_that_fills_it() {
    let body = "item = TensorListGetItem(list, i, any:output:0) element_dtype=f32\nnext = Cast(item:item:0) SrcT=f32 DstT=i32";
    let report = loop_over_list(body, "i32 next:y:0, var list");
    let port = report.ports.iter().find(|port| port.tensor == "captured_0:0").unwrap();
    assert_eq!(
        (port.shape.to_string(), &port.remark),
        ("[6]".into(), &Some(Remark::Is("x:0".into())))
    );
}
