"""Candidate pairs, their assignment, and the outcome table."""
