"""Frames, objects and detections as named columns, validated once."""
