//! Plain functions that change a [`Module`](crate::Module).
//!
//! A pass keeps the results and the effects of what it leaves in the graph, and drops the recorded
//! shapes that it makes stale. After one that is refused, the module may be half changed.

mod attrs;
mod bind;
mod constants;
mod cut;
mod decide;
mod declared;
mod edits;
mod fixed_reshapes;
mod freeze;
mod inline;
mod input_shapes;
mod loops;
mod naming;
mod recorded_shapes;
mod resolve;
mod serving;
mod signature_part;
mod signatures;
pub(crate) mod simplify;
mod stand_ins;
mod unused_functions;
mod upstream;
mod viewing;

pub use attrs::add_shapes;
pub use cut::cut;
pub use edits::{Edit, apply};
pub use freeze::{Freeze, as_node_name, freeze, with_weights};
pub use inline::inline;
pub use input_shapes::set_input_shapes;
pub use loops::{
    LoopForm, LoopFreePart, choose_loop, extract_loops, give_loops_weights, largest_loop_free_part,
};
pub use naming::{prefix, rename};
pub use resolve::{open_calls_for, resolve_names, spell_key};
pub use serving::{Keyed, Serving, wrap_for_serving};
pub use signature_part::{is_wrapped, keep_signature, open_calls, subject};
pub use viewing::{LARGEST_VIEWED_ATTR, Omitted, prepare_for_viewing};
