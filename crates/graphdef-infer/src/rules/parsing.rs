//! Examples, CSV, raw bytes and protos.

use std::iter::repeat_n;

use super::prelude::*;
use super::sparse::sparse_lists;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "DecodeRaw" => |c| c.signature("-> [&0,?]"),
        "DecodePaddedRaw" => |c| {
            let width = c.output_type(0).width().unwrap_or(0) as i64;
            c.output(c.shape(0).concat(&shape([c.dim_from(1)?.over_exactly(width)?])))
        },
        "DecodeCompressed" | "DecodeJSONExample" => unchanged,
        "SerializeTensor" | "CompositeTensorVariantFromComponents" => scalar,
        "DecodeCSV" => |c| {
            for default in c.inputs.iter().skip(1) {
                let values = default.shape.at_most(1)?.dim(0);
                require!(values.raw() <= 1, "a column may have one default, not {values}");
            }
            c.signature("-> &0")
        },
        "DecodeProtoV2" => |c| {
            c.signature("-> [&0,?]")?;
            c.output(c.shape(0).concat(&shape([count(c.outputs.len().saturating_sub(1))])))
        },
        "EncodeProto" => |c| c.signature("[*,?] [B,?] -> B"),
        "ParseExample" => |c| {
            let batch = shape(c.dims::<1>(0)?);
            c.dims::<1>(1)?;
            c.output_each(features(c, "", &batch)?)
        },
        "ParseExampleV2" => |c| {
            c.shape(1).at_most(1)?;
            c.output_each(features(c, "", c.shape(0).at_most(1)?)?)
        },
        "ParseSingleExample" => |c| c.output_each(features(c, "", &c.shape(0).with_rank(0)?)?),
        "ParseSequenceExample" => |c| {
            c.dims::<1>(1)?;
            sequences(c, &c.shape(0).with_rank(1)?, true)
        },
        "ParseSequenceExampleV2" => |c| {
            c.shape(1).at_most(1)?;
            sequences(c, c.shape(0).at_most(1)?, true)
        },
        "ParseSingleSequenceExample" => |c| {
            c.dims::<1>(1)?;
            sequences(c, &c.shape(0).with_rank(0)?, false)
        },
        _ => return None,
    })
}

fn type_count(c: &Context, attr: &str) -> usize {
    c.attr_list(attr).types().count()
}

/// The sparse and the dense outputs for one group of attrs, each with the dimensions `outer` first.
fn sparse_and_dense(c: &Context, prefix: &str, outer: &Shape) -> Result<Vec<Shape>> {
    let rank = outer.rank().map_or(Dim::UNKNOWN, |rank| count(rank + 1));
    let sparse = sparse_lists(type_count(c, &format!("{prefix}sparse_types")), rank);
    let dense = c.attr_shapes(&format!("{prefix}dense_shapes"))?;
    // Only where examples are batched can a feature be padded.
    let is_valid = |feature: &Shape| match prefix {
        "" => feature.part(1..).is_complete(),
        "context_" => c.op.name() == "ParseSequenceExample" || feature.is_complete(),
        _ => feature.is_complete(),
    };
    check_counts(c, prefix)?;
    require!(
        dense.iter().all(is_valid),
        "{prefix}dense_shapes has a shape that is not known well enough"
    );
    Ok(sparse.chain(dense.iter().map(|feature| outer.concat(feature))).collect())
}

/// The values, then the splits by example, of one group's ragged features.
fn ragged(c: &Context, prefix: &str, batch: &Shape) -> impl Iterator<Item = Shape> + use<> {
    let features = type_count(c, &format!("{prefix}ragged_value_types"));
    repeat_n(shape([Dim::UNKNOWN]), features)
        .chain(repeat_n(shape([batch.dim(0).plus(ONE)]), features))
}

fn features(c: &Context, prefix: &str, batch: &Shape) -> Result<Vec<Shape>> {
    let mut outputs = sparse_and_dense(c, prefix, batch)?;
    outputs.extend(ragged(c, prefix, batch));
    Ok(outputs)
}

fn sequences(c: &mut Context, batch: &Shape, has_lengths: bool) -> Result {
    const LISTS: &str = "feature_list_";
    let mut outputs = features(c, "context_", batch)?;
    outputs.extend(sparse_and_dense(c, LISTS, &batch.concat(&shape([Dim::UNKNOWN])))?);
    if has_lengths {
        outputs.extend(repeat_n(batch.clone(), type_count(c, "feature_list_dense_types")));
    }
    outputs.extend(ragged(c, LISTS, batch));
    c.output_each(outputs.into_iter().chain(std::iter::repeat(shape([Dim::UNKNOWN]))))
}

/// The attrs that describe one group's sparse features must agree on their number; dense too.
fn check_counts(c: &Context, prefix: &str) -> Result {
    for kind in ["sparse", "dense"] {
        let counts = ["N{}", "num_{}", "T{}", "{}_types", "{}_shapes", "{}_keys"]
            .into_iter()
            .filter_map(|form| {
                let value = c.attr(&form.replace("{}", &format!("{prefix}{kind}")))?;
                value.int().or_else(|| Some(value.list()?.items().count() as i64))
            });
        let counts: Vec<i64> = counts.collect();
        require!(
            counts.windows(2).all(|pair| pair[0] == pair[1]),
            "the attrs disagree on the number of {prefix}{kind} features"
        );
    }
    Ok(())
}
