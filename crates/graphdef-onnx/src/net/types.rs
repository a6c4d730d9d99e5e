//! Element types, and which of them each ONNX op takes.

use graphdef_proto::DataType as T;

use crate::error::{Reason, Result, require};
use crate::proto::tensor_proto::DataType as Onnx;

/// `None` for a type that ONNX lacks, or that no op of it computes with.
pub(crate) fn in_onnx(dtype: T) -> Option<Onnx> {
    Some(match dtype {
        T::FLOAT => Onnx::Float,
        T::DOUBLE => Onnx::Double,
        T::HALF => Onnx::Float16,
        T::BFLOAT16 => Onnx::Bfloat16,
        T::INT8 => Onnx::Int8,
        T::INT16 => Onnx::Int16,
        T::INT32 => Onnx::Int32,
        T::INT64 => Onnx::Int64,
        T::UINT8 => Onnx::Uint8,
        T::UINT16 => Onnx::Uint16,
        T::UINT32 => Onnx::Uint32,
        T::UINT64 => Onnx::Uint64,
        T::BOOL => Onnx::Bool,
        T::STRING => Onnx::String,
        _ => return None,
    })
}

/// A type that holds every value of `dtype`, and that most ops take.
pub(crate) fn widened(dtype: T) -> T {
    match dtype {
        T::HALF | T::BFLOAT16 => T::FLOAT,
        T::INT8 | T::INT16 | T::UINT8 | T::UINT16 => T::INT32,
        T::UINT32 => T::INT64,
        other => other,
    }
}

/// Whether ONNX has the op for this type, and ONNX Runtime has a kernel for it too.
pub(crate) fn check(op: &str, dtype: T, opset: i64) -> Result<()> {
    let single = matches!(dtype, T::FLOAT | T::HALF);
    let float = single || dtype == T::DOUBLE;
    let signed = float || matches!(dtype, T::INT32 | T::INT64);
    let (first_opset, takes) = match op {
        "Acos" | "Acosh" | "Asin" | "Asinh" | "Atan" | "Atanh" | "AveragePool" | "Conv"
        | "ConvTranspose" | "Cosh" | "Elu" | "Erf" | "GlobalAveragePool" | "GRU" | "LeakyRelu"
        | "LRN" | "LSTM" | "NonMaxSuppression" | "Resize" | "Selu" | "Sinh" | "Softplus"
        | "Softsign" | "Tan" => (0, single),
        "BatchNormalization" | "Ceil" | "Cos" | "DepthToSpace" | "Exp" | "Floor" | "IsInf"
        | "IsNaN" | "Log" | "LogSoftmax" | "MaxPool" | "Reciprocal" | "Relu" | "Round"
        | "Sigmoid" | "Sin" | "Softmax" | "SpaceToDepth" | "Sqrt" | "Tanh" => (0, float),
        "ArgMax" | "ArgMin" | "Clip" | "CumSum" | "Einsum" | "Neg" | "Pow" | "Range"
        | "ReduceMax" | "ReduceMean" | "ReduceMin" | "ReduceProd" | "ReduceSum" | "TopK" => {
            (0, signed)
        }
        "Abs" | "Add" | "Div" | "Greater" | "GreaterOrEqual" | "Less" | "LessOrEqual"
        | "MatMul" | "Max" | "Min" | "Mod" | "Mul" | "Sign" | "Sub" => {
            (0, signed || dtype == T::UINT64)
        }
        "BitwiseAnd" | "BitwiseNot" | "BitwiseOr" | "BitwiseXor" => (18, true),
        "Equal" if dtype == T::STRING => (19, true),
        "StringConcat" => (20, true),
        "Pad" => (0, signed || matches!(dtype, T::BOOL | T::UINT8 | T::UINT64)),
        "Where" => (0, signed || matches!(dtype, T::UINT8 | T::STRING)),
        "Expand" | "Tile" => (0, dtype != T::BFLOAT16),
        _ => (0, true),
    };
    require(takes && in_onnx(dtype).is_some(), Reason::Type(dtype))?;
    require(opset >= first_opset, Reason::Opset(first_opset))
}
