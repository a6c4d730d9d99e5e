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


MODELS: dict[str, Callable[[], Any]] = {
    "resnet50": lambda: keras.applications.ResNet50(weights=None),
    "mobilenetv2": lambda: keras.applications.MobileNetV2(weights=None),
    "transformer": keras_shapes.transformer,
    "lstm": keras_shapes.lstm,
    "dense-1.5gb": lambda: dense_stack(22, 4096),
}

if __name__ == "__main__":
    for name in sys.argv[2:]:
        partial = Path(sys.argv[1], f"{name}.partial")
        export(MODELS[name](), partial)
        partial.rename(partial.with_name(name))
