"""Exports the benchmark's SavedModels. Usage: python -m bench.model_inputs DIR NAME..."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import keras

from bench import wide_models
from conformance import keras_shapes
from conformance.serving.exports import export


def dense_stack(layers: int, width: int) -> Any:
    stack = [keras.layers.Dense(width, "relu") for _ in range(layers)]
    return keras.Sequential([keras.Input((width,)), *stack])


def encoder() -> Any:
    """Four blocks of width 256 over 128 tokens."""
    tokens, layers = keras.Input((128,), dtype="int32"), keras.layers
    x = layers.Embedding(8000, 256)(tokens)
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 64)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(256)(layers.Dense(1024, "gelu")(x)))
    return keras.Model(tokens, layers.Dense(2)(layers.GlobalAveragePooling1D()(x)))


def bidirectional_lstm() -> Any:
    """128 units each way over 64 tokens."""
    tokens, layers = keras.Input((64,), dtype="int32"), keras.layers
    state = layers.Bidirectional(layers.LSTM(128))(layers.Embedding(8000, 64)(tokens))
    return keras.Model(tokens, layers.Dense(2)(state))


def recurrent(steps: int) -> Any:
    return keras.Sequential([keras.Input((steps, 8)), keras.layers.LSTM(16)])


MODELS: dict[str, Callable[[], Any]] = {
    "resnet50": lambda: keras.applications.ResNet50(weights=None),
    "mobilenetv2": lambda: keras.applications.MobileNetV2(weights=None),
    "transformer": keras_shapes.transformer,
    "lstm": keras_shapes.lstm,
    "transformer-5m": encoder,
    "bilstm": bidirectional_lstm,
    "tiny": lambda: dense_stack(2, 4),
    "dense-150mb": lambda: dense_stack(22, 1295),
    "dense-1.5gb": lambda: dense_stack(22, 4096),
    "steps-100": lambda: recurrent(100),
    "steps-1k": lambda: recurrent(1000),
}
WRITERS: dict[str, Callable[[Path], None]] = {
    "variables-10k": partial(wide_models.many_variables, 10_000),
    "variables-100k": partial(wide_models.many_variables, 100_000),
    "functions-1k": partial(wide_models.many_functions, 1_000),
    "functions-10k": partial(wide_models.many_functions, 10_000),
}

if __name__ == "__main__":
    for name in sys.argv[2:]:
        unfinished = Path(sys.argv[1], f"{name}.partial")
        if name in WRITERS:
            WRITERS[name](unfinished)
        else:
            export(MODELS[name](), unfinished)
        unfinished.rename(unfinished.with_name(name))
