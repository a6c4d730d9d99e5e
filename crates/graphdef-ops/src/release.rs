//! The releases that the registry describes.

use std::fmt;
use std::str::FromStr;

/// A TensorFlow release. It displays as, and parses from, `1.15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Release {
    V1_15,
    V2_3,
    V2_12,
    V2_22,
}

impl Release {
    /// Oldest first.
    pub const ALL: [Release; 4] = [Self::V1_15, Self::V2_3, Self::V2_12, Self::V2_22];
    pub const LATEST: Release = Self::V2_22;

    pub fn name(self) -> &'static str {
        match self {
            Self::V1_15 => "1.15",
            Self::V2_3 => "2.3",
            Self::V2_12 => "2.12",
            Self::V2_22 => "2.22",
        }
    }

    /// The version that a graph's `min_consumer` and `bad_consumers` are held against.
    pub fn graph_version(self) -> i32 {
        match self {
            Self::V1_15 => 134,
            Self::V2_3 => 440,
            Self::V2_12 => 1395,
            Self::V2_22 => 2474,
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Release {
    type Err = String;

    /// A patch number is ignored, since patches add no ops.
    fn from_str(text: &str) -> Result<Release, String> {
        let matches = |release: &Release| text.split('.').take(2).eq(release.name().split('.'));
        Self::ALL.into_iter().find(matches).ok_or_else(|| {
            format!("the known releases are {}", Self::ALL.map(Release::name).join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_with_or_without_a_patch_number() {
        assert_eq!("1.15.5".parse(), Ok(Release::V1_15));
        assert_eq!("2.3".parse(), Ok(Release::V2_3));
        assert!("2.2".parse::<Release>().is_err());
    }
}
