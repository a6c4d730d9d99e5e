//! Seeded random messages, written straight from the schema tables.

use graphdef_proto::schema::{self, Field, Kind, Label, Message};
use graphdef_proto::wire::{self, WireType};
use proptest::prelude::{Rng, RngExt};
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::field;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// As TensorFlow serializes, with only what JSON can hold.
    Plain,
    /// The same, with unknown fields and every kind of NaN.
    Marked,
    /// Out of order, repeated, unpacked and with explicit defaults.
    Messy,
}

pub struct Generator {
    random: TestRng,
    style: Style,
    /// The fields that may still be written.
    budget: usize,
}

pub fn message(seed: u64, root: &'static Message, style: Style) -> Vec<u8> {
    let seed = [(seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes(); 2].concat();
    Generator { random: TestRng::from_seed(RngAlgorithm::XorShift, &seed), style, budget: 250 }
        .message(root, 0)
}

impl Generator {
    fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound)
    }

    fn message(&mut self, message: &'static Message, depth: usize) -> Vec<u8> {
        if *message == schema::GOOGLE_ANY {
            return self.any();
        }
        let (mut parts, mut present) = (Vec::new(), 0);
        for field in message.fields {
            let rarity =
                if field.rivals.count_ones() > 1 { field.rivals.count_ones() as usize } else { 2 };
            let is_wanted = depth < 2 || self.below(rarity) == 0;
            if !is_wanted
                || self.budget == 0
                || present & field.rivals != 0 && self.style != Style::Messy
            {
                continue;
            }
            self.budget -= 1;
            present |= field.rivals;
            let count = if field.is_repeated() || self.style == Style::Messy {
                1 + self.below(3)
            } else {
                1
            };
            self.values(field, count, depth, &mut parts);
            if self.style == Style::Marked && self.below(10) == 0 {
                parts.push(
                    [&b"\xf8\x07\x05"[..], b"\xfa\x07\x02\xff\n", b"\xfb\x07\x08\x01\xfc\x07"]
                        [self.below(3)]
                    .to_vec(),
                );
            }
        }
        if self.style == Style::Messy && self.below(2) == 0 {
            for index in 1..parts.len() {
                parts.swap(index, self.below(index + 1));
            }
        }
        parts.concat()
    }

    fn values(
        &mut self,
        field: &'static Field,
        count: usize,
        depth: usize,
        parts: &mut Vec<Vec<u8>>,
    ) {
        let is_messy = self.style == Style::Messy;
        if field.label == Label::Packed && (!is_messy || self.below(2) == 0) {
            let run: Vec<u8> = (0..count.pow(3)).flat_map(|_| self.value(field, depth)).collect();
            return parts.push(super::field(field.number, &run));
        }
        for index in 0..count {
            let value = match field.kind {
                Kind::Message(entry) if entry.is_map_entry => {
                    self.entry(entry, if is_messy { index % 2 } else { count - index }, depth)
                }
                _ => self.value(field, depth),
            };
            let is_default = if field.wire_type == WireType::Bytes {
                value.is_empty()
            } else {
                value.iter().all(|&byte| byte == 0)
            };
            if is_messy || !is_default || field.label != Label::Implicit {
                parts.push(tagged(field, &value));
            }
        }
    }

    fn entry(&mut self, entry: &'static Message, key: usize, depth: usize) -> Vec<u8> {
        let key = match entry.fields[0].wire_type {
            WireType::Bytes => ["", "T", "Tidx", "é"][key].into(),
            WireType::Fixed64 => (key as u64).to_le_bytes().to_vec(),
            _ => vec![key as u8],
        };
        [
            tagged(&entry.fields[0], &key),
            tagged(&entry.fields[1], &self.value(&entry.fields[1], depth)),
        ]
        .concat()
    }

    fn any(&mut self) -> Vec<u8> {
        if self.below(3) == 0 {
            return [field(1, b"example.org/Unknown"), field(2, b"\xff")].concat();
        }
        let payload = [field(1, &field(1, b"x:0")), field(2, b"vocabulary.txt")].concat();
        [field(1, b"type.googleapis.com/tensorflow.AssetFileDef"), field(2, &payload)].concat()
    }

    fn value(&mut self, field: &'static Field, depth: usize) -> Vec<u8> {
        let bits = match self.below(4) {
            0 => self.below(3) as u64,
            1 => self.random.next_u64() >> self.below(64),
            2 => [u64::MAX, 1 << 63, 1 << 31, 0x7f7f_ffff, 0x7f80_0000][self.below(5)],
            _ => self.random.next_u64(),
        };
        let is_marked = self.style == Style::Marked;
        let varint = |value| {
            let mut bytes = Vec::new();
            wire::put_varint(&mut bytes, value);
            bytes
        };
        match field.kind {
            Kind::Message(inner) => self.message(inner, depth + 1),
            Kind::Bool => varint(bits & 1),
            Kind::Int32 => varint(bits as i32 as u64),
            Kind::Enum(_) => varint(bits % 40),
            Kind::Uint32 => varint(bits & u64::from(u32::MAX)),
            Kind::Int64 | Kind::Uint64 | Kind::Sint64 => varint(bits),
            Kind::Float if f32::from_bits(bits as u32).is_nan() && !is_marked => {
                1f32.to_le_bytes().into()
            }
            Kind::Double if f64::from_bits(bits).is_nan() && !is_marked => {
                1f64.to_le_bytes().into()
            }
            Kind::Float => (bits as u32).to_le_bytes().into(),
            Kind::Double | Kind::Fixed64 => bits.to_le_bytes().into(),
            Kind::Bytes => (0..self.length()).map(|_| self.random.next_u32() as u8).collect(),
            Kind::String | Kind::UncheckedString => {
                let letters = [
                    "a",
                    "/",
                    " ",
                    "\"",
                    "'",
                    "\\",
                    "\n",
                    "#",
                    "é",
                    "😀",
                    "\u{1}",
                    "#@graphdef-tools/brief",
                ];
                (0..self.length())
                    .flat_map(|_| letters[self.below(letters.len())].bytes())
                    .collect()
            }
        }
    }

    fn length(&mut self) -> usize {
        let bound = if self.below(30) == 0 { 3000 } else { 12 };
        self.below(bound)
    }
}

fn tagged(schema: &Field, value: &[u8]) -> Vec<u8> {
    if schema.wire_type == WireType::Bytes {
        return field(schema.number, value);
    }
    let mut bytes = Vec::new();
    wire::put_tag(&mut bytes, schema.number, schema.wire_type);
    [&bytes, value].concat()
}
