"""graph-summary's `model`, against what Keras and the parsers of tf.Example know of it."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from conformance import keras_shapes
from conformance.harness import Context, Tally

# What biases, activations, norms and pools may add to the FLOPs of the products.
MOST_OVERHEAD = 1.1


def trained_cnn() -> Any:
    hidden = [layers.Conv2D(32, 5, activation="relu"), layers.BatchNormalization()]
    head = [layers.MaxPooling2D(), layers.Flatten(), layers.Dropout(0.3), layers.Dense(10)]
    model = keras.Sequential([keras.Input((16, 16, 3)), *hidden, *head])
    model.compile("adam", "mse")
    model.train_on_batch(np.zeros((2, 16, 16, 3)), np.zeros((2, 10)))
    return model


def gru() -> Any:
    return keras.Sequential([keras.Input((25, 32)), layers.GRU(128), layers.Dense(10)])


# All the products of these are in layers that `product_flops` knows.
COSTED: dict[str, Callable[[], Any]] = {"trained CNN": trained_cnn, "GRU": gru}
SLOW_COSTED: dict[str, Callable[[], Any]] = {
    "ResNet50": lambda: keras.applications.ResNet50(weights=None),
    "MobileNetV2": lambda: keras.applications.MobileNetV2(weights=None),
}
OTHERS = {name: keras_shapes.MODELS[name] for name in ("LSTM", "transformer", "segmenter")}


def product_flops(layer: Any) -> int:
    """Two for each element of a kernel, at each place or step at which it is applied."""
    kernels = sum(math.prod(it.shape) for it in layer.weights if it.name.endswith("kernel"))
    if not kernels:
        return 0
    places = layer.input if isinstance(layer, layers.RNN) else layer.output
    return int(2 * kernels * math.prod(places.shape[1:-1]))


def parsed_features(context: Context) -> Tally:
    tally = Tally("parsers have their features listed")
    fixed = {"a": tf.io.FixedLenFeature([2], tf.float32), "b": tf.io.VarLenFeature(tf.string)}
    fixed["c"] = tf.io.FixedLenFeature([], tf.int64, 7)
    steps = {"d": tf.io.FixedLenSequenceFeature([3], tf.int64)}
    listed: list[Any] = [("a", "float32", [2], True, None), ("b", "string", [None], False, None)]
    listed.append(("c", "int64", [], False, "7"))
    with_steps = [*listed, ("d", "int64", [None, 3], False, None)]

    def in_loop(text: Any) -> Any:
        return tf.map_fn(
            lambda it: tf.io.parse_single_example(it, fixed)["a"],
            text,
            fn_output_signature=tf.float32,
        )

    parsers: dict[str, tuple[Callable[[Any], Any], list[Any]]] = {
        "batch": (lambda text: tf.io.parse_example(text, fixed)["a"], listed),
        "loop": (in_loop, listed),
        "steps": (lambda it: tf.io.parse_sequence_example(it, fixed, steps)[0]["a"], with_steps),
    }
    for name, (parse, expected) in parsers.items():
        traced = tf.function(parse, autograph=False).get_concrete_function(
            tf.TensorSpec([None], tf.string)
        )
        tf.saved_model.save(tf.Module(), str(context.scratch / name), traced)
        (summary,) = context.json_lines("graph-summary", context.scratch / name)
        keys = ("name", "dtype", "shape", "required", "default")
        ours = sorted(tuple(it[key] for key in keys) for it in summary["model"]["features"])
        tally.record(name, ours == expected, ours)
    return tally


def run(context: Context) -> list[Tally]:
    counted = Tally("models have Keras' count of parameters, and of optimizer state")
    tabled = Tally("layers with weights have Keras' name, parameters and output shape")
    costed = Tally("models cost the FLOPs of their products, and at most a tenth more")
    with_cost = COSTED if context.quick else COSTED | SLOW_COSTED
    for name, build in (with_cost | OTHERS).items():
        model, folder = build(), context.scratch / name
        state = model.optimizer.variables if model.compiled else []
        if state:
            tf.saved_model.save(model, str(folder))
        else:
            model.export(str(folder), verbose=False)
        (summary,) = context.json_lines("graph-summary", folder)
        ours = summary["model"]
        sizes = (ours["parameters"], ours["optimizer_parameters"])
        expected = (model.count_params(), sum(math.prod(it.shape) for it in state))
        counted.record(name, sizes == expected, f"{sizes} against {expected}")
        rows = {row["name"]: (row["parameters"], row["shape"]) for row in ours["layers"]}
        for layer in (layer for layer in model.layers if layer.weights):
            row = rows.get(f"{model.name}/{layer.name}")
            is_right = row == (layer.count_params(), list(layer.output.shape))
            tabled.record(f"{name}, {layer.name}", is_right, row)
        if name in with_cost:
            least = sum(map(product_flops, model.layers))
            fits = ours["flops_complete"] and least <= ours["flops"] <= least * MOST_OVERHEAD
            costed.record(name, fits, f"{ours['flops']} against {least}")
    return [counted, tabled, costed, parsed_features(context)]
