//! Families of ops that several analyses ask about.

/// Whether the op declares a variable, of the ref or the resource kind.
#[inline]
pub fn is_variable(op: &str) -> bool {
    matches!(op, "Variable" | "VariableV2" | "VarHandleOp" | "AutoReloadVariable")
}

/// Whether the op stands for a value that the caller feeds, or may feed.
#[inline]
pub fn is_placeholder(op: &str) -> bool {
    matches!(op, "Placeholder" | "PlaceholderV2" | "PlaceholderWithDefault")
}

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

/// Whether the op fills a lookup table.
#[inline]
pub fn is_table_initializer(op: &str) -> bool {
    op.starts_with("InitializeTable") || op.starts_with("LookupTableImport")
}
