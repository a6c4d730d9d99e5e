"""The kinds of model that people convert, beyond those that freezing is tried on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from conformance import keras_shapes
from conformance.harness import Context
from conformance.serving.exports import application, export, generated

v1 = tf.compat.v1
APPLICATIONS = ["MobileNetV3Small", "ConvNeXtTiny", "DenseNet121"]


def unet() -> Any:
    image = keras.Input((32, 32, 3))
    first = layers.Conv2D(8, 3, padding="same", activation="relu")(image)
    down = layers.Conv2D(16, 3, padding="same")(layers.MaxPooling2D()(first))
    down = layers.LeakyReLU()(layers.BatchNormalization()(down))
    bottom = layers.Conv2D(16, 3, 2, "same", activation="elu")(down)
    up = layers.Concatenate()([layers.Conv2DTranspose(8, 3, 2, "same")(bottom), down])
    up = layers.Concatenate()([layers.UpSampling2D()(up), first])
    return keras.Model(image, layers.Conv2D(2, 1, activation="softmax")(up))


def stack(shape: tuple[int | None, ...], *parts: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: keras.Sequential([keras.Input(shape), *(part() for part in parts)])


def masked() -> Any:
    tokens = keras.Input((None,), dtype="int32")
    embedded = layers.Embedding(9, 4, mask_zero=True)(tokens)
    return keras.Model(tokens, layers.LSTM(3, return_sequences=True, return_state=True)(embedded))


KERAS: dict[str, Callable[[], Any]] = {
    "unet": unet,
    "segmenter": keras_shapes.segmenter,
    "masked_lstm": masked,
    "flattening_cnn": stack(
        (12, 12, 3), lambda: layers.Conv2D(4, 3), layers.Flatten, lambda: layers.Dense(3)
    ),
    "conv1d": stack(
        (None, 3),
        lambda: layers.Conv1D(4, 3, padding="causal", dilation_rate=2),
        lambda: layers.Conv1D(4, 3, 2, "same"),
        layers.GlobalMaxPooling1D,
    ),
    "gru": stack(
        (None, 3),
        lambda: layers.Bidirectional(layers.GRU(4, return_sequences=True)),
        lambda: layers.GRU(3),
    ),
    "old_gru": stack((None, 3), lambda: layers.GRU(3, reset_after=False)),
    "simple_rnn": stack((5, 3), lambda: layers.SimpleRNN(4, return_sequences=True)),
}


def detector(folder: Path) -> None:
    """Boxes from a small network, suppressed image by image, and the first of each cut out."""
    model = stack((16, 16, 3), lambda: layers.Conv2D(5, 3, 2, "same", activation="sigmoid"))()

    def best(cells: Any) -> Any:
        kept = tf.image.non_max_suppression(cells[:, :4], cells[:, 4], 6, 0.3, 0.2)
        return tf.pad(tf.gather(cells, kept), [[0, 6 - tf.size(kept)], [0, 0]])

    def detect(image: Any) -> Any:
        found = tf.map_fn(best, tf.reshape(model(image), [-1, 64, 5]))
        crops = tf.image.crop_and_resize(
            image, found[:, 0, :4], tf.range(tf.shape(found)[0]), [4, 4]
        )
        return {"boxes": found[..., :4], "scores": found[..., 4], "crops": crops}

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", detect, [tf.TensorSpec([None, 16, 16, 3])])
    archive.write_out(str(folder), verbose=False)


def flow(x: Any, version: int) -> dict[str, Any]:
    """Arrays that grow, are read back or stay partly empty, and nested loops and branches."""
    count = tf.shape(x)[0]

    def grow(step: Any, array: Any) -> Any:
        row = tf.cond(step % 2 > 0, lambda: x[0] * 2, lambda: tf.foldl(tf.add, x))
        return step + 1, array.write(step, row)

    def recall(step: Any, array: Any) -> Any:
        return step + 1, array.write(step, array.read(step - 1) * 2 + x[0])

    def filled(body: Any, start: int, stop: Any, array: Any) -> Any:
        return tf.while_loop(lambda step, _: step < stop, body, [start, array])[1].stack()

    def array(size: Any, **options: Any) -> Any:
        return tf.TensorArray(
            tf.float32, size, element_shape=[3], clear_after_read=False, **options
        )

    branches = [lambda: x + 1, lambda: x[:1], lambda: -x]
    return {
        "grown": filled(grow, 0, count * 2 - 2, array(0, dynamic_size=True)),
        "gaps": filled(grow, 1, count, array(4)),
        "recalled": filled(recall, 1, 4, array(4).write(0, x[-1])),
        "joined": array(3).scatter([2, 0, 1], tf.stack([x[0], x[-1], -x[0]])).concat(),
        "scanned": tf.scan(lambda total, row: total * 0.5 + row, x, reverse=True),
        "chosen": tf.switch_case(count - 1, branches) if version == 2 else x,
        "doubled": tf.while_loop(lambda it: tf.reduce_sum(it) < 40, lambda it: [it * 2], [x])[0],
    }


def with_flow(folder: Path, version: int) -> None:
    (v1.enable_control_flow_v2 if version == 2 else v1.disable_control_flow_v2)()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        results = flow(x, version)
        table = tf.lookup.KeyValueTensorInitializer(np.array([1, 2]), np.float32([0.5, 4]))
        results["found"] = tf.lookup.StaticHashTable(table, -1).lookup(tf.cast(x * 3, tf.int64))
        v1.saved_model.simple_save(session, str(folder), {"x": x}, results, v1.tables_initializer())


def all_generated(context: Context) -> list[Path]:
    keras.utils.set_random_seed(0)
    folder = context.scratch / "generated"
    if context.quick:
        folder.mkdir()
        builders = {name: KERAS[name] for name in ("unet", "gru")}
    else:
        generated(context)
        builders = KERAS | {name: application(name) for name in APPLICATIONS}
    for name, build in builders.items():
        export(build(), folder / name)
    detector(folder / "detector")
    for version in (1, 2):
        with_flow(folder / f"flow_v{version}", version)
    return sorted(path for path in folder.iterdir() if path.is_dir())
