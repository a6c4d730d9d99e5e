"""Jobs on a SavedModel as a user of TensorFlow would script them.

Usage: python -m bench.model_rival JOB MODEL OUTPUT
"""

import runpy
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from conformance import grappler


def frozen_graph(model: Path) -> Any:
    loaded = tf.saved_model.load(str(model))
    return convert_variables_to_constants_v2(
        loaded.signatures["serving_default"]
    ).graph.as_graph_def()


def freeze(model: Path, output: Path) -> None:
    output.write_bytes(frozen_graph(model).SerializeToString())


def simplify(model: Path, output: Path) -> None:
    graph_def = frozen_graph(model)
    output.write_bytes(grappler.optimized(graph_def, grappler.ends(graph_def)).SerializeToString())


def convert(model: Path, output: Path) -> None:
    command = ["tf2onnx.convert", "--opset=17", f"--saved-model={model}", f"--output={output}"]
    sys.argv[1:] = command[1:]
    runpy.run_module(command[0], run_name="__main__")


def serve(frozen: Path, output: Path) -> None:
    graph_def = tf.compat.v1.GraphDef.FromString(frozen.read_bytes())
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        ends = {name: graph.get_operation_by_name(name) for name in grappler.ends(graph_def)}
        inputs, outputs = (
            {name: op.outputs[0] for name, op in ends.items() if bool(op.inputs) == is_output}
            for is_output in (False, True)
        )
        tf.compat.v1.saved_model.simple_save(session, str(output), inputs, outputs)


def list_weights(model: Path, _: Path) -> None:
    print(tf.train.list_variables(str(model / "variables/variables")))


def export_weights(model: Path, output: Path) -> None:
    reader = tf.train.load_checkpoint(str(model / "variables/variables"))
    keys = [key for key in reader.get_variable_to_shape_map() if "OBJECT_GRAPH" not in key]
    np.savez(output, **{key: reader.get_tensor(key) for key in keys})


def run(model: Path, output: Path) -> None:
    """Writes the seconds that it took, by the clock and on the processors."""
    clocks = [time.perf_counter, time.process_time]
    started = [clock() for clock in clocks]
    # The session's loader is quicker than tf.saved_model.load.
    session = tf.compat.v1.Session(graph=tf.Graph())
    meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], str(model))
    signature = meta_graph.signature_def["serving_default"]
    feeds = {
        it.name: np.ones([abs(dim.size) for dim in it.tensor_shape.dim])
        for it in signature.inputs.values()
    }
    session.run([it.name for it in signature.outputs.values()], feeds)
    output.write_text(
        " ".join(str(now() - then) for now, then in zip(clocks, started, strict=True))
    )


JOBS = {
    "run": run,
    "freeze": freeze,
    "list": list_weights,
    "export": export_weights,
    "simplify": simplify,
    "onnx": convert,
    "serve": serve,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
