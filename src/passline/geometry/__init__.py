"""Overlaps and distances."""
