"""Each named scoring behaviour."""

USUAL_TOOLKIT = "pycocotools 2.0.11"
"""Whose figures `metrics` gives where none is named."""
