//! The choices that a caller has in printing.

use graphdef_proto::schema::{self, Message};

/// How printed text departs from that of `tf.io.write_graph`. By default it does not.
#[derive(Clone, Copy, Debug, Default)]
pub struct PrintOptions {
    /// Map entries stay in their stored order and are not sorted by key.
    pub keep_order: bool,
    /// Small tensors become lists of numbers and large ones a hash. Such text cannot be parsed.
    pub brief: bool,
    /// Strings that hold characters which a terminal would act on are escaped in full.
    pub for_terminal: bool,
}

impl PrintOptions {
    /// Whether messages of this type may be shown by a summary of their values.
    #[inline(always)]
    pub(super) fn abridges(self, message: &Message) -> bool {
        self.brief && *message == schema::TENSOR_PROTO
    }
}
