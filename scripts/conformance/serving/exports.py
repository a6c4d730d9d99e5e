"""Models of the kinds that people export, with random weights everywhere."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from conformance import keras_shapes
from conformance.harness import ORACLES, Context

v1 = tf.compat.v1


def vectorizer(vocabulary: Any) -> Any:
    text = keras.Input((1,), dtype="string")
    tokens = layers.TextVectorization(vocabulary=vocabulary, output_sequence_length=4)(text)
    return keras.Model(text, layers.Dense(2)(layers.Flatten()(layers.Embedding(9, 3)(tokens))))


def application(name: str) -> Callable[[], Any]:
    options = {"weights": None, "classifier_activation": None}
    return lambda: getattr(keras.applications, name)(input_shape=(64, 64, 3), **options)


def export(model: Any, folder: Path) -> None:
    """Fresh batch norms are identities, and would hide a weight in the wrong place."""
    random = np.random.default_rng(0)
    for weight in model.weights:
        if len(weight.shape) == 1 and "float" in weight.dtype:
            least = 0.7 if weight.name in ("gamma", "moving_variance") else -0.3
            weight.assign(random.uniform(least, least + 0.6, weight.shape))
    model.export(str(folder), verbose=False)


def partitioned_embedding(folder: Path) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        ids = v1.placeholder(tf.int64, [None], "ids")
        rows = v1.get_variable("emb", [10, 4], partitioner=v1.fixed_size_partitioner(3))
        found = v1.nn.embedding_lookup(rows, ids * 4) * tf.reduce_sum(rows)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), {"ids": ids}, {"rows": found})


class Tangle(tf.Module):
    """Variables in loops, branches and compiled calls, tables of three origins, and state."""

    def __init__(self, vocabulary: Path) -> None:
        self.rows, self.scale = tf.Variable(tf.random.normal([6, 3])), tf.Variable(1.5)
        self.total = tf.Variable([1.0, 2.0, 3.0])
        whole, line = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
        from_file = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, whole, tf.int64, line)
        self.filed = tf.lookup.StaticVocabularyTable(from_file, 2)
        self.stored = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
        self.stored.insert(["a", "dog"], tf.constant([7, 8], tf.int64))

    def flow(self, x: Any) -> Any:
        compiled = tf.function(lambda it: it * self.scale, jit_compile=True)
        for step in tf.range(3):
            if tf.reduce_sum(x) > tf.cast(step, tf.float32) * 4:
                x = x + tf.gather(self.rows, step)
            else:
                x = compiled(x) - tf.gather_nd(self.rows, [step, 1])
        return {"y": x, "size": tf.shape(self.rows), "scale": self.scale}

    def look_up(self, words: Any) -> Any:
        return {"filed": self.filed.lookup(words), "stored": self.stored.lookup(words)}

    def add(self, x: Any) -> Any:
        before = self.total.read_value()
        self.total.assign_add(tf.reduce_sum(x, 0) * self.scale)
        return {"before": before, "after": self.total * 2}

    def save(self, folder: Path) -> None:
        rows, words = tf.TensorSpec([None, 3]), tf.TensorSpec([None], tf.string)
        methods = {
            "serving_default": (self.flow, rows),
            "look_up": (self.look_up, words),
            "add": (self.add, rows),
        }
        traced = {
            key: tf.function(it).get_concrete_function(spec) for key, (it, spec) in methods.items()
        }
        tf.saved_model.save(self, str(folder), traced)


def generated(context: Context) -> list[Path]:
    folder = context.scratch / "generated"
    folder.mkdir()
    vocabulary = folder / "words.txt"
    vocabulary.write_text("the\nfox\na\ndog\n")
    models: dict[str, Callable[[], Any]] = {
        "lstm": keras_shapes.lstm,
        "transformer": keras_shapes.transformer,
        "vectorizer": lambda: vectorizer(["the", "fox", "a"]),
        "vectorizer_with_asset": lambda: vectorizer(str(vocabulary)),
    }
    for name in [] if context.quick else ["ResNet50", "MobileNetV2", "EfficientNetB0"]:
        models[name] = application(name)
    for name, build in models.items():
        export(build(), folder / name)
    partitioned_embedding(folder / "partitioned")
    Tangle(vocabulary).save(folder / "tangle")
    vocabulary.unlink()
    old_python = ORACLES / "tf1/bin/python"
    if old_python.exists():
        script = Path(__file__).parents[1] / "tf1_models.py"
        subprocess.run([old_python, "-I", script, folder], check=True, capture_output=True, env={})
    else:
        context.left_out.append("the models of TensorFlow 1.15, which is not installed")
    return sorted(path for path in folder.iterdir() if path.is_dir())
