"""Frozen test sets and their digests."""
