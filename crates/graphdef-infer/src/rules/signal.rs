//! Fourier transforms and audio.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "FFT" | "IFFT" | "FFTND" | "IFFTND" => |c| c.signature("[*,?] -> &0"),
        "FFT2D" | "IFFT2D" => |c| c.signature("[*,?,?] -> &0"),
        "FFT3D" | "IFFT3D" => |c| c.signature("[*,?,?,?] -> &0"),
        "RFFTND" | "IRFFTND" => |c| c.output(of_rank(c.shape(0).at_least(1)?.rank())),
        "RFFT" => |c| real_transform(c, 1, true),
        "RFFT2D" => |c| real_transform(c, 2, true),
        "RFFT3D" => |c| real_transform(c, 3, true),
        "IRFFT" => |c| real_transform(c, 1, false),
        "IRFFT2D" => |c| real_transform(c, 2, false),
        "IRFFT3D" => |c| real_transform(c, 3, false),
        "DecodeWav" => |c| {
            c.dims::<0>(0)?;
            require!(
                c.attr_int("desired_samples")?.min(c.attr_int("desired_channels")?) >= -1,
                "a desired size is below -1"
            );
            let audio = shape([c.attr_dim("desired_samples")?, c.attr_dim("desired_channels")?]);
            c.output_each([audio, Shape::scalar()])
        },
        "EncodeWav" => |c| c.signature("[?,?] [] -> []"),
        "AudioSpectrogram" => spectrogram,
        "Mfcc" => |c| c.signature("[c,t,?] [] -> [c,t,$dct_coefficient_count]"),
        "AudioMicrofrontend" => microfrontend,
        _ => return None,
    })
}

/// Going forward, the last axis keeps only the frequencies that are not mirrored.
fn real_transform(c: &mut Context, axes: usize, is_forward: bool) -> Result {
    let batch = c.shape(0).at_least(axes)?.without_last(axes);
    c.dims::<1>(1)?[0].merge(count(axes))?;
    let mut lengths =
        c.ints(1).map_or(of_rank(Some(axes)), |all| all.into_iter().map(Dim::new).collect());
    if is_forward && lengths.dim(-1).raw() > 0 {
        lengths = lengths.with_dim(-1, lengths.dim(-1).over(2)?.plus(ONE))?;
    }
    c.output(batch.concat(&lengths))
}

/// How many whole windows fit.
fn frames(samples: Dim, window: i64, stride: i64) -> Result<Dim> {
    match samples.minus(Dim::new(window)) {
        Ok(slack) => Ok(slack.over(stride)?.plus(ONE)),
        Err(_) => Ok(Dim::new(0)),
    }
}

fn spectrogram(c: &mut Context) -> Result {
    let [samples, channels] = c.dims(0)?;
    let (window, stride) = (c.attr_int("window_size")?, c.attr_int("stride")?);
    require!(window > 1 && stride > 0, "the window must be longer than 1, and the stride positive");
    let bins = (window as u64).next_power_of_two() / 2 + 1;
    c.output(shape([channels, frames(samples, window, stride)?, Dim::new(bins as i64)]))
}

fn microfrontend(c: &mut Context) -> Result {
    let [samples] = c.dims(0)?;
    let per_millisecond = c.attr_int("sample_rate")? / 1000;
    let in_samples = |name| c.attr_int(name).map(|time| time.saturating_mul(per_millisecond));
    let steps = frames(samples, in_samples("window_size")?, in_samples("window_step")?)?;
    let stacked = c.attr_dim("left_context")?.plus(c.attr_dim("right_context")?).plus(ONE);
    let kept = frames(steps, 1, c.attr_int("frame_stride")?)?;
    c.output(shape([kept, c.attr_dim("num_channels")?.times(stacked)]))
}
