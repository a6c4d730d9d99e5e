"""Exports the benchmark's SavedModels. Usage: python -m bench.model_inputs DIR NAME..."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras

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


MODELS: dict[str, Callable[[], Any]] = {
    "resnet50": lambda: keras.applications.ResNet50(weights=None),
    "mobilenetv2": lambda: keras.applications.MobileNetV2(weights=None),
    "transformer": keras_shapes.transformer,
    "lstm": keras_shapes.lstm,
    "transformer-5m": encoder,
    "bilstm": bidirectional_lstm,
    "dense-1.5gb": lambda: dense_stack(22, 4096),
}

if __name__ == "__main__":
    for name in sys.argv[2:]:
        partial = Path(sys.argv[1], f"{name}.partial")
        export(MODELS[name](), partial)
        partial.rename(partial.with_name(name))
