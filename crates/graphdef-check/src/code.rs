//! The kinds of finding. `docs/check-codes.md` has the same list.

use std::fmt;

/// How bad a finding is, from the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// TensorFlow refuses the graph or the model, or the graph breaks a demand of the options.
    Error,
    /// The graph imports, and fails later.
    Warning,
    /// An effect of running the graph, or something else to know.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        })
    }
}

/// What a code is about, which decides its severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Import refuses it at the top level, and overlooks it in most function bodies.
    Import,
    /// An error wherever it is.
    Fatal,
    /// Import overlooks it.
    Run,
    /// A note, unless the machine has only CPUs.
    Device,
    /// A note, unless effects are denied.
    Effect,
    /// Always a note.
    Remark,
}

macro_rules! codes {
    ($($class:ident { $($code:ident $name:literal $remedy:literal,)* })*) => {
        /// The kind of a finding. It displays as a stable name, such as `unknown-op`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Code {
            $($(#[doc = concat!("`", $name, "`")] $code,)*)*
        }

        impl Code {
/// Every code, in the order of a report.
            pub const ALL: &[Code] = &[$($(Code::$code,)*)*];

            fn facts(self) -> (Class, &'static str, &'static str) {
                match self {
                    $($(Code::$code => (Class::$class, $name, $remedy),)*)*
                }
            }
        }
    };
}

codes! {
    Import {
        GraphVersion "graph-version" "load it with the release that wrote it, or export it again",
        InvalidName "invalid-name" "rename the node with `graph-edit --rename OLD=NEW`",
        DuplicateName "duplicate-name" "give each node its own name; before joining two graphs, use `graph-edit --prefix`",
        UnknownOp "unknown-op" "load the op's library and name it with --allow-op, or cut it off with graph-cut",
        RemovedOp "removed-op" "replace the op with its successor, or keep the graph's original producer version",
        InputOrder "input-order" "move the control inputs (^name) after the data inputs",
        UnknownInput "unknown-input" "restore the missing node, or cut the original graph with graph-cut",
        InvalidPort "invalid-port" "read an output that the node has; `graph-ops --name NODE` lists them",
        UnknownColocation "unknown-colocation" "remove the loc:@ entry from the node's _class attr",
        MissingAttr "missing-attr" "add the attr, or export the graph again",
        InvalidAttr "invalid-attr" "give the attr a value that the op allows",
        InputCount "input-count" "give the node the inputs that its op and attrs call for",
        TypeMismatch "type-mismatch" "correct the node's type attr, or put a Cast before it",
        RefMismatch "ref-mismatch" "if freezing left a training update behind, remove it with `graph-edit --bind FLAG=false` or graph-cut",
        ResourceMismatch "resource-mismatch" "if freezing left an op of a variable behind, freeze the original model again with graph-freeze",
        ShapeConflict "shape-conflict" "correct the shapes that lead here; graph-ops shows them",
        OutputShapes "output-shapes" "remove the _output_shapes attr, or rewrite it with `graph-edit --add-shapes`",
        Cycle "cycle" "remove an edge of the cycle; only NextIteration into Merge may close one",
        MergeInputs "merge-inputs" "give a loop's Merge one input beside its back edge",
        InvalidDevice "invalid-device" "write it as /device:CPU:0, or use `graph-edit --clear-devices`",
    }
    Fatal {
        FunctionConflict "function-conflict" "rename one of the two",
        InvalidFunction "invalid-function" "export the graph again, with concrete functions",
        RecursiveCall "recursive-call" "put the recursive call under a conditional, or write it as a loop",
        InvalidGradient "invalid-gradient" "remove the entry from the library's gradients",
        NewerOp "newer-op" "use a later runtime, or export the model with the release that will run it",
        NewerAttr "newer-attr" "use a later runtime, or build the model without that feature",
        NewerType "newer-type" "use a later runtime, or compute in another type",
        RemovableAttr "removable-attr" "remove it with `graph-edit --strip-default-attrs`",
        UnlistedOp "unlisted-op" "replace the op, or cut it off with graph-cut",
        MisnamedFile "misnamed-file" "export a SavedModel, or give the file another name and load it as what it is",
        MissingName "missing-name" "export the model again; an edit of its graph must keep the nodes that the loader runs",
        UnusableFile "unusable-file" "copy or download the model's whole folder again",
        CheckpointMismatch "checkpoint-mismatch" "use the checkpoint that was saved with this graph; graph-weights lists what one holds",
        AmbiguousFile "ambiguous-file" "run it only if you trust the model; TensorFlow writes no such file",
    }
    Run {
        ContribOp "contrib-op" "use the op's tf.contrib module before loading the graph",
        UnknownAttr "unknown-attr" "check its spelling, or use the release that wrote the graph",
        UnboundAttr "unbound-attr" "give the attr a value",
        MalformedTensor "malformed-tensor" "export the graph again; its constant is damaged",
        MissingFunction "missing-function" "copy the function from the original graph's library",
        CallMismatch "call-mismatch" "make the node's types agree with the function's signature",
        FunctionResult "function-result" "make the function's ret name a tensor of the declared type",
        BrokenFrame "broken-frame" "take whole loops, as graph-cut and `graph-loops --runnable` do",
        BrokenSignature "broken-signature" "export the model again, or correct the signature",
        UnrestoredVariable "unrestored-variable" "export the model again with its variables; for Keras 3, use `model.export`, not `tf.saved_model.save`",
        NanWeights "nan-weights" "training diverged; take an earlier checkpoint",
        EmptyTable "empty-table" "keep the table's initializer, and export it as the model's init op",
        NoServeTag "no-serve-tag" "export the model with that tag, or give its tags to the loader and to --tags",
    }
    Device {
        NoCpuKernel "no-cpu-kernel" "run it on the device that it was built for, or export it from layers that a CPU has",
        PinnedDevice "pinned-device" "use `graph-edit --clear-devices`, or load it with soft placement",
    }
    Effect {
        RunsCode "runs-code" "run it only if you trust the model; --allow-op accepts an op",
        CallsPython "calls-python" "run it only if you trust the model; --allow-op accepts an op",
        UsesNetwork "uses-network" "run it only if you trust the model; --allow-op accepts an op",
        WritesFile "writes-file" "run it only if you trust the model; --allow-op accepts an op",
        ReadsFile "reads-file" "run it only if you trust the model; --allow-op accepts an op",
        ListsFolder "lists-folder" "run it only if you trust the model; --allow-op accepts an op",
        ForeignFile "foreign-file" "run it only if you trust the model; if the link is yours, copy the file to its place",
    }
    Remark {
        Saver "saver" "none needed; it touches only the checkpoint that its caller names",
        OwnAsset "own-asset" "none needed; it reads only a file in the model's folder assets",
        IgnoredAttr "ignored-attr" "none needed; the results are the same",
        UncheckedWeights "unchecked-weights" "to check the weights too, name their checkpoint with --checkpoint",
        NearestRelease "nearest-release" "to be sure, load the model in that release",
    }
}

impl Code {
    pub(crate) fn class(self) -> Class {
        self.facts().0
    }

    /// Whether it says what running the graph can touch.
    pub fn is_effect(self) -> bool {
        self.class() == Class::Effect
    }

    /// Whether it says only that something is in order, or how the check was made.
    pub fn is_remark(self) -> bool {
        self.class() == Class::Remark
    }

    /// Whether it says that the chosen release lacks something that a later one has.
    pub(crate) fn is_lack_of_release(self) -> bool {
        matches!(self, Code::NewerOp | Code::NewerAttr | Code::NewerType | Code::RemovableAttr)
    }

    /// What to do about a finding of this kind.
    pub fn remedy(self) -> &'static str {
        self.facts().2
    }

    /// Whether it is about an op type or an attr rather than a node, and so is reported once.
    pub fn is_reported_once(self) -> bool {
        use Code::*;
        matches!(self, UnknownOp | RemovedOp | ContribOp | UnlistedOp | NewerOp | NewerType)
            || matches!(self, UnknownAttr | NewerAttr | RemovableAttr | IgnoredAttr)
            || matches!(self, NoCpuKernel | PinnedDevice | Saver | OwnAsset)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.facts().1)
    }
}
