"""Measures how often each bound decides wrongly when the true value sits exactly on the limit."""
