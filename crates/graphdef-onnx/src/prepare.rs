//! Gets a frozen module ready for conversion.

use foldhash::HashSet;
use graphdef_edit::{Module, Note, Port, Report, Side, Simplify, simplify};

use crate::write::value_name;
use crate::{Assumption, ConvertError, Options, inputs};

/// A module that is ready for [`convert`](crate::convert).
#[derive(Debug)]
pub struct Prepared {
    /// Those of simplifying.
    pub notes: Vec<Note>,
    /// What was decided about the inputs.
    pub assumptions: Vec<Assumption>,
    pub(crate) ports: Vec<Port>,
    /// The nodes that could not take their keys as names, with those keys.
    pub(crate) keys: Vec<(String, String)>,
    /// The nodes from before it was simplified, which are those that a user can name.
    pub(crate) nameable: HashSet<String>,
}

/// Settles the inputs of a frozen module, and simplifies it. `frozen` is the report of freezing it.
pub fn prepare(
    module: &mut Module,
    frozen: Report,
    options: &Options,
) -> Result<Prepared, ConvertError> {
    let Report { notes, ports } = frozen;
    let nameable = module.main().ids().map(|id| module.main().name(id).into_owned()).collect();
    let mut assumptions =
        inputs::settle_defaults(module, |name| options.fed.iter().any(|it| value_name(it) == name));
    assumptions.extend(inputs::settle_ranks(module)?);
    let outputs = Vec::from_iter(
        ports.iter().filter(|it| it.side != Side::Input).map(|it| it.tensor.clone()),
    );
    let how =
        Simplify { outputs: &outputs, unroll: options.unroll, dilates_depthwise: true, skip: &[] };
    let keys = Vec::from_iter(notes.into_iter().filter_map(|note| {
        if let Note::KeyRenamed { key, name } = note { Some((name, key)) } else { None }
    }));
    let notes = simplify(module, &how)?.notes;
    Ok(Prepared { notes, assumptions, ports, keys, nameable })
}
