//! New names for one node or for all.

use foldhash::HashMap;
use graphdef_analysis::{Use, choose_signature, resolve, resolve_key};
use graphdef_graph::{Flow, InputName, NodeId};
use graphdef_proto::build::{NodeChange, attr};
use graphdef_proto::{Attr, FunctionView, NodeView};

use super::attrs::change_in_functions;
use crate::{Body, EditError, Module};

/// The attrs by which kernels find state outside the graph.
const STATE_NAMES: [&str; 2] = ["shared_name", "var_name"];

pub(super) fn without_port(name: &str) -> &str {
    match InputName::parse(name) {
        InputName::Port(node, 0) => node,
        _ => name,
    }
}

/// The top-level node with this name, or the one whose tensor it names.
pub(super) fn node_named(module: &Module, name: &str) -> Result<NodeId, EditError> {
    match module.main.find(name).or_else(|| module.main.find(without_port(name))) {
        Some(id) => Ok(id),
        None => Ok(resolve(&module.outline().graph(), name)?.node()),
    }
}

/// [`node_named`], where the keys of the default signature are names too.
pub(super) fn input_named(module: &Module, name: &str) -> Result<NodeId, EditError> {
    let signatures = module.signatures();
    let keyed = match choose_signature(&signatures, None) {
        Ok(Some(signature)) => resolve_key(module.main.stored(), signature, name, Use::Feed)?,
        _ => None,
    };
    keyed.map_or_else(|| node_named(module, name), |tensor| Ok(tensor.node))
}

/// Renames a top-level node, and all that refers to it.
pub fn rename(module: &mut Module, old: &str, new: &str) -> Result<(), EditError> {
    let (id, new) = (node_named(module, old)?, without_port(new));
    if module.main.find(new).is_some_and(|other| other != id) {
        return Err(EditError::NameTaken { name: new.to_owned() });
    }
    keep_state_name(&mut module.main, id, None);
    module.main.rename(id, new);
    Ok(())
}

/// Other nodes may find a table by its node's name, so one that gets another name states the old.
/// `original` is that name if the node has the new one already.
pub(super) fn keep_state_name(body: &mut Body, id: NodeId, original: Option<&str>) {
    if goes_by_node_name(body.node(id)) {
        let name = attr::string(original.map_or_else(|| body.name(id), Into::into).as_bytes());
        body.change(id, |_, change| change.set("shared_name", name));
    }
}

fn goes_by_node_name(node: NodeView) -> bool {
    node.attr("use_node_name_sharing").and_then(Attr::bool) == Some(true)
        && node.attr("shared_name").and_then(Attr::bytes).unwrap_or_default().is_empty()
}

/// Puts a graph under a name scope, so that two copies can run side by side and share nothing.
pub fn prefix(module: &mut Module, scope: &str) {
    let scope = scope.trim_end_matches('/');
    if scope.is_empty() {
        return;
    }
    let prefixer =
        Prefixer { prefix: format!("{scope}/"), functions: rename_functions(module, scope) };
    module.main.add_prefix(&prefixer.prefix);
    module.main.change_all(|_, node, change| {
        prefixer.adjust(node, false, change);
        if Flow::of(node.op()) == Flow::Enter
            && let Some(frame @ [_, ..]) = node.attr("frame_name").and_then(Attr::bytes)
        {
            change.set("frame_name", prefixer.prefixed(frame));
        }
    });
    change_in_functions(module, |node, change| prefixer.adjust(node, true, change));
}

/// The attrs of a node that name state, each with that name.
fn state_names(
    node: NodeView<'_>,
    is_in_function: bool,
) -> impl Iterator<Item = (&'static str, &[u8])> {
    let named = node.attrs().filter_map(|(key, value)| {
        let attr = STATE_NAMES.into_iter().find(|attr| *attr == key)?;
        Some((
            attr,
            value
                .bytes()
                .filter(|&name| !name.is_empty() && name != graphdef_ops::ANONYMOUS_NAME)?,
        ))
    });
    // Names in a function get no prefix, so a table that goes by its node's name needs another.
    let by_node = (is_in_function && goes_by_node_name(node)).then(|| node.name().as_bytes());
    named.chain(by_node.map(|name| ("shared_name", name)))
}

/// Two copies may share a function only if it is the same in both. So those that name state get
/// new names, and with them all that refer to one. Returns the new names by the old.
fn rename_functions(module: &mut Module, scope: &str) -> HashMap<String, String> {
    let names_state = |function: FunctionView| {
        function.nodes().any(|node| state_names(node, true).next().is_some())
    };
    let suffix = scope.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let functions = &mut module.functions;
    let is_renamed = functions.outer().library().referring_to(names_state);
    let mut renamed = HashMap::default();
    for id in functions.ids() {
        if is_renamed[functions[id].origin] {
            let old = functions[id].name.to_string();
            functions.rename(id, &format!("{old}_{suffix}"));
            renamed.insert(old, functions[id].name.to_string());
        }
    }
    renamed
}

struct Prefixer {
    prefix: String,
    functions: HashMap<String, String>,
}

impl Prefixer {
    fn prefixed(&self, name: &[u8]) -> Vec<u8> {
        attr::string([self.prefix.as_bytes(), name].concat())
    }

    fn adjust<'n>(
        &self,
        node: NodeView<'n>,
        is_in_function: bool,
        change: &mut NodeChange<'n, 'n>,
    ) {
        for (attr, name) in state_names(node, is_in_function) {
            change.set(attr, self.prefixed(name));
        }
        if !self.functions.is_empty() {
            retarget(node, &|name| self.functions.get(name).cloned(), change);
        }
    }
}

/// Makes a node name other functions, as its op and in its attrs.
pub(super) fn retarget<'n>(
    node: NodeView<'n>,
    rename: &dyn Fn(&str) -> Option<String>,
    change: &mut NodeChange<'n, 'n>,
) {
    change.op = rename(node.op()).map(Into::into);
    for (name, value) in node.serialized_attrs() {
        if let Some(new) = attr::with_function_names(value, rename).filter(|new| new != value) {
            change.set(name, new);
        }
    }
}
