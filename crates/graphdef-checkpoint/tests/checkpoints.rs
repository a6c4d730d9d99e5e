//! Checkpoints that TensorFlow wrote, by scripts/weight_fixtures.py, whole and damaged.

use std::fs;
use std::path::{Path, PathBuf};

use graphdef_checkpoint::{Checkpoint, Fault, Slice, locate};
use graphdef_tensor::{Array, f16};
use tempfile::TempDir;

fn copy_of(fixture: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    for entry in fs::read_dir(Path::new("../../tests/fixtures").join(fixture)).unwrap().flatten() {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    folder
}

fn ramp(positions: impl IntoIterator<Item = u8>, dims: &[usize]) -> Array<'static> {
    let values = positions.into_iter().map(|position| (f32::from(position) - 2.0) / 4.0);
    Array::vector(values.collect()).reshape(dims).unwrap()
}

#[test]
fn both_formats_give_what_was_saved() {
    for version in ["v1", "v2"] {
        let checkpoint = Checkpoint::open(format!("../../tests/fixtures/kinds/{version}")).unwrap();
        let keys: Vec<&str> = checkpoint.entries().iter().map(|entry| entry.key()).collect();
        assert_eq!(keys, ["emb", "flag", "half", "long", "wide", "words"]);
        assert_eq!(checkpoint.verify(checkpoint.entries()), []);
        let read = |key| checkpoint.read(key).unwrap();
        assert_eq!(read("emb"), ramp(0..200, &[100, 2]));
        assert_eq!(read("wide"), ramp(0..6, &[2, 3]));
        assert_eq!(read("flag"), Array::scalar(true));
        assert_eq!(read("half"), Array::vector([-0.5, -0.25, 0.0].map(f16::from_f32).to_vec()));
        assert_eq!(read("long"), Array::vector(vec![-1i64, 1 << 40]));
        let words = [&b"a"[..], b"", b"\xff\0", b"word"].map(Into::into).to_vec();
        assert_eq!(read("words"), Array::string_vector(words).reshape(&[2, 2]).unwrap());

        let slice =
            |spec: &str| checkpoint.read_slice("emb", &Slice::parse(spec.as_ref()).unwrap());
        assert!(slice("100 2 70,30:-").unwrap().is_borrowed());
        assert_eq!(slice("100 2 69,2:1,1").unwrap(), ramp([139, 141], &[2, 1]));
        assert_eq!(slice("99 2 0,1:-").unwrap_err().fault, Fault::SliceOfOtherShape);
    }
}

#[test]
fn a_faulty_data_file_is_named_with_the_tensor() {
    let folder = copy_of("trained");
    let data = folder.path().join("model.ckpt-100.data-00000-of-00001");
    let fault = || {
        let checkpoint = Checkpoint::open(folder.path().join("model.ckpt-100")).unwrap();
        let error = checkpoint.read("b").unwrap_err();
        assert_eq!((&error.file, error.key.as_deref()), (&data, Some("b")));
        assert_eq!(checkpoint.verify(checkpoint.entries())[0], error);
        error.fault
    };
    let mut bytes = fs::read(&data).unwrap();
    bytes[0] ^= 1;
    fs::write(&data, &bytes).unwrap();
    assert_eq!(fault(), Fault::Checksum);
    fs::write(&data, &bytes[..5]).unwrap();
    assert_eq!(fault(), Fault::Short { found: 5, needed: 12 });
    fs::write(&data, "version https://git-lfs.github.com/spec/v1\n").unwrap();
    assert_eq!(fault(), Fault::LfsPointer);
    fs::remove_file(&data).unwrap();
    assert_eq!(fault(), Fault::Absent);
}

#[test]
fn a_missing_shard_of_version_1_is_named() {
    let folder = copy_of("kinds");
    let shard = folder.path().join("v1-00000-of-00002");
    fs::remove_file(&shard).unwrap();
    let error = Checkpoint::open(folder.path().join("v1")).unwrap_err();
    assert_eq!((error.file, error.fault), (shard, Fault::Absent));
}

#[test]
fn any_file_leads_to_the_prefix() {
    let folder = copy_of("kinds");
    let at = |name: &str| locate::prefixes_at(&folder.path().join(name));
    let named = |names: &[&str]| -> Vec<PathBuf> {
        names.iter().map(|name| folder.path().join(name)).collect()
    };
    for name in ["v2", "v2.index", "v2.data-00001-of-00002"] {
        assert_eq!(at(name), named(&["v2"]));
    }
    for name in ["v1", "v1-00001-of-00002"] {
        assert_eq!(at(name), named(&["v1"]));
    }
    assert_eq!((at("v3"), at("")), (named(&[]), named(&["v1", "v2"])));
    for (listed, found) in [
        ("/elsewhere/v2", &["v2"][..]),
        ("C:\\\\runs\\\\v2", &["v2"]),
        ("../v1-?????-of-00002", &["v1"]),
        ("../trained/model.ckpt-100", &["v1", "v2"]),
    ] {
        let list = format!("model_checkpoint_path: \"{listed}\"\r\n");
        fs::write(folder.path().join("checkpoint"), list).unwrap();
        assert_eq!((at(""), at("checkpoint")), (named(found), named(found)), "{listed}");
    }
}

#[test]
fn a_graph_does_not_take_the_weights_of_another_step() {
    let folder = copy_of("trained");
    let beside = |name: &str| locate::prefixes_beside(&folder.path().join(name)).len();
    let graphs = ["model.ckpt-100.meta", "model.ckpt.meta", "graph.pbtxt", "model.ckpt-7.meta"];
    assert_eq!(graphs.map(beside), [1, 1, 1, 0]);
}
