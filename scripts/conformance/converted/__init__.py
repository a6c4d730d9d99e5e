"""Models in ONNX, beside what TensorFlow makes of the originals."""
