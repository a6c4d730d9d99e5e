//! Which functions a node runs, and on which of its inputs.

use graphdef_ops::{is_branching, is_call, is_while};
use graphdef_proto::{Attr, FuncView, NodeView};

use crate::{Graph, NodeId};

/// A function as one node runs it.
#[derive(Clone, Copy, Debug)]
pub enum Callee<'a> {
    /// A `func` attr names it, and has the values for its attrs.
    InAttr(FuncView<'a>),
    /// It is the node's op, and takes the node's own attrs.
    AsOp(NodeView<'a>),
}

impl<'a> Callee<'a> {
    /// The name of a function or, in a `func` attr, perhaps of an op.
    pub fn name(self) -> &'a str {
        match self {
            Callee::InAttr(func) => func.name(),
            Callee::AsOp(node) => node.op(),
        }
    }

    /// The value that the call gives to one of a generic function's attrs.
    pub fn attr(self, name: &str) -> Option<Attr<'a>> {
        match self {
            Callee::InAttr(func) => func.attr(name),
            Callee::AsOp(node) => node.attr(name),
        }
    }

    /// [`Callee::attr`] as a serialized `AttrValue`.
    pub fn serialized_attr(self, name: &str) -> Option<&'a [u8]> {
        let is_wanted = |(key, _): &(&str, &[u8])| *key == name;
        let found = match self {
            Callee::InAttr(func) => func.serialized_attrs().find(is_wanted),
            Callee::AsOp(node) => node.serialized_attrs().find(is_wanted),
        };
        found.map(|(_, value)| value)
    }
}

/// A node whose results are those of functions that it runs on its own inputs. For every other
/// mention of a function, such as a dataset's, see [`crate::Library::callees`].
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant's comment says what its fields mean")]
pub enum CallSite<'a> {
    /// A PartitionedCall, or a function that is used as an op.
    Direct(Callee<'a>),
    /// The first input picks a branch, which takes the others.
    If { then_branch: Callee<'a>, else_branch: Callee<'a> },
    /// As an If. An index that is out of range picks the last branch.
    Case(Vec<Callee<'a>>),
    /// Both functions take the loop's state, and the body returns the next.
    While { cond: Callee<'a>, body: Callee<'a> },
}

impl<'a> CallSite<'a> {
    /// `None` for any other node, and if an attr that names a function is missing.
    pub fn of(node: NodeView<'a>, op_is_function: bool) -> Option<Self> {
        let callee = |attr| node.attr(attr)?.func().map(Callee::InAttr);
        Some(match node.op() {
            _ if op_is_function => CallSite::Direct(Callee::AsOp(node)),
            "If" | "StatelessIf" => CallSite::If {
                then_branch: callee("then_branch")?,
                else_branch: callee("else_branch")?,
            },
            op if is_branching(op) => {
                CallSite::Case(node.attr("branches")?.funcs().map(Callee::InAttr).collect())
            }
            op if is_while(op) => CallSite::While { cond: callee("cond")?, body: callee("body")? },
            op if is_call(op) => CallSite::Direct(callee("f")?),
            _ => return None,
        })
    }

    /// Every function that the node may run; of a loop, the condition first.
    pub fn callees(&self) -> Vec<Callee<'a>> {
        match *self {
            CallSite::Direct(callee) => vec![callee],
            CallSite::If { then_branch, else_branch } => vec![then_branch, else_branch],
            CallSite::Case(ref branches) => branches.clone(),
            CallSite::While { cond, body } => vec![cond, body],
        }
    }

    /// The position among the node's data inputs of the functions' first argument.
    pub fn first_argument(&self) -> usize {
        usize::from(matches!(self, CallSite::If { .. } | CallSite::Case(_)))
    }
}

impl<'a> Graph<'a> {
    /// What the node calls, if it is a call, a version 2 conditional or a version 2 loop.
    pub fn call_site(&self, id: NodeId) -> Option<CallSite<'a>> {
        CallSite::of(self.node(id), self.library().position(self.op(id)).is_some())
    }

    /// The positions in the library of the functions of [`Graph::call_site`].
    pub fn called_functions(&self, id: NodeId) -> Vec<usize> {
        let callees = self.call_site(id).map(|site| site.callees()).unwrap_or_default();
        callees.iter().filter_map(|callee| self.library().position(callee.name())).collect()
    }

    /// The nodes that may have a [`Graph::call_site`], found without reading the others.
    pub fn calling_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.nodes_with_op(|op| {
            is_call(op) || is_branching(op) || is_while(op) || self.library().position(op).is_some()
        })
    }
}
