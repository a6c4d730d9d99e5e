//! One module a tool.

mod graph2dot;
mod graph2events;
mod graph2onnx;
mod graph2savedmodel;
mod graph_check;
mod graph_cut;
mod graph_diff;
mod graph_edit;
mod graph_freeze;
mod graph_loops;
mod graph_ops;
mod graph_run;
mod graph_simplify;
mod graph_summary;
mod graph_tensors;
mod graph_weights;
mod pb2txt;
mod txt2pb;

pub use graph_check::GraphCheck;
pub use graph_cut::GraphCut;
pub use graph_diff::GraphDiff;
pub use graph_edit::GraphEdit;
pub use graph_freeze::GraphFreeze;
pub use graph_loops::GraphLoops;
pub use graph_ops::GraphOps;
pub use graph_run::GraphRun;
pub use graph_simplify::GraphSimplify;
pub use graph_summary::GraphSummary;
pub use graph_tensors::GraphTensors;
pub use graph_weights::GraphWeights;
pub use graph2dot::Graph2Dot;
pub use graph2events::Graph2Events;
pub use graph2onnx::Graph2Onnx;
pub use graph2savedmodel::Graph2SavedModel;
pub use pb2txt::Pb2Txt;
pub use txt2pb::Txt2Pb;

/// The command line of every tool, for man pages and completions.
pub fn commands() -> Vec<clap::Command> {
    use clap::CommandFactory;
    vec![
        GraphCheck::command(),
        GraphCut::command(),
        GraphDiff::command(),
        GraphEdit::command(),
        Graph2Onnx::command(),
        Graph2SavedModel::command(),
        GraphFreeze::command(),
        GraphLoops::command(),
        GraphSimplify::command(),
        GraphOps::command(),
        GraphRun::command(),
        GraphSummary::command(),
        GraphTensors::command(),
        GraphWeights::command(),
        Graph2Dot::command(),
        Graph2Events::command(),
        Pb2Txt::command(),
        Txt2Pb::command(),
    ]
}
