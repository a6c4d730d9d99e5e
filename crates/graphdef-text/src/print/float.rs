//! Floats as Python's protobuf prints them.

/// The lowest power in [`POWERS_OF_TEN`].
const LOWEST_POWER: i32 = -40;
#[rustfmt::skip]
static POWERS_OF_TEN: [f64; 90] = [
    1e-40, 1e-39, 1e-38, 1e-37, 1e-36, 1e-35, 1e-34, 1e-33, 1e-32, 1e-31,
    1e-30, 1e-29, 1e-28, 1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22, 1e-21,
    1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11,
    1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1,
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
    1e20, 1e21, 1e22, 1e23, 1e24, 1e25, 1e26, 1e27, 1e28, 1e29,
    1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38, 1e39,
    1e40, 1e41, 1e42, 1e43, 1e44, 1e45, 1e46, 1e47, 1e48, 1e49,
];

/// A float, rounded to the first of 6, 7, 8 and 9 digits that reads back the same. That is not always
/// its shortest form.
#[derive(Clone, Copy, Default)]
pub(super) struct Rounded {
    pub value: f32,
    /// Zero if the digits are left to [`round_by_trial`].
    count: u8,
    exponent: i8,
    first_digit: u8,
    other_digits: u64,
}

impl Rounded {
    /// Rounds up to `N` floats. Each step is slow but independent of other floats, so a loop for each
    /// lets the processor overlap them.
    #[inline(always)]
    pub fn all<const N: usize>(values: impl Iterator<Item = f32>) -> [Rounded; N] {
        let mut all = [Rounded::default(); N];
        for (rounded, value) in all.iter_mut().zip(values) {
            let (digits, exponent) = nine_digits(value).unwrap_or_default();
            (rounded.value, rounded.other_digits, rounded.exponent) =
                (value, digits.into(), exponent as i8);
        }
        for rounded in &mut all {
            let digits = rounded.other_digits as u32;
            rounded.first_digit = (digits / 100_000_000) as u8;
            rounded.other_digits = spread_digits(digits % 100_000_000);
            rounded.count =
                u8::from(digits > 0) + 8 - rounded.other_digits.leading_zeros() as u8 / 8;
        }
        all
    }

    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>) {
        if self.count == 0 {
            return write_double(round_by_trial(self.value), out);
        }
        let digits = u128::from(self.first_digit)
            | u128::from(self.other_digits) << 8
            | u128::from_le_bytes([b'0'; 16]);
        lay_out(self.value < 0.0, (digits, b'0'), self.count.into(), self.exponent.into(), out);
    }
}

pub(super) fn write_float(value: f32, out: &mut Vec<u8>) {
    Rounded::all::<1>([value].into_iter())[0].write(out);
}

/// Appends `value` as Python's `repr` does.
pub(super) fn write_double(value: f64, out: &mut Vec<u8>) {
    if value.is_nan() {
        return out.extend_from_slice(b"nan");
    }
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format(value);
    if value == 0.0 || value.is_infinite() {
        return out.extend_from_slice(shortest.as_bytes());
    }
    let (mantissa, power) = shortest
        .trim_start_matches('-')
        .split_once('e')
        .unwrap_or((shortest.trim_start_matches('-'), "0"));
    let significant = mantissa.trim_matches(['0', '.']);
    let point = mantissa.find('.').unwrap_or(mantissa.len()) as i32;
    let first = (mantissa.len() - mantissa.trim_start_matches(['0', '.']).len()) as i32;
    let exponent = power.parse().unwrap_or(0) + point - first - i32::from(first < point);
    let (mut digits, mut count) = ([b'0'; 17], 0);
    for digit in significant.bytes().filter(u8::is_ascii_digit) {
        digits[count] = digit;
        count += 1;
    }
    let [head @ .., last] = digits;
    lay_out(value < 0.0, (u128::from_le_bytes(head), last), count, exponent, out);
}

/// The rule itself, for the few values that [`nine_digits`] leaves.
fn round_by_trial(value: f32) -> f64 {
    if value == 0.0 || !value.is_finite() {
        return value.into();
    }
    (5..9)
        .filter_map(|decimals| format!("{value:.decimals$e}").parse().ok())
        .find(|&rounded: &f64| rounded as f32 == value)
        .unwrap_or(value.into())
}

/// The rounded digits, padded to nine with zeros, and the power of ten of the first. `None` for
/// values that are not normal, and where a choice is too close to be made in double precision.
#[inline(always)]
fn nine_digits(value: f32) -> Option<(u32, i32)> {
    /// Far above the rounding errors in a scaled value, which stay below 1e-6.
    const MARGIN: f64 = 1e-5;
    /// Adding this leaves no bits for a fraction, so it rounds to a whole number.
    const WHOLE: f64 = (1u64 << 52) as f64;
    if !value.is_normal() {
        return None;
    }
    let power_of_ten = |power: i32| POWERS_OF_TEN[(power - LOWEST_POWER) as usize];
    let magnitude = f64::from(value.abs());
    let binary_exponent = (value.to_bits() >> 23 & 0xff) as i32 - 127;
    let estimate = (binary_exponent * 1233) >> 12; // times log10(2)
    let exponent = estimate + i32::from(magnitude >= power_of_ten(estimate + 1));
    let scale = power_of_ten(8 - exponent);
    let scaled = magnitude * scale;

    // How far a decimal may lie from the value and still read back as it. Floats are twice as
    // dense below a power of two.
    let reach_up = f64::from_bits(((binary_exponent - 24 + 1023) as u64) << 52) * scale;
    let is_power_of_two = value.to_bits() << 9 == 0 && binary_exponent > -126;
    let reach_down = if is_power_of_two { reach_up / 2.0 } else { reach_up };
    let (middle, reach) = (scaled + (reach_up - reach_down) / 2.0, (reach_up + reach_down) / 2.0);

    let (mut digits, mut is_tie, mut is_borderline) = (0, false, false);
    for step in [1.0, 10.0, 100.0, 1000.0] {
        let rounded = (scaled * (1.0 / step) + WHOLE - WHOLE) * step;
        let slack = reach - (rounded - middle).abs();
        is_borderline |= slack.abs() < MARGIN;
        let candidate =
            ((rounded + WHOLE).to_bits() as u32, (rounded - scaled).abs() > step / 2.0 - MARGIN);
        (digits, is_tie) =
            std::hint::select_unpredictable(slack > 0.0, candidate, (digits, is_tie));
    }
    match digits {
        _ if is_tie | is_borderline => None,
        1_000_000_000 => Some((100_000_000, exponent + 1)),
        _ => Some((digits, exponent)),
    }
}

/// The eight digits of `number`, one a byte, the first in the lowest.
#[inline]
fn spread_digits(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - tens * 10) << 8
}

/// Appends the first `count` of 17 digits, the rest being zeros, as `repr` places them. Copies have fixed lengths and
/// the excess is cut off, which is faster than copying just enough.
#[inline(always)]
fn lay_out(
    negative: bool,
    (head, last): (u128, u8),
    count: usize,
    exponent: i32,
    out: &mut Vec<u8>,
) {
    let put = |text: &mut [u8]| {
        text[..16].copy_from_slice(&head.to_le_bytes());
        text[16] = last;
    };
    let start = out.len() + usize::from(negative);
    out.extend_from_slice(&[b'-'; 48]);
    let text = &mut out[start..][..47];
    let length = if (-4..0).contains(&exponent) {
        let zeros = exponent.unsigned_abs() as usize + 1;
        text[..8].copy_from_slice(b"0.000000");
        put(&mut text[zeros..]);
        zeros + count
    } else if (0..16).contains(&exponent) {
        let whole = exponent as usize + 1;
        let kept = u128::MAX >> (128 - 8 * whole);
        put(&mut text[1..]);
        text[..16].copy_from_slice(&(head & kept | head << 8 & !kept).to_le_bytes());
        text[whole] = b'.';
        count.max(whole + 1) + 1
    } else {
        put(&mut text[1..]);
        text[..2].copy_from_slice(&[head as u8, b'.']);
        let end = count + usize::from(count > 1);
        let power = exponent.unsigned_abs();
        let [hundreds, tens, ones] =
            [power / 100, power / 10 % 10, power % 10].map(|digit| b'0' + digit as u8);
        let wide = usize::from(power >= 100);
        text[end..][..3].copy_from_slice(&[b'e', if exponent < 0 { b'-' } else { b'+' }, hundreds]);
        text[end + 2 + wide..][..2].copy_from_slice(&[tens, ones]);
        end + 4 + wide
    };
    out.truncate(start + length);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text<T>(write: fn(T, &mut Vec<u8>), value: T) -> String {
        let mut out = Vec::new();
        write(value, &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn floats_are_spelled_as_write_graph_spells_them() {
        for expected in [
            "0.0",
            "-0.0",
            "1.0",
            "-1.5",
            "0.1",
            "0.33333334",
            "1000000.0",
            "0.0001",
            "1e-05",
            "1.5e-05",
            "1e+16",
            "1000000000000000.0",
            "123456790.0",
            "1.4013e-45",
            "1.26217745e-29",
            "3.4028235e+38",
            "1.1754944e-38",
            "1048576.2",
            "inf",
            "-inf",
            "nan",
        ] {
            assert_eq!(text(write_float, expected.parse::<f64>().unwrap() as f32), expected);
        }
    }

    #[test]
    fn doubles_are_spelled_as_repr_spells_them() {
        for expected in [
            "0.0",
            "-0.0",
            "0.1",
            "100.0",
            "100.001",
            "0.0001",
            "1e-05",
            "9999999999999998.0",
            "1e+16",
            "5e-324",
            "1e+100",
            "-1.7976931348623157e+308",
            "2.9802322387695312e-08",
            "0.30000000000000004",
            "1234567890123456.8",
        ] {
            assert_eq!(text(write_double, expected.parse().unwrap()), expected);
        }
    }

    fn assert_follows_the_rule(patterns: impl Iterator<Item = u32>) {
        for value in patterns.map(f32::from_bits) {
            assert_eq!(
                text(write_float, value),
                text(write_double, round_by_trial(value)),
                "{:#x}",
                value.to_bits()
            );
        }
    }

    #[test]
    fn the_fast_path_follows_the_rule() {
        let powers_of_two = (1..255).map(|exponent| exponent << 23);
        let powers_of_ten = (-37..39).map(|power| (10f64.powi(power) as f32).to_bits());
        assert_follows_the_rule(
            powers_of_two.chain(powers_of_ten).flat_map(|bits| bits - 3..bits + 3),
        );
        assert_follows_the_rule((0..=u32::MAX).step_by(100_003));
        assert_follows_the_rule((0..1 << 15).map(|bfloat16| bfloat16 << 16));
    }
}
