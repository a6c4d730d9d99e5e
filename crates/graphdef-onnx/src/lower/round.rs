//! One iteration of a loop, and the ONNX Loop that repeats it.

use graphdef_proto::DataType as T;

use crate::net::{Id, Val};

/// A tensor that a loop carries.
#[derive(Clone, Copy)]
pub(super) struct Carried<'n> {
    pub first: Val<'n>,
    /// At the start and at the end of an iteration.
    pub current: Val<'n>,
    pub next: Val<'n>,
    /// For the items of a list that starts blank, and that the body only writes to, once: the index
    /// and the element.
    pub write: Option<[Val<'n>; 2]>,
}

/// One iteration.
pub(super) struct Round<'n> {
    pub carried: Vec<Carried<'n>>,
    pub goes_on: Val<'n>,
    /// Values with lower ids come from outside the loop.
    pub first_inner: Id,
}

impl<'n> Carried<'n> {
    /// Whether it is the number of iterations so far.
    pub fn counts(&self) -> bool {
        let adds_one = |terms: Vec<Val>| {
            terms.iter().any(|it| it.id == self.current.id)
                && terms.iter().any(|it| it.number() == Some(1.0))
        };
        let is_index =
            matches!(self.first.dtype(), T::INT32 | T::INT64) && self.next.rank() == Some(0);
        is_index
            && self.first.number() == Some(0.0)
            && self.next.operands("Add").is_some_and(adds_one)
    }
}

impl<'n> Round<'n> {
    pub fn is_counter(&self, index: Val<'n>) -> bool {
        self.carried.iter().any(|it| it.current == index.uncast() && it.counts())
    }

    /// A list that gets one element in each iteration is a scan output, and is not copied each time.
    pub fn as_loop(&self, starts: Val<'n>, nodes: Vec<usize>) -> Vec<Val<'n>> {
        let net = starts.net;
        let scanned = |it: &Carried<'n>| {
            it.write.filter(|&[index, _]| self.is_counter(index)).map(|[_, element]| element)
        };
        let kept = Vec::from_iter(self.carried.iter().filter(|it| scanned(it).is_none()));
        let inputs = [T::INT64, T::BOOL].map(|dtype| net.input(dtype, Some(Vec::new())));
        let inputs = Vec::from_iter(inputs.into_iter().chain(kept.iter().map(|it| it.current)));
        let outputs = [self.goes_on]
            .into_iter()
            .chain(kept.iter().map(|it| it.next))
            .chain(self.carried.iter().filter_map(scanned));
        let outputs = Vec::from_iter(outputs);
        let given = Vec::from_iter(
            [None, Some(starts)].into_iter().chain(kept.iter().map(|it| Some(it.first))),
        );
        let types = Vec::from_iter(outputs[1..].iter().map(|it| it.dtype()));
        let results = net.node(
            "Loop",
            &given,
            vec![("body", net.subgraph(&inputs, nodes, &outputs))],
            &types,
        );
        let (mut last, mut scans) = (results[..kept.len()].iter(), results[kept.len()..].iter());
        self.carried
            .iter()
            .filter_map(|it| if scanned(it).is_some() { scans.next() } else { last.next() })
            .copied()
            .collect()
    }
}
