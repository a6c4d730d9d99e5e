//! A model in ONNX.

use graphdef_edit::{Module, Report, passes};
use graphdef_io::Content;
use graphdef_onnx::{MOST_BYTES, Options, Prepared, convert, prepare};

use crate::signature::owned;
use crate::{
    Assumption, ConvertError, Destination, EditError, Edited, Error, Freeze, Model, Note, Port,
    Result, Shape, Signature,
};

/// How to convert.
#[derive(Clone, Copy, Debug)]
pub struct ToOnnx<'o> {
    /// The part to convert, which is frozen first.
    pub freeze: Freeze<'o>,
    /// Shapes for inputs, in TensorFlow's layout.
    pub shapes: &'o [(&'o str, Shape)],
    /// The version of ONNX's ops, from 13 to 21. The default is 17.
    pub opset: i64,
    /// The inputs and outputs that get their channels first.
    pub nchw: &'o [&'o str],
    /// Whether each loop of known length, with its lists and arrays, becomes plain ops.
    pub unroll: bool,
    /// Whether the weights go into `FILE.data`, as they do anyway for a model over 2 GiB.
    pub external_data: bool,
}

impl Default for ToOnnx<'_> {
    fn default() -> Self {
        let (freeze, opset) = (Freeze::default(), Options::default().opset);
        ToOnnx { freeze, shapes: &[], opset, nchw: &[], unroll: false, external_data: false }
    }
}

/// A frozen and simplified model, which is converted as it is saved.
#[must_use = "nothing is written until you call `save`"]
pub struct Onnx<'m> {
    edited: Edited<'m>,
    prepared: Prepared,
    options: Options,
    external_data: bool,
}

/// What [`Onnx::save`] wrote.
#[derive(Debug)]
pub struct SavedOnnx {
    /// The inputs and outputs of the ONNX model.
    pub ports: Vec<Port>,
    /// The name of the file with the weights, if there is one. It has to stay beside the model.
    pub data_file: Option<String>,
}

impl Model {
    /// Freezes and simplifies the model for ONNX, as graph2onnx does.
    pub fn to_onnx(&self, options: &ToOnnx) -> Result<Onnx<'_>> {
        let (mut edited, signature) = self.freeze_signature(&options.freeze)?;
        let frozen = Report { notes: edited.notes().to_vec(), ports: edited.ports().to_vec() };
        // ONNX takes any key as a name.
        edited.report.notes.retain(|note| !matches!(note, Note::KeyRenamed { .. }));
        let fed = edited.run(|module, report| {
            set_shapes(module, signature.as_ref(), options.shapes, &mut report.notes)
        })?;
        let ToOnnx { opset, unroll, external_data, .. } = *options;
        let options = Options { opset, channels_first: owned(options.nchw), fed, unroll };
        let mut prepared = match prepare(&mut edited.module, frozen, &options) {
            Err(ConvertError::Edit(error)) => return Err(edited.refusal(error)),
            prepared => prepared?,
        };
        edited.report.notes.append(&mut prepared.notes);
        Ok(Onnx { edited, prepared, options, external_data })
    }
}

/// Sets shapes in a frozen module. Returns the names of the inputs that are meant to be fed: those
/// of the signature, and those that get a shape.
fn set_shapes(
    module: &mut Module,
    signature: Option<&Signature>,
    shapes: &[(&str, Shape)],
    notes: &mut Vec<Note>,
) -> Result<Vec<String>, EditError> {
    let inputs = signature.iter().flat_map(|signature| &signature.inputs);
    let keyed = inputs.filter_map(|input| Some((input.key.as_str(), input.tensor?.node)));
    let keyed = Vec::from_iter(keyed.filter(|&(_, id)| module.main().contains(id)));
    let mut resolved = Vec::new();
    for (name, shape) in shapes {
        let id = match keyed.iter().find(|(key, _)| key == name) {
            Some(&(_, id)) => id,
            None => passes::resolve_names(module, None, &owned(&[name]), &[])?.0[0].node,
        };
        resolved.push((id, shape.clone()));
    }
    if !resolved.is_empty() {
        notes.extend(passes::set_input_shapes(module, &resolved)?);
    }
    let fed = keyed.iter().map(|&(_, id)| id).chain(resolved.iter().map(|&(id, _)| id));
    Ok(fed.map(|id| module.main().name(id).into_owned()).collect())
}

impl Onnx<'_> {
    /// What freezing and simplifying have to tell.
    pub fn notes(&self) -> &[Note] {
        self.edited.notes()
    }

    /// What was decided about inputs that the model leaves open.
    pub fn assumptions(&self) -> &[Assumption] {
        &self.prepared.assumptions
    }

    /// Converts the model and writes it, or lists the nodes that have no exact form in ONNX.
    pub fn save(&self, destination: impl Into<Destination>) -> Result<SavedOnnx> {
        let write = |onnx: &graphdef_onnx::Onnx| self.write(onnx, &destination.into());
        let (data_file, ports) =
            convert(&self.edited.module, &self.prepared, &self.options, write)?;
        Ok(SavedOnnx { ports, data_file: data_file? })
    }

    /// Returns the name of the file with the weights, if it wrote one.
    fn write(&self, onnx: &graphdef_onnx::Onnx, to: &Destination) -> Result<Option<String>> {
        let reads = &self.edited.model.reads;
        let mut output = to.open_binary(Content::Other, reads)?;
        let whole = onnx.whole();
        if whole.len() <= MOST_BYTES && !self.external_data {
            return to.fill(output, &whole).map(|()| None);
        }
        let beside = to.beside("data").ok_or(Error::NoPlaceForOnnxData)?;
        let name = beside.file_name().ok_or(Error::NoPlaceForOnnxData)?;
        let (model, weights) = onnx.with_external_data(name);
        if model.len() > MOST_BYTES {
            return Err(Error::OnnxTooLarge);
        }
        // Both are written before either is put in place, the model last.
        let data = beside.open_binary(Content::Other, reads)?;
        model.write_to(&mut output).map_err(|error| to.failure(error))?;
        beside.fill(data, &weights)?;
        output.commit().map_err(|error| to.failure(error))?;
        Ok(Some(name.to_owned()))
    }
}
