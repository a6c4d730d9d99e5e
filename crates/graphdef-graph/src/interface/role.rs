//! What the parts of a graph are for, apart from computing its outputs.

use graphdef_ops::is_table_initializer;

/// Why a node that nothing consumes is not a likely output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// Training: gradients and updates of variables.
    Optimizer,
    /// It logs for TensorBoard.
    Summary,
    /// It checks a condition.
    Assert,
    /// Filling and closing queues and iterators.
    Pipeline,
    /// It gives variables or tables their first values.
    Initializer,
    /// It saves or restores a checkpoint.
    Saver,
    /// Inside a loop, or a loop's or conditional's spare plumbing.
    ControlFlow,
    /// Any other op without outputs.
    Target,
    /// A leftover: a constant, a variable, a shape.
    Unused,
}

impl Role {
    /// Every role, in the order in which they are listed.
    pub const ALL: [Role; 9] = [
        Role::Optimizer,
        Role::Summary,
        Role::Assert,
        Role::Pipeline,
        Role::Initializer,
        Role::Saver,
        Role::ControlFlow,
        Role::Target,
        Role::Unused,
    ];

    /// Its name in listings.
    pub fn name(self) -> &'static str {
        match self {
            Role::Optimizer => "optimizer",
            Role::Summary => "summary",
            Role::Assert => "assert",
            Role::Pipeline => "input pipeline",
            Role::Initializer => "initializer",
            Role::Saver => "saver",
            Role::ControlFlow => "control flow",
            Role::Target => "target",
            Role::Unused => "unused",
        }
    }

    pub(super) fn of_op(op: &str) -> Option<Role> {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| op.starts_with(prefix));
        Some(match op {
            "Assert" => Role::Assert,
            "Assign" | "AssignVariableOp" | "IsVariableInitialized" | "VarIsInitializedOp" => {
                Role::Initializer
            }
            _ if is_table_initializer(op) => Role::Initializer,
            _ if starts(&[
                "Save",
                "Restore",
                "MergeV2Checkpoints",
                "Sharded",
                "LookupTableExport",
            ]) =>
            {
                Role::Saver
            }
            _ if op.contains("Summary") => Role::Summary,
            _ if starts(&[
                "AssignAdd",
                "AssignSub",
                "ScatterAdd",
                "ScatterSub",
                "ScatterUpdate",
                "ResourceScatter",
            ]) =>
            {
                Role::Optimizer
            }
            _ if graphdef_ops::is_optimizer_step(op) => Role::Optimizer,
            _ if starts(&[
                "QueueEnqueue",
                "QueueClose",
                "QueueSize",
                "MakeIterator",
                "IteratorToString",
            ]) =>
            {
                Role::Pipeline
            }
            _ => return None,
        })
    }
}
