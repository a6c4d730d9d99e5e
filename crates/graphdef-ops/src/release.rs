//! The releases that the registry describes.

use std::fmt;

/// A TensorFlow release. It displays as `1.15`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Release {
    /// TensorFlow 1.15, with `tf.contrib`.
    V1_15,
    /// TensorFlow 2.3.
    V2_3,
    /// TensorFlow 2.12.
    V2_12,
    /// TensorFlow 2.22.
    V2_22,
}

impl Release {
    /// Oldest first.
    pub const ALL: [Release; 4] = [Self::V1_15, Self::V2_3, Self::V2_12, Self::V2_22];
    /// The newest release that the registry knows.
    pub const LATEST: Release = Self::V2_22;

    /// Its version, as in `2.22`.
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
