"""Types and shapes in frozen Keras models, with a known and with an unknown batch size."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from conformance.harness import Context, Tally
from conformance.inference.graphs import GraphComparison


def lstm() -> Any:
    tokens = keras.Input((None,), dtype="int32")
    sequence = layers.Embedding(50, 8)(tokens)
    sequence = layers.Bidirectional(layers.LSTM(6, return_sequences=True))(sequence)
    return keras.Model(tokens, layers.Dense(3, "softmax")(layers.GRU(5)(sequence)))


def transformer() -> Any:
    tokens = keras.Input((12,), dtype="int32")
    embedded = layers.Embedding(50, 16)(tokens)
    attended = layers.MultiHeadAttention(2, 8)(embedded, embedded, use_causal_mask=True)
    mixed = layers.LayerNormalization()(embedded + attended)
    expanded = layers.Dense(16)(layers.Dense(32, "gelu")(mixed))
    return keras.Model(tokens, layers.GlobalAveragePooling1D()(mixed + expanded))


def segmenter() -> Any:
    image = keras.Input((None, None, 3))
    down = layers.MaxPooling2D()(layers.SeparableConv2D(4, 3, padding="same")(image))
    wide = layers.GroupNormalization(2)(layers.Conv2D(4, 3, padding="same", dilation_rate=2)(down))
    both = [layers.Conv2DTranspose(2, 2, 2)(wide), layers.UpSampling2D()(down)]
    return keras.Model(image, layers.Resizing(8, 8)(layers.Concatenate()(both)))


MODELS: dict[str, Callable[[], Any]] = {
    "LSTM": lstm,
    "transformer": transformer,
    "segmenter": segmenter,
    "MobileNet": lambda: keras.applications.MobileNet(weights=None, alpha=0.25),
}
SLOW_MODELS: dict[str, Callable[[], Any]] = {
    "MobileNetV3": lambda: keras.applications.MobileNetV3Small(weights=None),
    "EfficientNet": lambda: keras.applications.EfficientNetB0(weights=None),
}


def run(context: Context) -> list[Tally]:
    comparison = GraphComparison(context)
    for name, build in (MODELS if context.quick else MODELS | SLOW_MODELS).items():
        model = build()
        for batch in [None] if context.quick else [None, 2]:
            spec = tf.TensorSpec([batch, *model.input.shape[1:]], model.input.dtype)
            traced = tf.function(model).get_concrete_function(spec)
            comparison.add(f"{name}, batch {batch}, traced", traced.graph.as_graph_def())
            frozen = convert_variables_to_constants_v2(traced)
            comparison.add(f"{name}, batch {batch}, frozen", frozen.graph.as_graph_def())
    return comparison.tallies()
