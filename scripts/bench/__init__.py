"""Benchmarks: generated inputs, raced against other programs."""
