"""Compares the tools with TensorFlow and TensorBoard. Run it with `make conformance`."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
