//! One self-contained graph: variables as constants, tables with their contents, calls opened.

mod handles;
mod init_op;
mod keys;
mod ordering;
mod partial;
mod state;
mod tables;
mod values;
mod variable;

use graphdef_analysis::Endpoint;
use graphdef_analysis::model::feature_in;
use graphdef_graph::{Interface, NodeId, Signature, SignatureTensor, Tensor};
use graphdef_io::Model;
use graphdef_ops::{State, declares, is_placeholder};
use graphdef_proto::DataType;

use self::init_op::InitOp;
use self::keys::InputsAndOutputs;
pub use self::keys::as_node_name;
pub use self::partial::with_weights;
use self::state::Exposed;
pub(super) use self::tables::INIT_ALL_TABLES;
use self::values::Written;
use super::Edit;
use super::attrs::clear_devices;
use super::bind::bind;
use super::cut::cut_between;
use super::inline::inline_before;
use super::resolve::resolve_names;
use super::signature_part::{open_calls, require_outputs};
use super::unused_functions::{Spare, drop_unused_functions};
use crate::{EditError, Module, Note, Remark, Report, Side};

/// What to freeze of a model.
#[derive(Debug, Default)]
pub struct Freeze<'f> {
    /// Its tensors are the inputs and outputs, named by its keys. Without one and without `to`, the
    /// outputs are the likely ones.
    pub signature: Option<&'f Signature>,
    /// Tensors that become inputs.
    pub from: &'f [String],
    /// The outputs, instead of the signature's.
    pub to: &'f [String],
    /// Edits that give inputs their values first. These are inputs no more.
    pub binds: &'f [Edit],
    /// Whether the signature's tensors keep their own names.
    pub keeps_names: bool,
    /// Whether a variable that the model writes becomes an input and an output. Else it is refused.
    pub exposes_state: bool,
}

/// Makes the module compute the same results with nothing but its own nodes. `model` has the
/// checkpoint and the assets. The weights stay in their files until the module is written.
pub fn freeze<'a>(
    module: &mut Module<'a>,
    model: &'a Model,
    options: &Freeze,
) -> Result<Report, EditError> {
    let (mut ends, init_op, mut notes) = cut_to_outputs(module, options)?;
    let roots = module.main.ids().collect();
    notes.extend(
        inline_before(module, roots)?.into_iter().filter(|it| matches!(it, Note::Unopened { .. })),
    );
    drop_unused_functions(module, Spare::Drop);
    if options.signature.is_some() && !variable::written_variables(module).is_empty() {
        notes.extend(bind_unsigned_flags(module, &ends)?);
    }
    let written = if options.exposes_state { Written::Expose } else { Written::Refuse };
    let frozen = values::freeze(module, model, &init_op, written)?;
    notes.extend(tables::embed(module, model)?);
    clear_devices(module);
    ordering::drop_needless_waits(module);
    if !options.keeps_names {
        notes.extend(ends.name_by_keys(&mut module.main));
    }
    let mut report = prune(module, ends, &frozen.states)?;
    if let Some(asset) = tables::asset_in_use(module) {
        return Err(EditError::NeedsAsset { asset });
    }
    notes.retain(
        |note| !matches!(note, Note::Unopened { node, .. } if module.main.find(node).is_none()),
    );
    report.notes.splice(0..0, notes);
    Ok(report)
}

/// Opens the calls that the outputs need, and keeps only what those and the loader's init op need.
fn cut_to_outputs<'f>(
    module: &mut Module,
    options: &Freeze<'f>,
) -> Result<(InputsAndOutputs<'f>, InitOp, Vec<Note>), EditError> {
    let mut bound = Vec::new();
    super::apply(module, options.binds, &mut bound)?;
    let mut inputs = keyed(options.signature.map_or(&[], |it| &it.inputs))?;
    let outputs = keyed(options.signature.map_or(&[], |it| &it.outputs))?;
    inputs.retain(|(_, tensor, _)| module.redefined.iter().all(|(id, _)| *id != tensor.node));
    let is_whole = options.from.is_empty() && options.to.is_empty();
    let (mut from, mut to) = match is_whole {
        true => Default::default(),
        false => resolve_names(module, options.signature, options.from, options.to)?,
    };
    if to.is_empty() {
        require_outputs(options.signature)?;
        to.extend(outputs.iter().map(|&(_, tensor, _)| Endpoint::Tensor(tensor)));
    }
    if to.is_empty() {
        to.extend(
            Interface::of(module.main.stored(), None).outputs.into_iter().map(Endpoint::Tensor),
        );
    }
    if to.is_empty() {
        return Err(EditError::NoOutputs);
    }
    require_present(module, &to)?;
    let asked_for = Vec::from_iter(from.iter().map(|&tensor| module.main.tensor_name(tensor)));
    open_calls(module, options.signature)?;
    inline_before(module, InitOp::nodes(module))?;
    let init_op = InitOp::take_from(module);
    let signed = inputs.iter().map(|&(_, tensor, _)| tensor);
    from.extend(signed.clone().filter(|tensor| !is_placeholder(module.main.op(tensor.node))));
    from.sort_unstable();
    from.dedup();
    // A client feeds every key, even one that no output needs.
    let spare = signed.filter(|_| is_whole).chain(init_op.values());
    let kept = Vec::from_iter(to.iter().copied().chain(spare.map(Endpoint::Tensor)));
    drop_other_fillers(
        module,
        kept.iter().map(|end| end.node()).chain(from.iter().map(|it| it.node)),
    );

    let outline = module.outline();
    let graph = outline.graph();
    let features =
        Vec::from_iter(from.iter().filter_map(|&it| Some((it, feature_in(&graph, it)?))));
    let part = cut_between(module, &graph, from, kept)?;
    let moved = |tensor: Tensor| part.stand_ins.get(&tensor).map_or(tensor, |id| id.output(0));
    let ends = InputsAndOutputs {
        inputs: inputs.iter().map(|&(key, tensor, _)| (key, moved(tensor))).collect(),
        keeps_all_inputs: is_whole,
        features: features.into_iter().map(|(tensor, name)| (moved(tensor), name)).collect(),
        outputs: Vec::from_iter(to.into_iter().map(|end| match end {
            Endpoint::Tensor(tensor) => Endpoint::Tensor(moved(tensor)),
            target => target,
        })),
        output_keys: outputs
            .iter()
            .map(|&(key, tensor, dtype)| (key, moved(tensor), dtype))
            .collect(),
    };
    let mut notes = part.report.notes;
    notes.retain(|note| matches!(note, Note::UnusedInput { tensor } if asked_for.contains(tensor)));
    bound.extend(notes);
    Ok((ends, init_op, bound))
}

fn require_present(module: &Module, outputs: &[Endpoint]) -> Result<(), EditError> {
    let gone = outputs.iter().find(|end| !module.main.contains(end.node()));
    gone.map_or(Ok(()), |end| {
        Err(EditError::RuledOut { tensor: module.main.name(end.node()).into() })
    })
}

/// A flag with a default, such as `is_training`, has that value in every run of a signature that
/// does not list it. Binding it may remove the branches that write variables.
fn bind_unsigned_flags(
    module: &mut Module,
    ends: &InputsAndOutputs,
) -> Result<Vec<Note>, EditError> {
    let body = &module.main;
    let is_signed = |id| ends.inputs.iter().any(|(_, tensor)| tensor.node == id);
    let flags = body.ids().filter(|&id| body.op(id) == "PlaceholderWithDefault" && !is_signed(id));
    let default = |id| {
        body.constant(body.data_inputs(id).next()?.node, 1)
            .filter(|it| it.dtype() == DataType::BOOL)
    };
    let values = Vec::from_iter(flags.filter_map(|id| Some((id, default(id)?))));
    let notes = if values.is_empty() { Vec::new() } else { bind(module, values)? };
    require_present(module, &ends.outputs)?;
    Ok(notes)
}

fn keyed(entries: &[SignatureTensor]) -> Result<Vec<keys::Keyed<'_>>, EditError> {
    let broken = |entry: &SignatureTensor| EditError::BrokenSignature {
        key: entry.key.clone(),
        name: entry.name.clone(),
    };
    entries
        .iter()
        .map(|entry| Ok((&entry.key[..], entry.tensor.ok_or_else(|| broken(entry))?, entry.dtype)))
        .collect()
}

/// A loader fills tables with its init op alone, though other signatures may fill them too.
fn drop_other_fillers(module: &mut Module, ends: impl Iterator<Item = NodeId>) {
    let (init_ops, body) = (InitOp::nodes(module), &mut module.main);
    if !init_ops.is_empty() && body.ids().any(|id| declares(body.op(id)) == Some(State::Table)) {
        let declaring = body.ids().filter(|&id| declares(body.op(id)).is_some());
        // No loader starts an iterator, so a client does.
        let starting = body.ids().filter(|&id| body.op(id) == "MakeIterator");
        let kept = body
            .reach(ends.chain(init_ops).chain(declaring).chain(starting), |id| body.sources(id));
        body.retain(|id| kept.contains(id));
    }
}

/// Drops what freezing has left unused, and lists the ports.
fn prune(
    module: &mut Module,
    ends: InputsAndOutputs,
    states: &[Exposed],
) -> Result<Report, EditError> {
    let outline = module.outline();
    let mut kept = ends.outputs;
    kept.extend(states.iter().map(|state| Endpoint::Tensor(state.next.output(0))));
    let outputs = kept.iter().filter(|end| matches!(end, Endpoint::Tensor(_))).count();
    let spare = ends.inputs.iter().filter(|_| ends.keeps_all_inputs).map(|&(_, tensor)| tensor);
    kept.extend(
        spare.chain(states.iter().map(|state| state.input.output(0))).map(Endpoint::Tensor),
    );
    let mut report = cut_between(module, &outline.graph(), Vec::new(), kept)?.report;
    // The cut lists the spare inputs as outputs too, after the real ones.
    let mut seen = 0;
    report.ports.retain(|port| {
        seen += usize::from(port.side == Side::Output);
        port.side != Side::Output || seen <= outputs
    });
    let mut remarks = foldhash::HashMap::from_iter(
        ends.features
            .into_iter()
            .filter(|(tensor, _)| module.main.contains(tensor.node))
            .map(|(tensor, name)| (module.main.tensor_name(tensor), Remark::IsFeature(name))),
    );
    for state in states {
        let [input, next] =
            [state.input, state.next].map(|id| module.main.tensor_name(id.output(0)));
        remarks.extend([(next, Remark::IsNextOf(input.clone())), (input, Remark::IsState)]);
    }
    for port in &mut report.ports {
        port.remark = remarks.remove(&port.tensor).or(port.remark.take());
    }
    Ok(report)
}
