//! What a run puts into variables and tables, and which checkpoint key it takes that from.

use foldhash::{HashMap, HashSet};
use graphdef_graph::{Graph, NodeId, Origins, Tensor};
use graphdef_ops::{Passing, is_constant, is_restore, is_table_initializer};
use graphdef_proto::{Attr, DataType};

use crate::handles::{Handles, Held, Scope, Source};

/// Calls multiply the writes of their functions, so a small file can stand for any number.
const MOST_WRITES: usize = 1 << 21;

/// One tensor that a restore op reads from a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Saved<'a> {
    /// Its name in the checkpoint.
    pub key: &'a [u8],
    /// Empty for the whole tensor; else its full shape and the part, as `10 4 0,5:-`.
    pub slice: &'a [u8],
    /// The type that the op expects it to have.
    pub dtype: DataType,
    /// Whether it is given another shape before it is written.
    pub is_reshaped: bool,
}

/// What a write replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// A variable's value, or a table as a whole.
    Whole,
    /// The keys of a table.
    TableKeys,
    /// The values of a table.
    TableValues,
}

/// One assignment to a variable, or one filling of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write<'a> {
    /// The variable or table.
    pub target: Held<'a>,
    /// The first top-level node that declares it; `None` if only a function does.
    pub node: Option<NodeId>,
    /// What of the target is restored.
    pub part: Part,
    /// `None` unless the value is a checkpoint's tensor, unchanged or in another shape.
    pub saved: Option<Saved<'a>>,
}

/// All that some nodes write. For a saver, give [`Writes::by`] its restore op.
#[derive(Debug, Default)]
pub struct Writes<'a> {
    /// Each once, in the order of the file. Those in both branches of a conditional are listed.
    pub list: Vec<Write<'a>>,
    /// Whether something is written through a handle that could not be followed, or there are
    /// millions of writes and some are left out.
    pub has_unknown_target: bool,
}

impl<'a> Writes<'a> {
    /// Follows `roots`, all that they need, and the functions that those call.
    pub fn by(graph: &Graph<'a>, roots: impl IntoIterator<Item = NodeId>) -> Self {
        let handles = Handles::new(graph);
        let run = graph.upstream(roots);
        let mut walk = Walk { handles: &handles, of_functions: HashMap::default(), count: 0 };
        let calls = graph.calling_nodes().filter(|&id| run.contains(id));
        walk.functions(calls.flat_map(|id| graph.called_functions(id)).collect());

        let mut nodes: HashMap<Held, NodeId> = HashMap::default();
        for id in graph.nodes_with_op(|op| graphdef_ops::declares(op).is_some()) {
            nodes.extend(
                Held::declared_by(graph, None, id)
                    .filter(|held| !nodes.contains_key(held))
                    .map(|held| (held, id)),
            );
        }
        let mut writes = Writes::default();
        for Open { target, part, value } in walk.scope(None, |id| run.contains(id)) {
            let saved = if let Value::Saved(saved) = value { Some(saved) } else { None };
            match target {
                Source::Held(target) => writes.list.push(Write {
                    target,
                    node: nodes.get(&target).copied(),
                    part,
                    saved,
                }),
                _ => writes.has_unknown_target = true,
            }
        }
        writes.has_unknown_target |= walk.count == MOST_WRITES;
        writes
    }
}

/// A write inside one scope, whose target and value may be up to its caller.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Open<'a> {
    target: Source<'a>,
    part: Part,
    value: Value<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value<'a> {
    Saved(Saved<'a>),
    Argument(usize),
    Computed,
}

struct Walk<'w, 'g, 'a> {
    handles: &'w Handles<'g, 'a>,
    of_functions: HashMap<usize, Vec<Open<'a>>>,
    /// The writes that have been handed from functions to their callers.
    count: usize,
}

impl<'a> Walk<'_, '_, 'a> {
    /// Finds the writes of each function once, after those of the functions that it calls.
    fn functions(&mut self, mut pending: Vec<usize>) {
        let mut entered = HashSet::default();
        while let Some(position) = pending.pop() {
            if entered.insert(position) {
                let body = self.handles.graph(Some(position));
                pending.push(position);
                let called = body.calling_nodes().flat_map(|id| body.called_functions(id));
                pending.extend(called.filter(|callee| !entered.contains(callee)));
            } else if !self.of_functions.contains_key(&position) {
                let writes = self.scope(Some(position), |_| true);
                self.of_functions.insert(position, writes);
            }
        }
    }

    fn scope(&mut self, scope: Scope, runs: impl Fn(NodeId) -> bool) -> Vec<Open<'a>> {
        let graph = self.handles.graph(scope);
        let mut values = Values {
            graph,
            origins: Origins::new(Passing::Reshaped),
            unchanged: Origins::new(Passing::Routed),
            saved: HashMap::default(),
        };
        let mut writes = Vec::new();
        let mut writers: Vec<NodeId> =
            graph.nodes_with_op(|op| !written_inputs(op).is_empty()).collect();
        writers.extend(graph.calling_nodes());
        writers.sort_unstable();
        for id in writers.into_iter().filter(|&id| runs(id)) {
            let inputs: Vec<Option<Tensor>> = graph.data_inputs(id).collect();
            let input = |position: usize| inputs.get(position).copied().flatten();
            let source = |position| {
                input(position).map_or(Source::Unknown, |handle| self.handles.source(scope, handle))
            };
            for &(position, part) in written_inputs(graph.op(id)) {
                writes.push(Open { target: source(0), part, value: values.of(input(position)) });
            }
            let first = graph.call_site(id).map_or(0, |site| site.first_argument());
            let called =
                graph.called_functions(id).into_iter().filter_map(|f| self.of_functions.get(&f));
            for &(mut write) in called.flatten().take(MOST_WRITES - self.count) {
                self.count += 1;
                if let Source::Argument(position) = write.target {
                    write.target = source(first + position);
                }
                if let Value::Argument(position) = write.value {
                    // A loop's later rounds get other arguments than its first.
                    let is_loop = graphdef_ops::is_while(graph.op(id));
                    write.value = values.of(input(first + position).filter(|_| !is_loop));
                }
                writes.push(write);
            }
        }
        let mut seen = HashSet::default();
        writes.retain(|&write| seen.insert(write));
        writes
    }
}

/// The inputs that an op writes to its first.
fn written_inputs(op: &str) -> &'static [(usize, Part)] {
    match op {
        "Assign" | "AssignVariableOp" => &[(1, Part::Whole)],
        _ if op.starts_with("LookupTableImport") => &[(1, Part::TableKeys), (2, Part::TableValues)],
        _ if is_table_initializer(op) => &[(1, Part::Whole)],
        _ => &[],
    }
}

struct Values<'g, 'a> {
    graph: &'g Graph<'a>,
    origins: Origins,
    unchanged: Origins,
    /// What each restore op gives, by port.
    saved: HashMap<NodeId, Vec<Saved<'a>>>,
}

impl<'a> Values<'_, 'a> {
    fn of(&mut self, tensor: Option<Tensor>) -> Value<'a> {
        let graph = self.graph;
        let Some(origin) = tensor.map(|tensor| self.origins.of(graph, tensor)) else {
            return Value::Computed;
        };
        if let Some(position) = graph.argument_index(origin.node) {
            return Value::Argument(position);
        }
        if !is_restore(graph.op(origin.node)) {
            return Value::Computed;
        }
        let is_reshaped = tensor.is_some_and(|tensor| self.unchanged.of(graph, tensor) != origin);
        let outputs = self
            .saved
            .entry(origin.node)
            .or_insert_with(|| read_by(graph, origin.node, &mut self.origins).unwrap_or_default());
        outputs
            .get(origin.port as usize)
            .map_or(Value::Computed, |&saved| Value::Saved(Saved { is_reshaped, ..saved }))
    }
}

/// `None` if the op's keys or slices are not constants.
fn read_by<'a>(graph: &Graph<'a>, id: NodeId, origins: &mut Origins) -> Option<Vec<Saved<'a>>> {
    let node = graph.node(id);
    let dtypes: Vec<DataType> = match node.attr("dtypes").and_then(Attr::list) {
        Some(list) if node.op() == "RestoreV2" => list.types().collect(),
        _ => vec![node.attr("dt")?.data_type()?],
    };
    let mut strings = |position| -> Option<Vec<&'a [u8]>> {
        let constant = origins.of(graph, graph.data_input(id, position)?).node;
        let value =
            graph.node(constant).attr("value").filter(|_| is_constant(graph.op(constant)))?;
        Some(value.tensor()?.strings()?.take(dtypes.len()).collect())
    };
    let keys = strings(1)?;
    let slices = if node.op() == "Restore" { vec![&[][..]] } else { strings(2)? };
    let all = keys.into_iter().zip(slices).zip(dtypes);
    Some(all.map(|((key, slice), dtype)| Saved { key, slice, dtype, is_reshaped: false }).collect())
}

#[cfg(test)]
mod tests {
    use graphdef_io::Model;

    use super::*;

    /// Each write of the node `restore`, as `node part key slice`.
    fn restored(text: &str) -> Vec<String> {
        let model = Model::from_bytes(text.to_owned()).unwrap();
        let graph = Graph::new(model.select(None).unwrap().graph);
        let describe = |write: &Write| {
            let saved = write.saved.map(|saved| {
                format!(
                    "{} '{}' {}",
                    saved.key.escape_ascii(),
                    saved.slice.escape_ascii(),
                    saved.dtype
                )
            });
            format!(
                "{} {:?} {}",
                graph.name(write.node.unwrap()),
                write.part,
                saved.unwrap_or_default()
            )
        };
        Writes::by(&graph, graph.find("restore")).list.iter().map(describe).collect()
    }

    fn strings(name: &str, values: [&str; 2]) -> String {
        let tensor =
            format!("dtype: DT_STRING tensor_shape {{ dim {{ size: 2 }} }} string_val: {values:?}");
        format!(
            "{{ name: '{name}' op: 'Const' attr {{ key: 'value' value {{ tensor {{ {tensor} }} }} }} }}"
        )
    }

    const TYPES: &str = "attr { key: 'dtypes' value { list { type: [DT_INT64, DT_FLOAT] } } }";

    #[test]
    fn a_version_1_saver_restores_slices_through_any_handle_of_a_variable() {
        let (keys, slices) = (strings("keys", ["step", "emb"]), strings("slices", ["", "4 0,2"]));
        let shared = "op: 'VarHandleOp' attr { key: 'shared_name' value { s: 'p' } }";
        let text = format!(
            "node {keys} node {slices} node {{ name: 'step' op: 'VariableV2' }}
             node {{ name: 'part' {shared} }} node {{ name: 'twin' {shared} }}
             node {{ name: 'r' op: 'RestoreV2' input: ['file', 'keys', 'slices'] {TYPES} }}
             node {{ name: 'i' op: 'Identity' input: 'r:1' }}
             node {{ name: 'a' op: 'Assign' input: ['step', 'r'] }}
             node {{ name: 'b' op: 'AssignVariableOp' input: ['twin', 'i'] }}
             node {{ name: 'c' op: 'Assign' input: ['step', 'keys'] }}
             node {{ name: 'restore' op: 'NoOp' input: ['^a', '^b'] }}"
        );
        assert_eq!(restored(&text), ["step Whole step '' int64", "part Whole emb '4 0,2' float32"]);
    }

    #[test]
    fn a_version_2_saver_restores_through_its_functions() {
        let (keys, slices) = (strings("keys", ["k", "v"]), strings("slices", ["", ""]));
        let arguments = "input_arg { name: 'a' } input_arg { name: 'b' } input_arg { name: 'c' }";
        let text = format!(
            "node {{ name: 'table' op: 'MutableHashTableV2' }} node {{ name: 'w' op: 'VarHandleOp' }}
             node {{ name: 'restore' op: 'outer' input: ['file', 'w', 'table'] }}
             library {{
               function {{ signature {{ name: 'outer' {arguments} }} node_def {keys} node_def {slices}
                 node_def {{ name: 'r' op: 'RestoreV2' input: ['a', 'keys:output:0', 'slices:output:0'] {TYPES} }}
                 node_def {{ name: 'n' op: 'Neg' input: 'r:tensors:1' }}
                 node_def {{ name: 'set' op: 'AssignVariableOp' input: ['b', 'n:y:0'] }}
                 node_def {{ name: 'call' op: 'inner' input: ['r:tensors:0', 'r:tensors:1', 'c'] }} }}
               function {{ signature {{ name: 'inner' {arguments} }}
                 node_def {{ name: 'fill' op: 'LookupTableImportV2' input: ['c', 'a', 'b'] }} }} }}"
        );
        let expected = ["w Whole ", "table TableKeys k '' int64", "table TableValues v '' float32"];
        assert_eq!(restored(&text), expected);
    }
}
