//! Differences, and the matching by name that finds them.

use foldhash::HashMap;
use graphdef_proto::Attr;
use graphdef_tensor::Scalar;

use crate::{ValueChange, WeightChange};

/// One thing that was added, removed or changed.
#[derive(Debug)]
pub struct Change<'a> {
    /// What kind of thing it is.
    pub subject: Subject,
    /// Whether it was added, removed or changed.
    pub verdict: Verdict,
    /// Its name, on the new side if it is there.
    pub name: String,
    /// For a node in a function's body.
    pub function: Option<&'a str>,
    /// The tags of its MetaGraph, if that is one of several and not the one tagged `serve`.
    pub tags: Option<String>,
    /// What it is: a node's op, or a tensor's type and shape.
    pub description: String,
    /// How it changed.
    pub details: Vec<Detail<'a>>,
}

/// The kind of thing that a change is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// A tensor that is fed.
    Input,
    /// A tensor that a signature gives, or a likely output.
    Output,
    /// A node of the graph or of a function.
    Node,
    /// A function's signature, attrs or results.
    Function,
    /// The gradient function of an op.
    Gradient,
    /// Which releases may load the graph.
    Versions,
    /// A signature's method or defaults, or the init op, which is stored as a signature.
    Signature,
    /// An asset, or the content of its file.
    Asset,
    /// The SaverDef.
    Saver,
    /// A collection of the MetaGraphDef.
    Collection,
    /// A part of the object graph of a TF2 SavedModel.
    Object,
    /// A whole MetaGraphDef, or its MetaInfoDef.
    MetaGraph,
    /// A tensor of the checkpoint.
    Variable,
}

/// What became of a thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Only the new side has it.
    Added,
    /// Only the old side has it.
    Removed,
    /// Both have it, and it differs.
    Changed,
}

/// One way in which a thing changed.
#[derive(Debug)]
#[expect(missing_docs, reason = "each variant's comment says what its fields mean")]
pub enum Detail<'a> {
    /// Such as the `op`, `inputs` or `device`, or the path of a field. An absent one is empty.
    Field { name: String, old: String, new: String },
    /// `None` where the attr is absent and has no default.
    Attr {
        name: String,
        /// The part of the attr that the values are of, such as `[4,1]`. Empty for all of it.
        at: String,
        old: Option<Value<'a>>,
        new: Option<Value<'a>>,
    },
    /// A tensor that kept its type and shape.
    Weights { name: String, change: WeightChange<'a> },
    /// A checkpoint's tensor that kept its type and shape.
    Values(ValueChange),
}

/// An attr's value, or a part of it.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A whole value, or an item of a list.
    Attr(Attr<'a>),
    /// One element of a tensor.
    Element(Scalar<'a>),
}

impl<'a> Detail<'a> {
    pub(crate) fn if_differs(
        name: impl Into<String>,
        old: impl Into<String>,
        new: impl Into<String>,
    ) -> Option<Self> {
        let (old, new) = (old.into(), new.into());
        (old != new).then(|| Detail::Field { name: name.into(), old, new })
    }
}

impl<'a> Change<'a> {
    /// The change for a pair from [`matched`], if there is one. `describe` gives an item's name and
    /// description, and `compare` the details of a pair.
    pub(crate) fn of<T: Copy>(
        subject: Subject,
        pair: (Option<T>, Option<T>),
        describe: impl FnOnce(T) -> (String, String),
        compare: impl FnOnce(T, T) -> Vec<Detail<'a>>,
    ) -> Option<Self> {
        let (verdict, item, details) = match pair {
            (Some(old), Some(new)) => (
                Verdict::Changed,
                new,
                Some(compare(old, new)).filter(|details| !details.is_empty())?,
            ),
            (Some(old), None) => (Verdict::Removed, old, Vec::new()),
            (None, new) => (Verdict::Added, new?, Vec::new()),
        };
        let (name, description) = describe(item);
        Some(Change { subject, verdict, name, function: None, tags: None, description, details })
    }
}

/// Pairs up equal names: the old items in order, then those that are only new. Items that share a
/// name pair up in order.
pub(crate) fn matched<'n, T: Copy>(
    old: impl Iterator<Item = (&'n str, T)>,
    new: impl Iterator<Item = (&'n str, T)>,
) -> Vec<(Option<T>, Option<T>)> {
    let new: Vec<(&str, T)> = new.collect();
    let mut firsts: HashMap<&str, Option<usize>> =
        HashMap::with_capacity_and_hasher(new.len(), Default::default());
    let mut next_namesakes = vec![None; new.len()];
    for (position, (name, _)) in new.iter().enumerate().rev() {
        next_namesakes[position] = firsts.insert(name, Some(position)).flatten();
    }
    let mut unmatched: Vec<Option<T>> = new.iter().map(|&(_, item)| Some(item)).collect();
    let mut partner = |name| {
        let first = firsts.get_mut(name)?;
        let position = (*first)?;
        *first = next_namesakes[position];
        unmatched[position].take()
    };
    let mut pairs: Vec<_> = old.map(|(name, item)| (Some(item), partner(name))).collect();
    pairs.extend(unmatched.into_iter().flatten().map(|item| (None, Some(item))));
    pairs
}
