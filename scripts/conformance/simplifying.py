"""graph-simplify keeps TensorFlow's results, is no worse than Grappler, and needs one run."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from conformance import grappler
from conformance.freezing import outcome, value_of
from conformance.harness import Context, Tally
from conformance.model_runs import TOLERANCE, answers
from conformance.oracle import all_nodes, import_graph
from conformance.runs.answers import INITIALIZERS, Answer
from conformance.runs.patterns import Pattern, patterns, weights
from conformance.serving.loading import VARIABLES, Run, difference, load, v1

# Grappler folds these, and we leave them: Svd has no kernel, and the other would write out in full
# the weights that some test graphs store as one repeated number.
UNFOLDED = {"Svd", "FakeQuantWithMinMaxVarsPerChannel"}


def node_count(graph_def: Any) -> int:
    return len(list(all_nodes(graph_def)))


def has_loop(graph_def: Any) -> bool:
    return any(node.op in ("Enter", "While", "StatelessWhile") for node in all_nodes(graph_def))


def fault_in(graph_def: Any, answer: Answer) -> str:
    """A variable that the model writes stays one, and gets its value from the model."""
    for node in all_nodes(graph_def):
        node.device = ""
    graph = import_graph(graph_def)
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with v1.Session(graph=graph, config=config) as session:
        for op in graph.get_operations():
            if op.type in VARIABLES:
                copy_variable(op, answer.path, session)
        session.run([op for op in graph.get_operations() if INITIALIZERS.fullmatch(op.type)])
        names = {node.name for node in graph_def.node}
        feeds = {name: it for name, it in answer.run.feeds.items() if name.split(":")[0] in names}
        return difference(answer.results, session.run(answer.run.outputs, feeds), TOLERANCE)


def copy_variable(op: Any, model: Path, session: Any) -> None:
    with load(model) as original:
        value = value_of(original, op.name)
    if op.type == "VarHandleOp":
        session.run(v1.raw_ops.AssignVariableOp(resource=op.outputs[0], value=value))
    else:
        session.run(v1.assign(op.outputs[0], value))


class Trial:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.same = Tally("simplified graphs give TensorFlow's results")
        self.unrolled = Tally("graphs with loops give them after --shape and --unroll")
        self.fewer = Tally("simplified graphs have no more nodes than Grappler leaves")
        self.plain = Tally("batch norms, space-to-batch, branches and loops go where they should")
        self.done = Tally("second runs change nothing")
        self.nodes = [0, 0]
        self.flat = self.unoptimized = self.larger = 0

    def simplified(self, answer: Answer, tally: Tally, *flags: str) -> Any:
        """The result, if it computes the answer."""
        options = [*answer.run.options, "--keep-names", *flags]
        result = self.context.run("graph-simplify", answer.path, *options)
        if result.returncode:
            return tally.record(answer, False, result.stderr)
        graph_def = v1.GraphDef.FromString(result.stdout)
        unroll = [flag for flag in flags if flag == "--unroll"]
        again = self.context.run("graph-simplify", *unroll, stdin=result.stdout)
        self.done.record(answer, again.stdout == result.stdout, again.stderr)
        fault = outcome(lambda: fault_in(graph_def, answer))
        return tally.record(answer, not fault, fault) and graph_def

    def judge(self, answer: Answer, stored: Any = None) -> None:
        """`stored` is the graph, if it is frozen already."""
        run, simple = answer.run, self.simplified(answer, self.same)
        if not simple:
            return
        if stored is None:
            frozen = self.context.run("graph-freeze", answer.path, *run.options, "--keep-names")
            stored = v1.GraphDef.FromString(frozen.stdout)
        if stored.node:
            kept = [*grappler.ends(stored), *(it.split(":")[0] for it in run.outputs.values())]
            self.compare_counts(answer, simple, stored, kept)
        if has_loop(simple):
            inputs = {f"{node.name}:0" for node in simple.node if node.op == "Placeholder"}
            sizes = {name: ",".join(map(str, it.shape)) for name, it in run.feeds.items()}
            shapes = [f"--shape={name}={it}" for name, it in sizes.items() if it and name in inputs]
            flat = self.simplified(answer, self.unrolled, "--unroll", *shapes)
            self.flat += bool(flat) and not has_loop(flat)

    def compare_counts(self, answer: Answer, simple: Any, stored: Any, kept: list[str]) -> None:
        try:
            ours, theirs = node_count(simple), node_count(grappler.optimized(stored, kept))
        except ValueError:
            self.unoptimized += 1
            return
        if ours > theirs and any(node.op in UNFOLDED for node in simple.node):
            self.larger += 1
        else:
            self.fewer.record(answer, ours <= theirs, f"{ours} against {theirs}")
        self.nodes = [self.nodes[0] + ours, self.nodes[1] + theirs]

    def try_pattern(self, pattern: Pattern) -> None:
        (v1.disable_control_flow_v2 if pattern.is_v1 else v1.enable_control_flow_v2)()
        with tf.Graph().as_default() as graph, v1.Session() as session:
            y = tf.tanh(pattern.build(v1.placeholder(tf.float32, pattern.shape, "x")), "y")
            x = weights(*(size or 7 for size in pattern.shape)).eval()
            run = Run(["--to", "y"], {"x": "x:0"}, {"y": "y:0"}, {"x": x})
            path = self.context.scratch / f"{pattern.name}.pb"
            answer = Answer(path, run, session.run({"y": y}, run.feeds))
        v1.enable_control_flow_v2()
        path.write_bytes(graph.as_graph_def().SerializeToString())
        if simple := self.simplified(answer, self.same, *pattern.flags):
            left = {node.op for node in all_nodes(simple)} & {*pattern.gone.split()}
            self.plain.record(pattern.name, not left, left)

    def tallies(self) -> list[Tally]:
        self.fewer.remark = f"{self.nodes[0]:,} nodes against {self.nodes[1]:,} in all"
        self.fewer.remark += f"; {self.larger} others have more, since an op is not folded"
        self.fewer.remark += f"; Grappler refuses {self.unoptimized} more"
        self.unrolled.remark = f"{self.flat} have no loop left"
        return [self.same, self.unrolled, self.fewer, self.plain, self.done]


def run(context: Context) -> list[Tally]:
    trial = Trial(context)
    for pattern in patterns():
        trial.try_pattern(pattern)
    for answer, sample in answers(context):
        trial.judge(answer, sample.graph() if sample else None)
    return trial.tallies()
