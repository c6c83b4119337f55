"""Renders a result; computes nothing."""
