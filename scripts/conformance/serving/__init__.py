"""Whole models: how TensorFlow loads and runs them, and models to try that on."""
