//! Ops that turn each string into another, or into a number, and back.

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
use graphdef_proto::{Attr, DataType as T};
use graphdef_tensor::{Array, Text};
use regex_lite::Regex;

use super::{Kernel, Outputs, one};
use crate::context::{Context, index_in, reshaped, size};
use crate::error::{KernelError, Result, require};
use crate::lanes::{Lane, load, store};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "StringToHashBucketFast" => |c| {
            let buckets = size(c.attrs.int("num_buckets")?)?.max(1) as u64;
            numbers(c, T::INT64, &|text| Ok((farmhash::fingerprint64(text) % buckets) as i64))
        },
        "StringLength" => |c| match c.attrs.get("unit", Attr::str)? {
            "BYTE" => numbers(c, T::INT32, &|text| Ok(text.len() as i64)),
            _ => numbers(c, T::INT32, &|text| Ok(utf8(text)?.chars().count() as i64)),
        },
        "StringLower" => |c| recase(c, <[u8]>::to_ascii_lowercase, str::to_lowercase),
        "StringUpper" => |c| recase(c, <[u8]>::to_ascii_uppercase, str::to_uppercase),
        "StringStrip" => |c| map(c, &|text| Ok(trimmed(text).into())),
        "StaticRegexReplace" => |c| {
            replace(c, c.attrs.get("pattern", Attr::bytes)?, c.attrs.get("rewrite", Attr::bytes)?)
        },
        "RegexReplace" => |c| replace(c, c.string(1)?, c.string(2)?),
        "StringToNumber" => {
            |c| one(parse_numbers(c.strings(0)?, c.attrs.dtype("out_type")?, c.unread(0)?.dims()))
        }
        "AsString" => |c| format(c),
        "StringJoin" => |c| join(c, c.attrs.get("separator", Attr::bytes)?),
        "StaticRegexFullMatch" => |c| full_match(c, c.attrs.get("pattern", Attr::bytes)?),
        "RegexFullMatch" => |c| full_match(c, c.string(1)?),
        "Substr" => |c| substring(c),
        "EncodeBase64" => |c| {
            let engine = if c.attrs.flag("pad")? { URL_SAFE } else { URL_SAFE_NO_PAD };
            map(c, &|text| Ok(engine.encode(text).as_bytes().into()))
        },
        "DecodeBase64" => |c| {
            let decode =
                |text: &[u8]| URL_SAFE.decode(text).or_else(|_| URL_SAFE_NO_PAD.decode(text));
            map(c, &|text| {
                Ok(decode(text)
                    .map_err(|_| KernelError::Unsupported("a string is not plain web-safe base64"))?
                    .into())
            })
        },
        _ => return None,
    })
}

pub(super) fn utf8(text: &[u8]) -> Result<&str> {
    str::from_utf8(text).map_err(|_| KernelError::Unsupported("a string is not UTF-8"))
}

/// As in C, where a vertical tab is a space too.
pub(super) fn is_space(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || *byte == 0x0b
}

fn trimmed(text: &[u8]) -> &[u8] {
    let end = text.iter().rposition(|byte| !is_space(byte)).map_or(0, |last| last + 1);
    &text[text[..end].iter().take_while(|byte| is_space(byte)).count()..end]
}

fn map(c: &Context, function: &dyn Fn(&[u8]) -> Result<Text>) -> Outputs<'static> {
    let mut bytes = 0;
    let results = c.strings(0)?.iter().map(|text| {
        let result = function(text)?;
        bytes += result.len();
        c.reserve(T::UINT8, &[bytes]).map(|_| result)
    });
    one(reshaped(&Array::string_vector(results.collect::<Result<_>>()?), c.unread(0)?.dims()))
}

fn numbers(c: &Context, dtype: T, function: &dyn Fn(&[u8]) -> Result<i64>) -> Outputs<'static> {
    let results = c.strings(0)?.iter().map(|text| function(text)).collect::<Result<_>>()?;
    one(store(results, dtype, c.unread(0)?.dims()))
}

fn recase(
    c: &Context,
    ascii: fn(&[u8]) -> Vec<u8>,
    unicode: fn(&str) -> String,
) -> Outputs<'static> {
    match c.attrs.get("encoding", Attr::str)? {
        "" => map(c, &|text| Ok(ascii(text).into())),
        "utf-8" => map(c, &|text| Ok(unicode(utf8(text)?).as_bytes().into())),
        _ => Err(KernelError::Attr("encoding")),
    }
}

/// A regular expression, used only on text where it is sure to mean what it means to RE2.
struct Pattern {
    regex: Regex,
    may_ignore_case: bool,
    has_space_class: bool,
}

impl Pattern {
    fn new(source: &str) -> Result<Pattern> {
        let foreign = KernelError::Unsupported("the regular expression has a rare form");
        if [r"\<", r"\>", r"\b{"].iter().any(|form| source.contains(form)) {
            return Err(foreign);
        }
        let mut flags = source.split("(?").skip(1).flat_map(|rest| rest.split([':', ')']).next());
        let may_ignore_case = flags.any(|flags| flags.contains('i'));
        if may_ignore_case && !source.is_ascii() {
            return Err(foreign);
        }
        let has_space_class = source.contains(r"\s") || source.contains(r"\S");
        Ok(Pattern {
            regex: Regex::new(source).map_err(|_| foreign)?,
            may_ignore_case,
            has_space_class,
        })
    }

    fn subject<'t>(&self, text: &'t [u8]) -> Result<&'t str> {
        if (self.may_ignore_case && !text.is_ascii())
            || (self.has_space_class && text.contains(&0x0b))
        {
            return Err(KernelError::Unsupported("the regular expression meets a rare character"));
        }
        utf8(text)
    }
}

fn full_match(c: &Context, source: &[u8]) -> Outputs<'static> {
    let source = utf8(source)?;
    let pattern = Pattern::new(source).and(Pattern::new(&format!(r"\A(?:{source})\z")))?;
    numbers(c, T::BOOL, &|text| Ok(pattern.regex.is_match(pattern.subject(text)?).into()))
}

fn replace(c: &Context, pattern: &[u8], rewrite: &[u8]) -> Outputs<'static> {
    let pattern = Pattern::new(utf8(pattern)?)?;
    let (mut template, mut letters) = (String::new(), utf8(rewrite)?.chars());
    while let Some(letter) = letters.next() {
        match (letter, if letter == '\\' { letters.next() } else { None }) {
            ('\\', Some('\\')) => template.push('\\'),
            ('\\', Some(group @ '0'..='9'))
                if (group as usize - '0' as usize) < pattern.regex.captures_len() =>
            {
                template.extend(['$', '{', group, '}'])
            }
            ('\\', _) => return Err(KernelError::Unsupported("the replacement is malformed")),
            ('$', _) => template.push_str("$$"),
            _ => template.push(letter),
        }
    }
    let most = usize::from(!c.attrs.flag("replace_global")?);
    map(c, &|text| {
        c.reserve(T::UINT8, &[text.len() + 1, rewrite.len()])?;
        Ok(pattern.regex.replacen(pattern.subject(text)?, most, &template).as_bytes().into())
    })
}

fn parse_numbers(texts: &[Text], dtype: T, dims: &[usize]) -> Result<Array<'static>> {
    fn read<N: std::str::FromStr>(text: &[u8]) -> Result<N> {
        let text = utf8(trimmed(text))?;
        text.parse().map_err(|_| match text.contains(['x', 'X']) {
            true => KernelError::Unsupported("a number may be hexadecimal"),
            false => KernelError::Invalid("a string is not a number"),
        })
    }
    let texts = texts.iter();
    match dtype {
        T::FLOAT => store::<f32>(texts.map(|text| read(text)).collect::<Result<_>>()?, dtype, dims),
        T::DOUBLE => {
            store::<f64>(texts.map(|text| read(text)).collect::<Result<_>>()?, dtype, dims)
        }
        T::INT32 => store::<i32>(texts.map(|text| read(text)).collect::<Result<_>>()?, dtype, dims),
        T::INT64 => store::<i64>(texts.map(|text| read(text)).collect::<Result<_>>()?, dtype, dims),
        other => Err(KernelError::Type(other)),
    }
}

fn format(c: &Context) -> Outputs<'static> {
    let input = c.input(0)?;
    let precision = c.attrs.int("precision")?;
    let is_plain = c.attrs.int("width")? < 0 && c.attrs.get("fill", Attr::bytes)?.is_empty();
    if !is_plain || precision > 64 || c.attrs.flag("scientific")? || c.attrs.flag("shortest")? {
        return Err(KernelError::Unsupported("the format has a width or an exponent"));
    }
    require(precision < 0 || input.dtype().is_float(), "only floats have a precision")?;
    let digits = size(precision).unwrap_or(6);
    let texts: Vec<String> = match input.dtype() {
        T::STRING => return Ok(vec![input.clone().into_owned()]),
        T::BOOL => load::<bool>(input)?.iter().map(bool::to_string).collect(),
        dtype if Lane::of(dtype)? == Lane::I64 => {
            load::<i64>(input)?.iter().map(i64::to_string).collect()
        }
        _ => load::<f64>(input)?.iter().map(|x| format!("{x:.digits$}").to_lowercase()).collect(),
    };
    let texts = texts.iter().map(|text| text.as_bytes().into()).collect();
    one(reshaped(&Array::string_vector(texts), input.dims()))
}

/// Joins the inputs element by element. A scalar goes with every element.
pub(super) fn join(c: &Context, separator: &[u8]) -> Outputs<'static> {
    let mut shaped = c.inputs.iter().filter(|input| input.rank() > 0).map(Array::dims);
    let dims = shaped.next().unwrap_or_default();
    if shaped.any(|other| other != dims) {
        return Err(KernelError::Unsupported("strings of different shapes are joined"));
    }
    let inputs = (0..c.inputs.len()).map(|index| c.strings(index)).collect::<Result<Vec<_>>>()?;
    let mut bytes = 0;
    let joined = (0..dims.iter().product()).map(|at: usize| {
        let parts: Vec<&[u8]> = inputs.iter().map(|texts| &*texts[at % texts.len()]).collect();
        bytes += parts.iter().map(|part| part.len() + separator.len()).sum::<usize>();
        c.reserve(T::UINT8, &[bytes]).map(|_| parts.join(separator).into())
    });
    one(reshaped(&Array::string_vector(joined.collect::<Result<_>>()?), dims))
}

/// A negative position counts from the end, and a negative length takes all the rest.
fn substring(c: &Context) -> Outputs<'static> {
    let (texts, bounds, dims) = (c.strings(0)?, c.unread(1)?.dims(), c.unread(0)?.dims());
    require(bounds == c.unread(2)?.dims(), "the positions and lengths differ in shape")?;
    if !bounds.is_empty() && bounds != dims {
        return Err(KernelError::Unsupported("the positions are broadcast"));
    }
    let (starts, lengths, in_bytes) =
        (c.ints(1)?, c.ints(2)?, c.attrs.get("unit", Attr::str)? == "BYTE");
    let parts =
        texts.iter().zip(starts.iter().zip(&lengths).cycle()).map(|(text, (&start, &length))| {
            let letters = if in_bytes { None } else { Some(utf8(text)?) };
            let edges = Vec::from_iter(
                (0..=text.len()).filter(|&at| letters.is_none_or(|it| it.is_char_boundary(at))),
            );
            if !in_bytes && (length < 0 || start == edges.len() as i64 - 1) {
                return Err(KernelError::Unsupported(
                    "characters are taken at the end or by a negative length",
                ));
            }
            let first = index_in(
                if start < 0 { start + edges.len() as i64 - 1 } else { start },
                edges.len(),
            )?;
            let end = size(length).ok().and_then(|length| edges.get(first.saturating_add(length)));
            Ok(text[edges[first]..*end.unwrap_or(&text.len())].into())
        });
    one(reshaped(&Array::string_vector(parts.collect::<Result<_>>()?), dims))
}
