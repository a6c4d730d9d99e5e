//! The same results from fewer nodes.

use graphdef_edit::{Module, Report, passes};
use graphdef_graph::InputName;
use graphdef_ops::is_placeholder;

use crate::signature::{owned, signature_for_job};
use crate::{EditError, Edited, Model, Note, Pass, Result, Shape, Side, Signature, WeightsError};

/// What to simplify. A name is a signature's key, `node:port`, or a node with one output.
#[derive(Clone, Copy, Debug, Default)]
pub struct Simplify<'o> {
    /// The signature to keep, instead of `serving_default` or the only one.
    pub signature: Option<&'o str>,
    /// The tensors and nodes to keep. Without any, the signature's outputs or all that nothing reads.
    pub to: &'o [&'o str],
    /// Shapes for inputs, so that more can be computed ahead.
    pub shapes: &'o [(&'o str, Shape)],
    /// Whether inputs and outputs keep their names, instead of taking the signature's keys.
    pub keep_names: bool,
    /// Whether a variable that the model writes becomes an input and an output, as in
    /// [`Freeze::state`](crate::Freeze::state). Otherwise it stays a variable, without its value.
    pub state: bool,
    /// The passes to run.
    pub passes: Passes<'o>,
}

/// Which simplifications run. The default is all but unrolling.
#[derive(Clone, Copy, Debug, Default)]
pub struct Passes<'o> {
    /// The passes to leave out.
    pub skip: &'o [Pass],
    /// Whether each loop of known length, with its lists and arrays, becomes plain ops.
    pub unroll: bool,
}

impl Model {
    /// Folds constants and batch norms and removes what does nothing, as graph-simplify does. A
    /// model with a signature or a checkpoint is frozen first, as far as it can be.
    pub fn simplify(&self, options: &Simplify) -> Result<Edited<'_>> {
        let module = self.module()?;
        let signature = signature_for_job(&module, options.signature, &[], options.to)?;
        let mut edited = Edited::new(self, module);
        edited.run(|module, report| {
            report.notes = set_shapes(module, signature.as_ref(), options.shapes)?;
            let part = self.keep_part(module, signature.as_ref(), options)?;
            report.notes.extend(part.notes);
            report.ports = part.ports;
            Ok(())
        })?;
        edited.simplify(options.passes)
    }

    /// Freezes the module, or else cuts it to the outputs.
    fn keep_part<'m>(
        &'m self,
        module: &mut Module<'m>,
        signature: Option<&Signature>,
        options: &Simplify,
    ) -> Result<Report, EditError> {
        let (stored, to) = (self.stored(), &owned(options.to));
        if options.state || signature.is_some() || !stored.checkpoint_files().is_empty() {
            let (keeps_names, exposes_state) = (options.keep_names, options.state);
            let how =
                passes::Freeze { signature, to, keeps_names, exposes_state, ..Default::default() };
            let mut frozen = module.clone();
            match passes::freeze(&mut frozen, stored, &how) {
                Ok(report) => {
                    *module = frozen;
                    return Ok(report);
                }
                Err(error) if !options.state && only_stops_freezing(&error) => {}
                Err(error) => return Err(error),
            }
        }
        if signature.is_none() && to.is_empty() {
            return Ok(Report::default());
        }
        // A client may feed a tensor that is no placeholder, so nothing must be folded across it.
        let body = module.main();
        let fed = signature.iter().flat_map(|it| &it.inputs).filter_map(|input| input.tensor);
        let fed = fed.filter(|tensor| !is_placeholder(body.op(tensor.node)));
        let from = Vec::from_iter(fed.map(|tensor| body.tensor_name(tensor)));
        passes::with_weights(module, stored, |module| passes::cut(module, signature, &from, to))
    }
}

impl Edited<'_> {
    /// Simplifies a graph that was cut or frozen, and keeps its [`Edited::ports`].
    pub fn simplify(mut self, passes: Passes) -> Result<Self> {
        let simplified = self.run(|module, report| {
            let outputs = report.ports.iter().filter(|port| port.side != Side::Input);
            let outputs = &Vec::from_iter(outputs.map(|port| port.tensor.clone()));
            let Passes { skip, unroll } = passes;
            let how = graphdef_edit::Simplify { outputs, skip, unroll, ..Default::default() };
            let mut simplified = graphdef_edit::simplify(module, &how)?;
            // Simplifying has its own, later word on which calls stay.
            report.notes.retain(|note| !matches!(note, Note::Unopened { .. }));
            report.notes.append(&mut simplified.notes);
            let is_left = |name: &str| module.main().find(InputName::parse(name).node()).is_some();
            report.ports.retain(|port| is_left(&port.tensor));
            Ok(simplified)
        })?;
        Ok(Edited { simplified: Some(simplified), ..self.into_excerpt() })
    }
}

fn set_shapes(
    module: &mut Module,
    signature: Option<&Signature>,
    shapes: &[(&str, Shape)],
) -> Result<Vec<Note>, EditError> {
    if shapes.is_empty() {
        return Ok(Vec::new());
    }
    let names = Vec::from_iter(shapes.iter().map(|&(name, _)| name.to_owned()));
    let (inputs, _) = passes::resolve_names(module, signature, &names, &[])?;
    let shapes = inputs.iter().zip(shapes).map(|(input, (_, shape))| (input.node, shape.clone()));
    passes::set_input_shapes(module, &Vec::from_iter(shapes))
}

/// Whether the model can still be simplified with its variables in place.
fn only_stops_freezing(error: &EditError) -> bool {
    matches!(
        error,
        EditError::WrittenVariables { .. }
            | EditError::NeedsVariable { .. }
            | EditError::Weights(WeightsError::NoCheckpoint { .. })
            | EditError::AssignedAtLoad { .. }
            | EditError::NeedsAsset { .. }
            | EditError::NoOutputs
    )
}
