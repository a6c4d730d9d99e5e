//! Which signature is meant, and which tensors its keys name.

use graphdef_graph::{Graph, InputName, Signature, SignatureTensor, Tensor};

use crate::{Endpoint, NameError, resolve};

/// Why no one signature is meant. The messages quote the model's keys as they are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum SignatureError {
    #[error("no signature is called '{key}'; this model has {}", quoted(.keys))]
    Unknown { key: String, keys: Vec<String> },

    #[error("this model has the signatures {}, and none is the default", quoted(.keys))]
    Several { keys: Vec<String> },

    #[error(
        "this TensorFlow 2 model was saved without a signature, so only Python can call its functions; save it again with `tf.saved_model.save(model, folder, signatures=model.FUNCTION)`"
    )]
    NoneSaved,
}

fn quoted(keys: &[String]) -> String {
    let quoted = Vec::from_iter(keys.iter().map(|key| format!("'{key}'")));
    if quoted.is_empty() { "none".into() } else { quoted.join(", ") }
}

/// The signature with this key. Without a key it is `serving_default`, else the only one, and
/// `None` if there are none.
pub fn choose_signature<'s>(
    signatures: &'s [Signature],
    key: Option<&str>,
) -> Result<Option<&'s Signature>, SignatureError> {
    let keys = || signatures.iter().map(|signature| signature.key.clone()).collect();
    let wanted = key.unwrap_or(Signature::DEFAULT);
    match (signatures.iter().find(|signature| signature.key == wanted), key) {
        (Some(signature), _) => Ok(Some(signature)),
        (None, Some(key)) => Err(SignatureError::Unknown { key: key.to_owned(), keys: keys() }),
        (None, None) if signatures.len() > 1 => Err(SignatureError::Several { keys: keys() }),
        (None, None) => Ok(signatures.first()),
    }
}

/// What a name is given for. It decides between an input and an output that have the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// It is to be given a value.
    Feed,
    /// Its value is wanted.
    Fetch,
}

/// The tensor that has this key in the signature, or `None` if the name is no key. A node of
/// `graph` that has the name too, and is another tensor, makes it ambiguous.
pub fn resolve_key(
    graph: &Graph,
    signature: &Signature,
    name: &str,
    purpose: Use,
) -> Result<Option<Tensor>, NameError> {
    let (first, second) = match purpose {
        Use::Feed => (&signature.inputs, &signature.outputs),
        Use::Fetch => (&signature.outputs, &signature.inputs),
    };
    let Some(SignatureTensor { tensor, name: stored, .. }) =
        first.iter().chain(second).find(|entry| entry.key == name)
    else {
        return Ok(None);
    };
    let Some(tensor) = *tensor else {
        return Err(NameError::BrokenKey { key: name.to_owned(), tensor: stored.clone() });
    };
    let node = match (resolve(graph, name), InputName::parse(name)) {
        (Ok(Endpoint::Tensor(other)), _) if other == tensor => return Ok(Some(tensor)),
        (Ok(Endpoint::Tensor(_)), InputName::Port(node, 0)) => node.to_owned(),
        (Ok(Endpoint::Tensor(other)), _) => graph.tensor_name(other).to_string(),
        (Ok(Endpoint::Target(id)), _) => InputName::Control(graph.name(id)).to_string(),
        (Err(NameError::SeveralOutputs { node, .. }), _) if node != graph.name(tensor.node) => {
            InputName::Port(&node, 0).to_string()
        }
        (Err(_), _) => return Ok(Some(tensor)),
    };
    let key = graph.tensor_name(tensor).to_string();
    Err(NameError::Ambiguous { name: name.to_owned(), key, node })
}
