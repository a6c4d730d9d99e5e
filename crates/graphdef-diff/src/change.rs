//! Differences, and the matching by name that finds them.

use foldhash::HashMap;
use graphdef_proto::Attr;

use crate::WeightChange;

/// One thing that was added, removed or changed.
#[derive(Debug)]
pub struct Change<'a> {
    pub subject: Subject,
    pub verdict: Verdict,
    pub name: String,
    /// For a node in a function's body.
    pub function: Option<&'a str>,
    /// What it is: a node's op, or a tensor's type and shape.
    pub description: String,
    /// How it changed.
    pub details: Vec<Detail<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Input,
    Output,
    Node,
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Added,
    Removed,
    Changed,
}

#[derive(Debug)]
pub enum Detail<'a> {
    /// Such as the `op`, `inputs` or `device`.
    Field { name: &'static str, old: String, new: String },
    /// `None` where the attr is absent and has no default.
    Attr { name: &'a str, old: Option<Attr<'a>>, new: Option<Attr<'a>> },
    /// A tensor that kept its type and shape.
    Weights { name: &'a str, change: WeightChange<'a> },
}

impl<'a> Detail<'a> {
    pub(crate) fn if_differs(
        name: &'static str,
        old: impl Into<String>,
        new: impl Into<String>,
    ) -> Option<Self> {
        let (old, new) = (old.into(), new.into());
        (old != new).then_some(Detail::Field { name, old, new })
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
        Some(Change { subject, verdict, name, function: None, description, details })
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
