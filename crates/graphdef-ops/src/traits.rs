//! What kind of thing an op does. Analyses ask here, and keep no lists of their own.

/// Whether the op declares a variable, of the ref or the resource kind.
#[inline]
pub fn is_variable(op: &str) -> bool {
    matches!(op, "Variable" | "VariableV2" | "VarHandleOp" | "AutoReloadVariable")
}

/// Whether the op gives a ref to memory that other ops write in place.
#[inline]
pub fn is_ref_variable(op: &str) -> bool {
    matches!(op, "Variable" | "VariableV2" | "TemporaryVariable")
}

/// Whether the op stands for a value that the caller feeds, or may feed.
#[inline]
pub fn is_placeholder(op: &str) -> bool {
    matches!(op, "Placeholder" | "PlaceholderV2" | "PlaceholderWithDefault")
}

/// Whether the op gives the tensor in its attr `value`.
#[inline]
pub fn is_constant(op: &str) -> bool {
    matches!(op, "Const" | "HostConst")
}

/// Whether the op is a version 2 loop, with `cond` and `body` functions.
#[inline]
pub fn is_while(op: &str) -> bool {
    matches!(op, "While" | "StatelessWhile")
}

/// Whether the op is a version 2 conditional, with a function for each branch.
#[inline]
pub fn is_branching(op: &str) -> bool {
    matches!(op, "If" | "StatelessIf" | "Case" | "StatelessCase")
}

/// Whether the op runs the function in its attr `f` once, on its inputs.
#[inline]
pub fn is_call(op: &str) -> bool {
    matches!(op, "PartitionedCall" | "StatefulPartitionedCall")
}

/// Whether the op reads a checkpoint.
#[inline]
pub fn is_restore(op: &str) -> bool {
    matches!(op, "Restore" | "RestoreSlice" | "RestoreV2")
}

/// Whether the op's results depend on the shapes of its inputs alone.
#[inline]
pub fn reads_only_shapes(op: &str) -> bool {
    matches!(op, "Shape" | "ShapeN" | "Size" | "Rank" | "ZerosLike" | "OnesLike")
}

/// Whether the op is an optimizer's step for the variable that is its first input.
pub fn is_optimizer_step(op: &str) -> bool {
    let update = op.strip_prefix("Resource").unwrap_or(op);
    update.starts_with("Apply") || update.starts_with("SparseApply")
}

/// How much of its first input an op hands on as its output, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passing {
    /// The very tensor. IdentityN does so for each of its inputs.
    Unchanged,
    /// The very tensor, into or out of a version 1 branch or loop.
    Routed,
    /// The elements, in another shape.
    Reshaped,
    /// The numbers, in another type or from behind a variable's handle.
    Converted,
}

/// Whether the op's output is its input's memory. If that is a [ref variable](is_ref_variable)'s, the
/// output changes when the variable is written.
pub fn shares_memory(op: &str) -> bool {
    op != "Snapshot" && passing(op).is_some_and(|it| it <= Passing::Reshaped)
}

/// `None` for an op that computes something new.
#[inline]
pub fn passing(op: &str) -> Option<Passing> {
    Some(match op {
        "Identity" | "IdentityN" | "RefIdentity" | "StopGradient" | "PreventGradient"
        | "Snapshot" | "EnsureShape" => Passing::Unchanged,
        "Switch" | "RefSwitch" | "Enter" | "RefEnter" | "Exit" | "RefExit" | "NextIteration"
        | "RefNextIteration" => Passing::Routed,
        "Reshape" | "Squeeze" | "ExpandDims" => Passing::Reshaped,
        "Cast" | "Dequantize" | "ReadVariableOp" => Passing::Converted,
        _ => return None,
    })
}

/// The data input that an op hands on at `port`, if it changes no more of it than `most` says.
#[inline]
pub fn passed_slot(op: &str, port: u32, most: Passing) -> Option<usize> {
    passing(op).filter(|&passing| passing <= most)?;
    Some(if op == "IdentityN" { port as usize } else { 0 })
}

/// A kind of state that a graph reaches through a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// A ref or resource variable.
    Variable,
    /// A lookup table.
    Table,
    /// An iterator over a dataset.
    Iterator,
    /// A queue of an input pipeline.
    Queue,
    /// A stack that keeps a loop's values for its gradient.
    Stack,
    /// A version 1 TensorArray.
    TensorArray,
}

/// The kind of state whose handle is the op's first output.
#[inline]
pub fn declares(op: &str) -> Option<State> {
    let kind = op.strip_prefix("Anonymous").unwrap_or(op);
    Some(match kind.strip_suffix("V2").or(kind.strip_suffix("V3")).unwrap_or(kind) {
        _ if is_variable(op) => State::Variable,
        "HashTable"
        | "MutableHashTable"
        | "MutableHashTableOfTensors"
        | "MutableDenseHashTable" => State::Table,
        "Iterator" | "MultiDeviceIterator" => State::Iterator,
        "FIFOQueue" | "PaddingFIFOQueue" | "RandomShuffleQueue" | "PriorityQueue" => State::Queue,
        "Stack" => State::Stack,
        "TensorArray" => State::TensorArray,
        _ => return None,
    })
}

/// Whether the op declares a table that cannot be read until something has filled it.
pub fn is_immutable_table(op: &str) -> bool {
    declares(op) == Some(State::Table) && !op.contains("Mutable")
}

/// Whether the op fills a lookup table.
#[inline]
pub fn is_table_initializer(op: &str) -> bool {
    op.starts_with("InitializeTable") || op.starts_with("LookupTableImport")
}

/// For an op that gives a table, an iterator or a stack its content: which input is the handle.
#[inline]
pub fn filled_input(op: &str) -> Option<usize> {
    match op {
        "MakeIterator" | "MultiDeviceIteratorInit" => Some(1),
        "StackPush" | "StackPushV2" => Some(0),
        _ => is_table_initializer(op).then_some(0),
    }
}

/// Whether the op takes an element off a stack.
pub fn is_stack_pop(op: &str) -> bool {
    matches!(op, "StackPop" | "StackPopV2")
}

/// Whether the op makes a plain tensor from a TensorArray or a tensor list.
pub fn reads_array(op: &str) -> bool {
    let verb = op.strip_prefix("TensorArray").or(op.strip_prefix("TensorList")).unwrap_or_default();
    ["Read", "GetItem", "Gather", "Size", "Concat", "Pack", "Stack", "Length"]
        .iter()
        .any(|reading| verb.starts_with(reading))
}

/// What running an op has to do with anything but its inputs and outputs, from the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purity {
    /// The same inputs give the same outputs.
    #[default]
    Pure,
    /// Its outputs depend on state or chance, but nothing is lost if it does not run.
    Reads,
    /// It changes state, asserts, or reaches outside the process. An unknown op may.
    Acts,
}

/// For an op that runs functions this is the worst that any function could do.
pub fn purity(op: &str) -> Purity {
    let Some(definition) = crate::lookup(op).map(|known| known.definition()) else {
        return Purity::Acts;
    };
    let only_reads = matches!(
        op.strip_suffix("V2").unwrap_or(op),
        "ReadVariableOp"
            | "ResourceGather"
            | "ResourceGatherNd"
            | "VariableShape"
            | "VarIsInitializedOp"
            | "IsVariableInitialized"
            | "DisableCopyOnRead"
            | "LookupTableFind"
            | "LookupTableSize"
            | "RandomUniform"
            | "RandomUniformInt"
            | "RandomStandardNormal"
            | "TruncatedNormal"
            | "RefMerge"
    );
    // An op such as Assign changes what its ref input names, and is not marked as stateful.
    let takes_ref = definition.inputs().any(|input| input.is_ref());
    if only_reads || declares(op).is_some() || (takes_ref && passing(op).is_some()) {
        Purity::Reads
    } else if takes_ref || definition.is_stateful() || op == "PyFuncStateless" {
        Purity::Acts
    } else {
        Purity::Pure
    }
}

/// The `shared_name` that makes a new resource each time its node runs.
pub const ANONYMOUS_NAME: &[u8] = b"cd2c89b7-88b7-44c8-ad83-06c2a9158347";

/// Whether a node of this op means an unknown rank by an empty `shape`, in a graph of this producer
/// version.
pub fn hides_scalars(op: &str, producer: i32) -> bool {
    op == "Placeholder" && producer <= 21
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn purity_sees_refs_and_unknown_ops() {
        for op in ["Assign", "ScatterAdd", "AssignVariableOp", "Assert", "StackPushV2", "Custom"] {
            assert_eq!(purity(op), Purity::Acts, "{op}");
        }
        for op in ["VariableV2", "RefSwitch", "ReadVariableOp", "LookupTableFindV2"] {
            assert_eq!(purity(op), Purity::Reads, "{op}");
        }
        for op in ["Add", "Const", "Placeholder", "Switch", "NoOp", "TensorListSetItem"] {
            assert_eq!(purity(op), Purity::Pure, "{op}");
        }
    }

    #[test]
    fn every_registered_hash_table_is_a_table() {
        let names = crate::all().map(|op| op.name());
        let tables: Vec<&str> = names.filter(|name| name.contains("HashTable")).collect();
        assert!(tables.len() >= 12);
        assert!(tables.iter().all(|op| declares(op) == Some(State::Table)), "{tables:?}");
    }
}
