//! Decompositions, solvers and diagonals of batches of matrices.

use super::prelude::*;

pub(super) fn rule(op: &str) -> Option<Rule> {
    Some(match op {
        "MatrixInverse" | "MatrixExponential" | "MatrixLogarithm" | "MatrixSquareRoot"
        | "Cholesky" | "CholeskyGrad" => |c| c.signature("[B,n,n] -> [B,n,n]"),
        "MatrixDeterminant" | "LogMatrixDeterminant" => |c| c.signature("[B,n,n] -> B"),
        "Lu" => |c| c.signature("[B,n,n] -> [B,n,n] [B,n]"),
        "Eig" | "SelfAdjointEigV2" => |c| match c.flag("compute_v") {
            true => c.signature("[B,n,n] -> [B,n] [B,n,n]"),
            false => c.signature("[B,n,n] -> [B,n] [0]"),
        },
        "SelfAdjointEig" => |c| {
            let input = c.matches("[B,n,n]")?;
            c.output(input.run('B').concat(&shape([input.dim('n').plus(ONE), input.dim('n')])))
        },
        "Qr" => |c| {
            let (batch, [rows, columns, least]) = matrices(c)?;
            let inner = if c.flag("full_matrices") { rows } else { least };
            c.output_each([[rows, inner], [inner, columns]].map(|dims| batch.concat(&shape(dims))))
        },
        "Svd" => singular_values,
        "MatrixSolve" => |c| c.signature("[B,n,n] [B,n,k] -> [B,n,k]"),
        "MatrixSolveLs" => |c| c.signature("[B,m,n] [B,m,k] [] -> [B,n,k]"),
        "MatrixTriangularSolve" => |c| broadcast_solve(c, "[A,n,n] [B,n,k]"),
        "BandedTriangularSolve" => |c| {
            let (bands, size) = (c.shape(0).dim(-2), c.shape(0).dim(-1));
            require!(
                bands.raw() != 0 && size.minus(bands).is_ok(),
                "{bands} bands do not fit a size of {size}"
            );
            broadcast_solve(c, "[A,?,n] [B,n,k]")
        },
        "TridiagonalSolve" => |c| c.signature("[B,3,n] [B,n,?] -> &1"),
        "TridiagonalMatMul" => |c| c.signature("[B,1,n] [B,1,n] [B,1,n] [B,n,?] -> &3"),
        "MatrixBandPart" => unchanged,
        "MatrixDiag" => |c| c.signature("[B,n] -> [B,n,n]"),
        "MatrixDiagPart" => |c| {
            let (batch, [_, _, least]) = matrices(c)?;
            c.output(batch.concat(&shape([least])))
        },
        "MatrixSetDiag" => |c| {
            let (_, [_, _, least]) = matrices(c)?;
            least.merge(c.shape(1).dim(-1))?;
            c.signature("[B,m,n] [B,?] -> [B,m,n]")
        },
        "MatrixDiagV2" | "MatrixDiagV3" => from_diagonals,
        "MatrixDiagPartV2" | "MatrixDiagPartV3" => take_diagonals,
        "MatrixSetDiagV2" | "MatrixSetDiagV3" => set_diagonals,
        _ => return None,
    })
}

/// The batch; then the rows, the columns and the lesser of the two.
fn matrices(c: &Context) -> Result<(Shape, [Dim; 3])> {
    let input = c.shape(0).at_least(2)?;
    let (rows, columns) = (input.dim(-2), input.dim(-1));
    Ok((input.without_last(2), [rows, columns, rows.min_with(columns)]))
}

fn singular_values(c: &mut Context) -> Result {
    let (batch, [rows, columns, least]) = matrices(c)?;
    let vectors = |size: Dim| match (c.flag("compute_uv"), c.flag("full_matrices")) {
        (false, _) => shape([Dim::new(0)]),
        (true, is_full) => batch.concat(&shape([size, if is_full { size } else { least }])),
    };
    c.output_each([batch.concat(&shape([least])), vectors(rows), vectors(columns)])
}

fn broadcast_solve(c: &mut Context, patterns: &str) -> Result {
    let inputs = c.matches(patterns)?;
    let batch = inputs.run('A').broadcast(inputs.run('B'))?;
    c.output(batch.concat(&shape([inputs.dim('n'), inputs.dim('k')])))
}

/// The lowest and the highest diagonal that an input names.
fn band(c: &Context, input: usize) -> Result<Option<(i64, i64)>> {
    c.shape(input).at_most(1)?;
    // The op reads 32 bits, which also keeps the arithmetic on them from overflowing.
    let narrow = |index: i64| i64::from(index as i32);
    match c.ints(input).as_deref() {
        None => Ok(None),
        Some(&[only]) => Ok(Some((narrow(only), narrow(only)))),
        Some(&[low, high]) if narrow(low) <= narrow(high) => Ok(Some((narrow(low), narrow(high)))),
        Some(_) => Err(conflict!("k must be one diagonal, or a lower and a higher one")),
    }
}

fn check_band(rows: Dim, columns: Dim, low: i64, high: i64) -> Result {
    let (Some(rows), Some(columns)) = (rows.size(), columns.size()) else { return Ok(()) };
    let exists = |index: i64| index == 0 || (-rows < index && index < columns);
    require!(exists(low) && exists(high), "diagonals {low} to {high} are outside the matrix");
    Ok(())
}

fn take_diagonals(c: &mut Context) -> Result {
    let (batch, [rows, columns, _]) = matrices(c)?;
    c.dims::<0>(2)?;
    let (Some((low, high)), Some(_)) = (band(c, 1)?, batch.rank()) else { return Ok(()) };
    check_band(rows, columns, low, high)?;
    let longest = rows.size().zip(columns.size()).map_or(Dim::UNKNOWN, |(rows, columns)| {
        Dim::new((rows + high.min(0)).min(columns - low.max(0)))
    });
    let diagonals = (low < high).then(|| Dim::new(high - low + 1));
    c.output(batch.concat(&diagonals.into_iter().chain([longest]).collect()))
}

fn from_diagonals(c: &mut Context) -> Result {
    c.matches("[*,?] _ [] [] []")?;
    let input = c.shape(0);
    if input.rank().is_none() {
        return c.shape(1).at_most(1).map(drop);
    }
    let Some((low, high)) = band(c, 1)? else { return Ok(()) };
    if low < high {
        input.at_least(2)?.dim(-2).merge(Dim::new(high - low + 1))?;
    }
    let least = [-high.min(0), low.max(0)].map(|offset| input.dim(-1).plus(Dim::new(offset)));
    // A size of -1 asks for the least that fits; two of them, for the least square.
    let size = |asked: Option<i64>, least: Dim| match asked {
        None => Ok(Dim::UNKNOWN),
        Some(-1) => Ok(least),
        Some(asked) => Dim::new(asked).minus(least).map(|_| Dim::new(asked)),
    };
    let matrix = match (c.int(2), c.int(3)) {
        (Some(-1), Some(-1)) => [Dim::new(least[0].raw().max(least[1].raw())); 2],
        (Some(-1), None) | (None, Some(-1)) => [Dim::UNKNOWN; 2],
        (rows, columns) => [size(rows, least[0])?, size(columns, least[1])?],
    };
    let is_tight = matrix[0].merge(least[0]).is_ok() || matrix[1].merge(least[1]).is_ok();
    require!(is_tight, "the diagonals are too short for a matrix of shape {}", shape(matrix));
    c.output(input.without_last(if low < high { 2 } else { 1 }).concat(&shape(matrix)))
}

fn set_diagonals(c: &mut Context) -> Result {
    c.matches("[*,?,?] [*,?]")?;
    let (input, band) = (c.shape(0), band(c, 2)?);
    if let Some((low, high)) = band {
        check_band(input.dim(-2), input.dim(-1), low, high)?;
    }
    if let Some(rank) = input.rank() {
        c.shape(1).at_most(rank)?.at_least(rank - 1)?;
    }
    // Import takes an unknown `k` for a single diagonal, which sharp mode cannot.
    if input.is_complete() || (band.is_none() && c.sharp) {
        return c.output(input.clone());
    }
    let is_band = band.is_some_and(|(low, high)| low < high);
    c.signature(if is_band { "[B,m,n] [B,?,?] -> [B,m,n]" } else { "[B,m,n] [B,?] -> [B,m,n]" })
}
