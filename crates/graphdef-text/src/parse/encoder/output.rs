//! Wire bytes under construction, where a field's length is known only once it ends.

use graphdef_proto::wire::{self, WireType};

#[derive(Default)]
pub(super) struct Output {
    pub bytes: Vec<u8>,
    /// The length-delimited fields that have not ended, outermost first.
    open: Vec<Prefix>,
}

/// The room left for a length.
#[derive(Clone, Copy)]
struct Prefix {
    /// Where the payload starts.
    end: usize,
    width: usize,
}

impl Output {
    #[inline(always)]
    pub fn open(&mut self, number: u32) {
        wire::put_tag(&mut self.bytes, number, WireType::Bytes);
        self.bytes.push(0);
        self.open.push(Prefix { end: self.bytes.len(), width: 1 });
    }

    /// Where the payload at this depth starts. The root has depth 0.
    pub fn start_at(&self, depth: usize) -> usize {
        depth.checked_sub(1).map_or(0, |index| self.open[index].end)
    }

    /// Where the innermost payload starts.
    #[inline(always)]
    pub fn start(&self) -> usize {
        self.open.last().map_or(0, |prefix| prefix.end)
    }

    /// The innermost payload so far.
    #[inline(always)]
    pub fn payload(&self) -> &[u8] {
        &self.bytes[self.start()..]
    }

    #[inline(always)]
    pub fn close(&mut self) {
        let Some(prefix) = self.open.pop() else { return };
        let length = self.bytes.len() - prefix.end;
        if length < 0x80 && prefix.width == 1 {
            self.bytes[prefix.end - 1] = length as u8;
        } else {
            self.write_long_length(prefix, length);
        }
    }

    fn write_long_length(&mut self, prefix: Prefix, length: usize) {
        let (start, width) = (prefix.end - prefix.width, wire::varint_len(length as u64));
        if width != prefix.width {
            self.bytes.resize(self.bytes.len().max(start + width + length), 0);
            self.bytes.copy_within(prefix.end..prefix.end + length, start + width);
            self.bytes.truncate(start + width + length);
        }
        for (index, byte) in self.bytes[start..start + width].iter_mut().enumerate() {
            *byte = (length >> (7 * index)) as u8 & 0x7f | u8::from(index + 1 < width) << 7;
        }
    }

    /// Removes the header of the innermost field and leaves its payload in its place.
    pub fn unwrap(&mut self, number: u32) {
        let Some(prefix) = self.open.pop() else { return };
        self.bytes.drain(
            prefix.end - prefix.width - wire::varint_len(u64::from(number) << 3)..prefix.end,
        );
    }

    /// Gives every open field room for the length it has reached. Done now and then, this moves a
    /// large tensor while it is still small, not once for each message around it when it is whole.
    pub fn widen(&mut self) {
        let mut end = self.bytes.len();
        let lack = |prefix: &Prefix, end: usize| {
            wire::varint_len((end - prefix.end) as u64).saturating_sub(prefix.width)
        };
        let lacks: Vec<usize> = self.open.iter().map(|prefix| lack(prefix, end)).collect();
        let mut shift: usize = lacks.iter().sum();
        self.bytes.resize(end + shift, 0);
        for (prefix, lack) in self.open.iter_mut().zip(lacks).rev() {
            if shift == 0 {
                break;
            }
            self.bytes.copy_within(prefix.end..end, prefix.end + shift);
            end = prefix.end;
            *prefix = Prefix { end: prefix.end + shift, width: prefix.width + lack };
            shift -= lack;
        }
    }
}
