//! Op types that the release, or the user's list, does not have.

use std::sync::LazyLock;

use foldhash::HashMap;
use graphdef_graph::Graph;
use graphdef_ops::{RegisteredOp, Release};
use graphdef_proto::wording::suggestion;

use crate::finding::Findings;
use crate::{Code, Finding, Options};

/// Well-known libraries of custom ops, and how the names of their ops begin.
const LIBRARIES: [(&str, &str); 11] = [
    (
        "tensorflow-text",
        "TFText> Sentencepiece TFSentencepiece Wordpiece FastWordpiece FastBertNormalize \
         CaseFoldUTF8 NormalizeUTF8 FindSourceOffsets RegexSplitWithOffsets ConstrainedSequence \
         TokenizerFromLogits WhitespaceTokenize UnicodeScriptTokenize SplitMergeTokenize \
         SentenceFragments MaxSpanningTree RougeL",
    ),
    ("tensorflow-addons", "Addons>"),
    ("tensorflow-io", "IO>"),
    ("tensorflow-decision-forests", "SimpleML"),
    ("tensorflow-recommenders-addons", "TFRA>"),
    ("ScaNN", "Scann>"),
    ("Horovod", "Horovod"),
    ("a TensorRT build of TensorFlow", "TRTEngineOp"),
    ("TensorFlow Lite", "TFLite_"),
    ("AWS Neuron", "NeuronOp"),
    ("the Ascend NPU adapter", "GeOp NPUInit NPUShutdown Hcom"),
];

/// A finding for each node whose op type is at fault.
pub(crate) fn op_types<'a>(graph: &Graph<'a>, options: &Options) -> Vec<Finding<'a>> {
    let mut findings = Findings::new(graph, options);
    let verdict = |&op: &&str| {
        let is_function = graph.library().position(op).is_some();
        if is_function { [None, None] } else { [lack(graph, op, options), unlisted(op, options)] }
    };
    let verdicts: Vec<_> = graph.op_names().iter().map(verdict).collect();
    if verdicts.iter().flatten().any(Option::is_some) {
        for id in graph.ids().filter(|&id| graph.argument_index(id).is_none()) {
            for (code, message) in verdicts[graph.op_id(id).index()].iter().flatten() {
                findings.at(id, *code, message);
            }
        }
    }
    findings.list
}

fn unlisted(op: &str, options: &Options) -> Option<(Code, String)> {
    let is_listed = options.listed_ops.as_ref()?.contains(op) || options.allowed_ops.contains(op);
    (!is_listed).then(|| (Code::UnlistedOp, format!("op '{op}' is not in the list")))
}

fn lack(graph: &Graph, op: &str, options: &Options) -> Option<(Code, String)> {
    if op.is_empty() {
        return Some((Code::UnknownOp, "the node has no op".to_owned()));
    }
    let (release, producer) = (options.release(), graph.versions().producer);
    let registered = graphdef_ops::lookup(op);
    let lacking = |code, source: String| {
        Some((code, format!("op '{op}' is not in TensorFlow {release}{source}")))
    };
    match registered {
        Some(known)
            if known.is_in(release) && !(known.is_contrib() && release == Release::V1_15) =>
        {
            let removal = known.definition().removed_in().filter(|&version| producer >= version)?;
            let message = format!(
                "op '{op}' was removed in GraphDef version {removal}, and this graph has {producer}"
            );
            Some((Code::RemovedOp, message))
        }
        _ if options.allowed_ops.contains(op) => None,
        Some(known) if known.is_in(release) => {
            Some((Code::ContribOp, format!("op '{op}' is in tf.contrib, not in the core")))
        }
        Some(known) => match releases_of(known).find(|&other| other > release) {
            Some(later) => lacking(Code::NewerOp, format!("; {later} has it")),
            None if known.is_contrib() => {
                lacking(Code::UnknownOp, "; it is from tf.contrib, which ended with 1.15".into())
            }
            None => lacking(Code::UnknownOp, format!("; {} has it", releases_of(known).last()?)),
        },
        None => lacking(Code::UnknownOp, source_of_custom(op, producer)),
    }
}

fn releases_of(op: RegisteredOp) -> impl Iterator<Item = Release> {
    Release::ALL.into_iter().filter(move |&release| op.is_in(release))
}

fn source_of_custom(op: &str, producer: i32) -> String {
    static BY_LOWERCASE: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        graphdef_ops::all().map(|op| (op.name().to_ascii_lowercase(), op.name())).collect()
    });
    let has_op = |prefixes: &str| prefixes.split(' ').any(|prefix| op.starts_with(prefix));
    if let Some((library, _)) = LIBRARIES.iter().find(|(_, prefixes)| has_op(prefixes)) {
        format!("; it is from {library}")
    } else if let Some(name) = BY_LOWERCASE.get(&op.to_ascii_lowercase()) {
        suggestion(&[name])
    } else if producer > Release::LATEST.graph_version() {
        "; a later release wrote this graph, and may have it".to_owned()
    } else {
        String::new()
    }
}
