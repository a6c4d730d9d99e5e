//! Truncates and corrupts the fixtures, from a fixed seed.

use graphdef_checkpoint::Checkpoint;
use graphdef_io::{Model, OpenError, event_file};
use graphdef_proto::Fault;
use graphdef_tensor::Array;
use graphdef_tensor::files::{self, Format};
use rayon::prelude::*;

use crate::fuzz_targets;

const FIXTURES: [&str; 4] =
    ["rnn.pbtxt", "rnn_v2.pbtxt", "training.pbtxt", "linear/saved_model.pbtxt"];
const FLIPS_A_FILE: u64 = 50;

fn text_and_binary(name: &str) -> (Vec<u8>, Vec<u8>) {
    let text = std::fs::read(format!("tests/fixtures/{name}")).unwrap();
    let binary = Model::from_bytes(text.clone()).unwrap().bytes().to_vec();
    (text, binary)
}

fn flipped(bytes: &[u8], seed: u64) -> Vec<u8> {
    let bit = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    let mut damaged = bytes.to_vec();
    damaged[(bit / 8) as usize % bytes.len()] ^= 1 << (bit % 8);
    damaged
}

#[test]
fn a_flipped_bit_never_panics() {
    FIXTURES.par_iter().for_each(|name| {
        let (text, binary) = text_and_binary(name);
        let event = [
            b"\x22",
            &[binary.len() as u8 | 0x80, (binary.len() >> 7) as u8][..],
            &binary,
            b"\xfe\xfe",
        ]
        .concat();
        for seed in 0..FLIPS_A_FILE {
            fuzz_targets::wire(&flipped(&binary, seed));
            fuzz_targets::text(&flipped(&text, seed));
            fuzz_targets::sniff(&flipped(&binary[..200], seed));
            fuzz_targets::events(&flipped(&event, seed));
        }
    });
}

#[test]
fn a_cut_inside_a_field_is_reported_as_truncation() {
    for name in FIXTURES {
        let (_, binary) = text_and_binary(name);
        let mut ends = graphdef_proto::wire::Reader::new(&binary).scan(0, |end, field| {
            *end += field.raw.len();
            Some(*end)
        });
        let mut next_end = 0;
        for length in 5..binary.len() {
            while next_end < length {
                next_end = ends.next().unwrap();
            }
            match Model::from_bytes(binary[..length].to_vec()) {
                Ok(_) => assert_eq!(length, next_end, "{name} opens when cut at {length}"),
                Err(OpenError::Wire { error, .. }) => {
                    let Fault::Truncated { missing } = error.fault else {
                        panic!("{name}: {error}")
                    };
                    assert!(
                        error.offset == length && length + missing as usize <= next_end,
                        "{name}: {error}"
                    );
                }
                Err(other) => panic!("{name} cut at {length}: {other}"),
            }
        }
    }
}

#[test]
fn a_record_cut_short_after_the_graph_is_no_obstacle() {
    let (_, graph) = text_and_binary(FIXTURES[0]);
    let file = event_file(graph[..].into(), 1.0, 0).to_vec();
    for length in (1..file.len()).step_by(7) {
        assert!(Model::from_bytes(file[..length].to_vec()).is_err());
        assert_eq!(
            Model::from_bytes([&file[..], &file[..length]].concat()).unwrap().bytes(),
            graph
        );
    }
}

#[test]
fn a_damaged_checkpoint_never_gives_another_value() {
    let read = |name: &str| std::fs::read(format!("tests/fixtures/{name}")).unwrap();
    let trained =
        ["index", "data-00000-of-00001"].map(|it| read(&format!("trained/model.ckpt-100.{it}")));
    for files in [&trained[..], &[read("kinds/v1-00000-of-00002")]] {
        let open = |files: &[Vec<u8>]| {
            fuzz_targets::checkpoint(&files.join(&b"\xfe\xfe\xfe"[..]));
            Checkpoint::from_bytes(
                files[0].clone().into(),
                files.get(1).map(|it| it.clone().into()),
            )
        };
        let sound = open(files).unwrap();
        for (which, file) in files.iter().enumerate() {
            let cuts = (0..file.len()).map(|length| file[..length].to_vec());
            for damaged in cuts.chain((0..20 * FLIPS_A_FILE).map(|seed| flipped(file, seed))) {
                let mut files = files.to_vec();
                files[which] = damaged;
                let Ok(checkpoint) = open(&files) else { continue };
                assert_eq!(checkpoint.entries().len(), sound.entries().len());
                for key in sound.entries().iter().map(|entry| entry.key()) {
                    assert!(checkpoint.read(key).ok().is_none_or(|it| Ok(it) == sound.read(key)));
                }
            }
        }
    }
}

#[test]
fn a_damaged_array_file_never_panics() {
    let arrays = [("a/b".to_owned(), Array::vector(vec![1f32, 2.0]))];
    for format in [Format::Npy, Format::Npz, Format::Safetensors] {
        let mut file = Vec::new();
        files::write_all(format, &arrays, &mut file).unwrap();
        (0..20 * FLIPS_A_FILE).for_each(|seed| fuzz_targets::arrays(&flipped(&file, seed)));
        assert!((0..file.len()).all(|length| files::read(&file[..length]).is_err()), "{format}");
    }
}
