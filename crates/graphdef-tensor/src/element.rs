//! The Rust types that elements can be read as.

use bytemuck::{CheckedBitPattern, NoUninit};
use graphdef_proto::DataType;
use half::{bf16, f16};

const _: () = assert!(cfg!(target_endian = "little"), "elements are read in place");

/// A Rust type with the layout of a TensorFlow type. A complex number is a pair.
pub trait Element: NoUninit + CheckedBitPattern + Send + Sync {
    /// The TensorFlow type.
    const DTYPE: DataType;
}

macro_rules! elements {
    ($($rust:ty: $dtype:ident,)*) => {$(
        impl Element for $rust {
            const DTYPE: DataType = DataType::$dtype;
        }
    )*};
}

elements! {
    bool: BOOL,
    i8: INT8, i16: INT16, i32: INT32, i64: INT64,
    u8: UINT8, u16: UINT16, u32: UINT32, u64: UINT64,
    f16: HALF, bf16: BFLOAT16, f32: FLOAT, f64: DOUBLE,
    [f32; 2]: COMPLEX64, [f64; 2]: COMPLEX128,
}
