//! A SavedModel: an edited one, or a new one around a frozen graph.

use std::collections::BTreeSet;
use std::path::Path;

use graphdef_edit::Module;
use graphdef_edit::passes::{Serving, wrap_for_serving};
use graphdef_graph::InputName;
use graphdef_io::{save_model, saved_model_target};
use graphdef_proto::MetaGraphView;
use graphdef_proto::build::saved_model;

use crate::signature::owned;
use crate::{
    Edit, Edited, Error, Keyed, Model, Note, Port, Remark, Result, Side, Signature, Warning,
};

/// The signature and the tags of a new SavedModel.
#[derive(Clone, Copy, Debug)]
pub struct Serve<'o> {
    /// The name of the signature. The default is `serving_default`.
    pub signature: &'o str,
    /// The tags that a loader asks for. The default is `serve`.
    pub tags: &'o [&'o str],
    /// Without any, the inputs that the graph was cut or frozen to, or else the placeholders that
    /// the outputs need.
    pub inputs: &'o [Keyed],
    /// Without any, the outputs that the graph was cut or frozen to, or else the likely ones.
    pub outputs: &'o [Keyed],
}

impl Default for Serve<'_> {
    fn default() -> Self {
        Serve { signature: Signature::DEFAULT, tags: &["serve"], inputs: &[], outputs: &[] }
    }
}

/// A SavedModel in memory.
#[must_use = "nothing is written until you call `save`"]
pub struct SavedModel<'m> {
    edited: Edited<'m>,
    /// A MetaGraphDef without its graph. `None` if the model's own follows the edits.
    new_meta_graph: Option<Vec<u8>>,
}

impl Model {
    /// Applies the edits in order, and makes the signatures, the saver and the collections follow
    /// them. Saving copies the other MetaGraphs, the checkpoint and the assets.
    pub fn edit_saved_model(&self, edits: &[Edit]) -> Result<SavedModel<'_>> {
        self.require_weights()?;
        let meta_graph = self.select()?.meta_graph.ok_or(Error::NoMetaGraph)?;
        let edited = Edited::new(self, Module::in_container(meta_graph)).apply(edits)?;
        Ok(SavedModel { edited, new_meta_graph: None })
    }
}

impl<'m> Edited<'m> {
    /// Wraps a frozen graph for serving, as graph2savedmodel does.
    pub fn into_saved_model(mut self, options: &Serve) -> Result<SavedModel<'m>> {
        let (mut inputs, mut outputs) = (options.inputs.to_vec(), options.outputs.to_vec());
        if outputs.is_empty() {
            outputs = self.keyed_ports(Side::Output);
            if inputs.is_empty() {
                inputs = self.keyed_ports(Side::Input);
            }
        }
        let (signature, tags) = (options.signature, &owned(options.tags));
        let serving = Serving { signature, tags, inputs: &inputs, outputs: &outputs };
        let (meta_graph, ports) = self.run(|module, _| wrap_for_serving(module, &serving))?;
        self.report.ports = ports;
        Ok(SavedModel { edited: self, new_meta_graph: Some(meta_graph) })
    }

    /// The ports that a client must use. Freezing named each by its key, or else left a note.
    fn keyed_ports(&self, side: Side) -> Vec<Keyed> {
        let key_of = |port: &Port| {
            self.notes().iter().find_map(|note| match note {
                Note::KeyRenamed { key, name } if name == InputName::parse(&port.tensor).node() => {
                    Some(key.clone())
                }
                _ => None,
            })
        };
        let is_used = |port: &&Port| port.side == side && port.remark != Some(Remark::Optional);
        let ports = self.ports().iter().filter(is_used);
        ports.map(|port| Keyed { key: key_of(port), tensor: port.tensor.clone() }).collect()
    }
}

impl SavedModel<'_> {
    /// What the edits have to tell.
    pub fn notes(&self) -> &[Note] {
        self.edited.notes()
    }

    /// The tensors of a new signature, each with its key as its remark.
    pub fn ports(&self) -> &[Port] {
        self.edited.ports()
    }

    /// Checks the graph and writes the folder, which appears whole or not at all. It must be new or
    /// empty, or else be the folder of the edited SavedModel, where only `saved_model.pb` changes.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<Vec<Warning>> {
        let Edited { model, module, .. } = &self.edited;
        let (graph, mut warnings) = self.edited.checked()?;
        let (meta_graph, source) = match &self.new_meta_graph {
            Some(new) => (new.clone(), None),
            None => {
                let followed = module.write_container().map_err(|it| self.edited.refusal(it))?;
                (followed, Some(model.stored()))
            }
        };
        let own = module.meta_graph().unwrap_or_default();
        let mut others = source.map(|source| source.meta_graphs()).unwrap_or_default();
        others.retain(|other| !std::ptr::eq(other.bytes(), own.bytes()));
        let tags = BTreeSet::from_iter(MetaGraphView::new(&meta_graph).tags());
        if tags.is_empty() && model.stored().folder().is_none() {
            return Err(Error::NoTags);
        } else if others.iter().any(|other| BTreeSet::from_iter(other.tags()) == tags) {
            return Err(Error::TagsTaken);
        }
        let message = saved_model(meta_graph, graph, &others);
        warnings.extend(Warning::of_size(&message));
        let folder = saved_model_target(folder.as_ref()).unwrap_or(folder.as_ref());
        match save_model(folder, &message, source) {
            Ok(()) => Ok(warnings),
            Err(error) => Err(Error::SavedModel { folder: folder.to_string_lossy().into(), error }),
        }
    }
}
