"""Running graphs in TensorFlow and in our interpreter, and random graphs to run."""
