//! The places where a MetaGraphDef names a node, a tensor or a function.

/// One name in a MetaGraphDef, as it is written there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    /// Where it stands.
    pub place: Place<'a>,
    /// A function's name if [`Place::names_function`]; else `node`, `node:port` or `^node`.
    pub name: &'a str,
}

/// Where a name stands in a MetaGraphDef.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's comment says what its fields mean")]
pub enum Place<'a> {
    /// A tensor that a client feeds. A sparse or composite input has one for each component.
    SignatureInput { signature: &'a str, key: &'a str },
    /// A tensor that a client fetches, or the op of `__saved_model_init_op`.
    SignatureOutput { signature: &'a str, key: &'a str },
    /// A name in `saver_def`, which has the number 0, or in one of the collection `savers`.
    Saver { number: usize, part: SaverPart },
    /// A tensor that a loader feeds with the path of an asset.
    Asset,
    /// An item of a list of nodes such as `train_op` or `legacy_init_op`.
    Collection { key: &'a str },
    /// A variable's own node, initializer, snapshot or initial value.
    Variable { collection: &'a str },
    /// A queue, or one of the ops that its runner's threads run.
    QueueRunner,
    /// Python's record of a version 1 conditional or loop. Nothing runs these.
    ControlFlowContext,
    /// The top-level constant that an object of the object graph takes its value from.
    ObjectConstant,
    /// A function that `tf.saved_model.load` makes callable, or takes a tensor from.
    ObjectFunction,
    /// A function that has another name for converters.
    FunctionAlias,
}

/// The three names of a `SaverDef`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaverPart {
    /// The tensor that is fed with the checkpoint's prefix.
    Filename,
    /// The tensor that is fetched to save.
    Save,
    /// The op that is run to restore.
    Restore,
}

/// The signature whose only output a loader runs after restoring.
pub const INIT_OP_SIGNATURE: &str = "__saved_model_init_op";

/// The collections that hold the init op where no signature does, by precedence.
pub const INIT_OP_COLLECTIONS: [&str; 2] = ["saved_model_main_op", "legacy_init_op"];

impl Place<'_> {
    /// Whether the name is that of a function of the library, and not of a top-level node.
    pub fn names_function(self) -> bool {
        matches!(self, Place::ObjectFunction | Place::FunctionAlias)
    }

    /// Whether a loader runs what it names, once, with the assets fed.
    pub fn is_init_op(self) -> bool {
        match self {
            Place::SignatureOutput { signature, key } => [signature, key] == [INIT_OP_SIGNATURE; 2],
            Place::Collection { key } => INIT_OP_COLLECTIONS.contains(&key),
            _ => false,
        }
    }
}
