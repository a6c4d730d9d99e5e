"""Writes checkpoints of version 1 into a folder, each with its values in PREFIX.npz.

It runs under TensorFlow 1.15, whose Python is 3.7.
"""

import sys

import numpy as np
import tensorflow as tf


def write(prefix: str, sharded: bool) -> None:
    random = np.random.RandomState(1)
    types = ["float16", "float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool"]
    values = {name: (random.randn(3, 5) * 50).astype(name) for name in types + ["complex64"]}
    values["words"] = np.array([b"", b"one", b"\xff two"])
    # Several blocks of the table.
    values.update({f"layer{n}": random.randn(200, 200).astype("float32") for n in range(5)})
    two_devices = tf.ConfigProto(device_count={"CPU": 2})
    with tf.Graph().as_default(), tf.Session(config=two_devices) as session:
        for position, (name, value) in enumerate(values.items()):
            with tf.device(f"/cpu:{position % 2}"):
                tf.Variable(value, name=name)
        parts = tf.get_variable("emb", [300, 4], partitioner=tf.fixed_size_partitioner(3))
        session.run(tf.global_variables_initializer())
        values["emb"] = session.run(parts.as_tensor())
        tf.train.Saver(write_version=1, sharded=sharded).save(session, prefix)
    np.savez(prefix + ".npz", **values)


if __name__ == "__main__":
    write(sys.argv[1] + "/single", sharded=False)
    write(sys.argv[1] + "/sharded", sharded=True)
