//! The expected elements and refusals are those of TensorFlow 2.22's ParseTensor.

use graphdef_proto::types::TensorProto;
use graphdef_proto::{DataType as T, Shape, TensorFault, TensorView};
use graphdef_tensor::{Array, DecodeError, LiteralError, Scalar, TensorFlowStyle};
use prost::Message;

fn proto(dtype: T, dims: &str, fill: impl FnOnce(&mut TensorProto)) -> Vec<u8> {
    let tensor_shape = Some(dims.parse::<Shape>().unwrap().to_proto());
    let mut tensor = TensorProto { dtype: dtype.0, tensor_shape, ..TensorProto::default() };
    fill(&mut tensor);
    tensor.encode_to_vec()
}

fn content(dtype: T, dims: &str, bytes: &'static [u8]) -> Vec<u8> {
    proto(dtype, dims, |tensor| tensor.tensor_content = bytes.into())
}

fn ints(dtype: T, dims: &str, values: &[i32]) -> Vec<u8> {
    proto(dtype, dims, |tensor| tensor.int_val = values.to_vec())
}

fn decode(bytes: &[u8]) -> Result<Array<'_>, DecodeError> {
    Array::decode(TensorView::new(bytes), 1 << 20)
}

#[test]
fn elements_are_those_that_tensorflow_reads() {
    const SMALL: &[u8] = b"\x7f\x80\x7c\x38";
    for (bytes, expected) in [
        (ints(T::INT4, "4", &[-1, 9, 18]), "-1 -7 2 2"),
        (ints(T::UINT4, "4", &[-1, 9, 18]), "15 9 2 2"),
        (ints(T::INT2, "4", &[-1, 9, 18]), "-1 1 -2 -2"),
        (content(T::UINT2, "2", b"\xff\x19"), "3 1"),
        (ints(T::UINT8, "2", &[257, -1, 5]), "1 255"),
        (ints(T::QINT8, "2", &[257, -1]), "1 -1"),
        (ints(T::UINT32, "1", &[3]), "0"),
        (content(T::FLOAT8_E5M2, "4", SMALL), "NaN -0.0 inf 0.5"),
        (content(T::FLOAT8_E4M3FN, "4", SMALL), "NaN -0.0 384.0 1.0"),
        (content(T::FLOAT8_E4M3FNUZ, "4", SMALL), "240.0 NaN 192.0 0.5"),
        (content(T::FLOAT8_E4M3B11FNUZ, "4", SMALL), "30.0 NaN 24.0 0.0625"),
        (content(T::FLOAT8_E5M2FNUZ, "4", SMALL), "57344.0 NaN 32768.0 0.25"),
        (content(T::FLOAT4_E2M1FN, "3", b"\x01\x07\x0f"), "0.5 6.0 -6.0"),
        (
            proto(T::FLOAT8_E4M3FN, "3", |t| t.float8_val = vec![1, 64].into()),
            "0.001953125 2.0 2.0",
        ),
        (proto(T::COMPLEX64, "2", |t| t.scomplex_val = vec![1., 2., 3.]), "1.0+2.0j 1.0+2.0j"),
        (proto(T::COMPLEX64, "1", |t| t.scomplex_val = vec![1.]), "0.0+0.0j"),
        (proto(T::HALF, "1", |t| t.half_val = vec![80896]), "1.0"),
        (proto(T::FLOAT, "1", |t| t.float_val = vec![1., 2.]), "1.0"),
        (proto(T::BOOL, "2", |t| t.bool_val = vec![true]), "true true"),
        (proto(T::UINT64, "", |t| t.uint64_val = vec![u64::MAX]), "18446744073709551615"),
        (proto(T::STRING, "2", |_| ()), r#""" """#),
        (proto(T::STRING, "3", |t| t.string_val = vec!["a".into(), "b".into()]), r#""a" "b" "b""#),
        (content(T::STRING, "2", b"\x01\x01ab"), r#""a" "b""#),
        (content(T::STRING, "1", b"\x81\x80\x80\x80\x10a"), r#""a""#),
        (content(T::FLOAT, "0", b"abc"), ""),
    ] {
        let text =
            |all: Vec<Scalar>| all.iter().map(Scalar::to_string).collect::<Vec<_>>().join(" ");
        let array = decode(&bytes).unwrap();
        assert_eq!(text(array.elements().collect()), expected);
        assert_eq!(text(Scalar::all_in(TensorView::new(&bytes)).unwrap().collect()), expected);
        let written = array.encode().to_vec();
        assert_eq!(text(decode(&written).unwrap().elements().collect()), expected);
    }
}

#[test]
fn what_tensorflow_cannot_load_is_refused() {
    for (bytes, fault) in [
        (content(T::FLOAT, "1", b"abcde"), TensorFault::Length { found: 5, needed: 4 }),
        (content(T::INT4, "2", b"\x11"), TensorFault::Length { found: 1, needed: 2 }),
        (content(T::BOOL, "2", b"\x02\x01"), TensorFault::Bool),
        (content(T::STRING, "2", b"\x01\x01abc"), TensorFault::Strings),
        (content(T::STRING, "2", b"\x01\x02ab"), TensorFault::Strings),
        (content(T::STRING, "1", b"\x81\x80\x80\x80\x80\x00a"), TensorFault::Strings),
        (ints(T::INT32, "?", &[1]), TensorFault::Shape),
        (ints(T::INT32, &"1,".repeat(255), &[1]), TensorFault::Shape),
        (ints(T::INT32, "4611686018427387904,4,0", &[]), TensorFault::Shape),
        (ints(T::INT32.to_ref(), "", &[1]), TensorFault::Type(T::INT32.to_ref())),
    ] {
        assert_eq!(decode(&bytes), Err(fault.into()));
        assert!(TensorView::new(&bytes).words().is_none());
    }
}

#[test]
fn a_huge_constant_of_one_value_is_never_written_out() {
    let bytes = ints(T::INT32, "1000000,1000000", &[7]);
    assert_eq!(decode(&bytes), Err(DecodeError::TooLarge { most_bytes: 1 << 20 }));
    let decoded = Array::decode(TensorView::new(&bytes), usize::MAX).unwrap();
    assert_eq!(Array::parse("7", T::INT32, &decoded.shape()).unwrap(), decoded);
    assert_eq!(decoded.get(999_999_999_999), Some(Scalar::Int(7)));
    assert_eq!(decoded.encode().to_vec(), bytes);
}

#[test]
fn whole_elements_are_borrowed_at_any_alignment() {
    let listed = proto(T::FLOAT, "2", |tensor| tensor.float_val = vec![1.5, 2.0]);
    for offset in 0..4 {
        let shifted = [&vec![0; offset][..], &listed].concat();
        let array = Array::decode(TensorView::new(&shifted[offset..]), 0).unwrap();
        assert!(array.is_borrowed());
        assert_eq!(*array.values::<f32>().unwrap(), [1.5, 2.0]);
        assert_eq!(array.values::<i32>(), None);
    }
}

#[test]
fn arrays_are_written_as_python_writes_them() {
    for (array, expected) in [
        (Array::scalar(1.5f32), proto(T::FLOAT, "", |t| t.float_val = vec![1.5])),
        (Array::vector(vec![-3i8]), ints(T::INT8, "1", &[-3])),
        (Array::vector(vec![1u8, 2]), content(T::UINT8, "2", b"\x01\x02")),
        (Array::vector(vec![true, false]), proto(T::BOOL, "2", |t| t.bool_val = vec![true, false])),
        (Array::vector(Vec::<f32>::new()), proto(T::FLOAT, "0", |_| ())),
    ] {
        assert_eq!(array.encode().to_vec(), expected, "{array}");
    }
}

#[test]
fn literals_fill_the_declared_shape() {
    let parse = |text, dtype, dims: Option<&str>| {
        Array::parse(text, dtype, &dims.map_or(Shape::UNKNOWN, |dims| dims.parse().unwrap()))
    };
    for (text, dtype, dims, expected) in [
        ("True", T::FLOAT, None, "float32 [] {1.0}"),
        ("[3]", T::INT64, None, "int64 [1] {3}"),
        ("-1, 7", T::INT32, Some("?"), "int32 [2] {-1, 7}"),
        ("0", T::BOOL, Some("1,2"), "bool [1,2] {false, false}"),
        ("[]", T::HALF, Some("?"), "float16 [0] {}"),
        ("a,b", T::STRING, Some(""), r#"string [] {"a,b"}"#),
    ] {
        assert_eq!(parse(text, dtype, dims).unwrap().to_string(), expected);
    }
    assert!(matches!(parse("1,2", T::INT32, Some("3")), Err(LiteralError::Count { .. })));
    assert!(matches!(parse("1", T::INT32, Some("?,2")), Err(LiteralError::Count { .. })));
    assert!(matches!(parse("256", T::UINT8, None), Err(LiteralError::Value { .. })));
    assert!(matches!(parse("2", T::BOOL, None), Err(LiteralError::Value { .. })));
}

#[test]
fn tensorflow_style_is_that_of_printf() {
    let shown = [Scalar::Float(1.0 / 3.0), Scalar::Float(1e6), Scalar::String(b"a\n\x01")];
    let shown = shown.map(|scalar| TensorFlowStyle(scalar).to_string());
    assert_eq!(shown, ["0.333333343", "1e+06", "a\\n\\001"]);
}
