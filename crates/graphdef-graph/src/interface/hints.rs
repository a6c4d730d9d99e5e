//! What authors mean by the names that they give.

use super::Role;

const RESULT_WORDS: [&str; 19] = [
    "output",
    "predict",
    "logit",
    "softmax",
    "prob",
    "score",
    "detection",
    "class",
    "embedding",
    "result",
    "argmax",
    "sigmoid",
    "box",
    "decoded",
    "heatmap",
    "mask",
    "generate",
    "infer",
    "final",
];
const SHORT_RESULT_WORDS: [&str; 6] = ["y", "out", "pred", "preds", "yhat", "hypothesis"];
const METRIC_WORDS: [&str; 11] = [
    "loss",
    "cost",
    "accura",
    "entropy",
    "xent",
    "metric",
    "error",
    "regulariz",
    "perplex",
    "correct",
    "weight_decay",
];
const SHORT_METRIC_WORDS: [&str; 5] = ["acc", "accr", "mse", "auc", "eval"];

fn leaf(name: &str) -> &str {
    &name[name.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..]
}

/// A scope or leaf without the `_1` that makes it unique.
fn stem(part: &str) -> &str {
    let trimmed = part.trim_end_matches(|letter: char| letter.is_ascii_digit());
    trimmed.strip_suffix('_').unwrap_or(part)
}

fn mentions(text: &str, parts: &[&str], whole_words: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    parts.iter().any(|part| text.contains(part))
        || text.split(['_', '/']).any(|word| whole_words.contains(&word))
}

/// Whether the node's own name, without its scopes, is that of a model's result.
pub(super) fn names_a_result(name: &str) -> bool {
    !is_pivot(name) && mentions(leaf(name), &RESULT_WORDS, &SHORT_RESULT_WORDS)
}

pub(super) fn is_in_result_scope(name: &str) -> bool {
    name.rsplit_once('/').is_some_and(|(scopes, _)| names_a_result(scopes))
}

/// Whether the name, scopes included, is that of a loss or a measure of quality.
pub(super) fn names_a_metric(name: &str) -> bool {
    mentions(name, &METRIC_WORDS, &SHORT_METRIC_WORDS)
}

pub(super) fn names_the_loss(name: &str) -> bool {
    // This is asked of every node, and the last letters rule out most.
    (name.ends_with("loss") || name.ends_with("cost"))
        && matches!(leaf(name), "loss" | "total_loss" | "cost")
}

/// Whether TensorFlow made the name up from the op: `Add`, `scope/strided_slice_3`.
pub(super) fn is_automatic(name: &str, op: &str) -> bool {
    let letters = stem(leaf(name)).replace('_', "").to_ascii_lowercase();
    let op = op.to_ascii_lowercase();
    let is_alias =
        ["zeros", "ones", "zeroslike", "oneslike", "truediv", "stack", "unstack", "read"]
            .contains(&&*letters);
    is_alias || (letters.len() > 2 && op.starts_with(&letters))
}

/// Whether it is one of the identities that `tf.cond` makes of its predicate.
pub fn is_pivot(name: &str) -> bool {
    matches!(leaf(name), "switch_t" | "switch_f" | "pred_id")
}

/// Whether it is a part of some op's gradient.
pub(super) fn is_gradient(name: &str) -> bool {
    name.contains("_grad/")
}

/// The role of the scopes that TensorFlow's own helpers build in.
pub(super) fn role_of_scope(name: &str) -> Option<Role> {
    let (scopes, _) = name.rsplit_once('/')?;
    // Keras builds its updates in `training/Adam`, under the optimizer's class name.
    let in_training = scopes.split_once('/').filter(|(outer, _)| stem(outer) == "training");
    if in_training.is_some_and(|(_, inner)| inner.starts_with(char::is_uppercase)) {
        return Some(Role::Optimizer);
    }
    scopes.split('/').find_map(|scope| match stem(scope) {
        "gradients"
        | "gradient_tape"
        | "AssignMovingAvg"
        | "ExponentialMovingAverage"
        | "global_norm"
        | "clip_by_global_norm"
        | "OptimizeLoss" => Some(Role::Optimizer),
        "save" => Some(Role::Saver),
        "Initializer"
        | "report_uninitialized_variables"
        | "report_uninitialized_resources"
        | "IsVariableInitialized" => Some(Role::Initializer),
        "summaries" | "zero_fraction" => Some(Role::Summary),
        "Assert" | "AssertGuard" => Some(Role::Assert),
        other if other.starts_with("assert_") => Some(Role::Assert),
        _ => None,
    })
}
