"""Jobs on a SavedModel as a user of TensorFlow would script them.

Usage: python model_rival.py JOB MODEL OUTPUT
"""

import sys
import time
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def freeze(model: Path, output: Path) -> None:
    loaded = tf.saved_model.load(str(model))
    frozen = convert_variables_to_constants_v2(loaded.signatures["serving_default"])
    output.write_bytes(frozen.graph.as_graph_def().SerializeToString())


def list_weights(model: Path, _: Path) -> None:
    print(tf.train.list_variables(str(model / "variables/variables")))


def export_weights(model: Path, output: Path) -> None:
    reader = tf.train.load_checkpoint(str(model / "variables/variables"))
    keys = [key for key in reader.get_variable_to_shape_map() if key.endswith("VARIABLE_VALUE")]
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


JOBS = {"run": run, "freeze": freeze, "list": list_weights, "export": export_weights}

if __name__ == "__main__":
    JOBS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
