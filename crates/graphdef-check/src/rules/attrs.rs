//! A node's attrs against its op's definition, in a given release.

use graphdef_graph::Graph;
use graphdef_ops::{RegisteredOp, Release};
use graphdef_proto::attr_names::OMITTED_ATTRS;
use graphdef_proto::{Attr, DataType, ListView, NodeView, OpView};

use super::types::Faults;
use super::{calls, constants};
use crate::Code;
use crate::finding::ignores_unknown_attrs;

/// One attr of an op.
struct AttrRule<'a> {
    name: &'a str,
    /// `int` for an int and for a list of them.
    kind: &'a str,
    is_list: bool,
    default: Option<Attr<'a>>,
    minimum: Option<i64>,
    allowed: Option<ListView<'a>>,
}

pub(super) struct AttrRules<'a> {
    op: &'a str,
    /// By name.
    rules: Vec<AttrRule<'a>>,
    required_count: usize,
    /// Set if the release is older than the one that the definition is from.
    older: Option<(RegisteredOp, Release)>,
}

impl<'a> AttrRules<'a> {
    /// `registered` is `None` for a function that is used as an op.
    pub fn new(definition: OpView<'a>, registered: Option<RegisteredOp>, release: Release) -> Self {
        let rules = definition.attrs().map(|attr| {
            let listed = attr.type_name().strip_prefix("list(").and_then(|t| t.strip_suffix(')'));
            AttrRule {
                name: attr.name(),
                kind: listed.unwrap_or(attr.type_name()),
                is_list: listed.is_some(),
                default: attr.default_value(),
                minimum: attr.minimum(),
                allowed: attr.allowed_values(),
            }
        });
        let mut rules: Vec<AttrRule> = rules.collect();
        rules.sort_by_key(|rule| rule.name);
        AttrRules {
            op: definition.name(),
            required_count: rules.iter().filter(|rule| rule.default.is_none()).count(),
            rules,
            older: registered.map(|op| (op, release)).filter(|_| release != Release::LATEST),
        }
    }

    /// Returns whether the attrs are sound enough to give the node's types.
    pub fn check(&self, graph: &Graph, node: NodeView<'a>, faults: &mut Faults) -> bool {
        let (earlier, mut required_count) = (faults.len(), 0);
        for (name, value) in node.attrs().filter(|(name, _)| !name.starts_with('_')) {
            let position = self.rules.binary_search_by_key(&name, |rule| rule.name);
            let rule = position.ok().map(|position| &self.rules[position]);
            required_count += usize::from(rule.is_some_and(|rule| rule.default.is_none()));
            match (rule, self.older) {
                (_, Some((op, release))) if !op.has_attr(release, name) => {
                    faults.push(self.lacking(name, rule, value, release));
                }
                (Some(rule), _) => faults.extend(self.check_value(graph, node, rule, value)),
                (None, Some(_)) => {}
                (None, None) => faults.push(self.unknown(name)),
            }
        }
        if required_count < self.required_count {
            faults.extend(self.missing(node));
        }
        !faults[earlier..]
            .iter()
            .any(|(code, _)| matches!(code, Code::InvalidAttr | Code::MissingAttr))
    }

    fn unknown(&self, name: &str) -> (Code, String) {
        (Code::UnknownAttr, format!("{} has no attr '{name}', so TensorFlow ignores it", self.op))
    }

    fn lacking(
        &self,
        name: &str,
        rule: Option<&AttrRule>,
        value: Attr,
        release: Release,
    ) -> (Code, String) {
        let lacks = format!("{} has no attr '{name}' in TensorFlow {release}", self.op);
        let is_default = rule
            .and_then(|rule| rule.default)
            .is_some_and(|default| default == value || matches!(value, Attr::Empty));
        let is_idle = is_default || changes_no_result(self.op, name);
        let (code, verdict) = match (rule, ignores_unknown_attrs(release)) {
            (None, true) => return self.unknown(name),
            (None, false) => (Code::NewerAttr, format!(", nor in {}", Release::LATEST)),
            (_, true) if is_idle => {
                (Code::IgnoredAttr, ", which ignores it; no result changes".into())
            }
            (_, true) => (Code::NewerAttr, ", which ignores it, so results can change".into()),
            _ if is_default => {
                (Code::RemovableAttr, "; it equals the default, so it can be removed".into())
            }
            _ if is_idle => (Code::NewerAttr, ", which refuses it; it changes no result".into()),
            _ => (Code::NewerAttr, ", which refuses it, and its value is not the default".into()),
        };
        (code, lacks + &verdict)
    }

    fn missing(&self, node: NodeView) -> Faults {
        let mut present: Vec<&str> = node.attrs().map(|(name, _)| name).collect();
        present.sort_unstable();
        let cause = match present.binary_search(&OMITTED_ATTRS) {
            Ok(_) => "; large attrs were left out of this graph for TensorBoard",
            Err(_) => "",
        };
        let is_missing = |rule: &&AttrRule| {
            rule.default.is_none()
                && present.binary_search(&rule.name).is_err()
                && self.older.is_none_or(|(op, release)| op.has_attr(release, rule.name))
        };
        let message =
            |rule: &AttrRule| format!("{} needs the attr '{}'{cause}", self.op, rule.name);
        self.rules
            .iter()
            .filter(is_missing)
            .map(|rule| (Code::MissingAttr, message(rule)))
            .collect()
    }

    fn check_value(
        &self,
        graph: &Graph,
        node: NodeView,
        rule: &AttrRule,
        value: Attr,
    ) -> Option<(Code, String)> {
        let AttrRule { name, kind, .. } = *rule;
        let invalid =
            |problem: String| Some((Code::InvalidAttr, format!("attr '{name}' {problem}")));
        let list = match value {
            Attr::Empty if graph.function().is_some() => {
                return Some((Code::UnboundAttr, format!("attr '{name}' has no value")));
            }
            Attr::Placeholder(target) if let Some(function) = graph.function() => {
                let message =
                    || format!("attr '{name}' is ${target}, and the function has no such attr");
                return function
                    .signature()
                    .attr(target)
                    .is_none()
                    .then(|| (Code::UnboundAttr, message()));
            }
            Attr::Empty if rule.default.is_some() => return None,
            Attr::Placeholder(target) if !target.is_empty() => {
                // Import overlooks a placeholder unless it needs the value for a type or a shape.
                let is_read = matches!(kind, "type" | "shape" | "tensor")
                    || (kind, rule.is_list) == ("int", true);
                let code = if is_read { Code::InvalidAttr } else { Code::UnboundAttr };
                return Some((
                    code,
                    format!("attr '{name}' is the placeholder ${target}, outside a function"),
                ));
            }
            Attr::Empty if rule.is_list => ListView::default(),
            Attr::List(list) if rule.is_list => list,
            _ if rule.is_list => {
                return invalid(format!("is {}, not list({kind})", kind_of(value)));
            }
            _ => {
                return match (value, rule.minimum) {
                    (Attr::Int(number), Some(least)) if number < least => {
                        invalid(format!("is {number}, and must be at least {least}"))
                    }
                    _ => self.check_item(graph, node, rule, value),
                };
            }
        };
        let mut length = 0;
        let mut items = list.items().inspect(|_| length += 1);
        let fault = items.find_map(|item| self.check_item(graph, node, rule, item));
        drop(items);
        fault.or_else(|| {
            let least = rule.minimum.filter(|&least| length < least)?;
            invalid(format!("has length {length}, and must have at least {least}"))
        })
    }

    fn check_item(
        &self,
        graph: &Graph,
        node: NodeView,
        rule: &AttrRule,
        item: Attr,
    ) -> Option<(Code, String)> {
        let invalid =
            |problem: String| Some((Code::InvalidAttr, format!("attr '{}' {problem}", rule.name)));
        if kind_of(item) != rule.kind {
            return invalid(format!("holds {}, not {}", kind_of(item), rule.kind));
        }
        match (item, rule.allowed) {
            (Attr::Type(dtype), _) if !dtype.is_valid() || dtype.is_ref() => {
                invalid(format!("is {dtype}, which no attr may be"))
            }
            (Attr::Type(dtype), _) => self.check_type(rule, dtype),
            (Attr::Bytes(text), Some(allowed)) if !allowed.strings().any(|other| other == text) => {
                let allowed: Vec<_> = allowed.strings().map(String::from_utf8_lossy).collect();
                let (text, op) = (String::from_utf8_lossy(text), self.op);
                invalid(format!("is '{text}', and {op} takes only {}", allowed.join(", ")))
            }
            (Attr::Tensor(tensor), _) => {
                let problem = constants::problem(node, rule.name, tensor)?;
                Some((Code::MalformedTensor, format!("attr '{}' {problem}", rule.name)))
            }
            (Attr::Func(func), _) => calls::check_reference(graph, rule.name, func),
            _ => None,
        }
    }

    fn check_type(&self, rule: &AttrRule, dtype: DataType) -> Option<(Code, String)> {
        let (op, name) = (self.op, rule.name);
        let refusing = rule.allowed.filter(|allowed| !allowed.types().any(|other| other == dtype));
        match (self.older, refusing) {
            (Some((known, release)), _) if known.allows_type(release, name, dtype) => None,
            (Some((_, release)), None) => Some((
                Code::NewerType,
                format!("{op} does not take {name}={dtype} in TensorFlow {release}"),
            )),
            (_, refusing) => {
                let allowed: Vec<String> =
                    refusing?.types().map(|dtype| dtype.to_string()).collect();
                let message =
                    format!("attr '{name}' is {dtype}, and {op} takes only {}", allowed.join(", "));
                Some((Code::InvalidAttr, message))
            }
        }
    }
}

/// Whether an attr that some release lacks only labels its node, or steers gradients or scheduling.
fn changes_no_result(op: &str, attr: &str) -> bool {
    op == "BatchFunction"
        || matches!(
            attr,
            "debug_name"
                | "metadata"
                | "allowed_devices"
                | "grad_a"
                | "grad_b"
                | "grad_x"
                | "grad_y"
                | "sparse_gradient"
                | "force_synchronous"
                | "use_unbounded_threadpool"
                | "is_stateless"
        )
}

/// As an op's definition spells it.
fn kind_of(value: Attr) -> &'static str {
    match value {
        Attr::Empty => "no value",
        Attr::Bytes(_) => "string",
        Attr::Int(_) => "int",
        Attr::Float(_) => "float",
        Attr::Bool(_) => "bool",
        Attr::Type(_) => "type",
        Attr::Shape(_) => "shape",
        Attr::Tensor(_) => "tensor",
        Attr::List(_) => "a list",
        Attr::Func(_) => "func",
        Attr::Placeholder(_) => "a placeholder",
    }
}
