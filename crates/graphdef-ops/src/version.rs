//! Any release number, and the known releases around it.

use std::fmt;
use std::str::FromStr;

use crate::Release;

/// A release number such as `2.8`, known to the registry or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    major: u16,
    minor: u16,
}

/// A text that is no release number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotAVersion;

impl Version {
    /// The latest known release that is not after this one.
    pub fn known_before(self) -> Option<Release> {
        Release::ALL.into_iter().rfind(|&release| Version::from(release) <= self)
    }

    /// The earliest known release that is not before this one.
    pub fn known_after(self) -> Option<Release> {
        Release::ALL.into_iter().find(|&release| Version::from(release) >= self)
    }
}

impl From<Release> for Version {
    fn from(release: Release) -> Version {
        let (major, minor) = match release {
            Release::V1_15 => (1, 15),
            Release::V2_3 => (2, 3),
            Release::V2_12 => (2, 12),
            Release::V2_22 => (2, 22),
        };
        Version { major, minor }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl FromStr for Version {
    type Err = NotAVersion;

    /// A patch number is ignored, since patches add no ops.
    fn from_str(text: &str) -> Result<Version, NotAVersion> {
        let mut numbers = text.split('.').map(str::parse);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(Version { major, minor }),
            _ => Err(NotAVersion),
        }
    }
}

impl fmt::Display for NotAVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("write a release number such as 2.15")
    }
}

impl std::error::Error for NotAVersion {}

#[cfg(test)]
mod tests {
    use super::*;
    use Release::*;

    #[test]
    fn any_number_has_known_neighbours() {
        let around =
            |text: &str| text.parse().map(|v: Version| (v.known_before(), v.known_after()));
        assert_eq!(around("1.15.5"), Ok((Some(V1_15), Some(V1_15))));
        assert_eq!(around("2.8.0-rc1"), Ok((Some(V2_3), Some(V2_12))));
        assert_eq!(around("1.4"), Ok((None, Some(V1_15))));
        assert_eq!(around("3.0"), Ok((Some(V2_22), None)));
        assert_eq!([around("2"), around("2.x")], [Err(NotAVersion); 2]);
    }
}
