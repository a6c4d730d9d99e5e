//! Borrowed views of messages that [`crate::check`] has passed.
//!
//! A view is a slice, and each accessor scans it. On unchecked bytes a view may give wrong
//! answers, but it never panics.

/// Declares a view of one message type.
macro_rules! view {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name<'a>(&'a [u8]);

        impl<'a> $name<'a> {
            /// Views a serialized message.
            #[inline]
            pub const fn new(bytes: &'a [u8]) -> Self {
                Self(bytes)
            }

            /// The serialized message.
            #[inline]
            pub const fn bytes(self) -> &'a [u8] {
                self.0
            }
        }
    };
}

mod attr;
mod equality;
mod event;
mod graph;
mod meta_graph;
mod op;
mod place;
mod references;
mod saved_slice;
mod shape;
mod tensor;
mod tensor_writer;

pub use attr::{Attr, FuncView, ListView};
pub use event::EventView;
pub use graph::{FunctionView, GraphView, LibraryView, NodeView};
pub use meta_graph::{AssetFile, MetaGraphView};
pub use op::{ArgView, AttrDefView, OpView};
pub use place::{INIT_OP_COLLECTIONS, INIT_OP_SIGNATURE, Place, Reference, SaverPart};
pub use saved_slice::SavedSliceView;
pub use shape::ShapeView;
pub use tensor::{TensorFault, TensorView};
pub use tensor_writer::TensorWriter;
