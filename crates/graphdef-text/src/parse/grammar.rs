//! What the grammars of the text format and of JSON have in common.

use graphdef_proto::schema::{Field, Message};

use super::encoder::Encoder;
use super::error::Fault;
use super::lex::Tokens;

/// A machine that takes the tokens of one block after another, and drives an encoder.
pub(crate) trait Grammar: Send {
    const IS_JSON: bool;

    fn new(root: &'static Message) -> Self;
    fn encoder(&mut self) -> &mut Encoder;
    /// The field whose value is being read.
    fn current_field(&self) -> Option<&'static Field>;
    fn open_brackets(&self) -> usize;
    /// Whether a string so far has an escape that Python and C++ read differently.
    fn has_disputed_escape(&self) -> bool {
        false
    }
    /// Takes the tokens of the padded `text`. A fault comes with its offset.
    fn take(&mut self, text: &[u8], tokens: &Tokens) -> Result<(), (usize, Fault)>;
    fn finish(&mut self) -> Result<Vec<u8>, Fault>;
}
