//! Decoding, resizing, cropping and adjusting images; boxes.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "ResizeArea"
        | "ResizeBicubic"
        | "ResizeBilinear"
        | "ResizeNearestNeighbor"
        | "ResizeNearestNeighborGrad"
        | "ScaleAndTranslate" => resize,
        "ResizeBicubicGrad" | "ResizeBilinearGrad" | "ScaleAndTranslateGrad" => {
            |c| c.signature("-> &1")
        }
        "CropAndResizeGradBoxes" => |c| c.signature("-> &2"),
        "CropAndResizeGradImage" => |c| super::convolution::sized_by(c, 3, 4),
        "CropAndResize" => |c| {
            let inputs = c.matches("[?,?,?,c] [n,4] [n]")?;
            c.output(sized(c, inputs.dim('n'), 3, inputs.dim('c'))?)
        },
        "ExtractGlimpse" | "ExtractGlimpseV2" => |c| {
            let inputs = c.matches("[n,?,?,c] _ [n,2]")?;
            c.output(sized(c, inputs.dim('n'), 1, inputs.dim('c'))?)
        },
        "ImageProjectiveTransformV2" | "ImageProjectiveTransformV3" => |c| {
            let [batch, _, _, channels] = c.dims(0)?;
            c.output(sized(c, batch, 2, channels)?)
        },
        "RandomCrop" => |c| {
            let ([_, _, channels], _) = (c.dims(0)?, c.dims::<1>(1)?);
            c.output(sized(c, ONE, 1, channels)?.part(1..))
        },
        "ImageProjectiveTransform" | "AdjustHsvInYiq" => unchanged,
        "Resampler" => |c| c.signature("[n,?,?,c] [n,S,2] -> [n,S,c]"),
        "DecodeJpeg" | "DecodePng" | "DecodeBmp" | "DecodeJxl" => |c| decode(c, 2),
        "DecodeAndCropJpeg" => |c| {
            decode(c, 2)?;
            c.matches("_ [4]")?;
            let Some(&[_, _, height, width]) = c.ints(1).as_deref() else { return Ok(()) };
            c.output(shape([Dim::new(height), Dim::new(width), channels(c)?]))
        },
        "DecodeWebP" => |c| decode(c, 3),
        "DecodeGif" => |c| c.signature("[] -> [?,?,?,3]"),
        "DecodeImage" => |c| {
            decode(c, 2)?;
            if c.flag("expand_animations") { c.output(Shape::UNKNOWN) } else { Ok(()) }
        },
        "EncodeJpeg" => |c| c.signature("[?,?,?] -> []"),
        "EncodeJpegVariableQuality" => |c| c.signature("[?,?,?] -> []"),
        "EncodePng" => |c| c.signature("[B,?,?,?] -> B"),
        "ExtractJpegShape" => |c| c.signature("[] -> [3]"),
        "AdjustContrast" => |c| c.signature("[?,?,?,*] [] [] [] -> &0"),
        "AdjustContrastv2" => |c| c.signature("[?,?,?,*] [] -> &0"),
        "AdjustHue" | "AdjustSaturation" => |c| c.signature("[?,?,?,*] -> &0"),
        "RGBToHSV" | "HSVToRGB" => |c| c.signature("[B,3] -> [B,3]"),
        "DrawBoundingBoxes" => |c| {
            let channels = c.matches("[?,?,?,c] [?,?,4]")?.dim('c');
            require!(
                matches!(channels.raw(), -1 | 1 | 3 | 4),
                "an image cannot have {channels} channels"
            );
            c.output(c.shape(0).clone())
        },
        "DrawBoundingBoxesV2" => |c| c.signature("[?,?,?,*] -> &0"),
        "SampleDistortedBoundingBox" => |c| c.signature("[3] [?,?,4] -> [3] [3] [1,1,4]"),
        "SampleDistortedBoundingBoxV2" => |c| c.signature("[3] [?,?,4] [] -> [3] [3] [1,1,4]"),
        "StatelessSampleDistortedBoundingBox" => {
            |c| c.signature("[3] [?,?,4] [] [2] -> [3] [3] [1,1,4]")
        }
        "NonMaxSuppression" | "NonMaxSuppressionV2" | "NonMaxSuppressionV3" => {
            |c| c.signature("[n,4] [n] [] [] [] -> [?]")
        }
        "NonMaxSuppressionV4" | "NonMaxSuppressionV5" => |c| {
            c.matches("[n,4] [n] [] [] [] []")?;
            let kept = if c.flag("pad_to_max_output_size") { c.dim_from(2)? } else { Dim::UNKNOWN };
            c.output_all(shape([kept]))?;
            c.set(c.outputs.len().saturating_sub(1), Shape::scalar());
            Ok(())
        },
        "NonMaxSuppressionWithOverlaps" => |c| c.signature("[n,n] [n] [] [] [] -> [?]"),
        "CombinedNonMaxSuppression" => combined_suppression,
        "GenerateBoundingBoxProposals" => |c| {
            c.matches("[?,?,?,?] [?,?,?,?] [?,?] [?,?,?] [] [] []")?;
            c.signature("[n,*] -> [n,$post_nms_topn,4] [n,$post_nms_topn]")
        },
        _ => return None,
    })
}

/// A batch of images whose height and width are in an input.
fn sized(c: &Context, batch: Dim, size_input: usize, channels: Dim) -> Result<Shape> {
    c.dims::<1>(size_input)?[0].merge(Dim::new(2))?;
    let size = |axis: usize| {
        let known = c.numbers(size_input).and_then(|sizes| sizes.get(axis)?.int());
        known.map_or(Dim::UNKNOWN, Dim::new)
    };
    Ok(shape([batch, size(0), size(1), channels]))
}

pub(super) fn resize(c: &mut Context) -> Result {
    let [batch, _, _, channels] = c.dims(0)?;
    c.output(sized(c, batch, 1, channels)?)
}

/// Zero asks for as many channels as the file has.
fn channels(c: &Context) -> Result<Dim> {
    let asked = c.attr_count("channels")?;
    Ok(if asked == 0 { Dim::UNKNOWN } else { count(asked) })
}

fn decode(c: &mut Context, axes: usize) -> Result {
    c.dims::<0>(0)?;
    c.output(of_rank(Some(axes)).concat(&shape([channels(c)?])))
}

fn combined_suppression(c: &mut Context) -> Result {
    let inputs = c.matches("[n,b,q,4] [n,b,k] [] [] [] []")?;
    let (batch, box_sets, classes) = (c.shape(0).dim(0), inputs.dim('q'), inputs.dim('k'));
    if box_sets != ONE {
        box_sets.merge(classes)?;
    }
    let mut kept = c.dim_from(3)?;
    require!(kept.raw() != 0, "max_total_size must be positive");
    if c.flag("pad_per_class") {
        let per_class = c.dim_from(2)?;
        require!(per_class.raw() != 0, "max_output_size_per_class must be positive");
        kept = kept.min_with(per_class.times(classes));
    }
    let scores = shape([batch, kept]);
    c.output_each([shape([batch, kept, Dim::new(4)]), scores.clone(), scores, shape([batch])])
}
