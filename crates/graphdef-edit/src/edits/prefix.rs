//! Puts a graph under a name scope, so that two copies can run side by side and share nothing.

use foldhash::HashMap;
use graphdef_graph::{Flow, Graph, Library};
use graphdef_proto::wire::{self, Rope};
use graphdef_proto::{Attr, FunctionView, LibraryView, NodeView};

use crate::writing::{Patch, Rewrite, map_fields, patch_function, values};

/// The attrs by which kernels find state outside the graph.
const STATE_NAMES: [&str; 2] = ["shared_name", "var_name"];

/// The `shared_name` that asks for a resource of one's own.
const ANONYMOUS: &[u8] = b"cd2c89b7-88b7-44c8-ad83-06c2a9158347";

/// What goes before each name: the scope and one slash, or nothing for an empty scope.
pub(super) fn as_prefix(scope: &str) -> String {
    match scope.trim_end_matches('/') {
        "" => String::new(),
        scope => format!("{scope}/"),
    }
}

pub(super) fn prefix<'a>(graph: &Graph<'a>, scope: &str) -> Rope<'a> {
    let prefix = as_prefix(scope);
    let Some(scope) = prefix.strip_suffix('/') else { return graph.view().bytes().into() };
    let prefixer = Prefixer { functions: renamed_functions(graph.library(), scope), prefix };
    let rewrite = Rewrite::keeping_all(graph).with_prefix(prefixer.prefix.clone());
    let nodes = rewrite.nodes(|id, patch| {
        let node = graph.node(id);
        prefixer.adjust(node, false, patch);
        if let Some(frame) = node
            .attr("frame_name")
            .and_then(Attr::bytes)
            .filter(|name| graph.flow(id) == Flow::Enter && !name.is_empty())
        {
            patch.set("frame_name", prefixer.prefixed(frame));
        }
    });
    rewrite.complete(nodes, prefixer.library(graph.library().view()))
}

/// The attrs of a node that name state, each with that name.
fn state_names(
    node: NodeView<'_>,
    is_in_function: bool,
) -> impl Iterator<Item = (&'static str, &[u8])> {
    // Names in a function get no prefix, so a table that goes by its node's name needs another.
    let goes_by_node = move || {
        is_in_function && node.attr("use_node_name_sharing").and_then(Attr::bool) == Some(true)
    };
    STATE_NAMES.into_iter().filter_map(move |attr| {
        match node.attr(attr).and_then(Attr::bytes).unwrap_or_default() {
            [] if attr == "shared_name" && goes_by_node() => Some((attr, node.name().as_bytes())),
            [] | ANONYMOUS => None,
            name => Some((attr, name)),
        }
    })
}

/// Two copies may share a function only if it is the same in both. So those that name state get
/// new names, and with them all that refer to one.
fn renamed_functions<'a>(library: &Library<'a>, scope: &str) -> HashMap<&'a str, String> {
    let names_state = |function: FunctionView| {
        function.nodes().any(|node| state_names(node, true).next().is_some())
    };
    let suffix = scope.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let renamed = library
        .functions()
        .iter()
        .zip(library.referring_to(names_state))
        .filter(|(_, is_renamed)| *is_renamed);
    renamed
        .map(|(function, _)| (function.name(), format!("{}_{suffix}", function.name())))
        .collect()
}

struct Prefixer<'a> {
    prefix: String,
    functions: HashMap<&'a str, String>,
}

/// The fields that lead from an attr value to the name of a function.
#[derive(Clone, Copy)]
enum Within {
    Value,
    List,
    Func,
    Entry,
}

impl<'a> Prefixer<'a> {
    fn prefixed(&self, name: &[u8]) -> Vec<u8> {
        values::string([self.prefix.as_bytes(), name].concat())
    }

    fn adjust(&self, node: NodeView<'a>, is_in_function: bool, patch: &mut Patch<'a>) {
        for (attr, name) in state_names(node, is_in_function) {
            patch.set(attr, self.prefixed(name));
        }
        if self.functions.is_empty() {
            return;
        }
        patch.op = self.functions.get(node.op()).map(|name| name.clone().into());
        for entry in wire::all_bytes(node.bytes(), NodeView::ATTR) {
            let value = wire::bytes(entry, 2).unwrap_or_default();
            if Attr::new(value).funcs().next().is_some() {
                patch
                    .set(wire::string(entry, 1), self.rename_within(Within::Value, value).to_vec());
            }
        }
    }

    /// The recursion is bounded by the limit on nesting.
    fn rename_within(&self, place: Within, message: &'a [u8]) -> Rope<'a> {
        map_fields(message, |number, payload, out| {
            let inner = match (place, number) {
                (Within::Func, 1) => return self.put_new_name(number, payload, out),
                (Within::Value, 1) => Within::List,
                (Within::Value, 10) | (Within::List, 9) => Within::Func,
                (Within::Func, 2) => Within::Entry,
                (Within::Entry, 2) => Within::Value,
                _ => return false,
            };
            out.put_message(number, &mut self.rename_within(inner, payload));
            true
        })
    }

    /// Returns whether `name` is that of a renamed function.
    fn put_new_name(&self, number: u32, name: &[u8], out: &mut Rope) -> bool {
        let renamed = self.functions.get(wire::text(name));
        renamed.inspect(|renamed| wire::put_bytes(out.tail(), number, renamed.as_bytes())).is_some()
    }

    fn library(&self, library: LibraryView<'a>) -> Rope<'a> {
        map_fields(library.bytes(), |number, entry, out| {
            let mut changed = match number {
                LibraryView::FUNCTION
                    if self.functions.contains_key(FunctionView::new(entry).name()) =>
                {
                    self.function(FunctionView::new(entry))
                }
                LibraryView::GRADIENT => {
                    map_fields(entry, |number, name, out| self.put_new_name(number, name, out))
                }
                LibraryView::REGISTERED_GRADIENT => self.with_new_name(entry),
                _ => return false,
            };
            out.put_message(number, &mut changed);
            true
        })
    }

    /// A message whose first field names a function.
    fn with_new_name<'m>(&self, message: &'m [u8]) -> Rope<'m> {
        map_fields(message, |number, name, out| number == 1 && self.put_new_name(number, name, out))
    }

    fn function(&self, function: FunctionView<'a>) -> Rope<'a> {
        let adjusted = |node| {
            let mut patch = Patch::default();
            self.adjust(node, true, &mut patch);
            patch
        };
        patch_function(function, adjusted, |number, signature, out| {
            if number == FunctionView::SIGNATURE {
                out.put_message(number, &mut self.with_new_name(signature));
            }
            number == FunctionView::SIGNATURE
        })
    }
}
