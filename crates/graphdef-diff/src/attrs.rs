//! Compares attr values, and finds the places where long ones differ.

use std::collections::{BTreeMap, BTreeSet};

use graphdef_analysis::weights::is_setting;
use graphdef_proto::{Attr, TensorView};
use graphdef_tensor::Scalar;

use crate::checkpoint_objects::restore_alike;
use crate::renames::stem;
use crate::weights::WeightChange;
use crate::{Detail, Rules, Value};

/// Up to this many items and bytes, a value is shown whole.
const SHORT_ITEMS: usize = 8;
const SHORT_BYTES: usize = 200;

/// What is shown of a long string before its first difference.
const LEADING_BYTES: usize = 20;

/// `place` follows the name of each attr.
pub(crate) fn compare_all<'a>(
    place: &str,
    [old, new]: [BTreeMap<&'a str, Attr<'a>>; 2],
    rules: &Rules,
) -> Vec<Detail<'a>> {
    let mut details = Vec::new();
    for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        let pair = [&old, &new].map(|attrs| attrs.get(name).copied());
        AttrDiff { name, rules, details: &mut details }.values(place, pair);
    }
    details
}

/// Adds the differences between two values of one attr to `details`.
pub(crate) struct AttrDiff<'d, 'a> {
    pub name: &'d str,
    pub rules: &'d Rules,
    pub details: &'d mut Vec<Detail<'a>>,
}

impl<'a> AttrDiff<'_, 'a> {
    /// It recurses only as deep as messages nest.
    pub fn values(&mut self, at: &str, pair: [Option<Attr<'a>>; 2]) {
        match pair {
            [Some(Attr::Tensor(old)), Some(Attr::Tensor(new))]
                if old.dtype() == new.dtype() && old.shape() == new.shape() =>
            {
                self.tensors(at, old, new)
            }
            [old, new] if old == new => {}
            [Some(Attr::Float(old)), Some(Attr::Float(new))] if old.is_nan() && new.is_nan() => {}
            [Some(old), Some(new)] if self.is_renamed(old.str().zip(new.str())) => {}
            [Some(Attr::Bytes(old)), Some(Attr::Bytes(new))] => self.strings(at, [old, new]),
            [Some(Attr::Func(old)), Some(Attr::Func(new))] => {
                if self.rules.renames.new_name(old.name()) != new.name() {
                    self.push(at.into(), pair.map(|attr| attr.map(Value::Attr)));
                }
                let [old, new] = [old, new].map(|func| BTreeMap::from_iter(func.attrs()));
                for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                    self.values(
                        &format!("{at}.{name}"),
                        [&old, &new].map(|it| it.get(name).copied()),
                    );
                }
            }
            [Some(Attr::List(old)), Some(Attr::List(new))]
                if !pair.into_iter().flatten().all(is_short)
                    || (self.name == "_class" && !self.rules.renames.is_empty())
                    || (old.funcs().next().is_some() && !self.rules.renames.is_empty()) =>
            {
                let [old, new] = [old, new].map(|list| Vec::from_iter(list.items()));
                for index in 0..old.len().max(new.len()) {
                    self.values(
                        &format!("{at}[{index}]"),
                        [&old, &new].map(|it| it.get(index).copied()),
                    );
                }
            }
            _ => self.push(at.into(), pair.map(|attr| attr.map(Value::Attr))),
        }
    }

    /// Whether two strings differ only in what TensorFlow makes up anew in each export.
    fn is_renamed(&self, pair: Option<(&str, &str)>) -> bool {
        pair.is_some_and(|(old, new)| match self.name {
            "_gradient_op_type" if old.starts_with("PartitionedCall") => stem(old) == stem(new),
            "_class" => {
                let [old, new] = [old, new].map(|place| {
                    place
                        .rsplit_once('/')
                        .filter(|(_, last)| last.parse::<u64>().is_ok())
                        .map(|it| it.0)
                });
                old.is_some() && old == new
            }
            // That of a captured value is the number of its tensor.
            "_user_specified_name" => [old, new].iter().all(|name| name.parse::<u64>().is_ok()),
            _ => self.rules.renames.new_name(old) == new,
        })
    }

    fn tensors(&mut self, at: &str, old: TensorView<'a>, new: TensorView<'a>) {
        let is_loadable = |tensor: TensorView| tensor.validate().is_ok();
        if self.rules.options.ignore_weights
            && !is_setting(old)
            && is_loadable(old) == is_loadable(new)
        {
            return;
        }
        if let [Some(old), Some(new)] = [old, new].map(only_string)
            && (is_same_temporary_folder([old, new]) || restore_alike([old, new]))
        {
            return;
        }
        let Some(change) = WeightChange::between(old, new, self.rules.options.tolerance) else {
            return;
        };
        let whole = [old, new].map(Attr::Tensor);
        match (Scalar::all_in(old), Scalar::all_in(new)) {
            (Ok(_), Ok(_)) if is_setting(old) && whole.into_iter().all(is_short) => {
                self.push(at.into(), whole.map(|attr| Some(Value::Attr(attr))))
            }
            (Ok(old_elements), Ok(new_elements)) if is_setting(old) => {
                let sizes = Vec::from_iter(old.shape().sizes());
                for (index, pair) in (0..).zip(old_elements.zip(new_elements)) {
                    let at = format!("{at}{}", coordinates(index, &sizes));
                    match pair {
                        (old, new) if old == new => {}
                        (Scalar::String(old), Scalar::String(new)) => self.strings(&at, [old, new]),
                        (old, new) => self.push(at, [old, new].map(|it| Some(Value::Element(it)))),
                    }
                }
            }
            _ => self.details.push(Detail::Weights { name: format!("{}{at}", self.name), change }),
        }
    }

    fn strings(&mut self, at: &str, pair: [&'a [u8]; 2]) {
        let first = pair[0].iter().zip(pair[1]).take_while(|(old, new)| old == new).count();
        let shown = |bytes| Some(Value::Attr(Attr::Bytes(bytes)));
        match pair.map(str::from_utf8) {
            [Ok(old), Ok(new)]
                if old.len().max(new.len()) <= SHORT_BYTES || first <= LEADING_BYTES =>
            {
                self.push(at.into(), pair.map(shown))
            }
            [Ok(old), Ok(_)] => {
                let start = old.floor_char_boundary(first - LEADING_BYTES);
                self.push(format!("{at} from byte {start}"), pair.map(|it| shown(&it[start..])))
            }
            _ => {
                let byte = |bytes: &[u8]| Some(Value::Attr(Attr::Int((*bytes.get(first)?).into())));
                self.push(format!("{at} at byte {first}"), pair.map(byte))
            }
        }
    }

    fn push(&mut self, at: String, [old, new]: [Option<Value<'a>>; 2]) {
        self.details.push(Detail::Attr { name: self.name.to_owned(), at, old, new });
    }
}

fn only_string(tensor: TensorView<'_>) -> Option<&[u8]> {
    tensor.strings().filter(|_| tensor.element_count() == Some(1))?.next()
}

/// A saver puts its shards in `_temp_<random>/part` until all are written.
fn is_same_temporary_folder(pair: [&[u8]; 2]) -> bool {
    let [old, new] =
        pair.map(|text| str::from_utf8(text).ok().filter(|it| it.starts_with("_temp_")).map(stem));
    old.is_some() && old == new
}

/// Whether one line shows all there is to a value.
fn is_short(attr: Attr) -> bool {
    match attr {
        Attr::Bytes(bytes) => bytes.len() <= SHORT_BYTES && str::from_utf8(bytes).is_ok(),
        Attr::Func(func) => func.attrs().next().is_none(),
        Attr::List(list) => {
            let is_plain = |item| !matches!(item, Attr::Tensor(_)) && is_short(item);
            list.items().nth(SHORT_ITEMS).is_none() && list.items().all(is_plain)
        }
        Attr::Tensor(tensor) => {
            tensor.element_count().is_some_and(|count| count <= SHORT_ITEMS as u64)
                && tensor.strings().into_iter().flatten().map(Attr::Bytes).all(is_short)
        }
        _ => true,
    }
}

/// `[4,1]` for the tenth element of a `[5,2]`, and nothing for a scalar.
fn coordinates(mut index: i64, sizes: &[i64]) -> String {
    let mut parts = Vec::new();
    for size in sizes.iter().rev() {
        parts.push((index % size).to_string());
        index /= size;
    }
    parts.reverse();
    if parts.is_empty() { String::new() } else { format!("[{}]", parts.join(",")) }
}
