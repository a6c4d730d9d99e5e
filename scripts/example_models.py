"""Exports the SavedModels that the manual uses, into the folder of fixtures.

`cnn` is a Keras 3 classifier with random weights. `cnn_retrained` is a second export of it, with
another bias in its last layer. `parser` takes serialized tf.Example records, as TFX models do.
`unsigned` was saved without a signature. The two checkpoints in `seeded` differ only in the state
of a seed generator.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from keras import layers


def classifier() -> keras.Model:
    image = keras.Input((28, 28, 1), name="image")
    x = layers.Conv2D(8, 3, use_bias=False, name="conv")(image)
    # Not the defaults, with which an untrained batch norm does next to nothing.
    x = layers.BatchNormalization(
        gamma_initializer="he_uniform", beta_initializer="he_uniform", name="norm"
    )(x)
    x = layers.ReLU(name="relu")(x)
    x = layers.GlobalAveragePooling2D(name="pool")(x)
    scores = layers.Dense(10, "softmax", name="head")(x)
    return keras.Model(image, {"scores": scores}, name="cnn")


def export_parser(folder: str) -> None:
    def serve(examples: Any) -> Any:
        features = {
            "age": tf.io.FixedLenFeature([], tf.float32, default_value=30.0),
            "city": tf.io.FixedLenFeature([], tf.string),
        }
        parsed = tf.io.parse_example(examples, features)
        return {"score": parsed["age"] * tf.cast(parsed["city"] == "Oslo", tf.float32)}

    signature = [tf.TensorSpec([None], tf.string, "examples")]
    function = tf.function(serve, input_signature=signature, autograph=False)
    tf.saved_model.save(tf.Module(), folder, function)


def export_unsigned(folder: str) -> None:
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    tf.saved_model.save(module, folder)


def save_seeded(folder: Path) -> None:
    for seed in (1, 2):
        tf.raw_ops.SaveV2(
            prefix=str(folder / f"load{seed}"),
            tensor_names=["bias", "seed_generator/seed_generator_state"],
            shape_and_slices=["", ""],
            tensors=[tf.constant([0.5]), tf.constant([seed, 0], tf.int64)],
        )


def main(fixtures: Path) -> None:
    names = ("cnn", "cnn_retrained", "parser", "unsigned")
    first, second, parser, unsigned = folders = [fixtures / name for name in names]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    keras.utils.set_random_seed(0)
    model = classifier()
    model.export(str(first), verbose=False)
    model.get_layer("head").bias.assign([0.25] + [0.0] * 9)
    model.export(str(second), verbose=False)
    export_parser(str(parser))
    export_unsigned(str(unsigned))
    save_seeded(fixtures / "seeded")
    for folder in folders:
        (folder / "assets").rmdir()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
