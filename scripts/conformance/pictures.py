"""graph2dot's pictures, laid out by Graphviz."""

import os
import shutil
import subprocess
from xml.etree import ElementTree

from tensorflow.core.framework.graph_pb2 import GraphDef

from conformance.harness import Context, LeftOutError, Tally

MOST_BOXES = 151  # With the note on what is left out.
MOST_SECONDS = 5
SVG = "{http://www.w3.org/2000/svg}"
ODD_NAMES = ['a"]; b [label="c', "a\\", "\\N\\G\\l", "<b>&amp;</b>", "{a|b}", "é😀", "a -> b", "#x"]


def run(context: Context) -> list[Tally]:
    if shutil.which("dot") is None:
        raise LeftOutError("Graphviz is not installed")
    drawn = Tally(f"corpus graphs draw in under {MOST_SECONDS} s, with at most 150 boxes")
    samples = [sample for sample in context.samples() if sample.message() is not None]
    slowest = most = 0.0
    for sample in samples[:: 6 if context.quick else 1]:
        # Processor time, since other steps run beside this one.
        before = child_seconds()
        picture = lay_out(context.run("graph2dot", sample.path, *sample.tag_args()))
        seconds = child_seconds() - before
        count = len(boxes(picture)) if picture is not None else -1
        fits = bool(sample.graph().node) <= count <= MOST_BOXES and seconds < MOST_SECONDS
        drawn.record(sample, fits, f"{count} boxes in {seconds:.1f} s")
        slowest, most = max(slowest, seconds), max(most, count)
    drawn.remark = f"the slowest takes {slowest:.1f} s, the largest has {most:.0f} boxes"
    return [drawn, names_stay_text(context)]


def child_seconds() -> float:
    return os.times().children_user + os.times().children_system


def lay_out(result: subprocess.CompletedProcess[bytes]) -> ElementTree.Element | None:
    svg = subprocess.run(["dot", "-Tsvg"], input=result.stdout, capture_output=True, check=False)
    is_clean = result.returncode == svg.returncode == 0 and not svg.stderr
    return ElementTree.fromstring(svg.stdout) if is_clean else None


def boxes(picture: ElementTree.Element) -> list[list[str]]:
    """The lines of each box."""
    nodes = (group for group in picture.iter(f"{SVG}g") if group.get("class") == "node")
    return [[line.text or "" for line in node.iter(f"{SVG}text")] for node in nodes]


def names_stay_text(context: Context) -> Tally:
    tally = Tally("odd names come out of Graphviz as they went in")
    for name in ODD_NAMES:
        graph = GraphDef()
        graph.node.add(name=name, op="NoOp")
        graph.node.add(name="n", op=name)
        picture = lay_out(context.run("graph2dot", stdin=graph.SerializeToString()))
        lines = sorted(boxes(picture)) if picture is not None else None
        tally.record(name, lines == sorted([[name, "NoOp"], ["n", name]]), lines)
    return tally
