//! A graph that a job made, on its way to a file.

use graphdef_edit::{Module, Report};
use graphdef_io::Content;
use graphdef_ops::is_variable;
use graphdef_proto::wire::Rope;

use graphdef_proto::{GraphView, wire};

use crate::{
    Container, Destination, Edit, EditError, Error, Model, Note, Port, Result, Simplified, Warning,
};

/// A new GraphDef in memory. It borrows its weights from the model, and copies them only into the
/// output. It is checked when it is saved, and refused if it has a fault that the model did not.
#[must_use = "nothing is written until you call `save`"]
pub struct Edited<'m> {
    pub(crate) model: &'m Model,
    pub(crate) module: Module<'m>,
    pub(crate) report: Report,
    pub(crate) simplified: Option<Simplified>,
    /// Whether it cannot stand in for the model, and so may not replace that file.
    pub(crate) is_excerpt: bool,
}

impl Model {
    /// Applies the edits in order, as graph-edit does. With none, the result is the model's graph.
    /// To keep a SavedModel's signatures and weights, use [`Model::edit_saved_model`].
    pub fn edit(&self, edits: &[Edit]) -> Result<Edited<'_>> {
        Edited::new(self, self.module()?).apply(edits)
    }

    /// Runs passes of your own, or those in [`parts::edit::passes`](graphdef_edit::passes). The
    /// result may not replace the model's file.
    pub fn rewrite<'m>(
        &'m self,
        passes: impl FnOnce(&mut Module<'m>, &mut Report) -> Result<(), EditError>,
    ) -> Result<Edited<'m>> {
        let mut edited = Edited::new(self, self.module()?).into_excerpt();
        edited.run(passes)?;
        Ok(edited)
    }
}

impl<'m> Edited<'m> {
    /// What the job has to tell, such as an input that no output needs.
    pub fn notes(&self) -> &[Note] {
        &self.report.notes
    }

    /// The inputs and outputs of the new graph, and the nodes to run first. It is empty after a
    /// job that does not choose them.
    pub fn ports(&self) -> &[Port] {
        &self.report.ports
    }

    /// What simplifying did, if it was simplified.
    pub fn simplified(&self) -> Option<&Simplified> {
        self.simplified.as_ref()
    }

    /// Checks the graph and writes it as a binary GraphDef.
    pub fn save(&self, destination: impl Into<Destination>) -> Result<Vec<Warning>> {
        let (graph, mut warnings) = self.checked()?;
        warnings.splice(0..0, self.save_graph(graph, destination.into())?);
        Ok(warnings)
    }

    /// Writes a graph that is broken on purpose and only for reading, such as the nodes of a loop.
    pub fn save_unchecked(&self, destination: impl Into<Destination>) -> Result<Vec<Warning>> {
        self.save_graph(self.module.write_unchecked(), destination.into())
    }

    /// Checks the graph and serializes it as a binary GraphDef.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (mut graph, _) = self.checked()?;
        mark_if_empty(&mut graph);
        Ok(graph.into_vec())
    }

    /// The graph as a model of its own, to run it or to do another job on it. This copies the
    /// weights once. The files of the first model stay protected from whatever you save. A graph
    /// that still has variables needs [`Model::with_checkpoint`] to run.
    pub fn to_model(&self) -> Result<Model> {
        let mut model = Model::from_bytes(self.to_bytes()?)?;
        model.reads = self.model.reads.clone();
        model.is_excerpt = self.is_excerpt || self.model.is_excerpt;
        Ok(model)
    }

    pub(crate) fn new(model: &'m Model, module: Module<'m>) -> Self {
        Edited { model, module, report: Report::default(), simplified: None, is_excerpt: false }
    }

    pub(crate) fn into_excerpt(self) -> Self {
        Edited { is_excerpt: true, ..self }
    }

    pub(crate) fn apply(mut self, edits: &[Edit]) -> Result<Self> {
        self.run(|module, report| graphdef_edit::passes::apply(module, edits, &mut report.notes))?;
        Ok(self)
    }

    /// Runs passes. If they are refused, the error has the notes so far.
    pub(crate) fn run<T>(
        &mut self,
        passes: impl FnOnce(&mut Module<'m>, &mut Report) -> Result<T, EditError>,
    ) -> Result<T> {
        passes(&mut self.module, &mut self.report).map_err(|error| self.refusal(error))
    }

    pub(crate) fn refusal(&self, error: EditError) -> Error {
        Error::Edit { error, notes: self.notes().into() }
    }

    /// The serialized graph, and a warning if it has faults that the model had too.
    pub(crate) fn checked(&self) -> Result<(Rope<'_>, Vec<Warning>)> {
        let written = self.module.write().map_err(|error| self.refusal(error))?;
        let faults = Some(written.errors).filter(|faults| !faults.is_empty());
        Ok((written.graph, Vec::from_iter(faults.map(Warning::CannotImport))))
    }

    fn save_graph(&self, graph: Rope, destination: Destination) -> Result<Vec<Warning>> {
        let content = if self.is_excerpt { Content::Excerpt } else { Content::Model };
        let mut warnings =
            self.model.save_message(content(Container::GraphDef), graph, destination)?;
        let body = self.module.main();
        if self.module.meta_graph().is_some() && body.ids().any(|id| is_variable(body.op(id))) {
            warnings.insert(0, Warning::VariablesWithoutValues);
        }
        Ok(warnings)
    }
}

impl Model {
    /// Saves a serialized message that you made from this model, under the rules of
    /// [`Destination`]. `content` says whether it is the whole model or only a part.
    pub fn save_message(
        &self,
        content: Content,
        mut message: Rope,
        destination: impl Into<Destination>,
    ) -> Result<Vec<Warning>> {
        let content = match content {
            Content::Model(container) if self.is_excerpt => Content::Excerpt(container),
            content => content,
        };
        let destination = destination.into();
        let output = destination.open_binary(content, &self.reads)?;
        mark_if_empty(&mut message);
        destination.fill(output, &message)?;
        Ok(Vec::from_iter(Warning::of_size(&message)))
    }
}

/// A graph without nodes gets an empty field, since zero bytes are what a failed step looks like.
fn mark_if_empty(graph: &mut Rope) {
    if graph.is_empty() {
        wire::put_bytes(graph.tail(), GraphView::VERSIONS, &[]);
    }
}
