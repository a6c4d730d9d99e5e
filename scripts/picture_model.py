"""Export the small model that the README's picture shows: an embedding, an LSTM and a head."""

import sys

import keras
from keras import layers


def main() -> None:
    tokens = keras.Input((80,), dtype="int32", name="tokens")
    embedded = layers.Embedding(10_000, 64, name="embedding")(tokens)
    state = layers.LSTM(128, name="lstm")(embedded)
    scores = layers.Dense(5, "softmax", name="head")(state)
    keras.Model(tokens, {"scores": scores}, name="classifier").export(sys.argv[1], verbose=False)


if __name__ == "__main__":
    main()
