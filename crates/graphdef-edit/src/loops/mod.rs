//! Takes loops out of a graph, or a graph out of its loops.

mod body;
mod dense;
mod extract;
mod loop_free;

use graphdef_graph::{Graph, Loop, nearest_names};
use graphdef_infer::{Options, infer};
use graphdef_proto::wording::suggestion;
use graphdef_proto::{GraphView, Printable};

pub use loop_free::{LoopFreePart, largest_loop_free_part};

use crate::writing::lifted;
use crate::{EditError, Editor, Port};

/// What to make of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopForm {
    /// Its nodes, with a Placeholder in place of each Enter. It imports, but cannot run.
    Nodes,
    /// Its nodes, with a Placeholder before each Enter.
    Runnable,
    /// One iteration.
    Body,
}

impl Editor<'_> {
    /// Keeps only the loop called `name`, or all top-level loops. Returns the new inputs and
    /// outputs of a [`LoopForm::Body`].
    pub fn extract_loops(
        &mut self,
        name: Option<&str>,
        form: LoopForm,
    ) -> Result<Vec<Port>, EditError> {
        let lifted_bytes;
        let mut graph = Graph::new(GraphView::new(&self.bytes));
        let mut site = None;
        if name.is_some() || form == LoopForm::Body {
            let loops = graph.loops();
            let chosen = &loops[choose_loop(&loops, name)?];
            site = Some(chosen.site);
            if let Some(function) = chosen.function {
                // Lifting keeps the order of the nodes, and so the loop's site.
                let body = Graph::of_function(&graph, function);
                lifted_bytes = lifted(&body, &infer(&body, &Options::default())).write().to_vec();
                graph = Graph::new(GraphView::new(&lifted_bytes));
            }
        }
        let notes = &mut self.notes;
        let (bytes, ports) = match (form, site) {
            (LoopForm::Body, Some(site)) => body::one_iteration(&graph, site, notes)?,
            _ => (extract::loops(&graph, site, form == LoopForm::Runnable, notes), Vec::new()),
        };
        // Without its Enters a loop is broken on purpose, and all else is copied as it was.
        if form != LoopForm::Nodes {
            crate::verify::adds_no_error(&graph, &bytes, str::to_owned)?;
        }
        self.bytes = bytes.into();
        Ok(ports)
    }
}

/// The position of the loop with this name or, without one, of the only loop.
pub fn choose_loop(loops: &[Loop], name: Option<&str>) -> Result<usize, EditError> {
    const LISTED: usize = 5;
    let names: Vec<&str> = loops.iter().map(|found| found.name.as_str()).collect();
    let refusal = match (name, loops) {
        (_, []) => "this graph has no loops".to_owned(),
        (None, [_]) => return Ok(0),
        (None, _) => {
            let more = if names.len() > LISTED { " (--list shows all)" } else { "" };
            format!(
                "there are {} loops; pick one with --frame: {}{more}",
                names.len(),
                Vec::from_iter(names.iter().take(LISTED).map(|name| format!("'{name}'")))
                    .join(", ")
            )
        }
        (Some(name), _) => match names.iter().position(|&other| other == name) {
            Some(position) => return Ok(position),
            None => format!(
                "no loop is called '{name}'{}",
                suggestion(&nearest_names(name, names.into_iter()))
            ),
        },
    };
    Err(EditError::Refused(Printable(&refusal).to_string()))
}
