//! Turns a message, written in the order of its text, into what TensorFlow would serialize.

use graphdef_proto::MapKey;
use graphdef_proto::schema::{Kind, Label, Message};
use graphdef_proto::wire::{self, Reader, Value};
use smallvec::SmallVec;

/// The offsets, ascending, of the map entries that a later one replaces.
pub(super) fn replaced_entries(bytes: &[u8], message: &Message) -> Vec<usize> {
    let mut entries: SmallVec<[(MapKey, usize); 16]> = SmallVec::new();
    for found in Reader::new(bytes) {
        if let Value::Bytes(entry) = found.value
            && let Some(Kind::Message(entry_type)) =
                message.field(found.number).map(|field| field.kind)
            && entry_type.is_map_entry
        {
            entries.push((
                MapKey::of(found.number, entry, entry_type),
                wire::offset_in(bytes, found.raw),
            ));
        }
    }
    entries.sort_unstable();
    let mut replaced: Vec<usize> =
        entries.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[0].1).collect();
    replaced.sort_unstable();
    replaced
}

/// Sorts the fields from `start` on by number, unknown ones last, joins the runs of each packed
/// field and drops the `replaced` entries. The heaviest field, which may be a model's weights,
/// moves within the buffer and is never held twice.
pub(super) fn sort_fields(
    bytes: &mut Vec<u8>,
    start: usize,
    message: &Message,
    replaced: &[usize],
) {
    let unknown = message.fields.len();
    // A field's group, and the length of its end that is kept: all of it, or a run's values.
    let classify = |found: wire::Field| match (
        message.known_field(found.number, found.value.wire_type()),
        found.value,
    ) {
        (Some(field), Value::Bytes(run)) if field.label == Label::Packed => {
            (field.position.into(), run.len())
        }
        (Some(field), _) if field.label != Label::Packed => {
            (field.position.into(), found.raw.len())
        }
        _ => (unknown, found.raw.len()),
    };
    let mut sizes = [0; u64::BITS as usize + 1];
    for (group, length) in Reader::new(&bytes[start..]).map(classify) {
        sizes[group] += length;
    }
    let heaviest = (0..=unknown).max_by_key(|&group| sizes[group]).unwrap_or(unknown);

    let mut groups = vec![Vec::new(); unknown + 1];
    let mut replaced = replaced.iter().peekable();
    let (mut read, mut written) = (start, start);
    while let Some(found) = Reader::new(&bytes[read..]).next() {
        let (group, length) = classify(found);
        let is_replaced = replaced.next_if_eq(&&(read - start)).is_some();
        read += found.raw.len();
        if !is_replaced && group == heaviest {
            bytes.copy_within(read - length..read, written);
            written += length;
        } else if !is_replaced {
            groups[group].extend_from_slice(&bytes[read - length..read]);
        }
    }
    bytes.truncate(written);

    let mut before = Vec::new();
    for (group, content) in groups.into_iter().enumerate().filter(|&(group, _)| sizes[group] > 0) {
        let side = if group <= heaviest { &mut before } else { &mut *bytes };
        if let Some(field) = message.fields.get(group).filter(|field| field.label == Label::Packed)
        {
            wire::put_header(side, field.number, sizes[group]);
        }
        side.extend_from_slice(&content);
    }
    bytes.splice(start..start, before);
}
