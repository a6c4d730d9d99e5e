//! Elementwise arithmetic, matrix products and ranges.

use super::prelude::*;
use crate::value::Number;

pub(crate) fn is_unary(op: &str) -> bool {
    matches!(
        op,
        "Abs"
            | "Acos"
            | "Acosh"
            | "Angle"
            | "Asin"
            | "Asinh"
            | "Atan"
            | "Atanh"
            | "BesselI0"
            | "BesselI0e"
            | "BesselI1"
            | "BesselI1e"
            | "BesselJ0"
            | "BesselJ1"
            | "BesselK0"
            | "BesselK0e"
            | "BesselK1"
            | "BesselK1e"
            | "BesselY0"
            | "BesselY1"
            | "Ceil"
            | "ComplexAbs"
            | "Conj"
            | "Cos"
            | "Cosh"
            | "Dawsn"
            | "Digamma"
            | "Elu"
            | "Erf"
            | "Erfc"
            | "Erfinv"
            | "Exp"
            | "Expint"
            | "Expm1"
            | "Floor"
            | "FresnelCos"
            | "FresnelSin"
            | "Imag"
            | "Inv"
            | "Invert"
            | "IsFinite"
            | "IsInf"
            | "IsNan"
            | "LeakyRelu"
            | "Lgamma"
            | "Log"
            | "Log1p"
            | "LogicalNot"
            | "Ndtri"
            | "Neg"
            | "PopulationCount"
            | "Real"
            | "Reciprocal"
            | "Relu"
            | "Relu6"
            | "Rint"
            | "Round"
            | "Rsqrt"
            | "Selu"
            | "Sigmoid"
            | "Sign"
            | "Sin"
            | "Sinh"
            | "Softplus"
            | "Softsign"
            | "Spence"
            | "Sqrt"
            | "Square"
            | "Tan"
            | "Tanh"
            | "ClipByValue"
            | "InvGrad"
            | "ReciprocalGrad"
            | "RsqrtGrad"
            | "SigmoidGrad"
            | "SqrtGrad"
            | "TanhGrad"
    )
}

pub(crate) fn is_binary(op: &str) -> bool {
    matches!(
        op,
        "Add"
            | "AddV2"
            | "Atan2"
            | "BitwiseAnd"
            | "BitwiseOr"
            | "BitwiseXor"
            | "Complex"
            | "Div"
            | "DivNoNan"
            | "FloorDiv"
            | "FloorMod"
            | "Greater"
            | "GreaterEqual"
            | "Igamma"
            | "IgammaGradA"
            | "Igammac"
            | "LeftShift"
            | "Less"
            | "LessEqual"
            | "LogicalAnd"
            | "LogicalOr"
            | "Maximum"
            | "Minimum"
            | "Mod"
            | "Mul"
            | "MulNoNan"
            | "NextAfter"
            | "Polygamma"
            | "Pow"
            | "RandomGammaGrad"
            | "RealDiv"
            | "RightShift"
            | "SquaredDifference"
            | "Sub"
            | "TruncateDiv"
            | "TruncateMod"
            | "Xdivy"
            | "Xlog1py"
            | "Xlogy"
            | "Zeta"
    )
}

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        _ if is_unary(op) => unchanged,
        _ if is_binary(op) => broadcasting,
        "Cast"
        | "_HostCast"
        | "Bucketize"
        | "Cumsum"
        | "Cumprod"
        | "CumulativeLogsumexp"
        | "_UnaryOpsComposition" => unchanged,
        "StochasticCastToInt" => |c| c.signature("_ [1] [?] [] -> &0"),
        "Equal" | "NotEqual" => equality,
        "ApproximateEqual" => |c| c.signature("S S -> &0"),
        "AddN" => add_n,
        "AccumulateNV2" => declared,
        "Betainc" => |c| {
            let mut tensors =
                c.inputs.iter().map(|input| &input.shape).filter(|one| one.rank() != Some(0));
            let first = tensors.next().cloned().unwrap_or_else(Shape::scalar);
            c.output(tensors.try_fold(first, |merged, one| merged.merge(one))?)
        },
        "Select" => select,
        "SelectV2" => |c| c.output(c.shape(0).broadcast(&c.shape(1).broadcast(c.shape(2))?)?),
        "MatMul" | "SparseMatMul" | "_FusedMatMul" => matmul,
        "BatchMatMul" => |c| batch_matmul(c, Shape::merge),
        "BatchMatMulV2" | "BatchMatMulV3" => |c| batch_matmul(c, Shape::broadcast),
        "Cross" => |c| {
            let merged = c.merged(0..2)?;
            merged.at_least(1)?.dim(-1).merge(Dim::new(3))?;
            c.output(merged)
        },
        "Range" => range,
        "LinSpace" => |c| {
            require!(
                c.int(2).is_none_or(|steps| steps > 0),
                "the number of steps must be positive"
            );
            c.signature("[] [] [] -> [#2]")
        },
        "SobolSample" => |c| c.signature("[] [] [] -> [#1,#0]"),
        "HistogramFixedWidth" => |c| {
            require!(c.int(2).is_none_or(|bins| bins > 0), "the number of bins must be positive");
            c.signature("_ [2] [] -> [#2]")
        },
        "Bincount" => |c| c.signature("_ [] -> [#1]"),
        "DenseBincount" => |c| match c.shape(0).at_most(2)?.rank() {
            Some(2) if c.value(1).is_none() => c.signature("_ [] -> [?,?]"),
            Some(2) => c.signature("[n,?] [] -> [n,#1]"),
            Some(_) => c.signature("_ [] -> [#1]"),
            None => c.signature("_ [] -> _"),
        },
        "CompareAndBitpack" => |c| {
            let bytes = c.matches("[*,n] []")?.dim('n').over_exactly(8)?;
            c.output(c.shape(0).with_dim(-1, bytes)?)
        },
        "IsotonicRegression" => |c| c.signature("-> &0"),

        "KMC2ChainInitialization" => scalar,
        _ => return None,
    })
}

fn equality(c: &mut Context) -> Result {
    if c.flag("incompatible_shape_error") {
        return broadcasting(c);
    }
    // Shapes that do not broadcast give one scalar, and an unknown dimension may not.
    let (left, right) = (c.shape(0), c.shape(1));
    let (Some(left_dims), Some(right_dims)) = (left.dims(), right.dims()) else { return Ok(()) };
    let mut pairs = left_dims.iter().rev().zip(right_dims.iter().rev());
    if pairs.any(|(a, b)| a.raw().min(b.raw()) < 0 && a.raw().max(b.raw()) > 1) {
        return Ok(());
    }
    c.output(left.broadcast(right).unwrap_or_else(|_| Shape::scalar()))
}

fn add_n(c: &mut Context) -> Result {
    if c.output_type(0) == DataType::VARIANT {
        pass_joined_handle(c, 0);
    }
    c.output(c.merged(0..c.inputs.len())?)
}

/// Gives the output the handle data that is true of all the inputs from `first` on.
fn pass_joined_handle(c: &mut Context, first: usize) {
    let rest = c.inputs.iter().skip(first + 1);
    let joined = rest.fold(c.input(first).clone(), |joined, input| joined.join(input));
    if let Some(output) = c.outputs.first_mut() {
        output.handle = joined.handle;
    }
}

fn select(c: &mut Context) -> Result {
    pass_joined_handle(c, 1);
    let (condition, data) = (c.shape(0), c.merged(1..3)?);
    match (condition.rank(), data.rank()) {
        (None | Some(0), _) | (_, None) => c.output(data),
        (Some(1), Some(1..)) => {
            condition.dim(0).merge(data.dim(0))?;
            c.output(data)
        }
        _ => c.output(data.merge(condition)?),
    }
}

/// The outer and the inner dimension of the left factor of a product, given its last two.
fn outer_and_inner([rows, columns]: [Dim; 2], is_transposed: bool) -> (Dim, Dim) {
    if is_transposed { (columns, rows) } else { (rows, columns) }
}

pub(super) fn matrix_product(
    left: [Dim; 2],
    right: [Dim; 2],
    (transpose_left, transpose_right): (bool, bool),
) -> Result<Shape> {
    let (rows, left_inner) = outer_and_inner(left, transpose_left);
    let (columns, right_inner) = outer_and_inner(right, !transpose_right);
    left_inner.merge(right_inner)?;
    Ok(shape([rows, columns]))
}

pub(super) fn matmul(c: &mut Context) -> Result {
    let transposes = (c.flag("transpose_a"), c.flag("transpose_b"));
    c.output(matrix_product(c.dims(0)?, c.dims(1)?, transposes)?)
}

fn batch_matmul(c: &mut Context, combine: fn(&Shape, &Shape) -> Result<Shape>) -> Result {
    let (left, right) = (c.shape(0).at_least(2)?, c.shape(1).at_least(2)?);
    let matrix = |of: &Shape| [of.dim(-2), of.dim(-1)];
    let product = matrix_product(matrix(left), matrix(right), (c.flag("adj_x"), c.flag("adj_y")))?;
    c.output(combine(&left.without_last(2), &right.without_last(2))?.concat(&product))
}

fn range(c: &mut Context) -> Result {
    c.scalars(0..3)?;
    let length = match [0, 1, 2].map(|input| c.numbers(input).and_then(<[Number]>::first)) {
        [Some(&Number::Int(start)), Some(&Number::Int(limit)), Some(&Number::Int(delta))] => {
            require!(delta != 0, "the step must not be zero");
            let reaches = start == limit || (start < limit) == (delta > 0);
            require!(reaches, "steps of {delta} from {start} never reach {limit}");
            i64::try_from(start.abs_diff(limit).div_ceil(delta.unsigned_abs())).unwrap_or(-1)
        }
        [Some(start), Some(limit), Some(delta)] => {
            let (Some(start), Some(limit), Some(delta)) =
                (start.float(), limit.float(), delta.float())
            else {
                return c.output(shape([Dim::UNKNOWN]));
            };
            let steps = match c.output_type(0) {
                DataType::FLOAT => ((limit as f32 - start as f32) / delta as f32).into(),
                _ => (limit - start) / delta,
            };
            require!(
                steps.is_finite() && steps >= 0.0,
                "steps of {delta} from {start} never reach {limit}"
            );
            steps.ceil() as i64
        }
        _ => -1,
    };
    c.output(shape([Dim::new(length)]))
}
