"""Curves, integration and confidence bounds."""
