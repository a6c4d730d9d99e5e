//! Joins or cancels neighbouring ops that compute.

use graphdef_graph::{NodeId, Tensor};
use graphdef_proto::DataType;
use graphdef_proto::build::attr;
use graphdef_tensor::Array;

use super::super::declared::type_attr;
use super::no_ops::is_neutral;
use super::rewriter::Rewriter;
use crate::NewNode;

/// The most inputs of a node that is joined from several, so that long chains take linear time.
pub(super) const MOST_TERMS: usize = 64;

/// Constants further from 1 keep their order, since it may be what avoids an overflow or rounds.
const MODEST: std::ops::RangeInclusive<f64> = 1e-4..=1e3;

pub(super) fn join(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let op = graphdef_ops::lookup(r.body.op(id))?.name();
    match (op, &r.inputs(id)[..]) {
        ("LogicalNot", &[input]) if r.body.op(input.node) != op => negate_equality(r, id, input),
        ("Neg" | "LogicalNot" | "Invert" | "Conj", &[input]) => {
            r.forward(id, r.made_by(input, &[op])?[0])
        }
        ("Relu" | "Relu6" | "Abs" | "Floor" | "Ceil", &[input]) => {
            r.made_by(input, &[op]).and_then(|_| r.forward(id, input))
        }
        ("Square", &[input]) if is_float(r, id) => {
            let inputs = r.made_by(input, &["Sub"]).filter(|_| r.serves_only(input.node, id))?;
            become_op(r, id, "SquaredDifference", &inputs)
        }
        ("Pow", &[base, power]) if is_float(r, id) && is_neutral(r, base, power, 2.0) => {
            become_op(r, id, "Square", &[base])
        }
        ("Sub", &[zero, input]) if is_float(r, id) && is_neutral(r, input, zero, 0.0) => {
            become_op(r, id, "Neg", &[input])
        }
        ("RealDiv", &[one, input]) if is_float(r, id) && is_neutral(r, input, one, 1.0) => {
            become_op(r, id, "Reciprocal", &[input])
        }
        ("Add" | "AddV2" | "Sub", &[left, right]) if is_float(r, id) => {
            absorb_negation(r, id, left, right)
                .or_else(|| join_constants(r, id))
                .or_else(|| join_sums(r, id, left, right))
        }
        ("Mul" | "RealDiv", [_, _]) if is_float(r, id) => join_constants(r, id),
        _ => None,
    }
}

fn is_float(r: &Rewriter, id: NodeId) -> bool {
    matches!(type_attr(r.body, id), DataType::FLOAT | DataType::DOUBLE)
}

fn typed<'a>(r: &Rewriter, op: &'static str, like: NodeId) -> NewNode<'a> {
    NewNode::new(op).with("T", attr::dtype(type_attr(r.body, like)))
}

fn become_op(r: &mut Rewriter, id: NodeId, op: &'static str, inputs: &[Tensor]) -> Option<()> {
    r.rewrite(id, typed(r, op, id), inputs);
    Some(())
}

fn negate_equality(r: &mut Rewriter, id: NodeId, test: Tensor) -> Option<()> {
    let inputs =
        r.made_by(test, &["Equal", "NotEqual"]).filter(|_| r.serves_only(test.node, id))?;
    let op = if r.body.op(test.node) == "Equal" { "NotEqual" } else { "Equal" };
    r.attr(test.node, "incompatible_shape_error")?
        .bool()?
        .then(|| r.rewrite(id, typed(r, op, test.node), &inputs))
}

fn absorb_negation(r: &mut Rewriter, id: NodeId, left: Tensor, right: Tensor) -> Option<()> {
    let subtracts = r.body.op(id) == "Sub";
    match (r.made_by(left, &["Neg"]), r.made_by(right, &["Neg"])) {
        // Every release has Add, and not all have AddV2.
        (_, Some(negated)) => {
            become_op(r, id, if subtracts { "Add" } else { "Sub" }, &[left, negated[0]])
        }
        (Some(negated), _) if !subtracts => become_op(r, id, "Sub", &[right, negated[0]]),
        _ => None,
    }
}

/// An op between a tensor and a constant.
struct Term<'a> {
    input: Tensor,
    constant: Tensor,
    value: Array<'a>,
    /// The op, or the one that it undoes, and the op that undoes that.
    family: [&'static str; 2],
    is_inverse: bool,
}

fn term_at<'a>(r: &mut Rewriter<'_, 'a>, id: NodeId) -> Option<Term<'a>> {
    let &[left, right] = &r.made_by(id.output(0), &["Add", "AddV2", "Sub", "Mul", "RealDiv"])?[..]
    else {
        return None;
    };
    let family = if matches!(r.body.op(id), "Mul" | "RealDiv") {
        ["Mul", "RealDiv"]
    } else {
        ["Add", "Sub"]
    };
    let is_inverse = r.body.op(id) == family[1];
    let (input, constant) =
        if is_inverse || r.value(right).is_some() { (left, right) } else { (right, left) };
    let value = r.value(constant).filter(|_| r.value(input).is_none())?;
    let mut numbers = value.repeated().unwrap_or(&value).elements().map(|it| it.to_f64());
    let is_modest = numbers.all(|it| it.is_some_and(|it| MODEST.contains(&it.abs())));
    drop(numbers);
    is_modest.then_some(Term { input, constant, value, family, is_inverse })
}

/// `x * a / b` is `x * (a / b)`, and so for sums. The new op is for the next round to fold.
fn join_constants(r: &mut Rewriter, id: NodeId) -> Option<()> {
    let outer = term_at(r, id)?;
    let inner = term_at(r, outer.input.node).filter(|inner| inner.family == outer.family)?;
    let is_no_larger =
        inner.value.dims() == outer.value.dims() || inner.value.len().min(outer.value.len()) == 1;
    if !is_no_larger || !r.serves_only(outer.input.node, id) {
        return None;
    }
    let joined = typed(r, outer.family[usize::from(inner.is_inverse != outer.is_inverse)], id);
    let name = format!("{}/constant", r.body.name(id));
    let joined = r.body.add_like(&name, joined.reading([inner.constant, outer.constant]), Some(id));
    become_op(r, id, outer.family[usize::from(inner.is_inverse)], &[inner.input, joined.output(0)])
}

/// Sums of tensors that all have one shape become an AddN.
fn join_sums(r: &mut Rewriter, id: NodeId, left: Tensor, right: Tensor) -> Option<()> {
    let shape = r.facts(id.output(0)).shape.clone();
    if r.body.op(id) == "Sub" || shape.element_count().is_none() || left == right {
        return None;
    }
    let terms_of = |sum: Tensor| {
        let terms =
            r.made_by(sum, &["Add", "AddV2", "AddN"]).filter(|_| r.serves_only(sum.node, id));
        terms
            .filter(|terms| terms.iter().all(|&it| r.facts(it).shape == shape))
            .unwrap_or([sum][..].into())
    };
    let terms = [terms_of(left), terms_of(right)].concat();
    // A constant term may yet become a bias.
    let fits = terms.iter().all(|&term| r.facts(term).shape == shape && r.value(term).is_none());
    let sum = typed(r, "AddN", id).with("N", attr::int(terms.len() as i64));
    (fits && (3..=MOST_TERMS).contains(&terms.len())).then(|| r.rewrite(id, sum, &terms))
}
