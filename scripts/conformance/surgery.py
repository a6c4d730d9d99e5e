"""graph-loops, graph-cut and graph-edit on the corpus: whatever they write, TensorFlow imports."""

import random
import shlex
from collections import defaultdict, deque
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance.corpus import Sample
from conformance.harness import Context, Tally
from conformance.oracle import import_error, source_of

# With --quick, edits run on every fourth graph of up to this size. Importing takes the time.
QUICK_BYTES = 300_000
LOOPS_A_GRAPH = 3


def framed_nodes(graph: Any) -> set[str]:
    """The nodes in version 1 loops, by a breadth-first walk as in TensorFlow's executor."""
    consumers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            consumers[source_of(name)].append(node)
    depths = {node.name: 0 for node in graph.node if not node.input}
    pending = deque(node for node in graph.node if not node.input)
    while pending:
        node = pending.popleft()
        passed_on = depths[node.name] - (node.op in ("Exit", "RefExit"))
        for consumer in consumers[node.name]:
            depth = passed_on + (consumer.op in ("Enter", "RefEnter"))
            # In a broken graph, a node may have inputs from inside and outside a loop.
            if consumer.name not in depths or depths[consumer.name] == 0 < depth:
                depths[consumer.name] = depth
                pending.append(consumer)
    return {name for name, depth in depths.items() if depth > 0}


class Surgeon:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.found = Tally("graphs have the loops and loop nodes that frames give")
        self.defaults = Tally("graphs get the default attrs that import gives them")
        self.imports: dict[str, Tally] = {}
        self.refusals: dict[str, int] = defaultdict(int)

    def attempt(self, sample: Sample, label: str, *args: str, may_refuse: bool = False) -> Any:
        """Runs a tool, and records whether its output imports."""
        tally = self.imports.setdefault(label, Tally(f"outputs of {label} import"))
        result = self.context.run(label.split()[0], sample.path, *sample.tag_args(), *args)
        if may_refuse and result.returncode == 1 and not result.stdout:
            self.refusals[label] += 1
            tally.remark = f"{self.refusals[label]} more were refused"
            return None
        output = GraphDef.FromString(result.stdout)
        error = result.stderr.decode() if result.returncode else import_error(output)
        tally.record(f"{sample} {shlex.join(args)}", error is None, error)
        return output

    def list_loops(self, sample: Sample, graph: Any) -> list[Any]:
        loops = self.context.json_lines(
            "graph-loops", "--as-stored", sample.path, *sample.tag_args()
        )
        output = self.context.run("graph-loops", "--as-stored", sample.path, *sample.tag_args())
        expected = framed_nodes(graph)
        expected |= {node.name for node in graph.node if node.op in ("While", "StatelessWhile")}
        written = GraphDef.FromString(output.stdout).node
        extra = {node.op for node in written if node.name not in expected} - {"Placeholder"}
        kept = [node.name for node in written if node.name in expected]
        in_order = kept == [node.name for node in graph.node if node.name in expected]
        counts = [sum(loop["kind"] == kind for loop in loops) for kind in ("v1", "v2")]
        stated = [
            int(sample.facts.get(f"{kind}_loops", n))
            for kind, n in zip(("v1", "v2"), counts, strict=True)
        ]
        holds = output.returncode == 0 and in_order and not extra and counts == stated
        self.found.record(
            sample, holds, f"{counts} against {stated}, in order: {in_order}, {extra}"
        )
        return loops

    def extract_loops(self, sample: Sample, loops: list[Any]) -> None:
        is_broken = self.context.is_refusal(
            self.context.run("graph-check", "--strict", sample.path, *sample.tag_args())
        )
        self.attempt(sample, "graph-loops")
        self.attempt(sample, "graph-loops --runnable", "--runnable")
        for loop in random.Random(0).sample(loops, min(len(loops), LOOPS_A_GRAPH)):
            self.attempt(sample, "graph-loops --frame", "--frame", loop["name"])
            # A gradient loop cannot run without the loop that fills its stacks.
            is_tied = "gradients/" in loop["name"]
            options = ["--frame", loop["name"], "--runnable"]
            self.attempt(
                sample, "graph-loops --runnable", *options, may_refuse=is_broken or is_tied
            )
            self.attempt(
                sample,
                "graph-loops --body",
                "--frame",
                loop["name"],
                "--body",
                may_refuse=is_broken,
            )
        listing = self.context.run(
            "graph-loops", "--list", "--as-stored", sample.path, *sample.tag_args()
        )
        self.found.record(f"{sample} --list", listing.returncode == 0, listing.stderr)
        for line in listing.stdout.decode().splitlines():
            if line.startswith(("  graph-cut", "  graph-freeze")):
                ends = shlex.split(line)[2:-2]
                part = self.attempt(sample, "graph-cut as --list suggests", *ends)
                left = self.context.json_lines("graph-loops", stdin=part.SerializeToString())
                self.found.record(f"{sample} without loops", not left, left)

    def edit(self, sample: Sample, graph: Any) -> None:
        for option in ("--strip-default-attrs", "--clear-devices", "--add-shapes", "--prefix=copy"):
            self.attempt(sample, f"graph-edit {option.partition('=')[0]}", option)
        filled = self.attempt(sample, "graph-edit --add-default-attrs", "--add-default-attrs")
        with tf.Graph().as_default():
            tf.import_graph_def(graph, name="")
        same = [g.SerializeToString(deterministic=True) for g in (filled, graph)]
        self.defaults.record(sample, same[0] == same[1])
        if not graph.node:
            return
        chooser = random.Random(str(sample))
        self.attempt(
            sample,
            "graph-edit --rename",
            f"--rename={chooser.choice(graph.node).name}=renamed/node",
        )
        self.attempt(sample, "graph-cut", may_refuse=True)
        operations = self.context.json_lines(
            "graph-ops", "--as-stored", sample.path, *sample.tag_args()
        )
        for operation in chooser.sample(operations, min(3, len(operations))):
            if operation["outputs"]:
                self.attempt(
                    sample,
                    "graph-cut --to",
                    "--to",
                    operation["outputs"][-1]["tensor"],
                    may_refuse=True,
                )
                self.attempt(
                    sample,
                    "graph-cut --from",
                    "--from",
                    operation["outputs"][-1]["tensor"],
                    may_refuse=True,
                )
        placeholders = [op for op in operations if op["op"].startswith("Placeholder")]
        for name, output in [(op["name"], op["outputs"][0]) for op in placeholders[:4]]:
            if output["dtype"] == "bool" and not output["shape"]:
                for value in ("false", "true"):
                    self.attempt(sample, "graph-edit --bind", f"--bind={name}={value}")
            elif output["shape"]:
                dims = ",".join(map(str, [3, *(size or "?" for size in output["shape"][1:])]))
                self.attempt(
                    sample, "graph-edit --shape", f"--shape={name}={dims}", may_refuse=True
                )


def run(context: Context) -> list[Tally]:
    context.require_corpus()
    surgeon = Surgeon(context)
    for index, sample in enumerate(context.samples()):
        graph = sample.graph()
        if graph is None:
            continue
        loops = surgeon.list_loops(sample, graph)
        is_small = not context.quick or graph.ByteSize() < QUICK_BYTES
        is_sampled = not context.quick or index % 4 == 0
        if is_small and (loops or is_sampled) and import_error(graph) is None:
            if loops:
                surgeon.extract_loops(sample, loops)
            if is_sampled:
                surgeon.edit(sample, graph)
    return [surgeon.found, surgeon.defaults, *surgeon.imports.values()]
