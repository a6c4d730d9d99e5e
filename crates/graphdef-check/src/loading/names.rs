//! The names in a MetaGraph that a loader looks up.

use graphdef_analysis::may_exist;
use graphdef_proto::wording::counted;
use graphdef_proto::{
    INIT_OP_COLLECTIONS, INIT_OP_SIGNATURE, MetaGraphView, Place, Reference, SaverPart,
};

use crate::Code;
use crate::finding::Findings;
use crate::subject::Subject;

const ONLY_PYTHON: &str = "; Python's loaders fail on it, the C++ loader does not";

pub(super) fn check(subject: &Subject, findings: &mut Findings) {
    let Some(meta_graph) = subject.holder.meta_graph else { return };
    let graph = subject.graph;
    for &named @ Reference { place, name } in &subject.references {
        // `node` and `^node` name the node itself, which need have no output.
        let has_output = || {
            let tensor = graph.resolve(name).tensor().filter(|_| graph.find(name).is_none());
            place.names_function() || tensor.is_none_or(|tensor| may_exist(graph, tensor))
        };
        if subject.resolves(named) && has_output() {
            continue;
        }
        let (holder, loaders) = match place {
            _ if place.is_init_op() => ("the init op is".to_owned(), ""),
            Place::Saver { number: 0, part } if !name.is_empty() => {
                let part = match part {
                    SaverPart::Filename => "file name",
                    SaverPart::Save => "save tensor",
                    SaverPart::Restore => "restore op",
                };
                (format!("the saver's {part} is"), "")
            }
            Place::Asset if subject.holder.is_saved_model => ("an asset is fed to".to_owned(), ""),
            Place::Collection { key: collection } | Place::Variable { collection }
                if !name.is_empty() =>
            {
                (format!("the collection '{collection}' names"), ONLY_PYTHON)
            }
            Place::ObjectConstant | Place::ObjectFunction => {
                ("the object graph names".to_owned(), ONLY_PYTHON)
            }
            // Signatures have a code of their own, and loaders do not look up the rest.
            _ => continue,
        };
        let message = format!("{holder} '{name}', which the graph lacks{loaders}");
        findings.overall(Code::MissingName, message);
    }
    if subject.holder.is_saved_model {
        init_op(subject, meta_graph, findings);
        asset_objects(meta_graph, findings);
    }
}

/// Loaders take the first place that the model has, and demand exactly one op there.
fn init_op(subject: &Subject, meta_graph: MetaGraphView, findings: &mut Findings) {
    let (place, holder) = if meta_graph.signatures().any(|(key, _)| key == INIT_OP_SIGNATURE) {
        let key = INIT_OP_SIGNATURE;
        (Place::SignatureOutput { signature: key, key }, format!("the signature '{key}'"))
    } else if let Some(key) =
        INIT_OP_COLLECTIONS.into_iter().find(|key| meta_graph.has_collection(key))
    {
        (Place::Collection { key }, format!("the collection '{key}'"))
    } else {
        return;
    };
    let count = subject.references.iter().filter(|named| named.place == place).count();
    if count != 1 {
        let message = format!("{holder} names {}, and loaders need one", counted(count, "init op"));
        findings.overall(Code::MissingName, message);
    }
}

fn asset_objects(meta_graph: MetaGraphView, findings: &mut Findings) {
    let count = meta_graph.assets().len();
    for index in meta_graph.asset_objects().flatten() {
        if !usize::try_from(index).is_ok_and(|index| index < count) {
            let message =
                format!("the object graph names asset {index}, which the model lacks{ONLY_PYTHON}");
            findings.overall(Code::MissingName, message);
        }
    }
}
