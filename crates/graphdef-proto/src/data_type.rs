//! Element types and their spellings.

use std::fmt;

/// A value of the `DataType` enum, known or not. It displays as in Python: `float32`, `int64_ref`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DataType(pub i32);

/// A ref type's number is that of its base type plus this.
const REF_OFFSET: i32 = 100;

macro_rules! data_types {
    ($($constant:ident = $number:literal, $name:literal, $bytes:literal;)*) => {
        impl DataType {
            $(
                #[doc = concat!("`DT_", stringify!($constant), "`.")]
                pub const $constant: DataType = DataType($number);
            )*

            /// The Python name and the width of the base type.
            fn facts(self) -> Option<(&'static str, usize)> {
                match self.base().0 {
                    $($number => Some(($name, $bytes)),)*
                    _ => None,
                }
            }
        }
    };
}

data_types! {
    FLOAT = 1, "float32", 4;
    DOUBLE = 2, "float64", 8;
    INT32 = 3, "int32", 4;
    UINT8 = 4, "uint8", 1;
    INT16 = 5, "int16", 2;
    INT8 = 6, "int8", 1;
    STRING = 7, "string", 0;
    COMPLEX64 = 8, "complex64", 8;
    INT64 = 9, "int64", 8;
    BOOL = 10, "bool", 1;
    QINT8 = 11, "qint8", 1;
    QUINT8 = 12, "quint8", 1;
    QINT32 = 13, "qint32", 4;
    BFLOAT16 = 14, "bfloat16", 2;
    QINT16 = 15, "qint16", 2;
    QUINT16 = 16, "quint16", 2;
    UINT16 = 17, "uint16", 2;
    COMPLEX128 = 18, "complex128", 16;
    HALF = 19, "float16", 2;
    RESOURCE = 20, "resource", 0;
    VARIANT = 21, "variant", 0;
    UINT32 = 22, "uint32", 4;
    UINT64 = 23, "uint64", 8;
    FLOAT8_E5M2 = 24, "float8_e5m2", 1;
    FLOAT8_E4M3FN = 25, "float8_e4m3fn", 1;
    FLOAT8_E4M3FNUZ = 26, "float8_e4m3fnuz", 1;
    FLOAT8_E4M3B11FNUZ = 27, "float8_e4m3b11fnuz", 1;
    FLOAT8_E5M2FNUZ = 28, "float8_e5m2fnuz", 1;
    INT4 = 29, "int4", 1;
    UINT4 = 30, "uint4", 1;
    INT2 = 31, "int2", 1;
    UINT2 = 32, "uint2", 1;
    FLOAT4_E2M1FN = 33, "float4_e2m1fn", 1;
}

impl DataType {
    /// No type: the attr is missing, or the type cannot be known.
    pub const INVALID: DataType = DataType(0);

    /// Whether TensorFlow has this type, as a value or a ref.
    pub fn is_valid(self) -> bool {
        self.facts().is_some()
    }

    /// Whether it is the `_REF` form of a type, which ref variables have.
    #[inline]
    pub fn is_ref(self) -> bool {
        self.0 > REF_OFFSET
    }

    /// The type without `_ref`.
    #[inline]
    pub fn base(self) -> DataType {
        if self.is_ref() { DataType(self.0 - REF_OFFSET) } else { self }
    }

    /// The type with `_ref`. An invalid type stays as it is.
    pub fn to_ref(self) -> DataType {
        if self.is_valid() { DataType(self.base().0 + REF_OFFSET) } else { self }
    }

    /// The base type as Python spells it.
    pub fn name(self) -> Option<&'static str> {
        self.facts().map(|(name, _)| name)
    }

    /// The base type as TensorFlow's C++ tools spell it.
    pub fn cpp_name(self) -> Option<&'static str> {
        match self.base() {
            Self::FLOAT => Some("float"),
            Self::DOUBLE => Some("double"),
            Self::HALF => Some("half"),
            other => other.name(),
        }
    }

    /// Bytes an element; `None` for strings, resources, variants and invalid types.
    pub fn width(self) -> Option<usize> {
        self.facts().map(|(_, width)| width).filter(|&width| width > 0)
    }

    /// Whether elements are real floating-point numbers.
    pub fn is_float(self) -> bool {
        self.name().is_some_and(|name| name.contains("float"))
    }

    /// Whether it is `complex64` or `complex128`.
    pub fn is_complex(self) -> bool {
        matches!(self.base(), Self::COMPLEX64 | Self::COMPLEX128)
    }

    /// The plain integer type that holds the levels of a quantized type.
    pub fn level_type(self) -> Option<DataType> {
        match self {
            Self::QINT8 => Some(Self::INT8),
            Self::QUINT8 => Some(Self::UINT8),
            Self::QINT16 => Some(Self::INT16),
            Self::QUINT16 => Some(Self::UINT16),
            Self::QINT32 => Some(Self::INT32),
            _ => None,
        }
    }

    /// The least and the greatest value of an integer type.
    pub fn bounds(self) -> (i128, i128) {
        let span = 1i128 << (8 * self.width().unwrap_or(1));
        match self {
            Self::INT8 | Self::INT16 | Self::INT32 | Self::INT64 => (-span / 2, span / 2 - 1),
            _ => (0, span - 1),
        }
    }

    /// The greatest finite value of a floating-point type of 16 bits or more.
    pub fn greatest_float(self) -> Option<f64> {
        match self {
            Self::DOUBLE => Some(f64::MAX),
            Self::FLOAT => Some(f32::MAX.into()),
            Self::BFLOAT16 => Some(f32::from_bits(0x7f7f_0000).into()),
            Self::HALF => Some(65504.0),
            _ => None,
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) if self.is_ref() => f.pad(&format!("{name}_ref")),
            Some(name) => f.pad(name),
            None if *self == Self::INVALID => f.pad("unknown"),
            None => f.pad(&format!("unknown({})", self.0)),
        }
    }
}
