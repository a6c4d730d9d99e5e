//! Array files, against bytes that follow the formats' own descriptions.

use graphdef_proto::DataType;
use graphdef_tensor::files::{self, Contents, FileError, Format, Obstacle, entry_name};
use graphdef_tensor::{Array, bf16};

fn npy(code: &str, is_column_major: &str, dims: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': {code}, 'fortran_order': {is_column_major}, 'shape': ({dims})}}\n");
    [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), data].concat()
}

fn shown(file: &[u8]) -> String {
    match files::read(file) {
        Ok(Contents::One(array)) => array.to_string(),
        Ok(named) => format!("{named:?}"),
        Err(error) => error.to_string(),
    }
}

#[test]
fn every_layout_of_numpy_is_read() {
    assert_eq!(shown(&npy("'>i2'", "False", "2,", &[1, 0, 255, 254])), "int16 [2] {256, -2}");
    let columns = npy("'|u1'", "True", "2L, 3L", &[1, 4, 2, 5, 3, 6]);
    assert_eq!(shown(&columns), "uint8 [2,3] {1, 2, 3, 4, 5, 6}");
    assert_eq!(shown(&npy("'|S2'", "False", "2,", b"a\0bc")), r#"string [2] {"a", "bc"}"#);
    assert_eq!(shown(&npy("'<U2'", "False", "", b"\xe9\0\0\0\0\0\0\0")), r#"string [] {"é"}"#);
}

#[test]
fn what_is_no_plain_array_is_refused() {
    let error = |code, dims| files::read(&npy(code, "False", dims, b"1234")).unwrap_err();
    assert!(matches!(error("'|O'", "1,"), FileError::Pickled));
    assert!(matches!(error("[('a', '<f4')]", "1,"), FileError::Type(_)));
    assert!(matches!(error("'|S0'", "99999999999,"), FileError::Type(_)));
    assert!(matches!(error("'<f4'", "4294967296, 4294967296"), FileError::Damaged(..)));
}

#[test]
fn archives_give_back_what_was_written_without_a_copy() {
    let arrays = vec![
        ("y:0".to_owned(), Array::scalar(7i64).repeat(&[3, 9000]).unwrap()),
        ("a/b".to_owned(), Array::vector(vec![bf16::ONE])),
        ("none".to_owned(), Array::zeros(DataType::BOOL, &[0, 2]).unwrap()),
    ];
    for format in [Format::Npz, Format::Safetensors] {
        let mut file = Vec::new();
        files::write_all(format, &arrays, &mut file).unwrap();
        let Contents::Named(read) = files::read(&file).unwrap() else { panic!("{format}") };
        assert!(read == arrays && read[0].1.is_borrowed(), "{format}");
        assert!(matches!(files::read(&file[..file.len() - 1]), Err(FileError::Damaged(..))));
    }
}

#[test]
fn strings_are_not_written_with_loss() {
    assert_eq!(Format::Npz.admit(&Array::string("a\0b")), Ok(()));
    assert_eq!(Format::Npz.admit(&Array::string("a\0")), Err(Obstacle::EndsInZero));
    assert!(Format::Safetensors.admit(&Array::string("a")).is_err());
}

#[test]
fn no_name_leads_out_of_an_archive() {
    let names = ["../a", "a/../../b", "/etc/a", "C:/a", "a\\b\n", "x:0", "a/.ATTRIBUTES/b..c"];
    let expected =
        ["%2E./a", "a/%2E./%2E./b", "%2Fetc/a", "C%3A/a", "a%5Cb%0A", "x:0", "a/.ATTRIBUTES/b..c"];
    assert_eq!(names.map(entry_name), expected);
}
