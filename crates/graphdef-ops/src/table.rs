//! Reads the table that `scripts/op_registry/pack.py` writes. Numbers are little-endian.
//!
//! ```text
//! table       u32 count, count x (u32 start, u32 end), records sorted by name
//! record      name, u8 flags, u8 cpu, u16 length, OpDef, differences
//! flags       a bit for each release that has the op; 0x80 if 1.15 has it in contrib
//! cpu         a bit for each release in which a CPU can run the op
//! difference  attr name, u8 release, u64 set of allowed types (0: the release lacks the attr)
//! name        u8 length, bytes
//! ```

use std::hash::BuildHasher;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use byteorder::{ByteOrder, LittleEndian};
use foldhash::fast::FixedState;
use graphdef_proto::{DataType, OpView};

use crate::Release;

static TABLE: &[u8] = include_bytes!("ops.bin");

const CONTRIB_FLAG: u8 = 0x80;
const ATTR_ABSENT: u64 = 0;
const ANY_TYPE: u64 = u64::MAX;

/// An op that at least one [`Release`] has.
#[derive(Clone, Copy, Debug)]
pub struct RegisteredOp {
    flags: u8,
    cpu: u8,
    definition: OpView<'static>,
    /// Where a release's attrs differ from `definition`.
    differences: &'static [u8],
}

/// Finds an op by name. Internal ops such as `_Arg` are included, because import accepts them.
pub fn lookup(name: &str) -> Option<RegisteredOp> {
    /// The position of the op that was last found with each hash. A graph has few kinds of op.
    static RECENT: [AtomicU16; 1024] = [const { AtomicU16::new(0) }; 1024];
    let name_at = |bounds: &[u8; 8]| split_name(record(bounds)).0;
    let recent = &RECENT[FixedState::default().hash_one(name) as usize % RECENT.len()];
    let mut position = usize::from(recent.load(Relaxed));
    if name_at(&index()[position]) != name.as_bytes() {
        position = index().binary_search_by_key(&name.as_bytes(), name_at).ok()?;
        recent.store(position as u16, Relaxed);
    }
    Some(RegisteredOp::at(&index()[position]))
}

/// Every op, in name order.
pub fn all() -> impl Iterator<Item = RegisteredOp> {
    index().iter().map(RegisteredOp::at)
}

fn index() -> &'static [[u8; 8]] {
    &TABLE[4..].as_chunks().0[..LittleEndian::read_u32(TABLE) as usize]
}

fn record(bounds: &[u8; 8]) -> &'static [u8] {
    let records = &TABLE[4 + size_of_val(index())..];
    &records[LittleEndian::read_u32(bounds) as usize..LittleEndian::read_u32(&bounds[4..]) as usize]
}

fn split_name(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes[1..].split_at(bytes[0].into())
}

fn type_bit(dtype: DataType) -> u64 {
    1u64.checked_shl(dtype.0 as u32).unwrap_or(0)
}

impl RegisteredOp {
    fn at(bounds: &[u8; 8]) -> RegisteredOp {
        let (_, rest) = split_name(record(bounds));
        let length = LittleEndian::read_u16(&rest[2..]);
        let (definition, differences) = rest[4..].split_at(length.into());
        RegisteredOp {
            flags: rest[0],
            cpu: rest[1],
            definition: OpView::new(definition),
            differences,
        }
    }

    /// The op's name.
    pub fn name(self) -> &'static str {
        self.definition.name()
    }

    /// The definition in the latest release that has the op.
    pub fn definition(self) -> OpView<'static> {
        self.definition
    }

    /// Whether the release has the op; for 1.15, in its core or in its contrib.
    pub fn is_in(self, release: Release) -> bool {
        self.flags & (1 << release as u8) != 0
    }

    /// Whether the release has a kernel of the op for the CPU, its own or XLA's, or needs none.
    pub fn runs_on_cpu(self, release: Release) -> bool {
        self.cpu & (1 << release as u8) != 0
    }

    /// Whether 1.15 has the op only once `tf.contrib` is loaded.
    pub fn is_contrib(self) -> bool {
        self.flags & CONTRIB_FLAG != 0
    }

    /// Whether the release has the op, and the op has this attr there.
    pub fn has_attr(self, release: Release, attr: &str) -> bool {
        self.allowed_types(release, attr) != ATTR_ABSENT
    }

    /// Whether the release has the attr, and its list of allowed types, if any, holds `dtype`.
    pub fn allows_type(self, release: Release, attr: &str, dtype: DataType) -> bool {
        self.allowed_types(release, attr) & type_bit(dtype) != 0
    }

    fn allowed_types(self, release: Release, attr: &str) -> u64 {
        if !self.is_in(release) {
            return ATTR_ABSENT;
        }
        let mut differences = self.differences;
        while !differences.is_empty() {
            let (name, rest) = split_name(differences);
            if name == attr.as_bytes() && rest[0] == release as u8 {
                return LittleEndian::read_u64(&rest[1..]);
            }
            differences = &rest[9..];
        }
        let Some(attr) = self.definition.attr(attr) else { return ATTR_ABSENT };
        let types = attr.allowed_values().unwrap_or_default().types();
        types.map(type_bit).reduce(|set, bit| set | bit).unwrap_or(ANY_TYPE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn releases_of(name: &str) -> [bool; 4] {
        Release::ALL.map(|release| lookup(name).unwrap().is_in(release))
    }

    #[test]
    fn finds_every_op_by_its_name() {
        assert!(all().filter(|op| op.is_in(Release::LATEST)).count() > 1900);
        assert!(all().all(|op| lookup(op.name()).is_some_and(|found| found.name() == op.name())));
        assert!(lookup("").is_none() && lookup("Conv2").is_none());
    }

    #[test]
    fn knows_when_ops_came_and_went() {
        assert_eq!(releases_of("_Arg"), [true; 4]);
        assert_eq!(releases_of("BatchMatMulV3"), [false, false, true, true]);
        assert_eq!(releases_of("GatherTree"), [true, false, false, false]);
        assert!(lookup("GatherTree").unwrap().is_contrib());
        assert!(!lookup("Add").unwrap().is_contrib());
    }

    #[test]
    fn knows_what_a_cpu_can_run() {
        let on_cpu = |name| Release::ALL.map(|release| lookup(name).unwrap().runs_on_cpu(release));
        for name in ["MatMul", "Placeholder", "NoOp", "AccumulateNV2", "XlaDot"] {
            assert_eq!(on_cpu(name), [true; 4], "{name}");
        }
        assert_eq!([on_cpu("CudnnRNN"), on_cpu("NcclAllReduce")], [[false; 4]; 2]);
        assert_eq!(on_cpu("BoostedTreesPredict"), [true, true, false, false]);
    }

    #[test]
    fn knows_when_attrs_and_types_came() {
        let pool = lookup("MaxPool").unwrap();
        assert!(!pool.has_attr(Release::V2_3, "explicit_paddings"));
        assert!(pool.has_attr(Release::V2_12, "explicit_paddings"));
        assert!(!pool.has_attr(Release::LATEST, "dilations"));
        let add = lookup("AddV2").unwrap();
        assert!(!add.allows_type(Release::V1_15, "T", DataType::UINT32));
        assert!(add.allows_type(Release::LATEST, "T", DataType::UINT32));
        assert!(add.allows_type(Release::V1_15, "T", DataType::FLOAT));
    }
}
