//! Elements as text: in our own style, and as TensorFlow's C++ tools print them.

use std::fmt::{self, Debug, Display};

use crate::{Array, Scalar};

const MOST_ITEMS: usize = 8;
const MOST_STRING_BYTES: usize = 200;

/// Numbers get the fewest digits that read back the same. A string is quoted, and cut if long.
impl Display for Scalar<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Scalar::Bool(value) => write!(f, "{value}"),
            Scalar::Int(value) => write!(f, "{value}"),
            Scalar::Float(value) => write!(f, "{value:?}"),
            Scalar::Double(value) => write!(f, "{value:?}"),
            Scalar::Complex64([real, imaginary]) => write!(f, "{real:?}{imaginary:+?}j"),
            Scalar::Complex128([real, imaginary]) => write!(f, "{real:?}{imaginary:+?}j"),
            Scalar::String(bytes) => {
                let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(MOST_STRING_BYTES)]);
                write!(f, "{shown:?}{}", if bytes.len() > MOST_STRING_BYTES { "..." } else { "" })
            }
        }
    }
}

/// The first eight items of a list, between commas, and `...` if there are more.
pub struct Abridged<T>(Vec<T>);

impl<T> Abridged<T> {
    /// Takes only as many items as it shows.
    pub fn new(items: impl Iterator<Item = T>) -> Self {
        Abridged(items.take(MOST_ITEMS + 1).collect())
    }
}

impl<T: Display> Display for Abridged<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, item)| match position {
            0 => write!(f, "{item}"),
            MOST_ITEMS => f.write_str(", ..."),
            _ => write!(f, ", {item}"),
        })
    }
}

/// As in `float32 [2] {1.0, 2.5}`.
impl Display for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {{{}}}", self.dtype(), self.shape(), Abridged::new(self.elements()))
    }
}

impl Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

/// Displays an element as TensorFlow's `Tensor::DebugString` does.
pub struct TensorFlowStyle<'a>(pub Scalar<'a>);

impl Display for TensorFlowStyle<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The fewer of two numbers of digits is used if that loses nothing.
        match self.0 {
            Scalar::Bool(value) => write!(f, "{}", u8::from(value)),
            Scalar::Int(value) => write!(f, "{value}"),
            Scalar::Float(value) => match general(value.into(), 6) {
                short if short.parse() == Ok(value) => f.write_str(&short),
                _ => f.write_str(&general(value.into(), 9)),
            },
            Scalar::Double(value) => match general(value, 15) {
                short if short.parse() == Ok(value) => f.write_str(&short),
                _ => f.write_str(&general(value, 17)),
            },
            Scalar::Complex64(_) | Scalar::Complex128(_) => f.write_str("?"),
            Scalar::String(bytes) => {
                String::from_utf8_lossy(bytes).chars().try_for_each(|letter| match letter {
                    '\n' | '\r' | '\t' | '"' | '\'' | '\\' => {
                        write!(f, "{}", letter.escape_default())
                    }
                    _ if letter.is_ascii_control() => write!(f, "\\{:03o}", u32::from(letter)),
                    _ => write!(f, "{letter}"),
                })
            }
        }
    }
}

/// C's `%g`.
fn general(value: f64, precision: i32) -> String {
    let scientific = format!("{value:.*e}", precision as usize - 1);
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent if (-4..precision).contains(&exponent) => {
            trimmed(&format!("{value:.*}", (precision - 1 - exponent) as usize))
        }
        exponent => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}
