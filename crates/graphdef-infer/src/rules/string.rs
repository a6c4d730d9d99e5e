//! Strings and Unicode.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "AsString"
        | "DecodeBase64"
        | "EncodeBase64"
        | "StaticRegexFullMatch"
        | "StaticRegexReplace"
        | "StringLength"
        | "StringLower"
        | "StringUpper"
        | "StringStrip"
        | "StringToHashBucket"
        | "StringToHashBucketFast"
        | "StringToHashBucketStrong"
        | "StringToNumber"
        | "UnicodeScript"
        | "UnicodeTranscode"
        | "_TensorToHashBucketFast" => unchanged,
        "RegexFullMatch" | "RegexReplace" => |c| c.signature("_ [] [] -> &0"),
        "StringFormat" => |c| {
            let (template, mark) = (c.attr_str("template")?, c.attr_str("placeholder")?);
            let (marks, inputs) = (template.matches(mark).count(), c.inputs.len());
            require!(
                mark.is_empty() || marks == inputs,
                "the template has {marks} places for {inputs} inputs"
            );
            scalar(c)
        },
        "StringJoin" => |c| {
            // An input of unknown rank may be a scalar, which joins with any shape.
            let shapes = || c.inputs.iter().map(|input| &input.shape);
            if shapes().all(|one| one.rank() == Some(0)) {
                return scalar(c);
            }
            let mut tensors = shapes().filter(|one| one.rank() > Some(0));
            c.output(tensors.try_fold(Shape::UNKNOWN, |merged, one| merged.merge(one))?)
        },
        "StringSplit" | "StringSplitV2" => |c| c.signature("[?] [] -> [?,2] [?] [2]"),
        "StringNGrams" => |c| c.signature("[?] [s] -> [?] [s]"),
        "Substr" => |c| {
            c.merged(1..3)?;
            // Import takes even an unknown dimension for a mismatch.
            let mut positions = (0..).zip(c.shape(1).dims().unwrap_or_default());
            require!(
                c.sharp || positions.all(|(axis, &dim)| dim == c.shape(2).dim(axis)),
                "pos and len must be known to have one shape"
            );
            broadcasting(c)
        },
        "UnicodeDecode" | "UnicodeDecodeWithOffsets" => |c| {
            c.output_all(shape([Dim::UNKNOWN]))?;
            c.output(shape([c.shape(0).size().plus(ONE)]))
        },
        "UnicodeEncode" => |c| c.output(shape([c.matches("[?] [s]")?.dim('s').minus(ONE)?])),
        _ => return None,
    })
}
