//! What must hold for any bytes at all. `make fuzz` and the seeded damage test both call these.

use graphdef_checkpoint::Checkpoint;
use graphdef_edit::Module;
use graphdef_edit::passes::{self, Edit, LoopForm};
use graphdef_graph::{Census, Graph, Interface};
use graphdef_io::{Container, Model};
use graphdef_proto::schema::{self, Message};
use graphdef_proto::{GraphView, check};
use graphdef_tensor::files::{self, Contents, Format};
use graphdef_text::{ParseOptions, PrintOptions};

/// Whatever the wire reader passes prints and parses back, and survives every analysis.
pub fn wire(bytes: &[u8]) {
    for root in [&schema::GRAPH_DEF, &schema::SAVED_MODEL] {
        let Ok(checked) = check(bytes, root) else { continue };
        assert_eq!(check(&checked, root).unwrap(), checked, "merging is done in one go");
        assert_stable_text(&checked, root);
        if *root == schema::GRAPH_DEF {
            analyse(GraphView::new(&checked));
        }
    }
}

/// Whatever the text parser passes is a valid message with nothing left to merge.
pub fn text(text: &[u8]) {
    for root in [&schema::GRAPH_DEF, &schema::SAVED_MODEL] {
        let options = ParseOptions { json: text.starts_with(b"{"), ..ParseOptions::default() };
        if let Ok(graphdef_text::Parsed { bytes, .. }) =
            graphdef_text::parse_with(&mut &*text, root, options)
        {
            assert!(check(&bytes, root).is_ok());
            assert_stable_text(&check(&bytes, root).unwrap(), root);
            if *root == schema::GRAPH_DEF {
                analyse(GraphView::new(&bytes));
            }
        }
    }
}

/// A file and a pipe are told apart in the same way.
pub fn sniff(bytes: &[u8]) {
    let describe = |model: Result<Model, _>| {
        model.map(|model| (model.container(), model.bytes().to_vec())).ok()
    };
    assert_eq!(describe(Model::from_bytes(bytes.to_vec())), describe(Model::from_reader(bytes)));
    if let Ok(model) = Model::from_bytes(bytes.to_vec())
        && let Ok(selection) = model.select(None)
    {
        Interface::of(&Graph::new(selection.graph), selection.meta_graph);
    }
}

/// Each part of `bytes` between `\xfe\xfe` marks becomes a record with sound checksums, since no
/// fuzzer would guess one. The last part is added as it is.
pub fn events(bytes: &[u8]) {
    let checksum = |bytes: &[u8]| {
        crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
    };
    let (mut file, mut rest) = (Vec::new(), bytes);
    while let Some(end) = rest.windows(2).position(|pair| pair == b"\xfe\xfe") {
        let (payload, length) = (&rest[..end], (end as u64).to_le_bytes());
        file.extend([&length[..], &checksum(&length), payload, &checksum(payload)].concat());
        rest = &rest[end + 2..];
    }
    let has_record = !file.is_empty();
    file.extend(rest);
    let cut = file.len() - usize::from(bytes.last().copied().unwrap_or(0)).min(file.len() / 2);
    for file in [&file[..], &file[..cut]] {
        if let Ok(model) = Model::from_bytes(file.to_vec()) {
            assert!(!has_record || model.container() == Container::Events || file.len() < 12);
            assert!(check(model.bytes(), model.container().schema()).is_ok());
        }
    }
}

/// An index, `\xfe\xfe\xfe` and its data, or without that mark a file of version 1. A tensor that can
/// be read is as it was listed. Checksums count only outside `cargo fuzz`.
pub fn checkpoint(bytes: &[u8]) {
    let mark = bytes.windows(3).position(|three| three == b"\xfe\xfe\xfe");
    let (table, data) = (&bytes[..mark.unwrap_or(bytes.len())], mark.map(|at| &bytes[at + 3..]));
    let opened = Checkpoint::from_bytes(table.to_vec().into(), data.map(|it| it.to_vec().into()));
    let Ok(checkpoint) = opened else { return };
    checkpoint.verify(checkpoint.entries());
    for listed in graphdef_analysis::weights::catalog(&checkpoint, None) {
        if let Ok(array) = checkpoint.read(listed.entry.key()) {
            assert_eq!((array.dtype(), array.dims()), (listed.entry.dtype(), listed.entry.dims()));
            graphdef_tensor::Statistics::of(&array);
        }
    }
}

/// Whatever is read from an array file is the same after it has been written again.
pub fn arrays(bytes: &[u8]) {
    let arrays = match files::read(bytes) {
        Ok(Contents::One(array)) => vec![array],
        Ok(Contents::Named(named)) => named.into_iter().map(|(_, array)| array).collect(),
        Err(_) => return,
    };
    for array in arrays {
        let named = [("a".to_owned(), array)];
        for format in [Format::Npz, Format::Safetensors] {
            let mut file = Vec::new();
            if files::write_all(format, &named, &mut file).is_ok() {
                assert_eq!(files::read(&file).unwrap(), Contents::Named(named.to_vec()));
            }
        }
    }
}

fn assert_stable_text(bytes: &[u8], root: &'static Message) {
    let printed = |bytes: &[u8]| {
        let mut text = Vec::new();
        graphdef_text::print(bytes, root, PrintOptions::default(), &mut text, &|_| {}).unwrap();
        text
    };
    let text = printed(bytes);
    let parsed = graphdef_text::parse(&text[..], root).expect("our own text parses");
    // A marked comment may move within its message.
    let sorted_lines = |text: &[u8]| {
        let mut lines: Vec<Vec<u8>> =
            text.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
        lines.sort();
        lines
    };
    assert!(sorted_lines(&printed(&parsed)) == sorted_lines(&text), "text changes on a round trip");
}

fn analyse(view: GraphView) {
    let graph = Graph::new(view);
    Census::of(&graph);
    graph.conditionals(|_| true);
    graphdef_check::check(&graph, None, &Default::default());
    passes::largest_loop_free_part(&graph, &Interface::of(&graph, None));
    let mut viewed = Module::new(view, None);
    passes::prepare_for_viewing(&mut viewed, true);
    let viewed = viewed.write_unchecked().to_vec();
    let side = |graph| graphdef_diff::Side { graph, meta_graph: None };
    assert!(graphdef_diff::diff(side(&graph), side(&graph), &Default::default()).is_empty());
    graphdef_diff::diff(
        side(&graph),
        side(&Graph::new(GraphView::new(&viewed))),
        &Default::default(),
    );

    let edit = |step: &dyn Fn(&mut Module) -> bool| {
        let mut module = Module::new(view, None);
        if step(&mut module)
            && let Ok(written) = module.write()
        {
            assert!(check(&written.graph.to_vec(), &schema::GRAPH_DEF).is_ok());
        }
    };
    let apply =
        |edits: &[Edit]| edit(&|module| passes::apply(module, edits, &mut Vec::new()).is_ok());
    let first_loop = graph.loops().into_iter().next().map(|found| found.name);
    for form in [LoopForm::Nodes, LoopForm::Runnable, LoopForm::Body]
        .into_iter()
        .filter(|_| first_loop.is_some())
    {
        edit(&|module| passes::extract_loops(module, first_loop.as_deref(), form).is_ok());
    }
    let middle =
        Vec::from_iter(graph.ids().nth(graph.len() / 2).map(|id| graph.name(id).to_owned()));
    edit(&|module| passes::cut(module, None, &middle, &[]).is_ok());
    apply(&[Edit::Prefix("p".into()), Edit::Inline, Edit::StripDefaultAttrs]);
    for id in graph.nodes_with_op(graphdef_ops::is_placeholder).take(2) {
        let name = || graph.name(id).to_owned();
        apply(&[Edit::Bind(name(), "0".into())]);
        apply(&[Edit::Shape(name(), "2,4".parse().unwrap())]);
    }
}
