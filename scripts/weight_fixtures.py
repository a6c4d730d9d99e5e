"""The fixtures that have weights: a SavedModel and checkpoints. write_fixtures.py writes them."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def ramp(*shape: int) -> Any:
    """-0.5, -0.25, 0 and so on, in row order."""
    return (np.arange(np.prod(shape), dtype=np.float32).reshape(shape) - 2) / 4


def dense(folder: Path) -> None:
    """A TF2 SavedModel: `features` [?,2] through two dense layers to `scores` [?,2]."""

    def layer(name: str, inputs: int, outputs: int) -> Any:
        module = tf.Module()
        module.kernel = tf.Variable(ramp(inputs, outputs), name=f"{name}/kernel")
        module.bias = tf.Variable(ramp(outputs), name=f"{name}/bias")
        return module

    def call(module: Any, name: str, activation: Any) -> Any:
        def apply(x: Any) -> Any:
            with tf.name_scope(name):
                return activation(tf.nn.bias_add(tf.matmul(x, module.kernel), module.bias))

        apply.__name__ = name
        return tf.function(apply, autograph=False)

    model = tf.Module()
    model.hidden, model.head = layer("hidden", 2, 3), layer("head", 3, 2)
    hidden, head = call(model.hidden, "hidden", tf.nn.relu), call(model.head, "head", tf.nn.softmax)

    def serve(features: Any) -> Any:
        return {"scores": head(hidden(features))}

    signature = [tf.TensorSpec([None, 2], tf.float32, "features")]
    function = tf.function(serve, input_signature=signature, autograph=False)
    tf.saved_model.save(model, str(folder), {"serving_default": function})
    (folder / "assets").rmdir()


def trained(folder: Path) -> None:
    """A TF1 checkpoint with its .meta: `y = x @ w + b`, a momentum optimizer and a step counter."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 2], name="x")
        w = v1.Variable(ramp(2, 3), name="w", use_resource=False)
        b = v1.Variable(ramp(3), name="b", use_resource=True)
        tf.add(tf.matmul(x, w), b, name="y")
        step = v1.Variable(100, name="global_step", dtype=tf.int64, trainable=False)
        v1.train.MomentumOptimizer(0.5, 0.5).apply_gradients([(tf.ones([2, 3]), w)], step)
        session.run(v1.global_variables_initializer())
        v1.train.Saver(save_relative_paths=True).save(session, str(folder / "model.ckpt"), step)


def diverged(folder: Path) -> None:
    """A later checkpoint of `trained`, without a graph. The first element of `w` is NaN."""
    w = ramp(2, 3)
    w[0, 0] = np.nan
    saved = {"b": ramp(3) + 1, "global_step": np.int64(200), "w": w, "w/Momentum": ramp(2, 3) * 0}
    tf.raw_ops.SaveV2(
        prefix=str(folder / "model.ckpt-200"),
        tensor_names=list(saved),
        shape_and_slices=[""] * len(saved),
        tensors=[tf.constant(value) for value in saved.values()],
    )


def counters(folder: Path) -> None:
    """The values from which the variables of graphdef-testing's random graphs start."""
    tf.raw_ops.SaveV2(
        prefix=str(folder / "start"),
        tensor_names=["steps", "total"],
        shape_and_slices=["", ""],
        tensors=[tf.constant(2), tf.constant(1)],
    )


def kinds(folder: Path) -> None:
    """The same tensors in both formats, without a graph. `emb` has three slices, `wide` two."""
    folder.mkdir()
    whole = {
        "half": ramp(3).astype(np.float16),
        "long": np.array([-1, 1 << 40]),
        "flag": np.array(True),
        "words": np.array([[b"a", b""], [b"\xff\0", b"word"]], dtype=object),
    }
    parts = [("emb", f"100 2 {a},{b - a}:-", ramp(100, 2)[a:b]) for a, b in ((0, 1), (1, 70))]
    parts += [("emb", "100 2 70,30:-", ramp(100, 2)[70:])]
    parts += [("wide", f"2 3 -:{a},{b - a}", ramp(2, 3)[:, a:b]) for a, b in ((0, 2), (2, 3))]
    entries = [(key, "", value) for key, value in whole.items()] + parts
    shards = []
    for number in range(2):
        keys, slices, values = zip(*entries[number::2], strict=True)
        tensors = [tf.constant(value) for value in values]
        old = str(folder / f"v1-0000{number}-of-00002")
        tf.raw_ops.SaveSlices(
            filename=old, tensor_names=keys, shapes_and_slices=slices, data=tensors
        )
        shards.append(str(folder / f"part{number}"))
        tf.raw_ops.SaveV2(
            prefix=shards[-1], tensor_names=keys, shape_and_slices=slices, tensors=tensors
        )
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=shards, destination_prefix=str(folder / "v2"), delete_old_dirs=False
    )


def write_models_with_weights(fixtures: Path) -> None:
    for write in (dense, trained, diverged, counters, kinds):
        shutil.rmtree(fixtures / write.__name__, ignore_errors=True)
        write(fixtures / write.__name__)
