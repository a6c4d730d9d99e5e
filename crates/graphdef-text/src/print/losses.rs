//! The count of what JSON leaves out.

use std::fmt;
use std::ops::AddAssign;

/// What was left out because JSON has no form for it. It displays as a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JsonLosses {
    /// Fields that the schemas do not know.
    pub unknown_fields: u64,
    /// NaNs that had a sign or a payload.
    pub nan_bits: u64,
}

impl AddAssign for JsonLosses {
    fn add_assign(&mut self, more: JsonLosses) {
        self.unknown_fields += more.unknown_fields;
        self.nan_bits += more.nan_bits;
    }
}

impl fmt::Display for JsonLosses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let losses = [
            (self.unknown_fields, "", "unknown field"),
            (self.nan_bits, "the sign or payload of ", "NaN"),
        ];
        let phrases = losses.iter().filter(|loss| loss.0 > 0).map(|(count, part, thing)| {
            format!("{part}{count} {thing}{}", if *count == 1 { "" } else { "s" })
        });
        f.write_str(&phrases.collect::<Vec<_>>().join(" and "))
    }
}
