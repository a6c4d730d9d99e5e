"""Generates the op table of graphdef-ops."""
