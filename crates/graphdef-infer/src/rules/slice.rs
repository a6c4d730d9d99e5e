//! Slice and StridedSlice.

use smallvec::SmallVec;

use super::prelude::*;
use crate::value::Number;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "Slice" => slice,
        "StridedSlice" => |c| {
            c.pass_handle(0, 0);
            match strided_plan(c)? {
                Some(plan) => c.output(plan.shape),
                None => Ok(()),
            }
        },
        "StridedSliceGrad" => |c| c.signature("-> [@0]"),
        "StridedSliceAssign" | "TensorStridedSliceUpdate" => unchanged,
        _ => return None,
    })
}

fn slice(c: &mut Context) -> Result {
    let axes = c.matches("_ [n] [n]")?.dim('n');
    let input = c.shape(0).merge(&of_rank(axes.to_usize()))?;
    let begin = c.shape_from(1)?;
    let Some(sizes) = c.numbers(2) else {
        return c.output(c.shape_from(2)?.merge(&of_rank(input.rank()))?);
    };
    let dims = (0..).zip(sizes).map(|(axis, size)| match size.int() {
        None => Ok(Dim::UNKNOWN),
        Some(-1) => input.dim(axis).minus(begin.dim(axis)),
        Some(size @ ..-1) => Err(conflict!("a size must be -1 or more, not {size}")),
        Some(size) => Ok(Dim::new(size)),
    });
    c.output(dims.collect::<Result<_>>()?)
}

/// The elements that a slice takes along one axis of its input.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: Option<i64>,
    pub stride: i64,
    pub length: Dim,
}

pub(crate) struct Plan {
    /// One for each axis of the input.
    pub spans: SmallVec<[Span; 4]>,
    shape: Shape,
}

/// One end of a range.
#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Open,
    At(i64),
    Unknown,
}

impl Bound {
    fn new(is_masked: bool, index: Option<i64>) -> Bound {
        if is_masked { Bound::Open } else { index.map_or(Bound::Unknown, Bound::At) }
    }

    /// The index within a dimension, clamped as in Python.
    fn resolve(self, size: i64, stride: i64, is_end: bool) -> Option<i64> {
        let (low, high) = if stride > 0 { (0, size) } else { (-1, size - 1) };
        match self {
            Bound::Open => Some(if is_end == (stride > 0) { high } else { low }),
            Bound::At(index) => Some(if index < 0 { index + size } else { index }.clamp(low, high)),
            Bound::Unknown => None,
        }
    }
}

fn range_span(dim: Dim, begin: Bound, end: Bound, stride: i64) -> Span {
    let resolve = |bound: Bound, is_end| bound.resolve(dim.size()?, stride, is_end);
    let start = resolve(begin, false);
    let length = start.zip(resolve(end, true)).map_or(Dim::UNKNOWN, |(start, stop)| {
        let is_empty = start == stop || (stop < start) != (stride < 0);
        let steps = start.abs_diff(stop).div_ceil(stride.unsigned_abs());
        Dim::new(if is_empty { 0 } else { steps as i64 })
    });
    Span { start, stride, length }
}

fn index_span(dim: Dim, index: Option<i64>, stride: i64) -> Result<Span> {
    let mut start = None;
    if let Some(size) = dim.size() {
        require!(stride > 0, "the stride of a single index must be positive");
        start = index.map(|index| if index < 0 { index + size } else { index });
        if let Some(index) = index {
            require!((-size..size).contains(&index), "index {index} is outside dimension {size}");
        }
    }
    Ok(Span { start, stride, length: ONE })
}

/// What a StridedSlice takes; `None` if even its rank is unknown.
pub(crate) fn strided_plan(c: &Context) -> Result<Option<Plan>> {
    let ([begins], [ends], [strides]) = (c.dims(1)?, c.dims(2)?, c.dims(3)?);
    let length = begins.merge(ends)?.merge(strides)?;
    let (Some(dims), Some(strides), true) = (c.shape(0).dims(), c.ints(3), length.is_known())
    else {
        return Ok(None);
    };
    let (mut begins, mut ends) = (c.numbers(1), c.numbers(2));
    if !c.sharp && (begins.is_none() || ends.is_none()) {
        (begins, ends) = (None, None);
    }
    let index = |list: Option<&[Number]>, at: usize| list?.get(at)?.int();
    let (begin_mask, end_mask) = (c.attr_int("begin_mask")?, c.attr_int("end_mask")?);
    let (ellipsis_mask, new_axis_mask) =
        (c.attr_int("ellipsis_mask")?, c.attr_int("new_axis_mask")?);
    let shrink_mask = c.attr_int("shrink_axis_mask")?;
    require!(ellipsis_mask.count_ones() <= 1, "a slice may have only one ellipsis");
    let has = |mask: i64, at: usize| at < 32 && mask >> at & 1 == 1;

    let consuming =
        (0..strides.len()).filter(|&at| !has(ellipsis_mask | new_axis_mask, at)).count();
    require!(consuming <= dims.len(), "{consuming} indices are too many for shape {}", c.shape(0));
    let mut spans = SmallVec::<[Span; 4]>::new();
    let mut output = SmallVec::<[Dim; 4]>::new();
    let whole = |dim| range_span(dim, Bound::Open, Bound::Open, 1);
    for (at, &stride) in strides.iter().enumerate() {
        if has(ellipsis_mask, at) {
            let skipped = &dims[spans.len()..][..dims.len() - consuming];
            spans.extend(skipped.iter().copied().map(whole));
            output.extend_from_slice(skipped);
        } else if has(new_axis_mask, at) {
            output.push(ONE);
        } else {
            require!(stride != 0, "a stride must not be zero");
            let dim = dims[spans.len()];
            if has(shrink_mask, at) {
                spans.push(index_span(dim, index(begins, at), stride)?);
            } else {
                let begin = Bound::new(has(begin_mask, at), index(begins, at));
                let end = Bound::new(has(end_mask, at), index(ends, at));
                let span = range_span(dim, begin, end, stride);
                spans.push(span);
                output.push(span.length);
            }
        }
    }
    let rest = &dims[spans.len()..];
    spans.extend(rest.iter().copied().map(whole));
    Ok(Some(Plan { spans, shape: output.iter().chain(rest).copied().collect() }))
}
