//! Cuts, rewrites and loop extraction that cannot write a broken graph.
//!
//! An [`Editor`] refuses any step that would add an error to the graph. Faults that the graph had
//! before are no obstacle, and nodes that a step does not touch keep their bytes.
//!
//! ```
//! use graphdef_edit::{Edit, Editor};
//! use graphdef_io::Model;
//! use graphdef_proto::GraphView;
//!
//! let model = Model::from_bytes("node { name: 'a' op: 'NoOp' } node { name: 'b' op: 'NoOp' input: '^a' }")?;
//! let mut editor = Editor::new(model.select(None)?.graph);
//! editor.apply(&[Edit::Prefix("import".into())])?;
//! let bytes = editor.output().to_vec();
//! let b = GraphView::new(&bytes).nodes().last().unwrap();
//! assert_eq!((b.name(), b.inputs().next()), ("import/b", Some("^import/a")));
//!
//! assert!(editor.apply(&[Edit::Rename("import/a".into(), "_a".into())]).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod boundary;
mod cut;
mod editor;
mod edits;
mod loops;
mod opaque;
mod verify;
mod viewing;
mod weights;
mod writing;

pub use editor::{EditError, Editor, Port};
pub use edits::Edit;
pub use loops::{LoopForm, LoopFreePart, choose_loop, largest_loop_free_part};
pub use viewing::{LARGEST_VIEWED_ATTR, Omitted, for_viewing};
