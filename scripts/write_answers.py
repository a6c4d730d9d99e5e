"""Writes the samples of TensorFlow's answers that `make test` holds kernels and shape rules to.

Each is a gzipped SavedModel with one MetaGraph a case, whose tag is the case's name. The outputs of
its signature are the tensors to look at, and a case that TensorFlow refuses has no signature. A
kernel's results are the constants `expected/KEY`; a rule's are the types and shapes of the outputs.
"""

import gzip
import sys
from collections import Counter
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import conformance  # isort: skip
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from conformance import shape_rules
from conformance.inference.excuses import read_cases
from conformance.inference.walks import Answer, gather
from conformance.runs.one_op import cases, scene_cases

CRATES = Path(conformance.__file__).parents[2] / "crates"
# For each time that an op is listed.
KEPT = {"result": 3, "empty": 1, "refusal": 1}


def add_case(model: Any, name: str, graph: bytes) -> Any:
    meta_graph = model.meta_graphs.add()
    meta_graph.meta_info_def.tags.append(name)
    meta_graph.graph_def.ParseFromString(graph)
    return meta_graph


def kernels(model: Any) -> None:
    kept = Counter[tuple[int, str]]()
    for case in chain(cases(12), scene_cases()):
        is_empty = case.expected is not None and not np.size(case.expected[0])
        kind = "refusal" if case.expected is None else "empty" if is_empty else "result"
        kept[case.family, kind] += 1
        if kept[case.family, kind] > KEPT[kind]:
            continue
        meta_graph = add_case(model, str(case), case.graph_def.SerializeToString())
        for key, (name, value) in enumerate(zip(case.outputs, case.expected or [], strict=False)):
            meta_graph.signature_def["answers"].outputs[str(key)].name = name
            node = meta_graph.graph_def.node.add(name=f"expected/{key}", op="Const")
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(np.asarray(value)))


def known_sizes(answer: Answer) -> int:
    shapes = [facts.shape for facts in answer.facts.values() if facts.shape is not None]
    return sum(1 + len(shape) + sum(size is not None for size in shape) for shape in shapes)


def rules(model: Any) -> None:
    """Of each walk, the cases with the most and with the middle amount known, and two refusals."""
    differing = set().union(*read_cases().values())
    walks = [
        it
        for it in shape_rules.walks(quick=False)
        if not it.seed and shape_rules.has_rule(it.op.name)
    ]
    answers = (it for it in gather(walks)[0] if shape_rules.case_of(it) not in differing)
    for _, group in groupby(answers, lambda answer: answer.name.rpartition(".")[0]):
        walk = list(group)
        accepted = sorted((it for it in walk if it.refusal is None), key=known_sizes, reverse=True)
        refused = [it for it in walk if it.refusal is not None]
        for answer in accepted[:: max(len(accepted) // 2, 1)][:2] + refused[-1:] + refused[:-1][:1]:
            meta_graph = add_case(model, answer.name, answer.graph)
            if answer.refusal is None:
                outputs = meta_graph.signature_def["answers"].outputs
            for key, (name, facts) in enumerate(answer.facts.items()):
                info = outputs[str(key)]
                info.name, info.dtype = name, tf.as_dtype(facts.dtype).as_datatype_enum
                info.tensor_shape.CopyFrom(tf.TensorShape(facts.shape).as_proto())


# The rules come first, since their walks fork, which TensorFlow does not survive once it has run.
SAMPLES = {
    "rules": (rules, "graphdef-infer/src/rules/answers.pb.gz"),
    "kernels": (kernels, "graphdef-eval/tests/answers.pb.gz"),
}

if __name__ == "__main__":
    for sample in sys.argv[1:] or SAMPLES:
        (fill, file), saved_model = SAMPLES[sample], SavedModel()
        fill(saved_model)
        contents = saved_model.SerializeToString(deterministic=True)
        (CRATES / file).write_bytes(gzip.compress(contents, mtime=0))
