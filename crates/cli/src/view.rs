//! Shows the model in place of the file that wraps it.

use anyhow::Result;
use graphdef_analysis::{NameError, Use};
use graphdef_edit::{Module, Note, passes};
use graphdef_graph::{Graph, InputName, Interface, Signature};
use graphdef_io::Selection;
use graphdef_ops::is_variable;
use graphdef_proto::{GraphView, Printable};

use crate::input::Opened;
use crate::signature_option::SignatureOption;
use crate::tool::note;
use crate::{editing, shell};

#[derive(clap::Args, Debug)]
pub(crate) struct ViewOptions {
    #[command(flatten)]
    pub signature: SignatureOption,

    /// Show the whole file as it is stored, with its saver and without inlining function calls
    #[arg(long)]
    pub as_stored: bool,
}

/// A file's graph or, where a signature's outputs come from a call, what that signature runs.
pub(crate) struct View<'a> {
    selection: Selection<'a>,
    /// As stored. `None` for a bare GraphDef, which has no signatures.
    module: Option<Module<'a>>,
    pub signature: Option<Signature>,
    /// The GraphDef of the opened model.
    opened: Option<Vec<u8>>,
}

impl ViewOptions {
    /// `names` are those that the tool was given. Without `may_open` the view is as stored.
    pub fn view<'a, 'n>(
        &self,
        opened: &'a Opened,
        may_open: bool,
        names: impl IntoIterator<Item = &'n String>,
    ) -> Result<View<'a>> {
        let mut view = View::stored(opened, &self.signature, may_open && !self.as_stored, names)?;
        if let (Some(module), Some(signature)) = (&view.module, &view.signature)
            && may_open
            && !self.as_stored
            && passes::is_wrapped(module, signature)
        {
            view.narrow(opened);
        }
        Ok(view)
    }
}

/// Opens the calls, or else says why not and leaves the module as it is.
pub(crate) fn open_or_say(
    opened: &Opened,
    module: &mut Module,
    signature: Option<&Signature>,
) -> bool {
    if module.main().stored().library().functions().is_empty() {
        return true;
    }
    let mut copy = module.clone();
    match passes::open_calls(&mut copy, signature) {
        Ok(mut notes) => {
            notes.retain(|note| matches!(note, Note::Unopened { .. }));
            editing::say_notes(opened, &notes);
            *module = copy;
            true
        }
        Err(error) => {
            note(format_args!(
                "{opened}: the function calls are shown as they are stored, because {}",
                Printable(&error.to_string())
            ));
            false
        }
    }
}

impl<'a> View<'a> {
    /// The file as stored. The choice of a signature matters if one of `names` is no node, or if
    /// the view `will_open` a wrapped model.
    pub fn stored<'n>(
        opened: &'a Opened,
        option: &SignatureOption,
        will_open: bool,
        names: impl IntoIterator<Item = &'n String>,
    ) -> Result<View<'a>> {
        let selection = opened.select()?;
        let mut view = View { selection, module: None, signature: None, opened: None };
        if selection.meta_graph.is_some() || option.key.is_some() {
            let module = Module::new(selection.graph, selection.meta_graph);
            let is_wrapped = |signature: &Signature| passes::is_wrapped(&module, signature);
            view.signature = match will_open && module.signatures().iter().any(is_wrapped) {
                true => option.choose(opened, &module)?,
                false => option.choose_for(opened, &module, names)?,
            };
            view.module = Some(module);
        }
        Ok(view)
    }

    /// The file as stored, with the signature that a report takes.
    pub fn chosen(opened: &'a Opened, option: &SignatureOption) -> Result<View<'a>> {
        let selection = opened.select()?;
        let module = Module::new(selection.graph, selection.meta_graph);
        let signature = option.choose(opened, &module)?;
        let signature = signature.filter(|signature| !signature.outputs.is_empty());
        Ok(View { selection, module: Some(module), signature, opened: None })
    }

    /// Narrows a view that is as stored to what its signature needs, if it has one.
    pub fn narrow(&mut self, opened: &Opened) {
        if let (Some(module), Some(signature)) = (&self.module, &self.signature) {
            let mut module = module.clone();
            if open_or_say(opened, &mut module, Some(signature)) {
                passes::keep_signature(&mut module, signature);
                self.opened = Some(module.write_unchecked().into_vec());
            }
        }
    }

    /// Whether the view differs from the file.
    pub fn is_opened(&self) -> bool {
        self.opened.is_some()
    }

    pub fn graph_def(&self) -> GraphView<'_> {
        self.opened.as_deref().map_or(self.selection.graph, GraphView::new)
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph::new(self.graph_def())
    }

    /// The inputs and outputs of [`View::graph`]: those of the signature, if one was chosen.
    pub fn interface(&self, graph: &Graph) -> Interface {
        let mut interface = Interface::of(graph, self.selection.meta_graph);
        if let Some(signature) = &self.signature {
            interface.put_first(graph, &signature.key);
        }
        interface
    }

    /// The model with its calls opened as far as `names` need.
    pub fn opened_for(&self, names: &[&str]) -> Option<Module<'a>> {
        let stored = || Module::new(self.selection.graph, None);
        let mut module = self.module.clone().unwrap_or_else(stored);
        passes::open_calls_for(&mut module, self.signature.as_ref(), names).ok()?;
        Some(module)
    }

    /// The command that makes a tensor inside a call one that a session can feed or fetch, if the
    /// name is that of such a tensor in `module`, which is from [`View::opened_for`].
    pub fn way_to_reach(
        &self,
        (opened, module): (&Opened, &Module),
        name: &str,
        purpose: Use,
    ) -> Option<String> {
        let body = module.main();
        body.find(InputName::parse(name).node()).filter(|&id| !body.is_stored(id))?;
        let flag = if purpose == Use::Feed { "--from" } else { "--to" };
        let options = [flag, name, "-o", "opened.pb"].map(String::from);
        Some(shell::command_line(
            self.cut_command(body.stored(), opened).into_iter().chain(options),
        ))
    }

    /// The first words of a command that cuts `graph` out of the same signature, with its weights.
    pub fn cut_command(&self, graph: &Graph, opened: &Opened) -> Vec<String> {
        let has_variables = graph.op_names().iter().any(|op| is_variable(op));
        let has_values = has_variables && matches!(opened.stored().checkpoint(), Ok(Some(_)));
        let tool = if has_values { "graph-freeze" } else { "graph-cut" };
        let key =
            self.signature.as_ref().map(|it| &it.key).filter(|key| *key != Signature::DEFAULT);
        let signature = key.map(|key| format!("--signature={key}"));
        [tool.to_owned()].into_iter().chain(opened.arguments()).chain(signature).collect()
    }

    /// The name of the tensor that a key stands for. Any other name stays as it is.
    pub fn spell(&self, name: &str, purpose: Use) -> Result<String, NameError> {
        match &self.module {
            Some(module) => passes::spell_key(module, self.signature.as_ref(), name, purpose),
            None => Ok(name.to_owned()),
        }
    }
}
