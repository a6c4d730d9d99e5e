//! Compares what two graphs take and give.

use graphdef_graph::{Interface, Tensor};
use graphdef_infer::{Options, infer};

use crate::change::matched;
use crate::{Change, Detail, Side, Subject};

/// An input or an output.
struct Port {
    name: String,
    /// For an entry of a signature, which goes by its key.
    tensor: String,
    type_and_shape: String,
}

/// With `same_structure`, only the signatures can differ.
pub(crate) fn compare<'a>(old: Side, new: Side, same_structure: bool) -> Vec<Change<'a>> {
    // A bare GraphDef has no signatures, which is no change to its graph.
    let with_signatures = old.meta_graph.is_some() && new.meta_graph.is_some();
    if same_structure && !with_signatures {
        return Vec::new();
    }
    let [old, new] = [old, new].map(|side| {
        ports(
            Side { meta_graph: side.meta_graph.filter(|_| with_signatures), ..side },
            same_structure,
        )
    });
    let mut changes = Vec::new();
    for ((subject, old), new) in [Subject::Input, Subject::Output].into_iter().zip(&old).zip(&new) {
        let [old, new] = [old, new].map(|ports| ports.iter().map(|end| (end.name.as_str(), end)));
        changes.extend(matched(old, new).into_iter().filter_map(|pair| {
            Change::of(
                subject,
                pair,
                |end| (end.name.clone(), end.type_and_shape.clone()),
                |old, new| {
                    let tensor = Detail::if_differs("tensor", &old.tensor, &new.tensor);
                    tensor
                        .into_iter()
                        .chain(Detail::if_differs(
                            "type and shape",
                            &old.type_and_shape,
                            &new.type_and_shape,
                        ))
                        .collect()
                },
            )
        }));
    }
    changes
}

/// The inputs and the outputs.
fn ports(side: Side, signatures_only: bool) -> [Vec<Port>; 2] {
    let interface = Interface::of(side.graph, side.meta_graph);
    if signatures_only || !interface.signatures.is_empty() {
        return [true, false].map(|is_input| {
            let of_signature = interface.signatures.iter().flat_map(|signature| {
                let entries = if is_input { &signature.inputs } else { &signature.outputs };
                entries.iter().map(|entry| Port {
                    name: format!("{}[{}]", signature.key, entry.key),
                    tensor: entry.tensor.map_or(entry.name.clone(), |tensor| {
                        side.graph.tensor_name(tensor).to_string()
                    }),
                    type_and_shape: format!("{} {}", entry.dtype, entry.shape),
                })
            });
            of_signature.collect()
        });
    }
    let inference = infer(side.graph, &Options::default());
    let end = |tensor: Tensor| {
        let facts = inference.tensor(tensor);
        Port {
            name: side.graph.tensor_name(tensor).to_string(),
            tensor: String::new(),
            type_and_shape: format!("{} {}", facts.dtype, facts.shape),
        }
    };
    [
        interface.inputs.iter().map(|input| end(input.tensor)).collect(),
        interface.outputs.into_iter().map(end).collect(),
    ]
}
