//! Ops that take strings apart, into words, characters or numbers, or put them together.

use graphdef_proto::{Attr, DataType as T};
use graphdef_tensor::{Array, Dims, Text};

use super::ragged::{splits, splits_of};
use super::slice::transpose;
use super::text::{is_space, utf8};
use super::{Kernel, Outputs, one};
use crate::context::{Context, axis_in, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::store;

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "StringSplit" => |c| {
            let (separators, skips) = (c.string(1)?, c.attrs.flag("skip_empty")?);
            split(c, &|text| match separators {
                _ if text.is_empty() => Vec::new(),
                [] => text.chunks(1).collect(),
                _ => {
                    let words = text.split(|byte| separators.contains(byte));
                    words.filter(|word| !(skips && word.is_empty())).collect()
                }
            })
        },
        "StringSplitV2" => |c| {
            let separator = c.string(1)?;
            let most = size(c.attrs.int("maxsplit")?).ok();
            split(c, &|text| words(text, separator, most))
        },
        "UnicodeDecode" => |c| decode_unicode(c),
        "DecodeRaw" => |c| {
            let texts = c.strings(0)?;
            let length = texts.first().map_or(0, |text| text.len());
            require(texts.iter().all(|text| text.len() == length), "the strings differ in length")?;
            decode_raw(c, length)
        },
        "DecodePaddedRaw" => |c| {
            require(c.int(1)? > 0, "the length must be positive")?;
            decode_raw(c, size(c.int(1)?)?)
        },
        "ReduceJoin" => |c| reduce_join(c),
        "UnicodeEncode" => |c| encode_unicode(c),
        "StringNGrams" => |c| n_grams(c),
        _ => return None,
    })
}

/// An empty separator stands for any run of spaces. After `most` words comes all the rest, even if
/// it is empty.
fn words<'t>(mut rest: &'t [u8], separator: &[u8], most: Option<usize>) -> Vec<&'t [u8]> {
    let skip = |text: &'t [u8]| &text[text.iter().take_while(|byte| is_space(byte)).count()..];
    let mut words = Vec::new();
    while Some(words.len()) != most {
        if separator.is_empty() {
            let Some(word) = skip(rest).split(is_space).next().filter(|word| !word.is_empty())
            else {
                return words;
            };
            words.push(word);
            rest = skip(&skip(rest)[word.len()..]);
        } else {
            let Some(end) = rest.windows(separator.len()).position(|it| it == separator) else {
                break;
            };
            words.push(&rest[..end]);
            rest = &rest[end + separator.len()..];
        }
    }
    words.push(rest);
    words
}

/// The indices and the shape of a sparse matrix whose rows have these lengths.
pub(super) fn sparse_rows(lengths: &[usize]) -> Result<[Array<'static>; 2]> {
    let rows = lengths.iter().zip(0i64..);
    let indices = rows.flat_map(|(&length, row)| (0..length as i64).flat_map(move |at| [row, at]));
    let shape = [lengths.len(), lengths.iter().copied().max().unwrap_or(0)];
    let indices = store(indices.collect(), T::INT64, &[lengths.iter().sum(), 2])?;
    Ok([indices, super::shape::numbers(&shape, T::INT64)?])
}

fn split(c: &Context, words: &dyn Fn(&[u8]) -> Vec<&[u8]>) -> Outputs<'static> {
    require(c.unread(0)?.rank() == 1, "an input must be a vector")?;
    let (mut all, mut lengths) = (Vec::<Text>::new(), Vec::new());
    for text in c.strings(0)? {
        let words = words(text);
        c.reserve(T::STRING, &[all.len() + words.len(), 3])?;
        lengths.push(words.len());
        all.extend(words.into_iter().map(Text::from));
    }
    let [indices, shape] = sparse_rows(&lengths)?;
    Ok(vec![indices, Array::string_vector(all), shape])
}

fn decode_unicode(c: &Context) -> Outputs<'static> {
    let encoding = c.attrs.get("input_encoding", Attr::str)?.to_ascii_lowercase();
    if !matches!(&*encoding, "utf-8" | "utf8") {
        return Err(KernelError::Attr("input_encoding"));
    }
    if c.attrs.flag("replace_control_characters")? {
        return Err(KernelError::Attr("replace_control_characters"));
    }
    let (mut points, mut splits) = (Vec::new(), vec![0]);
    for text in c.strings(0)? {
        c.reserve(T::INT32, &[points.len() + text.len()])?;
        points.extend(utf8(text)?.chars().map(|letter| letter as i32));
        splits.push(points.len());
    }
    Ok(vec![super::shape::numbers(&splits, c.attrs.dtype("Tsplits")?)?, Array::vector(points)])
}

/// Each string is cut or padded to `length` bytes.
fn decode_raw(c: &Context, length: usize) -> Outputs<'static> {
    let dtype = c.attrs.dtype("out_type")?;
    let width = dtype.width().ok_or(KernelError::Type(dtype))?;
    if width > 1 && !c.attrs.flag("little_endian")? {
        return Err(KernelError::Attr("little_endian"));
    }
    require(length.is_multiple_of(width), "the length is not a whole number of elements")?;
    let dims = [c.unread(0)?.dims(), &[length / width]].concat();
    let mut bytes = Vec::with_capacity(c.reserve(dtype, &dims)? * width);
    for text in c.strings(0)? {
        bytes.extend(text.iter().copied().chain(std::iter::repeat(0)).take(length));
    }
    Ok(vec![Array::from_bytes(dtype, &dims, bytes)?])
}

fn reduce_join(c: &Context) -> Outputs<'static> {
    let (input, separator) = (c.input(0)?, c.attrs.get("separator", Attr::bytes)?);
    let axes = c.ints(1)?.into_iter().map(|axis| axis_in(axis, input.rank()));
    let axes = axes.collect::<Result<Dims>>()?;
    let kept = (0..input.rank()).filter(|axis| !axes.contains(axis));
    // The axis that is listed first is joined first, so it is the innermost.
    let order: Dims = kept.chain(axes.iter().rev().copied()).collect();
    require(order.len() == input.rank(), "an axis is listed twice")?;
    let keeps = c.attrs.flag("keep_dims")?;
    let sizes = input.dims().iter().enumerate();
    let dims: Dims = sizes
        .filter_map(
            |(axis, &size)| if axes.contains(&axis) { keeps.then_some(1) } else { Some(size) },
        )
        .collect();
    let (count, moved) = (c.reserve(T::STRING, &dims)?, transpose(c, input, &order)?);
    let texts = moved.strings().ok_or(KernelError::Type(input.dtype()))?;
    c.reserve(T::UINT8, &[texts.iter().map(|text| text.len() + separator.len()).sum()])?;
    let width = texts.len() / count.max(1);
    let joined = (0..count).map(|row| texts[row * width..][..width].join(separator).into());
    one(reshaped(&Array::string_vector(joined.collect()), &dims))
}

/// The rows of input 0, by the splits in input 1.
fn ragged_rows<'v, V>(c: &Context, values: &'v [V]) -> Result<Vec<&'v [V]>> {
    let splits = splits(c, 1)?;
    require(
        c.unread(0)?.dims() == &splits[splits.len() - 1..],
        "the splits do not fit the values",
    )?;
    Ok(splits.windows(2).map(|pair| &values[pair[0]..pair[1]]).collect())
}

fn encode_unicode(c: &Context) -> Outputs<'static> {
    if c.attrs.get("output_encoding", Attr::str)? != "UTF-8" {
        return Err(KernelError::Attr("output_encoding"));
    }
    let is_character = |point: &u32| !(0xfdd0..=0xfdef).contains(point) && point & 0xfffe != 0xfffe;
    let letter =
        |&point: &i64| u32::try_from(point).ok().filter(is_character).and_then(char::from_u32);
    let text =
        |row: &[i64]| Some(row.iter().map(letter).collect::<Option<String>>()?.as_bytes().into());
    let texts: Option<_> = ragged_rows(c, &c.ints(0)?)?.into_iter().map(text).collect();
    one(texts.map(Array::string_vector).ok_or(KernelError::Unsupported("a number is no character")))
}

fn n_grams(c: &Context) -> Outputs<'static> {
    let [separator, left, right] =
        ["separator", "left_pad", "right_pad"].map(|name| c.attrs.get(name, Attr::bytes));
    let (separator, left, right, padding) = (separator?, left?, right?, c.attrs.int("pad_width")?);
    let widths = c.attrs.ints("ngram_widths")?.into_iter().map(size).collect::<Result<Dims>>()?;
    require(!widths.contains(&0), "a width is not positive")?;
    let (mut all, mut lengths, mut bytes) = (Vec::<Text>::new(), Vec::new(), 0);
    for row in ragged_rows(c, c.strings(0)?)? {
        let start = all.len();
        let mut add = |width: usize, pads: usize| {
            c.reserve(T::STRING, &[2, pads])?;
            let words =
                [vec![left; pads], row.iter().map(|word| &**word).collect(), vec![right; pads]]
                    .concat();
            for gram in words.windows(width).map(|words| words.join(separator)) {
                bytes += gram.len() + size_of::<Text>();
                c.reserve(T::UINT8, &[bytes])?;
                all.push(gram.into());
            }
            Ok::<_, KernelError>(all.len())
        };
        let mut end = start;
        for &width in &widths {
            end = add(width, size(padding).unwrap_or(usize::MAX).min(width - 1))?;
        }
        if end == start && !row.is_empty() && c.attrs.flag("preserve_short_sequences")? {
            end = add(row.len().saturating_add(2 * size(padding)?), size(padding)?)?;
        }
        lengths.push(end - start);
    }
    if c.unread(0)?.is_empty() {
        (all, lengths) = (Vec::new(), vec![0; lengths.len()]);
    }
    Ok(vec![Array::string_vector(all), splits_of(lengths, c.unread(1)?.dtype())?])
}
