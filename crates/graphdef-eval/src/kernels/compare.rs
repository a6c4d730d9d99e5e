//! Comparisons, logic and choosing by a condition.

use graphdef_proto::DataType;
use graphdef_tensor::{Array, Dims, Element};

use super::pairs::{combine, paired};
use super::{Kernel, Outputs, one};
use crate::assembly::{Assembly, require_same_type};
use crate::context::Context;
use crate::error::{KernelError, require};
use crate::lanes::{by_lane, store};
use crate::walk::{Run, View, broadcast_dims, walk};

pub(super) fn kernel(op: &str) -> Option<Kernel> {
    Some(match op {
        "Less" => |c| by_lane!(compare(c, |x, y| x < y, |x, y| x < y)),
        "LessEqual" => |c| by_lane!(compare(c, |x, y| x <= y, |x, y| x <= y)),
        "Greater" => |c| by_lane!(compare(c, |x, y| x > y, |x, y| x > y)),
        "GreaterEqual" => |c| by_lane!(compare(c, |x, y| x >= y, |x, y| x >= y)),
        "Equal" => |c| equality(c, true),
        "NotEqual" => |c| equality(c, false),
        "LogicalAnd" => |c| compare::<bool>(c, |x, y| x & y),
        "LogicalOr" => |c| compare::<bool>(c, |x, y| x | y),
        "Select" => |c| {
            let (condition, dims) = (c.unread(0)?.dims(), c.unread(1)?.dims());
            require(dims == c.unread(2)?.dims(), "the choices differ in shape")?;
            require(
                condition == dims || (condition.len() <= 1 && dims.starts_with(condition)),
                "the condition fits neither the choices nor their rows",
            )?;
            let mut padded = Dims::from_slice(condition);
            padded.resize(dims.len(), 1);
            select(c, &padded)
        },
        "SelectV2" => |c| select(c, c.unread(0)?.dims()),
        _ => return None,
    })
}

fn compare<L: Element>(c: &Context, test: impl Fn(L, L) -> bool + Sync) -> Outputs<'static> {
    one(combine(c, [c.input(0)?, c.input(1)?], DataType::BOOL, test))
}

fn equality(c: &Context, if_equal: bool) -> Outputs<'static> {
    let (left, right) = (c.input(0)?, c.input(1)?);
    if broadcast_dims(left.dims(), right.dims()).is_err()
        && !c.attrs.flag("incompatible_shape_error")?
    {
        return Ok(vec![Array::scalar(!if_equal)]);
    }
    if matches!(left.dtype(), DataType::FLOAT | DataType::DOUBLE) {
        return by_lane!(compare(c, |x, y| (x == y) == if_equal));
    }
    let (dims, views) = paired(c, left, right, DataType::BOOL)?;
    let mut results = Vec::with_capacity(dims.iter().product());
    walk(views.each_ref(), &mut |[a, b]| {
        let pairs = a.positions().zip(b.positions());
        results.extend(pairs.map(|(x, y)| (left.get(x) == right.get(y)) == if_equal));
    });
    one(store(results, DataType::BOOL, &dims))
}

fn select(c: &Context, condition_dims: &[usize]) -> Outputs<'static> {
    let (condition, then, otherwise) = (c.input(0)?, c.input(1)?, c.input(2)?);
    let flags = condition.values::<bool>().ok_or(KernelError::Type(condition.dtype()))?;
    require_same_type(then, otherwise)?;
    let dims = broadcast_dims(condition_dims, &broadcast_dims(then.dims(), otherwise.dims())?)?;
    let mut result = Assembly::new(c, then.dtype(), &dims)?;
    let views = [condition_dims, then.dims(), otherwise.dims()];
    walk(views.map(|own| View::broadcast(own, &dims)).each_ref(), &mut |[flag, a, b]| {
        for (flag, (a, b)) in flag.positions().zip(a.positions().zip(b.positions())) {
            let (source, position) = if flags[flag] { (then, a) } else { (otherwise, b) };
            result.push(source, Run::dense(position, 1));
        }
    });
    one(result.finish())
}
